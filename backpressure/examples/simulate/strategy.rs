//! This crate and its rivals. A rival is a gate in front of a worker that never backs off, so all of them share the
//! crate's retry rule, and a job that a gate refuses stays in the queue at no cost.

use std::collections::VecDeque;

use backpressure::{Controller, Signal, Throttle};
use rand::{RngExt, rngs::SmallRng};

use crate::{rows::QUOTA, world::World};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strategy {
    Backpressure,
    Greedy,
    RateLimit,
    CircuitBreaker,
    ExponentialBackoff,
    AdaptiveThrottling,
}

impl Strategy {
    pub(crate) const RIVALS: [Self; 5] = [
        Self::Greedy,
        Self::RateLimit,
        Self::CircuitBreaker,
        Self::ExponentialBackoff,
        Self::AdaptiveThrottling,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Backpressure => "Backpressure",
            Self::Greedy => "Greedy",
            Self::RateLimit => "Rate limit",
            Self::CircuitBreaker => "Circuit breaker",
            Self::ExponentialBackoff => "Exponential backoff",
            Self::AdaptiveThrottling => "Adaptive throttling",
        }
    }

    pub(crate) fn build(self, world: &World, fleet: usize, seed: u64) -> (Throttle, Option<Box<dyn Gate>>) {
        let concurrency = world.slots / fleet;
        let throttle = Throttle::new(concurrency, seed);
        let gate: Option<Box<dyn Gate>> = match self {
            Self::Backpressure => return (throttle, None),
            Self::Greedy => None,
            Self::RateLimit => Some(Box::new(RateLimit {
                gap: fleet as f64 / (0.99 * QUOTA),
                next: 0.0,
            })),
            Self::CircuitBreaker => Some(Box::<CircuitBreaker>::default()),
            Self::ExponentialBackoff => Some(Box::<ExponentialBackoff>::default()),
            Self::AdaptiveThrottling => Some(Box::new(AdaptiveThrottling {
                turn: world.latency / concurrency as f64,
                ..Default::default()
            })),
        };
        (throttle.with_controller(FullSpeed), gate)
    }
}

pub(crate) trait Gate {
    /// `None` lets one job start now.
    fn closed_until(&mut self, now: f64, rng: &mut SmallRng) -> Option<f64>;

    fn observe(&mut self, _now: f64, _failed: bool, _rng: &mut SmallRng) {}
}

struct FullSpeed;

impl Controller for FullSpeed {
    fn observe(&mut self, _: &Signal) {}

    fn factor(&self) -> f64 {
        0.0
    }
}

/// An even share of 99% of the long incident's quota, which no other strategy is told.
struct RateLimit {
    gap: f64,
    next: f64,
}

impl Gate for RateLimit {
    fn closed_until(&mut self, now: f64, _: &mut SmallRng) -> Option<f64> {
        if now < self.next {
            return Some(self.next);
        }
        self.next = self.next.max(now - self.gap) + self.gap;
        None
    }
}

/// Opens when half of the last 20 calls failed, then lets one trial through every 5 seconds until one succeeds.
#[derive(Default)]
struct CircuitBreaker {
    /// One bit per call, set for a failure.
    history: u32,
    next_trial: Option<f64>,
    on_trial: bool,
}

impl Gate for CircuitBreaker {
    fn closed_until(&mut self, now: f64, _: &mut SmallRng) -> Option<f64> {
        let next_trial = self.next_trial?;
        if now < next_trial {
            return Some(next_trial);
        }
        (self.next_trial, self.on_trial) = (Some(now + 5.0), true);
        None
    }

    fn observe(&mut self, now: f64, failed: bool, _: &mut SmallRng) {
        if self.next_trial.is_none() {
            self.history = (self.history << 1 | u32::from(failed)) & 0xf_ffff;
            self.next_trial = (self.history.count_ones() >= 10).then_some(now + 5.0);
        } else if std::mem::take(&mut self.on_trial) && !failed {
            *self = Self::default();
        }
    }
}

/// A failure pauses the worker for a random time up to 100 ms, doubled for each failure in a row, up to 30 seconds.
/// A success ends the pause.
#[derive(Default)]
struct ExponentialBackoff {
    streak: i32,
    until: f64,
}

impl Gate for ExponentialBackoff {
    fn closed_until(&mut self, now: f64, _: &mut SmallRng) -> Option<f64> {
        (now < self.until).then_some(self.until)
    }

    fn observe(&mut self, now: f64, failed: bool, rng: &mut SmallRng) {
        if failed {
            self.until = now + rng.random::<f64>() * (0.1 * 2f64.powi(self.streak)).min(30.0);
            self.streak += 1;
        } else {
            *self = Self::default();
        }
    }
}

/// Google SRE's client-side throttling: refuse with probability (requests - 2 × accepts) / (requests + 1), counted
/// over two minutes. A refusal costs the worker one turn, so that it does not spin.
#[derive(Default)]
struct AdaptiveThrottling {
    turn: f64,
    until: f64,
    /// When each request was made or answered, and whether it was accepted.
    window: VecDeque<(f64, bool)>,
    accepts: usize,
}

impl Gate for AdaptiveThrottling {
    fn closed_until(&mut self, now: f64, rng: &mut SmallRng) -> Option<f64> {
        if now >= self.until {
            let requests = self.window.len() as f64;
            if rng.random::<f64>() >= (requests - 2.0 * self.accepts as f64) / (requests + 1.0) {
                return None;
            }
            self.observe(now, true, rng);
            self.until = now + self.turn;
        }
        Some(self.until)
    }

    fn observe(&mut self, now: f64, failed: bool, _: &mut SmallRng) {
        self.window.push_back((now, !failed));
        self.accepts += usize::from(!failed);
        while let Some((_, accepted)) = self.window.pop_front_if(|(time, _)| *time < now - 120.0) {
            self.accepts -= usize::from(accepted);
        }
    }
}
