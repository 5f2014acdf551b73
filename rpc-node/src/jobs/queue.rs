//! A store's queue, as the `backpressure` crate wants it.

use std::sync::Arc;
use std::time::Duration;

use backpressure::{Attempts, Settlement};
use parking_lot::Mutex;
use plenum_proto::now_ms;
use tokio::sync::Notify;

use crate::store::{Backlog, Held, Next, Queue, Store, StoreError, Stored};

/// How soon a worker notices a retry that is due, a lapsed lease, or a job that another node left.
const SURVEY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct StoreQueue {
    pub(super) queue: Queue,
    pub(super) store: Arc<dyn Store>,
    pub(super) doorbell: Arc<Notify>,
}

pub(super) struct Claimed(pub(super) Held);

impl StoreQueue {
    pub(super) async fn survey_for_ever(self, latest: Arc<Mutex<Backlog>>) {
        loop {
            if let Ok(backlog) = self.store.survey(self.queue).await {
                *latest.lock() = backlog;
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
        Ok(self
            .store
            .claim(self.queue, max)
            .await?
            .into_iter()
            .map(Claimed)
            .collect())
    }

    async fn ready(&self) {
        self.doorbell.notified().await;
    }

    async fn settle(&self, Claimed(held): &Claimed, settlement: Settlement) -> Stored<()> {
        let mut held = held.clone();
        let next = match settlement {
            Settlement::Done => Next::Nowhere,
            Settlement::Dead => Next::Dead,
            Settlement::Retry { delay, attempts } => {
                (held.job.spent, held.job.excused) = (attempts.spent, attempts.excused);
                Next::Retry(delay)
            }
        };
        self.store.settle(self.queue, held, next).await
    }
}

impl backpressure::Job for Claimed {
    fn age(&self) -> Duration {
        Duration::from_millis((now_ms() - self.0.job.created_ms).max(0) as u64)
    }

    fn attempts(&self) -> Attempts {
        Attempts {
            spent: self.0.job.spent,
            excused: self.0.job.excused,
        }
    }
}
