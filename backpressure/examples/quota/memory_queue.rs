//! The smallest useful [`Queue`]. It lives and dies with its worker, so it needs no leases.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use backpressure::{Attempts, Job, Queue, Settlement};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

#[derive(Clone, Default)]
pub(crate) struct MemoryQueue {
    /// By the time that they are due.
    jobs: Arc<Mutex<BTreeMap<(Instant, u64), Message>>>,
    doorbell: Arc<Notify>,
}

#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub(crate) id: u64,
    enqueued: Instant,
    attempts: Attempts,
}

impl MemoryQueue {
    pub(crate) fn push(&self, ids: impl IntoIterator<Item = u64>) {
        for id in ids {
            self.insert(
                Duration::ZERO,
                Message {
                    id,
                    enqueued: Instant::now(),
                    attempts: Attempts::default(),
                },
            );
        }
    }

    fn insert(&self, delay: Duration, message: Message) {
        self.jobs.lock().insert((Instant::now() + delay, message.id), message);
        self.doorbell.notify_one();
    }
}

impl Queue for MemoryQueue {
    type Job = Message;
    type Error = Infallible;

    async fn claim(&self, max: usize) -> Result<Vec<Message>, Infallible> {
        let due = ..=(Instant::now(), u64::MAX);
        Ok(self
            .jobs
            .lock()
            .extract_if(due, |_, _| true)
            .take(max)
            .map(|(_, message)| message)
            .collect())
    }

    async fn ready(&self) {
        let next_due = self.jobs.lock().keys().next().map(|&(due, _)| due);
        match next_due {
            Some(due) => timeout_at(due, self.doorbell.notified()).await.unwrap_or(()),
            None => self.doorbell.notified().await,
        }
    }

    async fn settle(&self, job: &Message, settlement: Settlement) -> Result<(), Infallible> {
        if let Settlement::Retry { delay, attempts } = settlement {
            self.insert(delay, Message { attempts, ..*job });
        }
        Ok(())
    }
}

impl Job for Message {
    fn age(&self) -> Duration {
        self.enqueued.elapsed()
    }

    fn attempts(&self) -> Attempts {
        self.attempts
    }
}
