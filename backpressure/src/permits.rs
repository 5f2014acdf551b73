//! Turns the backoff factor into permission to start jobs. It does not know why the factor moves.
//!
//! Permits are fractional. Their ceiling bounds the jobs in flight, and starts are paced at `permits / latency`
//! (Little's law), so 4.2 permits are 5% faster than 4, and failures that return at once do not speed the worker up.

use std::time::Duration;

use rand::{RngExt, rngs::SmallRng};

use crate::{Outcome, average::Average};

/// The mean pause between probes. Jitter spreads it by half in both directions.
pub(crate) const PROBE_SECONDS: f64 = 3.5;
/// A `Retry-After` postpones the next probe by at most this, so that a wild value cannot stop the worker.
const LONGEST_PROBE_WAIT: Duration = Duration::from_secs(60);
/// Stands in for a latency too short for the clock.
const SHORTEST_LATENCY_SECONDS: f64 = 1e-4;

/// Whether a worker may claim jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// Claim up to this many, which is at least one.
    Claim(usize),
    /// Ask again at this time, or when a job finishes.
    WaitUntil(Duration),
    /// Ask again when a job finishes.
    Full,
}

/// The slot of one job in flight. Give it back to [`Throttle::finish`](crate::Throttle::finish).
#[derive(Debug)]
#[must_use = "the slot stays taken until the permit is given back"]
pub struct Permit {
    pub(crate) started: Duration,
    pub(crate) in_flight: usize,
}

#[derive(Debug)]
pub(crate) struct Permits {
    concurrency: usize,
    available: f64,
    in_flight: usize,
    /// Seconds that a success takes.
    latency: Average,
    /// Starts earned under pacing and not yet used.
    credit: f64,
    credited_at: Duration,
    next_probe: Duration,
}

impl Permits {
    pub(crate) fn new(concurrency: usize) -> Self {
        assert!(concurrency > 0, "a worker needs a concurrency of at least 1");
        Self {
            concurrency,
            available: concurrency as f64,
            in_flight: 0,
            // A guess that the first success replaces.
            latency: Average::seeded(256.0, 0.1, 0.0),
            credit: 0.0,
            credited_at: Duration::ZERO,
            next_probe: Duration::ZERO,
        }
    }

    pub(crate) fn admit(&mut self, now: Duration) -> Admission {
        if self.in_flight >= self.concurrency {
            return Admission::Full;
        }
        if !self.is_held_back() {
            return Admission::Claim(self.concurrency - self.in_flight);
        }
        // Probes pass one another, so that a request that hangs cannot hide a recovery.
        if self.available == 0.0 {
            return if now >= self.next_probe {
                Admission::Claim(1)
            } else {
                Admission::WaitUntil(self.next_probe)
            };
        }
        let free = (self.available.ceil() as usize).saturating_sub(self.in_flight);
        if free == 0 {
            return Admission::Full;
        }
        self.earn(now);
        if self.credit >= 1.0 || now >= self.next_probe {
            return Admission::Claim(free.min(self.credit as usize).max(1));
        }
        let wait = ((1.0 - self.credit) / self.pace()).min(2.0 * PROBE_SECONDS);
        Admission::WaitUntil(
            self.next_probe
                .min(now + Duration::from_micros((wait * 1e6) as u64 + 1)),
        )
    }

    pub(crate) fn start(&mut self, now: Duration, rng: &mut SmallRng) -> Permit {
        if self.is_held_back() {
            self.earn(now);
            self.credit = (self.credit - 1.0).max(0.0);
        }
        let pause = PROBE_SECONDS * (0.5 + rng.random::<f64>());
        self.next_probe = now + Duration::from_micros((pause * 1e6) as u64);
        self.in_flight += 1;
        Permit {
            started: now,
            in_flight: self.in_flight,
        }
    }

    pub(crate) fn finish(&mut self, now: Duration, latency: Duration, outcome: Outcome) {
        self.in_flight = self.in_flight.saturating_sub(1);
        if outcome == Outcome::Success {
            self.latency.add(latency.as_secs_f64());
        } else if self.available == 0.0 {
            self.next_probe = self.next_probe.max(now + outcome.retry_after().min(LONGEST_PROBE_WAIT));
        }
    }

    pub(crate) fn scale(&mut self, now: Duration, factor: f64) {
        self.earn(now);
        self.available = self.concurrency as f64 * (1.0 - factor);
    }

    pub(crate) fn concurrency(&self) -> usize {
        self.concurrency
    }

    pub(crate) fn available(&self) -> f64 {
        self.available
    }

    pub(crate) fn in_flight(&self) -> usize {
        self.in_flight
    }

    /// Jobs a second at full speed.
    pub(crate) fn capacity(&self) -> f64 {
        self.concurrency as f64 / self.typical_latency()
    }

    fn is_held_back(&self) -> bool {
        self.available < self.concurrency as f64
    }

    fn typical_latency(&self) -> f64 {
        self.latency.get().max(SHORTEST_LATENCY_SECONDS)
    }

    fn pace(&self) -> f64 {
        self.available / self.typical_latency()
    }

    /// Saved credit makes up for late timers and slow claims. Its cap keeps an idle spell from ending in a burst.
    fn earn(&mut self, now: Duration) {
        if now > self.credited_at {
            let earned = (now - self.credited_at).as_secs_f64() * self.pace();
            self.credit = (self.credit + earned).min(1.0 + self.available);
            self.credited_at = now;
        }
    }
}
