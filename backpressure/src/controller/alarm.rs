//! Tells failures above the tolerated ratio from a run of bad luck below it, with two cumulative sums.

use std::time::Duration;

use super::Signal;

/// A mild excess must add up to this many failures beyond the tolerated ones.
const MILD_EXCESS: f64 = 16.0;
/// A ratio this far above the tolerated one needs less proof.
const SHARP_MARGIN: f64 = 0.15;
const SHARP_EXCESS: f64 = 5.0;

#[derive(Debug, Default)]
pub(super) struct Alarm {
    mild: Stretch,
    sharp: Stretch,
}

/// The outcomes since failures were last within their allowance.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Stretch {
    excess: f64,
    began: Duration,
    outcomes: f64,
    failures: f64,
}

impl Alarm {
    /// Returns the stretch of outcomes that proves the excess, once there is one.
    pub(super) fn observe(&mut self, signal: &Signal, failed: bool, tolerated: f64) -> Option<Stretch> {
        self.mild.add(signal, failed, tolerated);
        self.sharp.add(signal, failed, tolerated + SHARP_MARGIN);
        // A high tolerated ratio fluctuates more.
        let caution = (tolerated / SHARP_MARGIN).max(1.0);
        if self.sharp.excess > caution * SHARP_EXCESS {
            Some(self.sharp)
        } else {
            (self.mild.excess > caution * MILD_EXCESS).then_some(self.mild)
        }
    }
}

impl Stretch {
    fn add(&mut self, signal: &Signal, failed: bool, allowance: f64) {
        if self.excess == 0.0 {
            *self = Self {
                began: signal.now,
                ..Self::default()
            };
        }
        self.excess = (self.excess + f64::from(failed) - allowance).max(0.0);
        self.outcomes += 1.0;
        self.failures += f64::from(failed);
    }

    pub(super) fn failure_ratio(&self) -> f64 {
        self.failures / self.outcomes
    }

    /// Outcomes a second. Infinite if they all came at once.
    pub(super) fn rate(&self, now: Duration) -> f64 {
        self.outcomes / now.saturating_sub(self.began).as_secs_f64()
    }
}
