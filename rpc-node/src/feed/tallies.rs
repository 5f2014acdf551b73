//! The values that are conflated: they have no place in the log, and go out at the next tick as they then stand.

use std::collections::{BTreeMap, BTreeSet};

use plenum_api::frames::Event;
use plenum_api::views::Audience;
use plenum_api::{PollId, QuestionId, Reaction, json};

use super::history::History;
use crate::session::{Change, Session, Visibility};

#[derive(Debug, Default)]
pub(super) struct Tallies {
    votes: BTreeSet<QuestionId>,
    polls: BTreeSet<PollId>,
    /// When each poll was last answered.
    answered_ms: BTreeMap<PollId, i64>,
    /// What changed from then on is to be sent again.
    repeat_from_ms: Option<i64>,
    reactions: BTreeMap<Reaction, u32>,
    /// The audience that every stream has been sent.
    announced: Option<Audience>,
}

impl Tallies {
    pub(super) fn note(&mut self, changes: &[Change], at_ms: i64) {
        for change in changes {
            match *change {
                Change::Votes(id) => _ = self.votes.insert(id),
                Change::PollResults(id) => {
                    self.polls.insert(id);
                    self.answered_ms.insert(id, at_ms);
                }
                _ => {}
            }
        }
    }

    /// Another node may send its clients this entry before a tally that this node sent earlier. One of them who
    /// resumes here would then never get that tally.
    pub(super) fn repeat_recent(&mut self, at_ms: i64) {
        self.repeat_from_ms.get_or_insert(start_of_recent(at_ms));
        self.announced = None;
    }

    pub(super) fn react(&mut self, kind: Reaction) {
        *self.reactions.entry(kind).or_default() += 1;
    }

    /// Someone who is shown a count between ticks must be sent the next, even if it equals the last.
    pub(super) fn note_shown(&mut self, audience: Audience) {
        self.announced.take_if(|announced| *announced != audience);
    }

    pub(super) fn is_due(&self, audience: Audience) -> bool {
        !self.votes.is_empty()
            || !self.polls.is_empty()
            || !self.reactions.is_empty()
            || self.announced != Some(audience)
    }

    pub(super) fn events(
        &self,
        visibility: Visibility,
        session: &Session,
        history: &History,
        audience: Audience,
    ) -> Vec<u8> {
        let from_ms = self.repeat_from_ms.unwrap_or(i64::MAX);
        let mut list = self.votes_and_results(from_ms, visibility, session, history);
        if self.announced != Some(audience) {
            Event::Audience(audience).append_to(&mut list);
        }
        list
    }

    /// What stops being recent with the last entry goes in its update, since no node would repeat it to a client who
    /// left before the next tick. That happens once a second at most, and only beside other nodes.
    pub(super) fn last_repeat(&self, visibility: Visibility, session: &Session, history: &History) -> Option<Vec<u8>> {
        self.repeat_from_ms?;
        let previous = history.entries.iter().nth_back(1)?;
        let from_ms = start_of_recent(previous.at_ms);
        if from_ms >= start_of_recent(session.changed_ms()) {
            return None;
        }
        Some(self.votes_and_results(from_ms, visibility, session, history))
    }

    fn votes_and_results(&self, from_ms: i64, visibility: Visibility, session: &Session, history: &History) -> Vec<u8> {
        let voted = self.votes.iter().copied().chain(history.voted_since(from_ms));
        let mut list = votes(voted, visibility, session);
        for (&id, &answered_ms) in &self.answered_ms {
            if (self.polls.contains(&id) || answered_ms >= from_ms)
                && let Some(poll) = session.poll_view(id, visibility)
                && poll.results.is_some()
            {
                Event::Poll { poll }.append_to(&mut list);
            }
        }
        list
    }

    pub(super) fn reactions(&self) -> Option<Event<'static>> {
        let counts = self.reactions.clone();
        (!counts.is_empty()).then_some(Event::Reactions { counts })
    }

    pub(super) fn clear(&mut self, session: &Session, audience: Audience) {
        let mut answered_ms = std::mem::take(&mut self.answered_ms);
        answered_ms.retain(|_, at_ms| *at_ms >= start_of_recent(session.changed_ms()));
        *self = Self {
            answered_ms,
            announced: Some(audience),
            ..Self::default()
        };
    }
}

/// A client that holds an entry made at `at_ms` has every tally from before this time, whichever nodes it has been on.
fn start_of_recent(at_ms: i64) -> i64 {
    const SECOND_MS: i64 = 1000;
    (at_ms / SECOND_MS - 1).saturating_mul(SECOND_MS)
}

/// A list that holds a `votes` event for those of `ids` that are seen, or nothing.
pub(super) fn votes(ids: impl Iterator<Item = QuestionId>, visibility: Visibility, session: &Session) -> Vec<u8> {
    let votes: BTreeMap<_, _> = ids
        .filter_map(|id| session.question(id))
        .filter(|question| visibility.sees(question))
        .map(|question| (question.id, question.votes))
        .collect();
    if votes.is_empty() {
        return Vec::new();
    }
    json::to_bytes(&Event::Votes { votes })
}
