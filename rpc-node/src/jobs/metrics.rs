//! The queues' metrics and their part of the status page.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use backpressure::Stats;
use parking_lot::Mutex;
use plenum_ops::{Admin, Health};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::json;

use super::JobKind;
use crate::store::Backlog;

type Labels = Vec<(&'static str, &'static str)>;

/// What this node last saw of a queue.
#[derive(Default)]
pub(super) struct Observed {
    pub(super) backlog: Mutex<Backlog>,
    pub(super) last_failure: Mutex<Option<String>>,
}

pub(super) struct Watched {
    pub(super) kind: JobKind,
    pub(super) stats: Stats,
    pub(super) observed: Arc<Observed>,
}

pub(super) fn report(admin: &Admin, queues: Vec<Watched>) {
    let gauge = |name, help| admin.metric(name, help, Family::<Labels, Gauge<f64, AtomicU64>>::default());
    let factor = gauge("queue_backoff_factor", "From 0 at full speed to 1 when only probing");
    let permits = gauge("queue_permits", "The concurrency that the worker allows itself");
    let in_flight = gauge("queue_in_flight", "Jobs being handled on this node");
    let backlog = gauge("queue_backlog", "Jobs waiting, delayed or claimed, across the fleet");
    let oldest = gauge("queue_oldest_job_seconds", "The age of the oldest job in the backlog");
    let dead = gauge("queue_dead_letters", "Jobs given up on, across the fleet");
    let outcomes = Family::<Labels, Counter>::default();
    let outcomes = admin.metric("queue_outcomes", "Tries at a job, by outcome", outcomes);
    admin.report("queues", move || {
        let mut details = json!({});
        for Watched { kind, stats, observed } in &queues {
            let worker = stats.snapshot();
            let held = kind.summary(*observed.backlog.lock());
            let label = ("queue", kind.queue().0);
            for (gauge, value) in [
                (&factor, worker.factor),
                (&permits, worker.permits),
                (&in_flight, worker.in_flight as f64),
                (&backlog, held.backlog as f64),
                (&oldest, held.oldest_seconds as f64),
                (&dead, held.dead as f64),
            ] {
                gauge.get_or_create(&vec![label]).set(value);
            }
            for (outcome, total) in [
                ("success", worker.successes),
                ("failure", worker.failures),
                ("bad_message", worker.bad_messages),
            ] {
                let counter = outcomes.get_or_create(&vec![label, ("outcome", outcome)]);
                counter.inc_by(total - counter.get());
            }
            details[held.name] = json!({
                "backlog": held.backlog,
                "oldest_seconds": held.oldest_seconds,
                "dead": held.dead,
                "backoff_factor": worker.factor,
                "permits": worker.permits,
                "last_failure": *observed.last_failure.lock(),
            });
        }
        // A dead receiver never stops a live session, so it is no reason to be unready.
        (Health::Ok, details)
    });
}
