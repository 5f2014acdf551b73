//! A store's queue, as the `backpressure` crate wants it.

use std::sync::Arc;
use std::time::Duration;

use backpressure::{Attempts, Settlement};
use parking_lot::Mutex;
use plenum_api::now_ms;
use tokio::sync::Notify;

use super::metrics::Observed;
use crate::store::{Held, Next, Queue, Queues, StoreError, Stored};

/// How soon a worker notices a retry that is due, a lapsed lease, or a job that another node left.
const SURVEY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct StoreQueue {
    pub(super) queue: Queue,
    pub(super) store: Arc<dyn Queues>,
    pub(super) doorbell: Arc<Notify>,
}

pub(super) struct Claimed {
    pub(super) held: Held,
    /// Why this try failed.
    pub(super) failure: Mutex<String>,
}

impl StoreQueue {
    pub(super) async fn survey_for_ever(self, observed: Arc<Observed>) {
        loop {
            if let Ok(backlog) = self.store.survey(self.queue).await {
                *observed.backlog.lock() = backlog;
                if backlog.jobs > 0 {
                    self.doorbell.notify_one();
                }
            }
            tokio::time::sleep(SURVEY).await;
        }
    }
}

impl backpressure::Queue for StoreQueue {
    type Job = Claimed;
    type Error = StoreError;

    async fn claim(&self, max: usize) -> Stored<Vec<Claimed>> {
        let held = self.store.claim(self.queue, max).await?;
        let claimed = held.into_iter().map(|held| Claimed {
            held,
            failure: Mutex::default(),
        });
        Ok(claimed.collect())
    }

    async fn ready(&self) {
        self.doorbell.notified().await;
    }

    async fn settle(&self, claimed: &Claimed, settlement: Settlement) -> Stored<()> {
        let mut held = claimed.held.clone();
        held.job.last_failure = claimed.failure.lock().clone();
        let next = match settlement {
            Settlement::Done => Next::Nowhere,
            Settlement::Dead => {
                let job = &held.job;
                tracing::warn!(
                    queue = self.queue.0,
                    job.id,
                    reason = job.last_failure,
                    "a job became a dead letter"
                );
                Next::Dead
            }
            Settlement::Retry { delay, attempts } => {
                held.job.spent = attempts.spent;
                held.job.excused = attempts.excused;
                Next::Retry(delay)
            }
        };
        self.store.settle(self.queue, held, next).await
    }
}

impl backpressure::Job for Claimed {
    fn age(&self) -> Duration {
        Duration::from_millis((now_ms() - self.held.job.created_ms).max(0) as u64)
    }

    fn attempts(&self) -> Attempts {
        Attempts {
            spent: self.held.job.spent,
            excused: self.held.job.excused,
        }
    }
}
