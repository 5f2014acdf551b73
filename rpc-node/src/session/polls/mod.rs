//! Polls: what all kinds share. `kind.rs` lists the kinds, and each has a file of its own.

mod choice;
mod kind;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use imbl::OrdMap;
use plenum_api::views::{self, OwnAnswer, PollResults};
use plenum_api::{ErrorCode, PollId, PollStatus, Problem};
use plenum_proto::log::event::Kind as Event;
use plenum_proto::{AnswerPoll, Caller, CreatePoll, Subject, UpdatePoll, log};

use self::kind::Kind;
use super::csv::Table;
use super::decide::{Decided, Decision, expect, spelled};
use super::limits::ensure_room;
use super::{Change, Limits, Session, Visibility, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Polls {
    pub(super) last_id: PollId,
    by_id: OrdMap<PollId, Poll>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Poll {
    id: PollId,
    prompt: Arc<str>,
    exposure: Exposure,
    kind: Kind,
}

/// What decides who sees a poll and its results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Exposure {
    status: PollStatus,
    show_results: bool,
}

impl Visibility {
    pub(crate) fn sees_poll(self, exposure: Exposure) -> bool {
        self == Self::Staff || exposure.status != PollStatus::Draft
    }

    pub(crate) fn sees_results(self, exposure: Exposure) -> bool {
        self == Self::Staff || self.sees_poll(exposure) && exposure.show_results
    }
}

impl Session {
    /// One that the caller may not see is as missing as one that was never made.
    pub(super) fn find_poll(&self, caller: Caller, id: &str) -> Result<&Poll, Problem> {
        PollId::parse(id)
            .and_then(|id| self.polls.by_id.get(&id))
            .filter(|poll| Visibility::of_caller(caller).sees_poll(poll.exposure))
            .ok_or_else(|| ErrorCode::PollNotFound.because("There is no such poll. It may have been removed."))
    }

    pub(super) fn create_poll(&self, create: &CreatePoll, limits: &Limits) -> Decided {
        self.ensure_live()?;
        ensure_room(self.polls.len() + 1, limits.max_polls, "polls")?;
        let exposure = Exposure {
            status: if create.open() {
                PollStatus::Open
            } else {
                PollStatus::Draft
            },
            show_results: create.show_results(),
        };
        let poll = Poll {
            id: self.polls.last_id.next(),
            kind: Kind::from_request(create, limits)?,
            prompt: limits
                .text("The poll's prompt", &create.prompt, limits.max_title_chars)?
                .into(),
            exposure,
        };
        Ok(Decision::new([poll.saved(exposure)]).with_result(poll.id))
    }

    pub(super) fn update_poll(&self, poll: &Poll, change: &UpdatePoll) -> Decided {
        let mut new = poll.exposure;
        if let Some(expected) = &change.expect {
            let status = expected.status.map(|_| expected.status());
            expect(status, new.status, || {
                format!("This poll is now {}.", spelled(new.status))
            })?;
            expect(expected.show_results, new.show_results, || {
                format!(
                    "Its results are now {}.",
                    if new.show_results { "shown" } else { "hidden" }
                )
            })?;
        }
        if change.status.is_some() {
            new.status = change.status();
            if new.status == PollStatus::Open {
                self.ensure_live()?;
            }
        }
        new.show_results = change.show_results.unwrap_or(new.show_results);
        let saved = (new != poll.exposure).then(|| poll.saved(new));
        Decision::new(saved)
            .with_result(poll.id)
            .must_change(change.expect.is_some())
    }

    pub(super) fn answer_poll(&self, participant: Subject, poll: &Poll, answer: &AnswerPoll) -> Decided {
        self.ensure_live()?;
        if poll.exposure.status != PollStatus::Open {
            return Err(ErrorCode::PollClosed.because("This poll has closed."));
        }
        let stored = poll.kind.rules().decide_answer(poll.no_answer(participant), answer)?;
        Ok(Decision::new(stored.map(Event::Answered)))
    }

    pub(crate) fn poll_exposure(&self, id: PollId) -> Option<Exposure> {
        Some(self.polls.by_id.get(&id)?.exposure)
    }

    pub(crate) fn poll_view(&self, id: PollId, visibility: Visibility) -> Option<views::Poll<'_>> {
        self.polls.by_id.get(&id)?.view(visibility)
    }

    pub(crate) fn poll_views(&self, visibility: Visibility) -> Vec<views::Poll<'_>> {
        self.polls
            .by_id
            .values()
            .filter_map(|poll| poll.view(visibility))
            .collect()
    }
}

impl Poll {
    pub(super) fn delete(&self) -> Decision {
        Decision::new([Event::PollDeleted(self.id.0)])
    }

    fn saved(&self, exposure: Exposure) -> Event {
        let mut record = log::Poll {
            id: self.id.0,
            prompt: self.prompt.to_string(),
            status: exposure.status.into(),
            show_results: exposure.show_results,
            ..log::Poll::default()
        };
        self.kind.rules().write_definition(&mut record);
        Event::PollSaved(record)
    }

