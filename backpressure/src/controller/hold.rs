//! Searches for the speed at which failures stop, and notices when there is none.
//!
//! Each failure takes a step off the speed and each success gives back `aim` of a step, so the speed is steady only
//! where the failure ratio equals the aim. Under overload, slowing down costs no successes. So failures that go on
//! well below the speed of recent successes do not come from load.

use std::time::Duration;

use super::{Signal, alarm::Stretch};
use crate::{average::Average, permits::PROBE_SECONDS};

const NO_GOODPUT: Average = Average::new(4000.0);
const LARGEST_STEP: f64 = 0.3;
/// This many failures at a speed that should have cured them show that slowing down is futile.
const TRIAL_FAILURES: f64 = 12.0;
/// So do this many in a row, once they have lasted for the tuning's `silence`.
const OUTAGE_STREAK: u32 = 16;

/// How a loop moves.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tuning {
    /// The failure ratio to settle at, near a standstill and near full speed. A lower aim for faster workers evens
    /// out a fleet's shares of a quota.
    aim: (f64, f64),
    /// The share of the speed that one failure takes while failures are rare.
    smallest_step: f64,
    /// The step as a multiple of the recent failure ratio, while they are not.
    haste: f64,
    /// Growth per second while failures are below the aim, so that a slow worker does not recover slowly.
    regrowth: f64,
    /// The share of the goodput below which overload should be over.
    trial_speed: f64,
    /// The share of the goodput to keep up through an incident that is no outage.
    incident_speed: f64,
    /// Successes in a row that end the hold, at full speed.
    calm: u32,
    /// How long without a success makes an outage.
    silence: Duration,
}

impl Tuning {
    pub(super) fn throttling(set_point: f64) -> Self {
        Self {
            aim: (0.18 * set_point, 0.08 * set_point),
            smallest_step: 0.02,
            haste: 0.08,
            regrowth: 0.0,
            trial_speed: 0.5,
            incident_speed: 0.0,
            // A worker that left a fleet's hold by luck would never see enough failures to rejoin it.
            calm: 4000,
            silence: Duration::from_secs(3),
        }
    }

    pub(super) fn errors(set_point: f64) -> Self {
        Self {
            aim: (set_point, set_point),
            smallest_step: 0.04,
            haste: 0.8,
            regrowth: 0.2,
            trial_speed: 0.8,
            incident_speed: 0.35,
            calm: 0,
            silence: Duration::from_millis(500),
        }
    }
}

/// Why a hold ends.
pub(super) enum Verdict {
    Recovered,
    /// Slowing down leaves this failure ratio.
    Futile {
        ratio: f64,
    },
}

#[derive(Debug)]
pub(super) struct Hold {
    speed: f64,
    recent_ratio: Average,
    /// Successes, as a share of full speed.
    goodput: Average,
    /// The outcomes and failures since the speed fell below the tuning's `trial_speed`.
    trial: (f64, f64),
    successes_in_a_row: u32,
    failures_in_a_row: u32,
    last_success: Duration,
}

impl Hold {
    pub(super) fn new(signal: &Signal, stretch: &Stretch) -> Self {
        // Taking away permits that a half-idle worker never used would change nothing.
        let is_busy = signal.in_flight as f64 > 0.75 * signal.concurrency as f64;
        let used = if is_busy {
            1.0
        } else {
            stretch.rate(signal.now) / signal.capacity
        };
        Self {
            speed: used.max(2.0 * slowest(signal)).min(1.0),
            recent_ratio: Average::seeded(24.0, stretch.failure_ratio(), 12.0),
            goodput: NO_GOODPUT,
            trial: (0.0, 0.0),
            successes_in_a_row: 0,
            failures_in_a_row: 0,
            last_success: signal.now,
        }
    }

    pub(super) fn speed(&self) -> f64 {
        self.speed
    }

    pub(super) fn observe(&mut self, signal: &Signal, failed: bool, tuning: &Tuning) -> Option<Verdict> {
        // Jobs in flight together fail together, for one reason: between them they take about one big step.
        let step = (tuning.haste * self.recent_ratio.get())
            .clamp(tuning.smallest_step, LARGEST_STEP)
            .min(1.0 / signal.in_flight as f64);
        self.recent_ratio.add(failed);
        self.goodput.add(if failed { 0.0 } else { self.speed });
        let in_trial = self.speed < tuning.trial_speed * self.goodput.get();
        self.trial = if in_trial {
            (self.trial.0 + 1.0, self.trial.1 + f64::from(failed))
        } else {
            (0.0, 0.0)
        };
        if failed {
            self.slow_down(signal, step, tuning)
        } else {
            self.speed_up(signal, step, tuning)
        }
    }

    pub(super) fn incident_speed(&self, tuning: &Tuning) -> f64 {
        tuning.incident_speed * self.goodput.get()
    }

    fn slow_down(&mut self, signal: &Signal, step: f64, tuning: &Tuning) -> Option<Verdict> {
        self.speed /= 1.0 + step;
        self.successes_in_a_row = 0;
        self.failures_in_a_row += 1;
        let silent = signal.now.saturating_sub(self.last_success) >= tuning.silence;
        let (outcomes, failures) = self.trial;
        if silent && self.failures_in_a_row >= OUTAGE_STREAK {
            Some(Verdict::Futile { ratio: 1.0 })
        } else if failures >= TRIAL_FAILURES {
            Some(Verdict::Futile {
                ratio: failures / outcomes,
            })
        } else {
            (self.speed < slowest(signal)).then(|| Verdict::Futile {
                ratio: self.recent_ratio.get(),
            })
        }
    }

    fn speed_up(&mut self, signal: &Signal, step: f64, tuning: &Tuning) -> Option<Verdict> {
        self.successes_in_a_row = self.successes_in_a_row.saturating_add(1);
        self.failures_in_a_row = 0;
        let aim = tuning.aim.0 + (tuning.aim.1 - tuning.aim.0) * self.speed;
        // A run of successes far longer than the aim and the feedback's delay explain means that the limit has risen.
        let ordinary_run = 4.0 * (1.0 / aim + 2.0 * signal.in_flight as f64);
        let boldness = (f64::from(self.successes_in_a_row) / ordinary_run).max(1.0).powi(6);
        if boldness > 1.0 {
            self.goodput = NO_GOODPUT;
        }
        let mut gain = step * (aim / (1.0 - aim) * boldness).min(1.0);
        if self.recent_ratio.get() < aim {
            gain = gain.max(tuning.regrowth * signal.now.saturating_sub(self.last_success).as_secs_f64().min(1.0));
        }
        self.last_success = signal.now;
        self.speed = (self.speed * (1.0 + gain)).min(1.0);
        (self.speed == 1.0 && self.successes_in_a_row >= tuning.calm).then_some(Verdict::Recovered)
    }
}

/// The speed below which probes alone would be faster.
fn slowest(signal: &Signal) -> f64 {
    (1.0 / (PROBE_SECONDS * signal.capacity)).min(0.1)
}
