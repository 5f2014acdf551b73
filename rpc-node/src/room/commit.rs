//! Group commit: decides and applies the waiting writes as one entry, and undoes them unless it is stored. The room
//! does nothing else meanwhile, so nobody sees the session in between.

use std::time::Duration;

use plenum_proto::command::Action;
use plenum_proto::link::reply::Answer;
use plenum_proto::log::{self, Entry, Event, Job};
use plenum_proto::{Code, Cursor, Problem, now_ms};
use prost::Message;
use tokio::time::Instant;

use super::{Call, Room};
use crate::feed::Before;
use crate::session::Change;
use crate::store::{Append, Appended, Company, Queue, Read, Stored};

const MOST_CALLS: usize = 1024;
const MOST_BYTES: usize = 1 << 20;

struct Draft {
    /// The tail that the entry follows.
    after: Cursor,
    before: Before,
    entry: Entry,
    changes: Vec<Change>,
    jobs: Vec<(Queue, Job)>,
    /// One for each call taken from the front of the writes: its answer, and whether it was a replay.
    outcomes: Vec<(Result<Answer, Problem>, bool)>,
    /// How far the call after those has got, if it takes more than this entry.
    progress: Option<u64>,
    /// When the first new question in it arrived.
    asked: Option<Instant>,
}

impl Room {
    pub(super) async fn commit(&mut self) {
        let started = Instant::now();
        self.drop_overdue_calls(started);
        if self.writes.front().is_some_and(|call| self.is_erasure(call)) {
            return self.erase().await;
        }
        let mut draft = self.draft();
        let changed = !draft.entry.events.is_empty();
        let spans: Vec<_> = (self
            .writes
            .iter()
            .take(draft.outcomes.len())
            .filter(|call| !call.span.is_disabled()))
        .map(|call| tracing::info_span!(target: plenum_ops::trace::TARGET, parent: &call.span, "store"))
        .collect();
        // An answer that stores nothing still depends on the state being the latest.
        let stored = if changed {
            self.append(&mut draft).await
        } else {
            self.check_tail().await
        };
        drop(spans);
        if !matches!(stored, Ok(Some(_))) {
            self.session = self.checkpoint.restore(&self.rooms.limits);
        }
        match stored {
            Ok(Some(company)) => self.confirm(company),
            Ok(None) => {
                self.rooms.metrics.conflicts.inc();
                self.behind = true;
                return;
            }
            Err(error) => return self.fail(error),
        }
        if self.company == Company::Contended {
            // The rival needs two round trips, to catch up and to append, and we would win every race with one.
            self.resting_until = Some(Instant::now() + started.elapsed() * 3);
        }
        if changed {
            self.rooms
                .metrics
                .commit_seconds
                .observe(started.elapsed().as_secs_f64());
            self.rooms.metrics.entries.inc();
            self.advance(&draft.before, &draft.changes, draft.asked);
            self.checkpoint.push(&self.session, draft.entry);
        }
        let now = Instant::now();
        for (outcome, replayed) in draft.outcomes {
            let call = self.writes.pop_front().expect("each outcome has its call");
            self.note_request(call.request.caller, now);
            call.respond(outcome, replayed, &self.session);
        }
        if let Some((call, progress)) = self.writes.front_mut().zip(draft.progress) {
            call.request.progress = progress;
        }
    }