    /// The stored answer that takes one back, and that every other starts from.
    fn no_answer(&self, participant: Subject) -> log::PollAnswer {
        log::PollAnswer {
            poll: self.id.0,
            participant: participant.0,
            ..log::PollAnswer::default()
        }
    }

    fn view(&self, visibility: Visibility) -> Option<views::Poll<'_>> {
        if !visibility.sees_poll(self.exposure) {
            return None;
        }
        let rules = self.kind.rules();
        let mut view = views::Poll {
            id: self.id,
            prompt: (&*self.prompt).into(),
            status: self.exposure.status,
            show_results: self.exposure.show_results,
            results: visibility.sees_results(self.exposure).then(|| self.results()),
            ..views::Poll::default()
        };
        rules.show_definition(&mut view);
        Some(view)
    }

    fn results(&self) -> PollResults {
        let rules = self.kind.rules();
        let mut results = PollResults {
            voters: rules.voter_count() as u32,
            ..PollResults::default()
        };
        rules.show_results(&mut results);
        results
    }

    fn is_public(&self) -> bool {
        Visibility::Audience.sees_poll(self.exposure)
    }

    /// For when the audience gains or loses sight of it, and so of their own answers.
    fn tell_voters(&self, changes: &mut Vec<Change>) {
        changes.extend(self.kind.rules().voters().map(Change::Mine));
    }
}

impl Polls {
    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn answer_count(&self) -> usize {
        self.by_id.values().map(|poll| poll.kind.rules().voter_count()).sum()
    }

    pub(super) fn answers_of(&self, participant: Subject) -> BTreeMap<PollId, OwnAnswer> {
        let public = self.by_id.values().filter(|poll| poll.is_public());
        public
            .filter_map(|poll| Some((poll.id, poll.kind.rules().own_answer(participant)?)))
            .collect()
    }

    pub(super) fn close_all(&self) -> impl Iterator<Item = Event> {
        let open = self
            .by_id
            .values()
            .filter(|poll| poll.exposure.status == PollStatus::Open);
        open.map(|poll| {
            poll.saved(Exposure {
                status: PollStatus::Closed,
                ..poll.exposure
            })
        })
    }

    pub(super) fn apply_saved(&mut self, mut record: log::Poll, changes: &mut Vec<Change>) {
        let id = PollId(record.id);
        let old = self.by_id.remove(&id);
        let poll = Poll {
            id,
            prompt: text::from_store(std::mem::take(&mut record.prompt)).into(),
            exposure: Exposure {
                status: record.status(),
                show_results: record.show_results,
            },
            kind: Kind::from_record(record, old.as_ref().map(|old| &old.kind)),
        };
        let before = old.as_ref().map(|old| old.exposure);
        changes.push(Change::Poll { id, before });
        if old.is_some_and(|old| old.is_public() != poll.is_public()) {
            poll.tell_voters(changes);
        }
        self.last_id = self.last_id.max(id);
        self.by_id.insert(id, poll);
    }

    pub(super) fn apply_deleted(&mut self, id: PollId, changes: &mut Vec<Change>) {
        let Some(poll) = self.by_id.remove(&id) else { return };
        let before = Some(poll.exposure);
        changes.push(Change::Poll { id, before });
        poll.tell_voters(changes);
    }

    pub(super) fn apply_answer(&mut self, answer: &log::PollAnswer, changes: &mut Vec<Change>) {
        let Some(poll) = self.by_id.get_mut(&PollId(answer.poll)) else {
            return;
        };
        poll.kind.rules_mut().apply_answer(answer);
        changes.push(Change::PollResults(poll.id));
        changes.push(Change::Mine(Subject(answer.participant)));
    }

    pub(super) fn drop_answers_of(&mut self, participant: Subject, changes: &mut Vec<Change>) {
        let answered = self
            .by_id
            .values()
            .filter(|poll| poll.kind.rules().own_answer(participant).is_some());
        let retractions: Vec<_> = answered.map(|poll| poll.no_answer(participant)).collect();
        for retraction in &retractions {
            self.apply_answer(retraction, changes);
        }
    }

    pub(super) fn as_events(&self) -> impl Iterator<Item = Event> {
        self.by_id.values().flat_map(|poll| {
            let rules = poll.kind.rules();
            let answers = rules.voters().map(|voter| rules.stored_answer(poll.no_answer(voter)));
            std::iter::once(poll.saved(poll.exposure)).chain(answers.map(Event::Answered))
        })
    }

    pub(super) fn write_csv(&self, table: &mut Table) -> io::Result<()> {
        table.value("poll,prompt,status,option,votes,voters").end_row()?;
        for poll in self.by_id.values() {
            let rules = poll.kind.rules();
            let voters = rules.voter_count();
            for (option, votes) in rules.rows() {
                table
                    .value(poll.id)
                    .text(&poll.prompt)
                    .value(spelled(poll.exposure.status));
                table.text(&option).value(votes).value(voters).end_row()?;
            }
        }
        Ok(())
    }
}
