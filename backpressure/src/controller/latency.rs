//! A controller for a dependency that slows down before it fails.

use super::{Controller, FailureController, Signal};
use crate::{Outcome, average::Average};

/// The most that one round of jobs changes the speed.
const STEP_PER_ROUND: f64 = 0.1;
/// Below this, a change in latency is scheduling noise.
const NEGLIGIBLE_SECONDS: f64 = 0.005;

/// A [`FailureController`] that also holds back while latency is a multiple of the best it has seen.
///
/// Latency that stays high with one job in flight does not come from this worker's load. It becomes the new normal,
/// and the controller lets go.
#[derive(Debug)]
pub struct LatencyController {
    failures: FailureController,
    tolerance: f64,
    latency: Average,
    baseline: f64,
    speed: f64,
}

impl LatencyController {
    /// Adds to `failures` a limit of `tolerance` times the baseline latency. The default is 2.
    ///
    /// # Panics
    /// Unless `tolerance` is above 1.
    pub fn new(failures: FailureController, tolerance: f64) -> Self {
        assert!(tolerance > 1.0, "the latency tolerance must be above 1");
        Self {
            failures,
            tolerance,
            latency: Average::new(32.0),
            baseline: f64::INFINITY,
            speed: 1.0,
        }
    }
}

impl Default for LatencyController {
    fn default() -> Self {
        Self::new(FailureController::default(), 2.0)
    }
}

impl Controller for LatencyController {
    fn observe(&mut self, signal: &Signal) {
        self.failures.observe(signal);
        if signal.outcome != Outcome::Success {
            return;
        }
        self.latency.add(signal.latency.as_secs_f64());
        if !self.latency.is_full() {
            return;
        }
        let latency = self.latency.get().max(NEGLIGIBLE_SECONDS);
        if latency < self.baseline || signal.in_flight == 1 {
            self.baseline = latency;
        }
        let headroom = (self.tolerance * self.baseline / latency - 1.0).min(1.0);
        self.speed = (self.speed * (1.0 + STEP_PER_ROUND * headroom / signal.in_flight.max(1) as f64)).min(1.0);
    }

    fn factor(&self) -> f64 {
        self.failures.factor().max(1.0 - self.speed)
    }
}
