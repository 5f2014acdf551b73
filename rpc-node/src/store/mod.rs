//! Where sessions and jobs are kept. A store knows no rule: it appends if the tail is the expected one, and reads back.
//!
//! Whatever a store has returned, from a write or a read, survives the loss of its process or of one Redis primary.

mod embedded;
mod redis;

use std::time::Duration;

use async_trait::async_trait;
use plenum_ops::Health;
use plenum_proto::log::Job;
use plenum_proto::{Cursor, SessionCode, SessionId};
use tokio::sync::broadcast;

pub use self::embedded::EmbeddedStore;
pub use self::redis::{RedisOptions, RedisStore};

/// How long a request keeps a participant active.
pub(crate) const PRESENCE: Duration = Duration::from_secs(10);
/// How long a claimed job is its worker's alone.
pub(crate) const LEASE: Duration = Duration::from_secs(15);
/// How long after its last read or append a node is still told of others' changes.
pub(crate) const FOLLOWING: Duration = Duration::from_secs(15);
const DEAD_LETTER_LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// About the most that one read returns.
const PAGE_ENTRIES: usize = 512;
const PAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// Nothing was written, and trying again at once won't help.
    #[error("{0}")]
    Refused(String),
    /// A write may or may not have been made.
    #[error("{0}")]
    Unknown(String),
}

pub type Stored<T> = Result<T, StoreError>;

#[async_trait]
pub trait Store: Send + Sync {
    async fn append(&self, append: Append) -> Stored<Appended>;

    /// The entries after `after`; from the first for the default cursor.
    async fn read(&self, session: SessionId, after: Cursor) -> Stored<Read>;

    async fn snapshot(&self, session: SessionId) -> Stored<Option<Snapshot>>;

    /// Keeps the snapshot and drops the entries before its marker, unless the log has no such entry.
    async fn save_snapshot(&self, session: SessionId, snapshot: Snapshot) -> Stored<()>;

    async fn erase(&self, session: SessionId, code: SessionCode) -> Stored<()>;

    async fn find(&self, code: SessionCode) -> Stored<Option<SessionId>>;

    /// Notes that these participants are active now. The note lasts no longer than `session_left`.
    async fn mark_present(&self, session: SessionId, participants: Vec<u64>, session_left: Duration) -> Stored<()>;

    /// Those noted within [`PRESENCE`], and how long ago.
    async fn present(&self, session: SessionId) -> Stored<Vec<(u64, Duration)>>;

    /// Tells of changes that other nodes made. It only lowers latency: a bell may be lost.
    fn bells(&self) -> broadcast::Receiver<Bell>;

    /// Takes up to `max` jobs that are due, or whose lease has run out.
    async fn claim(&self, queue: Queue, max: usize) -> Stored<Vec<Held>>;

    /// Removes a claimed job or a dead letter, and puts it where `next` says.
    async fn settle(&self, queue: Queue, held: Held, next: Next) -> Stored<()>;

    /// Also finds work that `claim` had no hint of, so workers call it on a timer.
    async fn survey(&self, queue: Queue) -> Stored<Backlog>;

    async fn dead_letters(&self, queue: Queue, max: usize) -> Stored<Vec<Held>>;

    fn shards(&self) -> Vec<Shard>;
}

pub struct Append {
    pub session: SessionId,
    pub code: SessionCode,
    /// The expected tail; the default cursor creates the session.
    pub after: Cursor,
    pub id: Cursor,
    pub entry: Vec<u8>,
    pub ttl: Duration,
    /// Enqueued in the same atomic step, as far as `max_backlog` allows.
    pub jobs: Vec<(Queue, Job)>,
    pub max_backlog: u64,
}

#[derive(Debug, PartialEq)]
pub enum Appended {
    Stored {
        company: Company,
        /// Jobs for which a queue had no room.
        dropped: u64,
    },
    /// The tail is another, or the new session's code is taken.
    Conflict,
}

/// Whether other nodes hold this session too.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Company {
    #[default]
    Alone,
    Followed,
    /// Another node has just lost a race to append.
    Contended,
}

#[derive(Debug, PartialEq)]
pub enum Read {
    Entries {
        entries: Vec<(Cursor, Vec<u8>)>,
        more: bool,
        company: Company,
    },
    /// The log does not hold the cursor: it was trimmed, or a failover rewrote it.
    Diverged,
    Missing,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// The last entry that it includes.
    pub marker: Cursor,
    pub chunks: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bell {
    Session(SessionId),
    /// Bells may have been missed.
    Everyone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Webhooks,
    Screening,
}

impl Queue {
    pub const ALL: [Self; 2] = [Self::Webhooks, Self::Screening];

    pub fn name(self) -> &'static str {
        match self {
            Self::Webhooks => "webhooks",
            Self::Screening => "screening",
        }
    }
}

/// A job, and where the store has it. `job` may be changed before it is settled.
#[derive(Clone, Debug)]
pub struct Held {
    pub job: Job,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Claimed(String),
    Dead(String),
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

#[derive(Clone, Debug)]
pub struct Shard {
    pub name: String,
    pub replicas: usize,
    pub health: Health,
}

/// Reads a stored message, unless a later release wrote it.
pub(crate) fn decode<M: prost::Message + Default>(bytes: &[u8], format: impl Fn(&M) -> u32) -> Stored<M> {
    let message = M::decode(bytes).map_err(|error| StoreError::Refused(format!("stored data is damaged: {error}")))?;
    match format(&message) {
        1..=plenum_proto::log::FORMAT => Ok(message),
        other => Err(StoreError::Refused(format!(
            "stored data has format {other}, which needs a later Plenum"
        ))),
    }
}

/// How many jobs may be ahead of this one. A large job has a shorter queue, which bounds the backlog's bytes too.
fn room_for(job: &Job, max_backlog: u64) -> u64 {
    max_backlog.div_ceil(job.body.len().div_ceil(1024).max(1) as u64)
}

fn decode_job(bytes: &[u8]) -> Stored<Job> {
    decode(bytes, |job: &Job| job.format)
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}
