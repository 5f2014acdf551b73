//! How far behind the gateway is, and what it refuses because of that.
//!
//! Pressure is the worst of three measures, each as a percentage of what is tolerable: how long events wait to reach
//! their sockets, how late the runtime runs a timer, and how many calls wait on nodes.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use plenum_api::{ErrorCode, PARTITIONS, Problem, SessionId};

const SAMPLE: Duration = Duration::from_millis(50);
const TOLERABLE_DELIVERY_LAG: Duration = Duration::from_millis(1000);
const TOLERABLE_TIMER_LAG: Duration = Duration::from_millis(250);
const TOLERABLE_CALLS: u64 = 8192;
/// So that a busy session whose shard is failing over is refused alone.
const MOST_CALLS_BLAMED_ON_ALL: u64 = 512;
/// From here, nodes are asked to conflate tallies harder.
const STRAINED: u64 = 40;

/// What is shed, in order, and at what pressure.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Priority {
    Reaction = 25,
    NewSocket = 75,
    Audience = 100,
    /// Refused only when so many calls wait that memory is at stake.
    Staff = 400,
}

pub(crate) struct Pressure {
    /// The larger of the two lags, as last sampled.
    lag: AtomicU64,
    /// The worst delivery lag since then.
    delivery_lag: AtomicU64,
    /// Waiting calls, of which each partition's count up to [`MOST_CALLS_BLAMED_ON_ALL`]. It may dip below 0 in a race.
    calls: AtomicI64,
    calls_by_partition: [AtomicU64; PARTITIONS],
}

/// Counts as a waiting call until dropped.
pub(crate) struct Waiting<'a> {
    all: &'a AtomicI64,
    partition: &'a AtomicU64,
}

impl Default for Pressure {
    fn default() -> Self {
        Self {
            lag: AtomicU64::new(0),
            delivery_lag: AtomicU64::new(0),
            calls: AtomicI64::new(0),
            calls_by_partition: [const { AtomicU64::new(0) }; PARTITIONS],
        }
    }
}

impl Pressure {
    pub(crate) fn percent(&self) -> u64 {
        self.lag
            .load(Relaxed)
            .min(Priority::Staff as u64 - 1)
            .max(self.calls.load(Relaxed).max(0) as u64 * 100 / TOLERABLE_CALLS)
    }

    pub(crate) fn admit(&self, priority: Priority, session: Option<SessionId>) -> Result<(), Problem> {
        let own = session.map_or(0, |session| {
            self.calls_of(session).load(Relaxed) * 100 / TOLERABLE_CALLS
        });
        if self.percent().max(own) >= priority as u64 {
            Err(too_busy())
        } else {
            Ok(())
        }
    }

    pub(crate) fn is_strained(&self) -> bool {
        self.percent() >= STRAINED
    }

    pub(crate) fn wait(&self, session: SessionId) -> Waiting<'_> {
        let waiting = Waiting {
            all: &self.calls,
            partition: self.calls_of(session),
        };
        if waiting.partition.fetch_add(1, Relaxed) < MOST_CALLS_BLAMED_ON_ALL {
            waiting.all.fetch_add(1, Relaxed);
        }
        waiting
    }

    fn calls_of(&self, session: SessionId) -> &AtomicU64 {
        &self.calls_by_partition[usize::from(session.partition())]
    }

    pub(crate) fn note_delivery_lag(&self, lag: Duration) {
        self.delivery_lag
            .fetch_max(percent(lag, TOLERABLE_DELIVERY_LAG), Relaxed);
    }

    /// Takes the least of the last few samples, so that one stall, as when a laptop wakes, refuses nobody.
    pub(crate) async fn sample_for_ever(&self) {
        let mut samples = [0; 3];
        loop {
            let due = Instant::now() + SAMPLE;
            tokio::time::sleep(SAMPLE).await;
            samples.rotate_left(1);
            samples[0] = percent(due.elapsed(), TOLERABLE_TIMER_LAG).max(self.delivery_lag.swap(0, Relaxed));
            self.lag.store(samples.into_iter().min().unwrap_or(0), Relaxed);
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if self.partition.fetch_sub(1, Relaxed) <= MOST_CALLS_BLAMED_ON_ALL {
            self.all.fetch_sub(1, Relaxed);
        }
    }
}

fn too_busy() -> Problem {
    ErrorCode::Overloaded.because("The server is too busy. Try again in a moment.")
}

fn percent(lag: Duration, tolerable: Duration) -> u64 {
    (lag.as_micros() * 100 / tolerable.as_micros()) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_shed_in_order_and_served_again_once_calls_end() {
        let pressure = Pressure::default();
        let served = || {
            let admitted = |priority| pressure.admit(priority, None).is_ok();
            let (reactions, tallies) = (admitted(Priority::Reaction), !pressure.is_strained());
            [
                reactions,
                tallies,
                admitted(Priority::NewSocket),
                admitted(Priority::Audience),
                admitted(Priority::Staff),
            ]
        };
        let (mut calls, mut stages) = (Vec::new(), vec![served()]);
        while pressure.admit(Priority::Staff, None).is_ok() {
            calls.push(pressure.wait(SessionId(calls.len() as u64)));
            stages.push(served());
        }
        stages.dedup();
        assert_eq!(
            stages,
            (0..=5)
                .map(|shed| [0, 1, 2, 3, 4].map(|rank| rank >= shed))
                .collect::<Vec<_>>()
        );
        drop(calls);
        assert_eq!(served(), [true; 5]);
    }

    #[test]
    fn a_stuck_session_is_refused_alone() {
        let pressure = Pressure::default();
        let _stuck: Vec<_> = (0..TOLERABLE_CALLS).map(|_| pressure.wait(SessionId(1))).collect();
        assert!(pressure.admit(Priority::Audience, Some(SessionId(1))).is_err());
        assert!(pressure.admit(Priority::Reaction, Some(SessionId(2))).is_ok());
    }
}
