//! Queue workers that slow themselves when a dependency fails.
//!
//! A [`Worker`] claims jobs from a [`Queue`] and gives each to a [`Handler`]. Every [`Outcome`] feeds a
//! [`Controller`], whose backoff factor scales the worker's concurrency before the next claim, so work that the
//! dependency would refuse stays in the queue. The loop is local: there is no coordinator and no network call, and an
//! outcome allocates nothing. Run one worker per dependency in each process.
//!
//! ```
//! use backpressure::{Outcome, Queue, Worker};
//!
//! # async fn post<J>(_: J) -> std::io::Result<(u16, Option<String>)> { Ok((204, None)) }
//! async fn deliver<Q: Queue<Job: Clone>>(queue: Q, shutdown: impl Future<Output = ()>) {
//!     let handler = |job: &Q::Job| {
//!         let request = post(job.clone());
//!         async {
//!             match request.await {
//!                 Ok((status, retry_after)) => Outcome::from_http(status, retry_after.as_deref()),
//!                 Err(_) => Outcome::UNREACHABLE,
//!             }
//!         }
//!     };
//!     let worker = Worker::new(queue, handler, 64);
//!     let stats = worker.stats();
//!     worker.run(shutdown).await;
//!     println!("{} delivered", stats.snapshot().successes);
//! }
//! ```
//!
//! Every decision is made by [`Throttle`], which does no I/O and takes time as an argument. Use it directly to fit
//! the same behavior into another loop or runtime.

#![warn(missing_docs)]

mod average;
mod controller;
mod outcome;
mod permits;
mod queue;
mod retry;
mod stats;
mod throttle;
mod worker;

pub use controller::{Controller, FailureController, LatencyController, Signal};
pub use outcome::{Cause, Outcome};
pub use permits::{Admission, Permit};
pub use queue::{Attempts, Handler, Job, Queue, Settlement};
pub use retry::RetryPolicy;
pub use stats::{Snapshot, Stats};
pub use throttle::Throttle;
pub use worker::Worker;