    fn draft(&mut self) -> Draft {
        let given = self.rooms.circumstances(now_ms());
        let only_adds = |call: &Call| {
            matches!(
                call.request.action,
                Action::Ask(_) | Action::Join(_) | Action::AnswerPoll(_)
            )
        };
        let mut draft = Draft {
            after: self.session.tail,
            before: Before::of(&self.session, self.writes.iter().take(MOST_CALLS).all(only_adds)),
            entry: Entry {
                format: log::FORMAT,
                at_ms: given.now_ms,
                events: Vec::new(),
            },
            changes: Vec::new(),
            jobs: Vec::new(),
            outcomes: Vec::new(),
            progress: None,
            asked: None,
        };
        let mut bytes = 0;
        for call in self.writes.iter().take(MOST_CALLS) {
            if bytes > MOST_BYTES || self.is_erasure(call) {
                break;
            }
            let decision = match self.session.decide(&call.request, &given) {
                Ok(decision) => decision,
                Err(problem) => {
                    draft.outcomes.push((Err(problem), false));
                    continue;
                }
            };
            if draft.entry.events.is_empty() && !decision.events.is_empty() {
                self.session.begin(draft.after.next(), given.now_ms);
            }
            if matches!(call.request.action, Action::Ask(_)) && !decision.replayed {
                draft.asked.get_or_insert(call.received);
            }
            let (first_change, first_job) = (draft.changes.len(), draft.jobs.len());
            for event in decision.events {
                bytes += event.encoded_len();
                draft.entry.events.push(Event {
                    kind: Some(event.clone()),
                });
                self.session.apply(event, given.limits, &mut draft.changes);
            }
            self.rooms.planner.plan(
                &self.session,
                &draft.changes[first_change..],
                &call.span,
                &mut draft.jobs,
            );
            bytes += draft.jobs[first_job..]
                .iter()
                .map(|(_, job)| job.body.len())
                .sum::<usize>();
            if decision.unfinished {
                draft.progress = Some(decision.result);
                break;
            }
            draft
                .outcomes
                .push((self.session.answer(&call.request, decision.result), decision.replayed));
        }
        if let Some(sample) = self
            .session
            .sample(self.presence.active())
            .filter(|_| !draft.entry.events.is_empty())
        {
            draft.entry.events.push(Event {
                kind: Some(sample.clone()),
            });
            self.session.apply(sample, given.limits, &mut draft.changes);
        }
        draft
    }

    /// `None` on a conflict.
    async fn append(&mut self, draft: &mut Draft) -> Stored<Option<Company>> {
        let entry = draft.entry.encode_to_vec();
        let (bytes, jobs) = (entry.len(), std::mem::take(&mut draft.jobs));
        let planned = jobs.len();
        let append = Append {
            session: self.session.id,
            code: self.session.code,
            after: draft.after,
            id: self.session.tail,
            entry,
            ttl: Duration::from_millis(self.session.ttl_ms() as u64),
            jobs,
            max_backlog: self.rooms.planner.max_backlog,
        };
        let Appended::Stored { company, dropped } = self.rooms.store.append(append).await? else {
            return Ok(None);
        };
        self.rooms.planner.enqueued(planned, dropped);
        self.snapshots.note_entry(bytes, &self.session);
        Ok(Some(company))
    }

    async fn check_tail(&mut self) -> Stored<Option<Company>> {
        Ok(match self.rooms.store.read(self.session.id, self.session.tail).await? {
            Read::Entries { entries, company, .. } if entries.is_empty() => Some(company),
            Read::Missing if !self.session.exists() => Some(Company::Alone),
            _ => None,
        })
    }

    /// Erasing is no entry, so it goes to the store by itself.
    fn is_erasure(&self, call: &Call) -> bool {
        matches!(call.request.action, Action::Erase(_))
            && self
                .session
                .decide(&call.request, &self.rooms.circumstances(now_ms()))
                .is_ok()
    }

    /// The caller's right to erase is checked against the latest state, since it can't be undone.
    async fn erase(&mut self) {
        match self.check_tail().await {
            Ok(Some(_)) => {}
            Ok(None) => return self.behind = true,
            Err(error) => return self.fail(error),
        }
        let call = self.writes.pop_front().expect("the erasure is first");
        // Erasing twice is harmless, whereas catching up would find the session gone and refuse the call.
        while let Err(error) = self.rooms.store.erase(self.session.id, self.session.code).await {
            if call.is_overdue(Instant::now()) {
                self.fail(error);
                return call.refuse(Code::Unavailable.because("The store did not confirm the erasure. Try again."));
            }
            tokio::time::sleep(super::RETRY).await;
        }
        self.vanish();
        call.respond(Ok(Answer::Body(Default::default())), false, &self.session);
    }
}
