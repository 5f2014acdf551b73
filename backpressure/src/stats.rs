//! A worker's numbers, for metrics.

use std::sync::Arc;

use parking_lot::Mutex;

/// A cheap, cloneable view of a worker's numbers. It outlives the worker.
#[derive(Debug, Clone, Default)]
pub struct Stats(Arc<Mutex<Snapshot>>);

/// A worker's numbers at one moment. The counts only grow.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The backoff factor, from 0.0 (full speed) to 1.0 (probing only).
    pub factor: f64,
    /// The concurrency scaled by the factor. Below 1.0, jobs start one at a time with pauses between them.
    pub permits: f64,
    /// Jobs in the handler now.
    pub in_flight: usize,
    /// Tries that succeeded.
    pub successes: u64,
    /// Tries that the dependency failed.
    pub failures: u64,
    /// Tries that failed as bad messages.
    pub bad_messages: u64,
    /// Jobs that the queue has moved to the dead letters.
    pub dead_lettered: u64,
    /// Calls to claim or settle that failed.
    pub queue_errors: u64,
}

impl Stats {
    /// The numbers now.
    pub fn snapshot(&self) -> Snapshot {
        *self.0.lock()
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut Snapshot)) {
        change(&mut self.0.lock());
    }
}
