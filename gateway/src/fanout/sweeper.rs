//! Takes the topics that have work in one lane, in turn.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;
use tokio::sync::Notify;

use super::lane::WRITES_PER_TURN;
use super::topic::Topic;
use crate::limits::Pressure;

pub(super) struct Sweeper {
    lane: usize,
    /// Each topic is here at most once.
    queue: Mutex<VecDeque<Arc<Topic>>>,
    work: Notify,
    pressure: Arc<Pressure>,
    delivery_seconds: Histogram,
}

impl Sweeper {
    pub(super) fn new(lane: usize, pressure: Arc<Pressure>, delivery_seconds: Histogram) -> Self {
        Self {
            lane,
            queue: Mutex::default(),
            work: Notify::new(),
            pressure,
            delivery_seconds,
        }
    }

    pub(super) fn schedule(&self, topic: Arc<Topic>) {
        self.queue.lock().push_back(topic);
        self.work.notify_one();
    }

    pub(super) async fn run(&self) {
        loop {
            self.work.notified().await;
            // Unconstrained, or tokio's own budget would make healthy sockets look blocked.
            while tokio::task::coop::unconstrained(async { self.sweep() }).await {
                tokio::task::yield_now().await;
            }
        }
    }

    /// Returns whether there may be more to do.
    pub(super) fn sweep(&self) -> bool {
        let mut writes = 0;
        while writes < WRITES_PER_TURN {
            let Some(topic) = self.queue.lock().pop_front() else {
                return false;
            };
            // The other topics depend on this task.
            let Ok(turn) = catch_unwind(AssertUnwindSafe(|| topic.take_turn(self.lane))) else {
                topic.abandon_lane(self.lane);
                continue;
            };
            writes += turn.writes.max(1);
            if let Some(stamp) = turn.pass {
                let now = Instant::now();
                self.pressure.note_delivery_lag(now - stamp.arrived);
                if let Some(asked) = stamp.asked.filter(|_| turn.completed_pass && turn.writes > 0) {
                    self.delivery_seconds.observe((now - asked).as_secs_f64());
                }
            }
            if turn.more {
                self.queue.lock().push_back(topic);
            }
        }
        true
    }
}
