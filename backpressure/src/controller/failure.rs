//! The default controller.

use super::{Controller, Signal, brake::Brake, hold::Tuning};
use crate::{Cause, Outcome};

/// Holds back when more than a set point of tries fail, and lets go when that does not help.
///
/// Throttling and other failures have a loop each, and the slower one decides. Throttling is known to come from load,
/// so once engaged its loop aims far below the set point. Other failures may be mere noise, so theirs aims at the set
/// point and is quick to stop and to recover.
#[derive(Debug)]
pub struct FailureController {
    throttling: Brake,
    errors: Brake,
}

impl FailureController {
    /// A controller that leaves a failure ratio up to `set_point` alone. The default is 0.05.
    ///
    /// # Panics
    /// Unless `set_point` is above 0 and at most 0.5.
    pub fn new(set_point: f64) -> Self {
        assert!(
            set_point > 0.0 && set_point <= 0.5,
            "the set point must be above 0 and at most 0.5"
        );
        Self {
            throttling: Brake::new(set_point, Tuning::throttling(set_point)),
            errors: Brake::new(set_point, Tuning::errors(set_point)),
        }
    }
}

impl Default for FailureController {
    fn default() -> Self {
        Self::new(0.05)
    }
}

impl Controller for FailureController {
    fn observe(&mut self, signal: &Signal) {
        match signal.outcome {
            Outcome::Success => {
                self.throttling.observe(signal, false);
                self.errors.observe(signal, false);
            }
            Outcome::Failure {
                cause: Cause::Throttled,
                ..
            } => self.throttling.observe(signal, true),
            Outcome::Failure { .. } => self.errors.observe(signal, true),
            Outcome::BadMessage => {}
        }
    }

    fn factor(&self) -> f64 {
        1.0 - self.throttling.speed().min(self.errors.speed())
    }
}
