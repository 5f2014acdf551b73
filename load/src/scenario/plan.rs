//! The size and pace of a run, with defaults that stay within a server's default limits.

use std::time::Duration;

use anyhow::ensure;
use serde::Serialize;

use crate::{Scenario, crowd::Schedule};

const CLASS_SIZE: usize = 20;
/// What a session holds by default.
const MOST_QUESTIONS: f64 = 100_000.0;

/// One run's figures.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Plan {
    pub scenario: Scenario,
    pub audience: usize,
    pub sessions: usize,
    pub seconds: u32,
    /// The scenario's main actions a second.
    pub rate: f64,
}

impl Plan {
    /// Fills in what was not given, and refuses what can't be played.
    pub fn new(
        scenario: Scenario,
        audience: usize,
        seconds: u32,
        sessions: Option<usize>,
        rate: Option<f64>,
    ) -> anyhow::Result<Self> {
        let classes = if scenario == Scenario::Classrooms {
            audience.div_ceil(CLASS_SIZE)
        } else {
            1
        };
        let sessions = sessions.unwrap_or(classes);
        ensure!(
            sessions <= audience,
            "--sessions {sessions} is more than --audience {audience}"
        );
        let single = matches!(scenario, Scenario::Event | Scenario::Poll);
        ensure!(
            sessions == 1 || !single,
            "the {scenario} scenario has one session; leave out --sessions"
        );
        let mut plan = Self {
            scenario,
            audience,
            sessions,
            seconds,
            rate: 0.0,
        };
        plan.rate = rate.unwrap_or_else(|| plan.default_rate());
        let questions = match scenario {
            Scenario::VoteStorm => plan.questions_to_vote_on() as f64,
            Scenario::Poll => 0.0,
            _ => plan.rate * f64::from(seconds) / sessions as f64,
        };
        ensure!(
            questions <= MOST_QUESTIONS,
            "this run needs {questions:.0} questions in a session, which holds {MOST_QUESTIONS}; lower --rate or --seconds"
        );
        Ok(plan)
    }

    fn default_rate(&self) -> f64 {
        match self.scenario {
            Scenario::Keynote | Scenario::ReconnectStorm => self.asks_allowed().min(20.0),
            Scenario::Classrooms => self.asks_allowed().min(self.sessions as f64),
            Scenario::JoinStorm | Scenario::Polling => self.asks_allowed().min(5.0),
            // Only the half of the audience that stays throughout asks.
            Scenario::Event => (self.asks_allowed() / 2.0).min(5.0),
            Scenario::VoteStorm => self.audience as f64,
            Scenario::Poll => self.audience as f64 / f64::from(self.seconds.min(4)),
        }
    }

    /// A participant may ask 12 questions at once, and 12 more a minute; this leaves a margin on both.
    pub(super) fn asks_allowed(&self) -> f64 {
        self.audience as f64 * (0.15 + 8.0 / f64::from(self.seconds))
    }

    /// Enough that every vote of a storm is a new one.
    pub(super) fn questions_to_vote_on(&self) -> usize {
        self.schedule(self.rate).count.div_ceil(self.audience).max(100)
    }

    pub(super) fn span(&self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }

    pub(super) fn schedule(&self, per_second: f64) -> Schedule {
        Schedule::lasting(self.span(), per_second)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_keep_each_participant_within_twelve_questions_a_minute() {
        for scenario in [
            Scenario::Keynote,
            Scenario::Classrooms,
            Scenario::ReconnectStorm,
            Scenario::Polling,
        ] {
            for (audience, seconds) in [(1, 1), (1, 3600), (7, 30), (500, 30), (200_000, 3600)] {
                let plan = Plan::new(scenario, audience, seconds, None, None).unwrap();
                let each = plan.schedule(plan.rate).count.div_ceil(audience);
                assert!(each <= 12 + seconds as usize / 5, "{plan:?}");
            }
        }
    }

    #[test]
    fn a_run_that_cannot_fit_is_refused() {
        assert!(Plan::new(Scenario::Keynote, 10, 3600, None, Some(100.0)).is_err());
        assert!(Plan::new(Scenario::Classrooms, 10, 1, Some(11), None).is_err());
        assert!(Plan::new(Scenario::Poll, 10, 1, Some(2), None).is_err());
    }
}
