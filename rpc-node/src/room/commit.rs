//! Group commit: decides and applies the waiting writes as one entry, and undoes them unless it is stored. The room
//! does nothing else meanwhile, so nobody sees the session in between.

use std::time::Duration;

use plenum_api::{Cursor, Problem};
use plenum_proto::command::Action;
use plenum_proto::link::reply::Content;
use plenum_proto::log::event::Kind;
use plenum_proto::log::{Entry, Job};
use prost::Message;
use tokio::time::Instant;
use tracing::Span;

use super::erasing::is_erasure;
use super::io::{Chore, Now, Response, StoreRequest, StoreResponse};
use super::{Awaited, Room, Shared};
use crate::feed::Recorder;
use crate::session::{Progress, Session};
use crate::store::{Append, Appended, OtherNodes, Queue, Read, StoreError};

const MOST_CALLS: usize = 1024;
const MOST_BYTES: usize = 1 << 20;

pub(super) struct Draft {
    started: Instant,
    /// The tail that the entry follows.
    after: Cursor,
    id: Cursor,
    entry: Entry,
    recorder: Recorder,
    jobs: Vec<(Queue, Job)>,
    /// Of its events and jobs.
    bytes: usize,
    /// One for each call from the front of the writes.
    outcomes: Vec<Outcome>,
    /// When the first new question in it arrived.
    asked: Option<Instant>,
    /// They time the store, for calls that are traced.
    spans: Vec<Span>,
}

enum Outcome {
    Finished {
        answer: Result<Content, Problem>,
        replayed: bool,
    },
    /// It takes more than this entry.
    Unfinished(Progress),
}

impl Draft {
    fn add(&mut self, events: Vec<Kind>, session: &mut Session, shared: &Shared, span: &Span) {
        if events.is_empty() {
            return;
        }
        if self.is_empty() {
            session.begin(self.id, self.entry.at_ms);
        }
        let first_change = self.recorder.changes.len();
        for event in events {
            self.bytes += event.encoded_len();
            self.entry.push(event.clone());
            self.recorder.apply(session, event, &shared.limits);
        }
        let first_job = self.jobs.len();
        let changes = &self.recorder.changes[first_change..];
        shared.planner.plan(session, changes, span, &mut self.jobs);
        for (_, job) in &self.jobs[first_job..] {
            self.bytes += job.encoded_len();
        }
    }

    fn is_empty(&self) -> bool {
        self.entry.events.is_empty()
    }
}

impl Room {
    pub(super) fn commit(&mut self, now: Now) -> StoreRequest {
        let mut draft = self.draft(now);
        let request = if draft.is_empty() {
            // An answer that stores nothing still depends on the state being the latest.
            self.read_later_entries()
        } else {
            StoreRequest::Append(Append {
                session: self.session.id,
                code: self.session.code,
                after: draft.after,
                id: draft.id,
                entry: draft.entry.encode_to_vec(),
                ttl: Duration::from_millis(self.session.ttl_ms() as u64),
                jobs: std::mem::take(&mut draft.jobs),
                max_backlog: self.shared.planner.max_backlog(),
            })
        };
        self.awaited = Some(Awaited::Commit(Box::new(draft)));
        request
    }

    fn draft(&mut self, now: Now) -> Draft {
        let shared = &*self.shared;
        let session = &mut self.session;
        let mut draft = Draft {
            started: now.instant,
            after: session.tail,
            id: session.tail.next(&mut self.rng),
            entry: Entry::empty(now.unix_ms()),
            recorder: Recorder::before(session),
            jobs: Vec::new(),
            bytes: 0,
            outcomes: Vec::new(),
            asked: None,
            spans: Vec::new(),
        };
        for &(question, verdict) in &self.waiting.verdicts {
            draft.add(session.screened(question, verdict), session, shared, &Span::none());
        }
        let mut context = shared.context(&mut self.rng, now);
        for call in self.waiting.writes.iter().take(MOST_CALLS) {
            let decision = match session.decide(&call.request, &mut context) {
                Ok(_) if is_erasure(call) => break,
                Ok(decision) => decision,
                Err(problem) => {
                    draft.outcomes.push(Outcome::Finished {
                        answer: Err(problem),
                        replayed: false,
                    });
                    continue;
                }
            };
            if matches!(call.request.action, Action::Ask(_)) && !decision.replayed {
                draft.asked.get_or_insert(call.received);
            }
            if !call.span.is_disabled() {
                let span = tracing::info_span!(target: plenum_ops::trace::TARGET, parent: &call.span, "store");
                draft.spans.push(span);
            }
            draft.add(decision.events, session, shared, &call.span);
            if let Some(progress) = decision.unfinished {
                draft.outcomes.push(Outcome::Unfinished(progress));
                break;
            }
            draft.outcomes.push(Outcome::Finished {
                answer: session.answer(&call.request, decision.result),
                replayed: decision.replayed,
            });
            if draft.bytes > MOST_BYTES {
                break;
            }
        }
        if !draft.is_empty() {
            let sample = session.sample(self.viewers.active());
            draft.add(Vec::from_iter(sample), session, shared, &Span::none());
        }
        draft
    }

