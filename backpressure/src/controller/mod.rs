//! Controllers turn outcomes into the backoff factor. They know nothing of queues or retries.

mod alarm;
mod brake;
mod failure;
mod hold;
mod latency;

use std::time::Duration;

pub use failure::FailureController;
pub use latency::LatencyController;

use crate::Outcome;

/// Keeps one number, the backoff factor, from the outcomes of one dependency.
pub trait Controller: Send + 'static {
    /// Learns from an outcome. It runs under the worker's lock, so it must not block and should not allocate.
    ///
    /// Repeated failures of a job that seems to be at fault itself are left out.
    fn observe(&mut self, signal: &Signal);

    /// From 0.0 (full speed) to 1.0 (probing only). It is read after each outcome.
    fn factor(&self) -> f64;
}

/// One outcome and its circumstances.
#[derive(Debug, Clone, Copy)]
pub struct Signal {
    /// When the job finished, from any fixed moment.
    pub now: Duration,
    /// How it ended, with any `Retry-After`.
    pub outcome: Outcome,
    /// How long the handler took.
    pub latency: Duration,
    /// The jobs in flight beside it, itself included, when it started or when it finished, whichever is more.
    pub in_flight: usize,
    /// The most jobs that the worker may have in flight.
    pub concurrency: usize,
    /// Jobs a second that the worker would do at full speed: its concurrency over the usual latency of a success.
    pub capacity: f64,
}
