//! Makes the jobs that changes call for, and wakes the workers once they are stored.

use std::sync::Arc;

use plenum_ops::{Admin, Keyring, trace};
use plenum_proto::format;
use plenum_proto::log::Job;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::Notify;
use tracing::Span;

use super::{JobKind, JobOptions};
use crate::room::JobPlanner;
use crate::session::{Change, Session};
use crate::store::{Queue, job_id_prefix};

pub(crate) struct Planner {
    /// Those that have somewhere to go.
    kinds: Vec<JobKind>,
    max_backlog: u64,
    keyring: Arc<Keyring>,
    /// For each kind.
    doorbells: [Arc<Notify>; JobKind::ALL.len()],
    dropped: Counter,
}

impl Planner {
    pub(crate) fn new(options: &JobOptions, keyring: Arc<Keyring>, admin: &Admin) -> Self {
        let has_url = |kind: &JobKind| kind.destination(options).0.is_some();
        let help = "Jobs dropped because their queue was full";
        Self {
            kinds: JobKind::ALL.into_iter().filter(has_url).collect(),
            max_backlog: options.max_backlog,
            keyring,
            doorbells: Default::default(),
            dropped: admin.metric("queue_dropped_jobs", help, Counter::default()),
        }
    }

    pub(super) fn doorbell(&self, kind: JobKind) -> Arc<Notify> {
        self.doorbells[kind as usize].clone()
    }
}

impl JobPlanner for Planner {
    fn screens(&self) -> bool {
        self.kinds.contains(&JobKind::Screening)
    }

    fn queues(&self) -> Vec<Queue> {
        JobKind::ALL.map(JobKind::queue).into()
    }

    fn max_backlog(&self) -> u64 {
        self.max_backlog
    }

    fn plan(&self, session: &Session, changes: &[Change], span: &Span, jobs: &mut Vec<(Queue, Job)>) {
        for (kind, change) in itertools::iproduct!(&self.kinds, changes) {
            let Some(content) = kind.plan(change, session, &self.keyring) else {
                continue;
            };
            let job = Job {
                format: format::JOB,
                id: format!("{}{}_{}", job_id_prefix(session.id), session.tail, jobs.len()),
                created_ms: session.changed_ms(),
                session: session.id.0,
                trace: trace::traceparent(span),
                ..content
            };
            jobs.push((kind.queue(), job));
        }
    }

    fn note_stored(&self, dropped: u64) {
        for doorbell in &self.doorbells {
            doorbell.notify_one();
        }
        self.dropped.inc_by(dropped);
    }
}