    pub(super) fn finish_commit(&mut self, mut draft: Draft, response: Response, now: Now) -> Option<StoreRequest> {
        draft.spans.clear();
        match response {
            Ok(StoreResponse::Appended(Appended::Stored {
                other_nodes,
                has_verdicts,
                ..
            })) => {
                let has_new_verdicts = has_verdicts && self.waiting.verdicts.is_empty();
                self.accept(draft, other_nodes, now);
                if has_new_verdicts {
                    self.waiting.bell = true;
                    self.freshness.doubt();
                }
            }
            Ok(StoreResponse::Read(Read::Page(page))) if page.entries.is_empty() => {
                self.accept(draft, page.other_nodes, now);
                self.take_verdicts(page.verdicts);
            }
            Ok(StoreResponse::Read(Read::Missing)) if !self.session.exists() => {
                self.accept(draft, OtherNodes::None, now)
            }
            Ok(_) => {
                self.roll_back();
                self.shared.metrics.conflicts.inc();
                self.freshness.doubt();
            }
            Err(error @ (StoreError::Refused(_) | StoreError::DiskFull)) if !draft.is_empty() => {
                self.roll_back();
                self.refuse_writes(&error);
            }
            Err(error) => {
                self.roll_back();
                self.fail(error, now);
            }
        }
        self.finish_turn(now)
    }

    fn accept(&mut self, draft: Draft, other_nodes: OtherNodes, now: Now) {
        self.confirm(other_nodes, now);
        let elapsed = now.instant - draft.started;
        if other_nodes == OtherNodes::Contending {
            // The rival needs two round trips, to catch up and to append, and this room would win every race with one.
            self.waiting.yielding_until = Some(now.instant + elapsed * 3);
        }
        if !draft.is_empty() {
            self.shared.metrics.commit_seconds.observe(elapsed.as_secs_f64());
            self.shared.metrics.entries.inc();
            self.snapshots.note_entry(draft.bytes, &self.session, now.instant);
            let asked_ago = draft.asked.map(|asked| now.instant - asked);
            self.viewers.publish(&draft.recorder, &self.session, asked_ago);
            self.checkpoint.push(&self.session, draft.entry);
        }
        if !self.waiting.verdicts.is_empty() {
            let applied = self.waiting.verdicts.drain(..).map(|(question, _)| question);
            self.chores.push(Chore::ClearVerdicts(applied.collect()));
        }
        for outcome in draft.outcomes {
            let mut call = self.waiting.writes.pop_front().expect("each outcome has its call");
            match outcome {
                Outcome::Finished { answer, replayed } => {
                    self.viewers
                        .note_request(call.request.caller, &self.session, now.instant);
                    call.respond(answer, replayed, &self.session);
                }
                // It goes to the back, so that others go in between its parts.
                Outcome::Unfinished(progress) => {
                    call.request.progress = Some(progress);
                    self.waiting.writes.push_back(call);
                }
            }
        }
    }

    fn roll_back(&mut self) {
        self.session = self.checkpoint.restore(&self.shared.limits);
    }

    /// Nothing was written, so the room is as fresh as before. An erasure may still work, and frees space.
    fn refuse_writes(&mut self, error: &StoreError) {
        self.report(error);
        self.waiting.verdicts.clear();
        let is_write = |call: &super::Call| !call.request.action.traits().effect.is_read() && !is_erasure(call);
        self.waiting.refuse(|| error.to_problem(self.session.id), is_write);
    }
}
