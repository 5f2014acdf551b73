//! What a fleet is up against: its jobs and its dependency. Times are seconds.

use std::ops::Range;

use rand::{RngExt, rngs::SmallRng};

#[derive(Clone)]
pub(crate) struct World {
    pub(crate) seconds: usize,
    /// The concurrency of the whole fleet, split evenly.
    pub(crate) slots: usize,
    /// An answer takes between half and one and a half times this.
    pub(crate) latency: f64,
    /// The same for a failure.
    pub(crate) failure_latency: f64,
    pub(crate) supply: Supply,
    /// The share of jobs that always fail, and their status.
    pub(crate) bad_messages: (f64, u16),
    pub(crate) quota: Option<Quota>,
    pub(crate) faults: Vec<Fault>,
}

#[derive(Clone, Copy)]
pub(crate) enum Supply {
    Backlog(u64),
    /// Poisson arrivals, per second.
    Arrivals(f64),
}

/// A token bucket that the whole fleet shares.
#[derive(Clone)]
pub(crate) struct Quota {
    pub(crate) during: Range<f64>,
    pub(crate) rate: f64,
    pub(crate) burst: f64,
    pub(crate) status: u16,
}

/// Failures at random, whatever the load.
#[derive(Clone)]
pub(crate) struct Fault {
    pub(crate) during: Range<f64>,
    pub(crate) ratio: f64,
    pub(crate) status: u16,
    /// It hits the workers whose number leaves this remainder of five, or all of them.
    pub(crate) fifth: Option<usize>,
}

pub(crate) const ALWAYS: Range<f64> = 0.0..f64::INFINITY;

pub(crate) struct Dependency<'a> {
    world: &'a World,
    fleet: usize,
    tokens: f64,
    refilled_at: f64,
}

impl<'a> Dependency<'a> {
    pub(crate) fn new(world: &'a World, fleet: usize) -> Self {
        Self {
            world,
            fleet,
            tokens: f64::INFINITY,
            refilled_at: 0.0,
        }
    }

    /// The HTTP status of a request, and how long it takes.
    pub(crate) fn answer(&mut self, now: f64, worker: usize, is_bad: bool, rng: &mut SmallRng) -> (u16, f64) {
        let refusal = self.fault(now, worker, rng).or_else(|| self.over_quota(now));
        let status = refusal.unwrap_or(if is_bad { self.world.bad_messages.1 } else { 200 });
        let latency = if status == 200 {
            self.world.latency
        } else {
            self.world.failure_latency
        };
        (status, latency * (0.5 + rng.random::<f64>()))
    }

    fn fault(&self, now: f64, worker: usize, rng: &mut SmallRng) -> Option<u16> {
        let hits = |fault: &&Fault| {
            fault.during.contains(&now)
                && fault.fifth.is_none_or(|fifth| worker % 5 == fifth % self.fleet)
                && rng.random_bool(fault.ratio)
        };
        self.world.faults.iter().find(hits).map(|fault| fault.status)
    }

    fn over_quota(&mut self, now: f64) -> Option<u16> {
        let quota = self.world.quota.as_ref().filter(|quota| quota.during.contains(&now))?;
        self.tokens = (self.tokens + (now - self.refilled_at) * quota.rate).min(quota.burst);
        self.refilled_at = now;
        if self.tokens < 1.0 {
            return Some(quota.status);
        }
        self.tokens -= 1.0;
        None
    }
}
