//! Queues of jobs. A store knows them only by name.

use std::time::Duration;

use async_trait::async_trait;
use plenum_api::SessionId;
use plenum_proto::format;
use plenum_proto::log::Job;

use super::{Stored, decode};

/// How long a claimed job is its worker's alone.
pub(super) const LEASE: Duration = Duration::from_secs(15);
pub(super) const DEAD_LETTER_LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);

#[async_trait]
pub trait Queues: Send + Sync {
    /// Takes up to `max` jobs that are due, or whose lease has run out.
    async fn claim(&self, queue: Queue, max: usize) -> Stored<Vec<Held>>;

    /// Removes a claimed job or a dead letter, and puts it where `next` says.
    async fn settle(&self, queue: Queue, held: Held, next: Next) -> Stored<()>;

    /// Also finds work that `claim` had no hint of, so workers call it on a timer.
    async fn survey(&self, queue: Queue) -> Stored<Backlog>;

    async fn dead_letters(&self, queue: Queue, max: usize) -> Stored<Vec<Held>>;
}

/// A queue's name, which stored keys depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queue(pub &'static str);

/// A job, and where the store has it. `job` may be changed before it is settled.
#[derive(Clone, Debug)]
pub struct Held {
    pub job: Job,
    pub(super) place: Place,
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    /// What the store knows this claim by.
    Claimed(String),
    Dead,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Nowhere,
    Retry(Duration),
    Dead,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Backlog {
    /// Waiting, delayed or claimed.
    pub jobs: u64,
    pub oldest_ms: Option<i64>,
    pub dead: u64,
}

/// How many jobs may be ahead of this one. A large job has a shorter queue, which bounds the backlog's bytes too.
pub(super) fn room_for(job: &Job, max_backlog: u64) -> u64 {
    let kilobytes = (job.body.len() + job.question_json.len()).div_ceil(1024);
    max_backlog.div_ceil(kilobytes.max(1) as u64)
}

pub(super) fn decode_job(bytes: &[u8]) -> Stored<Job> {
    decode(bytes, format::JOB, |job: &Job| job.format)
}

/// Every job's id starts with this, which is how erasing a session finds its jobs on Redis.
pub fn job_id_prefix(session: SessionId) -> String {
    format!("msg_{session}_")
}
