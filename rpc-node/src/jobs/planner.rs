//! Which jobs a change calls for. They are stored in the same step as the change.

use std::sync::Arc;

use plenum_ops::{Admin, trace};
use plenum_proto::api::{self, Time};
use plenum_proto::log::{self, Job};
use plenum_proto::{Keyring, Ordinal, SessionId, Token, now_ms};
use prometheus_client::metrics::counter::Counter;
use serde::Serialize;
use tokio::sync::Notify;
use tracing::Span;

use super::JobOptions;
use crate::session::{Change, Session, Sight};
use crate::store::Queue;

pub(crate) struct Planner {
    pub(crate) max_backlog: u64,
    webhooks: bool,
    screening: bool,
    keyring: Arc<Keyring>,
    doorbells: [Arc<Notify>; 2],
    dropped: Counter,
}

#[derive(Serialize)]
struct Webhook<'a> {
    r#type: &'static str,
    timestamp: Time,
    data: Data<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Data<'a> {
    Question {
        session_id: SessionId,
        question: api::Question<'a>,
    },
    Ended {
        session_id: SessionId,
        counts: Counts,
        token: String,
    },
}

#[derive(Serialize)]
pub(super) struct Counts {
    questions: usize,
    votes: usize,
    participants: u32,
}

impl Planner {
    pub(crate) fn new(options: &JobOptions, keyring: Arc<Keyring>, admin: &Admin) -> Self {
        Self {
            max_backlog: options.max_backlog,
            webhooks: options.webhook_url.is_some(),
            screening: options.screening_url.is_some(),
            keyring,
            doorbells: Default::default(),
            dropped: admin.metric(
                "queue_dropped_jobs",
                "Jobs dropped because their queue was full",
                Counter::default(),
            ),
        }
    }

    pub(crate) fn screens(&self) -> bool {
        self.screening
    }

    /// Adds the jobs for one command's `changes` to those of its entry, which is the tail of `session`.
    pub(crate) fn plan(&self, session: &Session, changes: &[Change], span: &Span, jobs: &mut Vec<(Queue, Job)>) {
        let mut add = |queue, body| {
            let id = format!("msg_{}_{}_{}", session.id, session.tail, jobs.len());
            let (format, created_ms, trace) = (log::FORMAT, now_ms(), trace::traceparent(span));
            jobs.push((
                queue,
                Job {
                    format,
                    id,
                    created_ms,
                    session: session.id.0,
                    body,
                    trace,
                    spent: 0,
                    excused: 0,
                },
            ));
        };
        for change in changes {
            // The job holds no text, so that erasing the session leaves none behind.
            if let Change::Question {
                before: None,
                after: Some(question),
            } = change
                && question.standing().screening
            {
                add(Queue::Screening, Ordinal(question.id()).to_string());
            }
            if self.webhooks
                && let Some((r#type, data)) = self.announcement(session, change)
            {
                add(
                    Queue::Webhooks,
                    api::to_json_text(&Webhook {
                        r#type,
                        timestamp: Time::from_ms(now_ms()),
                        data,
                    }),
                );
            }
        }
    }

    fn announcement<'a>(&self, session: &Session, change: &'a Change) -> Option<(&'static str, Data<'a>)> {
        let session_id = session.id;
        match change {
            Change::Question { before, after } => {
                let [before, after] = [before, after].map(|question| question.as_ref().map(|it| it.view(Sight::Staff)));
                let (name, question) = match (before, after) {
                    (None, after) => ("question.asked", after?),
                    (Some(before), None) => ("question.deleted", before),
                    (Some(before), after) => ("question.updated", after.filter(|after| *after != before)?),
                };
                Some((name, Data::Question { session_id, question }))
            }
            Change::Ended => {
                let counts = Counts {
                    questions: session.question_count(),
                    votes: session.vote_count(),
                    participants: session.joined(),
                };
                let token = self.keyring.sign(Token {
                    session: session_id,
                    caller: session.exporter(),
                });
                Some((
                    "session.ended",
                    Data::Ended {
                        session_id,
                        counts,
                        token,
                    },
                ))
            }
            _ => None,
        }
    }

    /// Wakes the workers once an entry's jobs are stored.
    pub(crate) fn enqueued(&self, planned: usize, dropped: u64) {
        if planned > 0 {
            self.doorbells.iter().for_each(|doorbell| doorbell.notify_one());
            self.dropped.inc_by(dropped);
        }
    }

    pub(super) fn doorbell(&self, queue: Queue) -> Arc<Notify> {
        self.doorbells[queue as usize].clone()
    }
}
