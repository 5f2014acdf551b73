//! How far behind the gateway is, and what it refuses because of that.
//!
//! Pressure is the worst of three measures, each as a percentage of what is tolerable: how long events wait to reach
//! their sockets, how late the runtime runs a timer, and how many calls wait on nodes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use plenum_proto::{Code, Problem};

const SAMPLE: Duration = Duration::from_millis(50);
const TOLERABLE_DELIVERY_LAG: Duration = Duration::from_millis(1000);
const TOLERABLE_TIMER_LAG: Duration = Duration::from_millis(250);
const TOLERABLE_CALLS: u64 = 8192;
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

#[derive(Default)]
pub(crate) struct Pressure {
    /// The larger of the two lags, as last sampled.
    lag: AtomicU64,
    /// The worst delivery lag since then.
    delivery_lag: AtomicU64,
    calls: AtomicU64,
}

/// Counts as a waiting call until dropped.
pub(crate) struct Waiting<'a>(&'a Pressure);

impl Pressure {
    pub(crate) fn percent(&self) -> u64 {
        self.lag.load(Relaxed).min(Priority::Staff as u64 - 1).max(self.calls.load(Relaxed) * 100 / TOLERABLE_CALLS)
    }

    pub(crate) fn admit(&self, priority: Priority) -> Result<(), Problem> {
        if self.percent() >= priority as u64 {
            return Err(Code::Overloaded.because("The server is too busy. Try again in a moment."));
        }
        Ok(())
    }

    pub(crate) fn is_strained(&self) -> bool {
        self.percent() >= STRAINED
    }

    pub(crate) fn wait(&self) -> Waiting<'_> {
        self.calls.fetch_add(1, Relaxed);
        Waiting(self)
    }

    pub(crate) fn note_delivery_lag(&self, lag: Duration) {
        self.delivery_lag.fetch_max(percent(lag, TOLERABLE_DELIVERY_LAG), Relaxed);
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
        self.0.calls.fetch_sub(1, Relaxed);
    }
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
            let admitted = |priority| pressure.admit(priority).is_ok();
            let (reactions, tallies) = (admitted(Priority::Reaction), !pressure.is_strained());
            [reactions, tallies, admitted(Priority::NewSocket), admitted(Priority::Audience), admitted(Priority::Staff)]
        };
        let (mut calls, mut stages) = (Vec::new(), vec![served()]);
        while pressure.admit(Priority::Staff).is_ok() {
            calls.push(pressure.wait());
            stages.push(served());
        }
        stages.dedup();
        assert_eq!(stages, (0..=5).map(|shed| [0, 1, 2, 3, 4].map(|rank| rank >= shed)).collect::<Vec<_>>());
        drop(calls);
        assert_eq!(served(), [true; 5]);
    }
}
