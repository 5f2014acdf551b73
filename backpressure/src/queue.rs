//! What a worker needs from its user: a queue, its jobs and a handler.

use std::{fmt::Display, time::Duration};

use crate::Outcome;

/// A queue that leases jobs. A job that is claimed and never settled must become claimable again.
pub trait Queue: Send + Sync + 'static {
    /// A claimed job.
    type Job: Job;
    /// A failure of the queue itself. The worker logs it, counts it and tries again.
    type Error: Display + Send;

    /// Leases up to `max` jobs that are due, without waiting for any. They all start at once.
    /// The worker makes one claim at a time and never cancels it.
    fn claim(&self, max: usize) -> impl Future<Output = Result<Vec<Self::Job>, Self::Error>> + Send;

    /// Resolves when work may have come: a new job, a retry that is due or a lease that ran out.
    ///
    /// The worker calls this after an empty claim, so a doorbell must remember a ring that came in between, as
    /// [`tokio::sync::Notify::notify_one`] does. Waking for nothing is harmless. The future may be dropped.
    fn ready(&self) -> impl Future<Output = ()> + Send;

    /// Ends a job's lease. Calls run concurrently, and one that fails is repeated, so it must be idempotent.
    fn settle(&self, job: &Self::Job, settlement: Settlement) -> impl Future<Output = Result<(), Self::Error>> + Send;
}

/// What the retry rule needs to know of a job.
pub trait Job: Send + Sync + 'static {
    /// The time since the job was first enqueued, or redriven.
    fn age(&self) -> Duration;

    /// The numbers from the job's last [`Settlement::Retry`], or the default for a new job.
    fn attempts(&self) -> Attempts;
}

/// A job's failures so far. The queue stores them with the job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Attempts {
    /// Failures of the job's own, which count toward dead-lettering.
    pub spent: u32,
    /// Failures while the dependency was throttling or failing in general.
    pub excused: u32,
}

/// What the queue should do with a job that was handled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Settlement {
    /// Delete it.
    Done,
    /// Offer it again later.
    Retry {
        /// The least time to wait, jitter included.
        delay: Duration,
        /// What [`Job::attempts`] must return next time.
        attempts: Attempts,
    },
    /// Move it to the dead letters.
    Dead,
}

/// Does a job's work against the dependency. It must time out by itself, well within the queue's lease.
///
/// Implement it with `async fn handle`, or pass a closure whose future does not borrow the job.
/// A panic that unwinds counts as [`Outcome::BadMessage`].
pub trait Handler<J>: Send + Sync + 'static {
    /// Tries the job once.
    fn handle(&self, job: &J) -> impl Future<Output = Outcome> + Send;
}

impl<J, F, Fut> Handler<J> for F
where
    F: Fn(&J) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Outcome> + Send,
{
    fn handle(&self, job: &J) -> impl Future<Output = Outcome> + Send {
        self(job)
    }
}
