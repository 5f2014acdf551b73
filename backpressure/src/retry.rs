//! Decides whether a failure was the job's own, and from that whether the job is retried or dead-lettered.
//! It looks at how other jobs fare and not at the controller, so every controller gets the same rule.

use std::time::Duration;

use rand::{RngExt, rngs::SmallRng};

use crate::{Attempts, Cause, Outcome, Settlement, average::Average};

/// This many failures in a row, of jobs not already under suspicion, are an outage.
const OUTAGE_STREAK: u32 = 3;
/// So is this share of their recent tries.
const OUTAGE_RATIO: f64 = 0.4;
/// A smaller share is enough to spare a job its second and later attempts, which bring it close to death.
const DOUBT_RATIO: f64 = 0.2;
/// When this share of successes needed a retry, the dependency is failing healthy jobs at random.
const FLAKY_RATIO: f64 = 0.06;
/// Those two lapse this long after their last sign, so that past trouble does not excuse a quiet queue for ever.
const MEMORY: Duration = Duration::from_secs(15);
const LONGEST_BACKOFF_STEPS: u32 = 60;
const LONGEST_STEPS_WHEN_SPENT: u32 = 3600;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// When a job is retried, and when it is given up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RetryPolicy {
    /// Failures of its own that dead-letter a job. The default is 5.
    pub max_attempts: u32,
    /// Until this age, only a [`Outcome::BadMessage`] dead-letters a job. The default is zero.
    pub min_age: Duration,
    /// The age from which any failure dead-letters a job. The default is 72 hours.
    pub max_age: Duration,
    /// The wait after a first failure, 1 second by default. It doubles with each spent attempt, or grows by this much
    /// with each excused failure, up to 60 times this, or 3,600 times once `max_attempts` are spent. Jitter takes off up
    /// to half.
    pub first_delay: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            max_attempts: 5,
            min_age: Duration::ZERO,
            max_age: Duration::from_secs(72 * 3600),
            first_delay: Duration::from_secs(1),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Retries {
    pub(crate) policy: RetryPolicy,
    last_success: Option<Duration>,
    succeeded_since_unavailable: bool,
    failure_streak: u32,
    failure_ratio: Average,
    retried_ratio: Average,
    last_retried_success: Duration,
    last_failure: Duration,
}

impl Retries {
    pub(crate) fn new() -> Self {
        Self {
            policy: RetryPolicy::default(),
            last_success: None,
            succeeded_since_unavailable: false,
            failure_streak: 0,
            failure_ratio: Average::seeded(16.0, 0.0, 16.0),
            retried_ratio: Average::seeded(128.0, 0.0, 128.0),
            last_retried_success: Duration::ZERO,
            last_failure: Duration::ZERO,
        }
    }

    /// Learns from an outcome, and returns whether it says anything about the dependency. A job that fails again
    /// while others get through does not: its retries would make 10% of poisoned jobs look like 36% of failures.
    pub(crate) fn observe(&mut self, now: Duration, outcome: Outcome, attempts: Attempts, age: Duration) -> bool {
        let others_got_through = self.last_success.is_some_and(|at| now.saturating_sub(at) < age);
        match outcome {
            Outcome::Success => {
                self.last_success = Some(now);
                self.succeeded_since_unavailable = true;
                self.failure_streak = 0;
                self.failure_ratio.add(false);
                let was_retried = attempts != Attempts::default();
                self.retried_ratio.add(was_retried);
                if was_retried {
                    self.last_retried_success = now;
                }
            }
            Outcome::BadMessage
            | Outcome::Failure {
                cause: Cause::Throttled,
                ..
            } => {}
            Outcome::Failure { .. } if attempts.spent > 0 => return false,
            // These must not feed `others_fail_too`, or a few poisoned jobs would keep excusing one another.
            Outcome::Failure {
                cause: Cause::Error, ..
            } if attempts.excused > 0 && others_got_through => {
                return self.others_fail_too(now);
            }
            Outcome::Failure { .. } => {
                self.failure_streak = self.failure_streak.saturating_add(1);
                self.failure_ratio.add(true);
                self.last_failure = now;
            }
        }
        true
    }

