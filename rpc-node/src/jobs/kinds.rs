//! Every kind of job. A new kind is a file, and a line in each match here.

use std::num::NonZeroUsize;
use std::sync::Arc;

use plenum_api::operator::QueueSummary;
use plenum_api::{ErrorCode, Problem, now_ms};
use plenum_ops::Keyring;
use plenum_proto::log::Job;
use reqwest::Url;

use super::endpoint::{Endpoint, Failure};
use super::{JobOptions, screening, webhooks};
use crate::room::Rooms;
use crate::session::{Change, Session};
use crate::store::{Backlog, Queue};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum JobKind {
    Webhook,
    Screening,
}

impl JobKind {
    pub(crate) const ALL: [Self; 2] = [Self::Webhook, Self::Screening];

    pub(crate) fn queue(self) -> Queue {
        match self {
            Self::Webhook => Queue("webhooks"),
            Self::Screening => Queue("screening"),
        }
    }

    /// Where its jobs go, and how many at once. Without a URL, none are made.
    pub(super) fn destination(self, options: &JobOptions) -> (Option<&Url>, NonZeroUsize) {
        match self {
            Self::Webhook => (options.webhook_url.as_ref(), options.webhook_concurrency),
            Self::Screening => (options.screening_url.as_ref(), options.screening_concurrency),
        }
    }

    /// The job that a change calls for, with only its content filled in.
    pub(super) fn plan(self, change: &Change, session: &Session, keyring: &Keyring) -> Option<Job> {
        match self {
            Self::Webhook => webhooks::plan(change, session, keyring),
            Self::Screening => screening::plan(change, session),
        }
    }

    pub(super) async fn run(self, job: &Job, endpoint: &Endpoint, rooms: &Arc<Rooms>) -> Result<(), Failure> {
        match self {
            Self::Webhook => endpoint.post(&job.id, job.body.clone()).await.map(drop),
            Self::Screening => screening::run(job, endpoint, rooms).await,
        }
    }

    pub(super) fn span_name(self) -> &'static str {
        match self {
            Self::Webhook => "webhook",
            Self::Screening => "screening",
        }
    }

    pub(crate) fn named(queue: &str) -> Result<Self, Problem> {
        let named = Self::ALL.into_iter().find(|kind| kind.queue().0 == queue);
        named.ok_or_else(|| {
            let names = Self::ALL.map(|kind| format!("`{}`", kind.queue().0));
            ErrorCode::NotFound.because(format!("The queues are {}.", names.join(" and ")))
        })
    }

    pub(crate) fn summary(self, backlog: Backlog) -> QueueSummary {
        let oldest_ms = backlog.oldest_ms.map_or(0, |oldest| now_ms() - oldest);
        QueueSummary {
            name: self.queue().0.into(),
            backlog: backlog.jobs,
            oldest_seconds: oldest_ms.max(0) as u64 / 1000,
            dead: backlog.dead,
        }
    }
}
