//! The tokio loop around a [`Throttle`]: claim, handle, settle. It decides nothing about speed or retries.

use std::{panic::AssertUnwindSafe, pin::pin, sync::Arc, time::Duration};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tracing::{error, warn};

use crate::{Admission, Controller, Handler, Outcome, Permit, Queue, RetryPolicy, Settlement, Stats, Throttle};

/// The pause after the queue itself fails.
const QUEUE_PAUSE: Duration = Duration::from_millis(500);
/// A settlement is tried this often. After that the lease runs out and the job is delivered again.
const SETTLE_TRIES: u32 = 8;
/// Claiming stops while this many jobs per unit of concurrency are unsettled, which bounds memory and repeats.
const UNSETTLED_PER_SLOT: usize = 4;

/// Runs a queue's jobs against one dependency, as fast as the dependency allows.
pub struct Worker<Q, H> {
    queue: Q,
    handler: H,
    concurrency: usize,
    throttle: Throttle,
    stats: Stats,
}

impl<Q: Queue, H: Handler<Q::Job>> Worker<Q, H> {
    /// A worker that handles at most `concurrency` jobs at once, with the default controller and retry policy.
    ///
    /// # Panics
    /// If `concurrency` is 0.
    pub fn new(queue: Q, handler: H, concurrency: usize) -> Self {
        let throttle = Throttle::new(concurrency, rand::random());
        let stats = Stats::default();
        publish(&throttle, &stats, None);
        Self {
            queue,
            handler,
            concurrency,
            throttle,
            stats,
        }
    }

    /// Replaces the controller.
    #[must_use]
    pub fn with_controller(self, controller: impl Controller) -> Self {
        Self {
            throttle: self.throttle.with_controller(controller),
            ..self
        }
    }

    /// Replaces the retry policy.
    #[must_use]
    pub fn with_retry_policy(self, policy: RetryPolicy) -> Self {
        Self {
            throttle: self.throttle.with_retry_policy(policy),
            ..self
        }
    }

    /// Makes the jitter repeatable, for tests.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self {
            throttle: self.throttle.with_seed(seed),
            ..self
        }
    }

    /// A handle on this worker's numbers.
    pub fn stats(&self) -> Stats {
        self.stats.clone()
    }

    /// Works until `shutdown` resolves, then finishes and settles the jobs it has claimed.
    /// Dropping the future abandons them to their leases.
    pub async fn run(self, shutdown: impl Future<Output = ()>) {
        let Self {
            queue,
            handler,
            concurrency,
            throttle,
            stats,
        } = self;
        let throttle = Mutex::new(throttle);
        let running = Arc::new(Running {
            queue,
            handler,
            throttle,
            stats,
            freed: Notify::new(),
            epoch: Instant::now(),
        });
        let mut shutdown = pin!(shutdown);
        let mut tasks = JoinSet::new();
        let mut wait = Wait::None;
        loop {
            tokio::select! {
                biased;
                () = &mut shutdown => break,
                () = running.wait(wait, &mut tasks) => {}
            }
            while tasks.try_join_next().is_some() {}
            wait = match concurrency
                .saturating_mul(UNSETTLED_PER_SLOT)
                .saturating_sub(tasks.len())
            {
                0 => Wait::Settlement,
                room => running.poll(room, &mut tasks).await,
            };
        }
        while tasks.join_next().await.is_some() {}
    }
}

/// What must happen before the next poll.
enum Wait {
    None,
    Slot,
    SlotOr(Instant),
    Work,
    Settlement,
    QueueRecovery,
}

struct Running<Q, H> {
    queue: Q,
    handler: H,
    throttle: Mutex<Throttle>,
    stats: Stats,
    freed: Notify,
    epoch: Instant,
}

impl<Q: Queue, H: Handler<Q::Job>> Running<Q, H> {
    async fn wait(&self, wait: Wait, tasks: &mut JoinSet<()>) {
        match wait {
            Wait::None => {}
            Wait::Slot => self.freed.notified().await,
            Wait::SlotOr(deadline) => tokio::select! {
                () = self.freed.notified() => {}
                () = sleep_until(deadline) => {}
            },
            Wait::Work => self.queue.ready().await,
            Wait::Settlement => drop(tasks.join_next().await),
            Wait::QueueRecovery => sleep(QUEUE_PAUSE).await,
        }
    }

    async fn poll(self: &Arc<Self>, room: usize, tasks: &mut JoinSet<()>) -> Wait {
        let admission = self.throttle.lock().admit(self.epoch.elapsed());
        let max = match admission {
            Admission::Claim(max) => max.min(room),
            Admission::WaitUntil(time) => return Wait::SlotOr(self.epoch + time),
            Admission::Full => return Wait::Slot,
        };
        match self.queue.claim(max).await {
            Ok(jobs) if jobs.is_empty() => Wait::Work,
            Ok(jobs) => {
                let mut throttle = self.throttle.lock();
                for job in jobs {
                    tasks.spawn(Arc::clone(self).process(job, throttle.start(self.epoch.elapsed())));
                }
                publish(&throttle, &self.stats, None);
                Wait::None
            }
            Err(error) => {
                warn!(%error, "could not claim jobs");
                self.stats.update(|stats| stats.queue_errors += 1);
                Wait::QueueRecovery
            }
        }
    }

    async fn process(self: Arc<Self>, job: Q::Job, permit: Permit) {
        let handled = AssertUnwindSafe(async { self.handler.handle(&job).await })
            .catch_unwind()
            .await;
        let outcome = handled.unwrap_or_else(|_| {
            error!("a job's handler panicked");
            Outcome::BadMessage
        });
        let settlement = {
            let mut throttle = self.throttle.lock();
            let settlement = throttle.finish(self.epoch.elapsed(), permit, &job, outcome);
            publish(&throttle, &self.stats, Some(outcome));
            settlement
        };
        self.freed.notify_one();
        self.settle(&job, settlement).await;
    }

    async fn settle(&self, job: &Q::Job, settlement: Settlement) {
        for tries_left in (0..SETTLE_TRIES).rev() {
            let Err(error) = self.queue.settle(job, settlement).await else {
                return self
                    .stats
                    .update(|stats| stats.dead_lettered += u64::from(settlement == Settlement::Dead));
            };
            self.stats.update(|stats| stats.queue_errors += 1);
            if tries_left == 0 {
                return warn!(%error, "could not settle a job, so it will be delivered again");
            }
            sleep(QUEUE_PAUSE).await;
        }
    }
}

fn publish(throttle: &Throttle, stats: &Stats, outcome: Option<Outcome>) {
    stats.update(|stats| {
        stats.factor = throttle.factor();
        stats.permits = throttle.permits();
        stats.in_flight = throttle.in_flight();
        match outcome {
            Some(Outcome::Success) => stats.successes += 1,
            Some(Outcome::Failure { .. }) => stats.failures += 1,
            Some(Outcome::BadMessage) => stats.bad_messages += 1,
            None => {}
        }
    });
}