    pub(crate) fn settle(
        &mut self,
        now: Duration,
        outcome: Outcome,
        mut attempts: Attempts,
        age: Duration,
        rng: &mut SmallRng,
    ) -> Settlement {
        let in_doubt = attempts.spent > 0
            && self.failure_ratio.get() > DOUBT_RATIO
            && now.saturating_sub(self.last_failure) < MEMORY;
        let is_alone = !in_doubt && !self.others_fail_too(now);
        let own_fault = match outcome {
            Outcome::Success => return Settlement::Done,
            Outcome::BadMessage => true,
            Outcome::Failure {
                cause: Cause::Throttled,
                ..
            } => false,
            Outcome::Failure {
                cause: Cause::Unavailable,
                ..
            } => std::mem::take(&mut self.succeeded_since_unavailable) && is_alone,
            Outcome::Failure {
                cause: Cause::Error, ..
            } => is_alone,
        };
        let steps = if own_fault {
            attempts.spent = attempts.spent.saturating_add(1);
            2u32.saturating_pow(attempts.spent - 1)
        } else {
            attempts.excused = attempts.excused.saturating_add(1);
            attempts.excused
        };
        let is_spent = own_fault && attempts.spent >= self.policy.max_attempts;
        let is_old_enough = age >= self.policy.min_age || outcome == Outcome::BadMessage;
        if (is_spent && is_old_enough) || age >= self.policy.max_age {
            return Settlement::Dead;
        }
        let longest = if is_spent {
            LONGEST_STEPS_WHEN_SPENT
        } else {
            LONGEST_BACKOFF_STEPS
        };
        let backoff = self.policy.first_delay.saturating_mul(steps.min(longest));
        let jittered = backoff / 1000 * rng.random_range(500..=1000);
        let delay = jittered.saturating_add(outcome.retry_after().min(LONGEST_RETRY_AFTER));
        Settlement::Retry { delay, attempts }
    }

    fn others_fail_too(&self, now: Duration) -> bool {
        self.failure_streak >= OUTAGE_STREAK
            || self.failure_ratio.get() > OUTAGE_RATIO
            || (self.retried_ratio.get() > FLAKY_RATIO && now.saturating_sub(self.last_retried_success) < MEMORY)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    const DAY: Duration = Duration::from_secs(24 * 3600);

    /// The waits between the tries of a queue's only job, until it is dead-lettered.
    fn waits_until_dead(outcome: Outcome, min_age: Duration) -> Vec<Duration> {
        let mut retries = Retries::new();
        retries.policy.min_age = min_age;
        let mut rng = SmallRng::seed_from_u64(0);
        let mut so_far = Attempts::default();
        let mut waits = Vec::new();
        loop {
            let age = waits.iter().sum();
            retries.observe(age, outcome, so_far, age);
            let Settlement::Retry { delay, attempts } = retries.settle(age, outcome, so_far, age, &mut rng) else {
                return waits;
            };
            so_far = attempts;
            waits.push(delay);
        }
    }

    #[test]
    fn a_job_that_fails_alone_is_retried_until_the_minimum_age() {
        let error = Outcome::from_http(500, None);
        assert_eq!(waits_until_dead(error, Duration::ZERO).len(), 4);

        let waits = waits_until_dead(error, DAY);
        let (last, earlier) = waits.split_last().unwrap();
        let age_before_the_last: Duration = earlier.iter().sum();
        assert!(age_before_the_last < DAY && age_before_the_last + *last >= DAY);
        for (wait, doublings) in waits.iter().zip(0..) {
            let longest = Duration::from_secs(2u64.saturating_pow(doublings).min(3600));
            assert!((longest / 2..=longest).contains(wait), "{waits:?}");
        }
    }

    #[test]
    fn a_bad_message_dies_at_its_fifth_try_whatever_its_age() {
        assert_eq!(waits_until_dead(Outcome::BadMessage, DAY).len(), 4);
    }
}
