//! Every decision of a worker, with no I/O and no clock: the controller, the permits and the retry rule together.

use std::time::Duration;

use rand::{SeedableRng, rngs::SmallRng};

use crate::{
    Admission, Controller, FailureController, Job, Outcome, Permit, RetryPolicy, Settlement, Signal, permits::Permits,
    retry::Retries,
};

/// Decides when jobs start and what becomes of them. Times are measured from any fixed moment.
///
/// ```
/// use backpressure::{Admission, Attempts, Job, Outcome, Settlement, Throttle};
/// use std::time::Duration;
///
/// struct NewJob;
/// impl Job for NewJob {
///     fn age(&self) -> Duration { Duration::ZERO }
///     fn attempts(&self) -> Attempts { Attempts::default() }
/// }
///
/// let mut throttle = Throttle::new(8, 1);
/// assert_eq!(throttle.admit(Duration::ZERO), Admission::Claim(8));
/// let permit = throttle.start(Duration::ZERO);
/// let settlement = throttle.finish(Duration::from_millis(20), permit, &NewJob, Outcome::Success);
/// assert_eq!(settlement, Settlement::Done);
/// ```
pub struct Throttle {
    controller: Box<dyn Controller>,
    retries: Retries,
    permits: Permits,
    rng: SmallRng,
}

impl Throttle {
    /// A throttle with the default controller and retry policy. Give each worker its own `seed`, for jitter.
    ///
    /// # Panics
    /// If `concurrency` is 0.
    pub fn new(concurrency: usize, seed: u64) -> Self {
        Self {
            controller: Box::new(FailureController::default()),
            retries: Retries::new(),
            permits: Permits::new(concurrency),
            rng: SmallRng::seed_from_u64(seed),
        }
    }

    /// Replaces the controller.
    #[must_use]
    pub fn with_controller(mut self, controller: impl Controller) -> Self {
        self.controller = Box::new(controller);
        self.permits.scale(Duration::ZERO, self.factor());
        self
    }

    /// Replaces the retry policy.
    #[must_use]
    pub fn with_retry_policy(mut self, policy: RetryPolicy) -> Self {
        self.retries.policy = policy;
        self
    }

    pub(crate) fn with_seed(self, seed: u64) -> Self {
        Self {
            rng: SmallRng::seed_from_u64(seed),
            ..self
        }
    }

    /// How many jobs may be claimed now. Asking takes nothing, so a claim that finds no job does not use up a probe.
    pub fn admit(&mut self, now: Duration) -> Admission {
        self.permits.admit(now)
    }

    /// Takes a slot for a job that was claimed.
    pub fn start(&mut self, now: Duration) -> Permit {
        self.permits.start(now, &mut self.rng)
    }

    /// Frees the slot, learns from the outcome and says what to do with the job. It does not allocate.
    pub fn finish(&mut self, now: Duration, permit: Permit, job: &impl Job, outcome: Outcome) -> Settlement {
        let (attempts, age) = (job.attempts(), job.age());
        let latency = now.saturating_sub(permit.started);
        let in_flight = permit.in_flight.max(self.permits.in_flight());
        self.permits.finish(now, latency, outcome);
        if self.retries.observe(now, outcome, attempts, age) {
            let (concurrency, capacity) = (self.permits.concurrency(), self.permits.capacity());
            self.controller.observe(&Signal {
                now,
                outcome,
                latency,
                in_flight,
                concurrency,
                capacity,
            });
            self.permits.scale(now, self.factor());
        }
        self.retries.settle(now, outcome, attempts, age, &mut self.rng)
    }

    /// The backoff factor, from 0.0 (full speed) to 1.0 (probing only).
    pub fn factor(&self) -> f64 {
        let factor = self.controller.factor();
        if factor.is_nan() { 1.0 } else { factor.clamp(0.0, 1.0) }
    }

    /// The concurrency scaled by the factor.
    pub fn permits(&self) -> f64 {
        self.permits.available()
    }

    /// Jobs started and not finished.
    pub fn in_flight(&self) -> usize {
        self.permits.in_flight()
    }
}
