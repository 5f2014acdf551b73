//! A real worker on a paused clock, with a queue that costs time and can fail, and a receiver that keeps a log.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use backpressure::{Controller, FailureController, Outcome, Queue, Settlement, Snapshot, Stats, Worker};
use parking_lot::Mutex;
use tokio::{
    sync::oneshot,
    task::JoinHandle,
    time::{Instant, sleep},
};

use crate::memory_queue::{MemoryQueue, Message};

pub(crate) const CONCURRENCY: usize = 64;

/// A request's job, its time in seconds from the start, and the requests under way with it.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) id: u64,
    pub(crate) at: f64,
    pub(crate) in_flight: usize,
}

#[derive(Clone, Default)]
pub(crate) struct TestQueue {
    pub(crate) jobs: MemoryQueue,
    cost: Duration,
    pub(crate) claims_fail: Arc<AtomicBool>,
    pub(crate) settles_fail: Arc<AtomicBool>,
    pub(crate) done: Arc<Mutex<Vec<u64>>>,
}

pub(crate) struct Rig {
    pub(crate) queue: TestQueue,
    pub(crate) log: Arc<Mutex<Vec<(Request, Outcome)>>>,
    stats: Stats,
    started: Instant,
    stop: oneshot::Sender<()>,
    worker: JoinHandle<()>,
}

/// How long the receiver takes, in milliseconds, and what comes of it.
pub(crate) type Answer = (u64, Outcome);

pub(crate) fn after(millis: u64, status: u16) -> Answer {
    (millis, Outcome::from_http(status, None))
}

impl Rig {
    pub(crate) fn start(jobs: u64, receiver: impl Fn(Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::start_with(FailureController::default(), 1, jobs, receiver)
    }

    pub(crate) fn start_with(
        controller: impl Controller,
        queue_millis: u64,
        jobs: u64,
        receiver: impl Fn(Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let queue = TestQueue {
            cost: Duration::from_millis(queue_millis),
            ..TestQueue::default()
        };
        queue.jobs.push(0..jobs);
        let (started, log, under_way) = (Instant::now(), Arc::new(Mutex::new(Vec::new())), Arc::new(()));
        let handler = {
            let log = Arc::clone(&log);
            move |job: &Message| {
                let at = started.elapsed().as_secs_f64();
                let request = Request {
                    id: job.id,
                    at,
                    in_flight: Arc::strong_count(&under_way),
                };
                let (millis, outcome) = receiver(request);
                log.lock().push((request, outcome));
                let under_way = Arc::clone(&under_way);
                async move {
                    sleep(Duration::from_millis(millis)).await;
                    drop(under_way);
                    outcome
                }
            }
        };
        let worker = Worker::new(queue.clone(), handler, CONCURRENCY)
            .with_controller(controller)
            .with_seed(jobs);
        let (stop, stopped) = oneshot::channel();
        let stats = worker.stats();
        Self {
            queue,
            log,
            stats,
            started,
            stop,
            worker: tokio::spawn(worker.run(async { drop(stopped.await) })),
        }
    }

    /// The worker's numbers at this many seconds from the start.
    pub(crate) async fn at(&self, seconds: f64) -> Snapshot {
        tokio::time::sleep_until(self.started + Duration::from_secs_f64(seconds)).await;
        self.stats.snapshot()
    }

    pub(crate) fn requests(&self, seconds: Range<f64>) -> Vec<Request> {
        self.log
            .lock()
            .iter()
            .map(|&(request, _)| request)
            .filter(|request| seconds.contains(&request.at))
            .collect()
    }

    pub(crate) fn assert_each_done_once(&self, jobs: u64) {
        let mut done = self.queue.done.lock().clone();
        done.sort_unstable();
        assert!(done.iter().copied().eq(0..jobs), "{} of {jobs} are done", done.len());
    }

    pub(crate) async fn shut_down(self) -> Snapshot {
        drop(self.stop);
        self.worker.await.expect("the worker does not panic");
        self.stats.snapshot()
    }
}

impl TestQueue {
    async fn round_trip(&self, fails: &AtomicBool) -> Result<(), &'static str> {
        sleep(self.cost).await;
        if fails.load(Relaxed) {
            Err("the store is down")
        } else {
            Ok(())
        }
    }
}

impl Queue for TestQueue {
    type Job = Message;
    type Error = &'static str;

    async fn claim(&self, max: usize) -> Result<Vec<Message>, Self::Error> {
        self.round_trip(&self.claims_fail).await?;
        let Ok(jobs) = self.jobs.claim(max).await;
        Ok(jobs)
    }

    async fn ready(&self) {
        self.jobs.ready().await;
    }

    async fn settle(&self, job: &Message, settlement: Settlement) -> Result<(), Self::Error> {
        self.round_trip(&self.settles_fail).await?;
        self.done
            .lock()
            .extend((settlement == Settlement::Done).then_some(job.id));
        let Ok(()) = self.jobs.settle(job, settlement).await;
        Ok(())
    }
}
