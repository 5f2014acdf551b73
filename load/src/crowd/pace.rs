//! The open loop: actions start when they are due, whether or not earlier ones have been answered.

use std::{pin::pin, rc::Rc, time::Duration};

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, FuturesUnordered},
};
use tokio::task::yield_now;

use super::{Crowd, Measure};
use crate::clock::{self, Micros};

/// A timer can fire this late, which would be most of the delay on an idle server.
const TIMER_SLACK: Micros = 2_000;
/// Up to this rate, staying awake through the timer's slack costs next to nothing.
const PRECISE_RATE: f64 = 10.0;
const PROBE_EVERY: Micros = 10_000;
/// Each waiting action holds a few kB, so a server that has stalled must not be sent them without end.
const MOST_WAITING: usize = 250_000;

/// A number of actions at an even rate.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub per_second: f64,
    pub count: usize,
}

impl Schedule {
    /// As many actions as fit in `span`, and at least one.
    pub fn lasting(span: Duration, per_second: f64) -> Self {
        Self {
            per_second,
            count: ((span.as_secs_f64() * per_second).round() as usize).max(1),
        }
    }

    /// All actions due in the same instant.
    pub fn at_once(count: usize) -> Self {
        Self {
            per_second: f64::INFINITY,
            count,
        }
    }
}

impl Crowd {
    /// Starts `act(index, due)` on schedule, until the crowd is stopped, and waits for all that it started.
    ///
    /// Actions are not tasks, so that a request never queues behind thousands of sockets that are ready to be read.
    pub async fn pace(&self, schedule: Schedule, act: impl AsyncFn(usize, Micros)) {
        let start = clock::now();
        let early = if schedule.per_second <= PRECISE_RATE {
            TIMER_SLACK
        } else {
            0
        };
        let mut actions = FuturesUnordered::new();
        for index in 0..schedule.count {
            let due = start + (index as f64 * 1e6 / schedule.per_second) as Micros;
            let mut wait = pin!(wait_until(due, early));
            loop {
                tokio::select! {
                    biased;
                    () = &mut wait, if actions.len() < MOST_WAITING => break,
                    Some(()) = actions.next() => {}
                }
            }
            if self.stopped.get() {
                break;
            }
            actions.push(act(index, due));
        }
        while actions.next().await.is_some() {}
    }

    /// Times, for ever, how long a task waits in the queue that the sockets wait in.
    pub(super) async fn probe(self: Rc<Self>) {
        loop {
            let due = clock::now() + PROBE_EVERY;
            clock::sleep_until(due).await;
            self.record(Measure::OwnDelay, due);
        }
    }
}

async fn wait_until(due: Micros, early: Micros) {
    if due > clock::now() + early {
        clock::sleep_until(due - early).await;
    }
    while clock::now() < due {
        yield_now().await;
    }
}

/// Runs `step` for each index, `width` at a time, up to the first error. For set-up, which is not timed.
pub async fn side_by_side<T>(
    count: usize,
    width: usize,
    step: impl AsyncFn(usize) -> anyhow::Result<T>,
) -> anyhow::Result<Vec<T>> {
    stream::iter(0..count)
        .map(|index| step(index))
        .buffered(width)
        .try_collect()
        .await
}
