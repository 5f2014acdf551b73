//! One feedback loop over one kind of failure: running free, holding a speed, or waiting out an incident.

use std::time::Duration;

use super::{
    Signal,
    alarm::Alarm,
    hold::{Hold, Tuning, Verdict},
};
use crate::average::Average;

/// Failures that slowing down does not cure are background below this ratio, and an incident above it.
const INCIDENT_RATIO: f64 = 0.16;
/// An incident that lasts this long becomes background too,
const PATIENCE: Duration = Duration::from_secs(600);
/// unless this much fails, which is an outage however long it lasts.
const OUTAGE_RATIO: f64 = 0.7;
/// The log of the odds for recovery that ends the wait: one success after an outage, eight after 50% failures.
const RECOVERY_EVIDENCE: f64 = 5.0;

#[derive(Debug)]
pub(super) struct Brake {
    set_point: f64,
    tuning: Tuning,
    state: State,
}

#[derive(Debug)]
enum State {
    Free {
        alarm: Alarm,
        background: Option<Background>,
    },
    Holding(Hold),
    Waiting {
        since: Duration,
        speed: f64,
        ratio: Average,
        evidence: f64,
    },
}

impl Brake {
    pub(super) fn new(set_point: f64, tuning: Tuning) -> Self {
        Self {
            set_point,
            tuning,
            state: State::free(None),
        }
    }

    /// The share of full speed, from 0.0 to 1.0.
    pub(super) fn speed(&self) -> f64 {
        match &self.state {
            State::Free { .. } => 1.0,
            State::Holding(hold) => hold.speed(),
            State::Waiting { ratio, .. } if ratio.get() >= OUTAGE_RATIO => 0.0,
            State::Waiting { speed, .. } => *speed,
        }
    }

    pub(super) fn observe(&mut self, signal: &Signal, failed: bool) {
        if let Some(state) = self.next_state(signal, failed) {
            self.state = state;
        }
    }

    fn next_state(&mut self, signal: &Signal, failed: bool) -> Option<State> {
        match &mut self.state {
            State::Free { alarm, background } => {
                let tolerated = background
                    .as_mut()
                    .map_or(0.0, |background| background.tolerance_after(failed));
                let stretch = alarm.observe(signal, failed, tolerated.max(self.set_point))?;
                Some(State::Holding(Hold::new(signal, &stretch)))
            }
            State::Holding(hold) => Some(match hold.observe(signal, failed, &self.tuning)? {
                Verdict::Recovered => State::free(None),
                Verdict::Futile { ratio } if ratio < INCIDENT_RATIO.max(self.set_point) => State::free(Some(ratio)),
                Verdict::Futile { ratio } => State::Waiting {
                    since: signal.now,
                    speed: hold.incident_speed(&self.tuning),
                    ratio: Average::seeded(256.0, ratio, 16.0),
                    evidence: 0.0,
                },
            }),
            State::Waiting {
                since,
                speed,
                ratio,
                evidence,
            } => {
                // A sequential test of "it fails no more than the set point" against "it fails as it has been".
                let before = ratio.get().clamp(1.5 * self.set_point, 0.995);
                let odds = if failed {
                    self.set_point / before
                } else {
                    (1.0 - self.set_point) / (1.0 - before)
                };
                *evidence = (*evidence + odds.ln()).max(0.0);
                ratio.add(failed);
                // More tries are more chances of a lucky run, so a faster worker needs more proof.
                let rate = if before < OUTAGE_RATIO {
                    *speed * signal.capacity
                } else {
                    0.0
                };
                if *evidence > RECOVERY_EVIDENCE + 3.0 * rate.ln_1p() {
                    return Some(State::free(None));
                }
                let waited_out = signal.now.saturating_sub(*since) > PATIENCE && ratio.get() < OUTAGE_RATIO;
                (waited_out || ratio.get() < 0.75 * INCIDENT_RATIO).then(|| State::free(Some(ratio.get())))
            }
        }
    }
}

impl State {
    fn free(background: Option<f64>) -> Self {
        Self::Free {
            alarm: Alarm::default(),
            background: background.map(Background::new),
        }
    }
}

/// Failures that slowing down did not cure.
#[derive(Debug)]
struct Background {
    ratio: Average,
    /// Without it, a load that grows slowly would raise its own tolerance without end.
    ceiling: f64,
}

impl Background {
    fn new(ratio: f64) -> Self {
        Self {
            ratio: Average::seeded(2000.0, ratio, 200.0),
            ceiling: ratio.max(0.1),
        }
    }

    /// The ratio, with room for its own fluctuation.
    fn tolerance_after(&mut self, failed: bool) -> f64 {
        self.ratio.add(failed);
        let ratio = self.ratio.get().min(self.ceiling);
        ratio + (0.5 * ratio).min(0.1)
    }
}
