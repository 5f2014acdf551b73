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

use crate::errands::summary;
use crate::store::{Backlog, Queue};

type Labels = Vec<(&'static str, &'static str)>;

#[derive(Default)]
pub(super) struct QueueMetrics {
    watched: Vec<(Queue, Stats, Arc<Mutex<Backlog>>)>,
}

impl QueueMetrics {
    /// Returns where to put the queue's latest survey.
    pub(super) fn watch(&mut self, queue: Queue, stats: Stats) -> Arc<Mutex<Backlog>> {
        let backlog = Arc::<Mutex<Backlog>>::default();
        self.watched.push((queue, stats, backlog.clone()));
        backlog
    }

    pub(super) fn report(self, admin: &Admin) {
        let gauges = [
            ("queue_backoff_factor", "From 0 at full speed to 1 when only probing"),
            ("queue_permits", "The concurrency that the worker allows itself"),
            ("queue_in_flight", "Jobs being handled on this node"),
            ("queue_backlog", "Jobs waiting, delayed or claimed, across the fleet"),
            ("queue_oldest_job_seconds", "The age of the oldest job in the backlog"),
            ("queue_dead_letters", "Jobs given up on, across the fleet"),
        ]
        .map(|(name, help)| admin.metric(name, help, Family::<Labels, Gauge<f64, AtomicU64>>::default()));
        let outcomes = admin.metric(
            "queue_outcomes",
            "Tries at a job, by outcome",
            Family::<Labels, Counter>::default(),
        );
        admin.report("queues", move || {
            let mut details = json!({});
            for (queue, stats, backlog) in &self.watched {
                let (now, held, label) = (
                    stats.snapshot(),
                    summary(*queue, *backlog.lock()),
                    ("queue", queue.name()),
                );
                let counts =
                    [now.in_flight as u64, held.backlog, held.oldest_seconds, held.dead].map(|count| count as f64);
                for (gauge, value) in gauges.iter().zip([now.factor, now.permits].into_iter().chain(counts)) {
                    gauge.get_or_create(&vec![label]).set(value);
                }
                for (outcome, total) in [
                    ("success", now.successes),
                    ("failure", now.failures),
                    ("bad_message", now.bad_messages),
                ] {
                    let counter = outcomes.get_or_create(&vec![label, ("outcome", outcome)]);
                    counter.inc_by(total - counter.get());
                }
                details[queue.name()] = json!({
                    "backlog": held.backlog, "oldest_seconds": held.oldest_seconds, "dead": held.dead,
                    "backoff_factor": now.factor, "permits": now.permits,
                });
            }
            // A dead receiver never stops a live session, so it is no reason to be unready.
            (Health::Ok, details)
        });
    }
}
