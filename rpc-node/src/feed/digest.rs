//! What one entry of the log means to those who watch.

use foldhash::HashSet;
use plenum_api::frames::Event;
use plenum_api::{PollId, QuestionId};

use super::recorder::{Recorder, expiry_minute};
use crate::session::{Change, Exposure, Question, Session, Visibility};

/// A room keeps thousands of these, so nothing here has spare capacity.
#[derive(Debug, Default)]
pub(super) struct Digest {
    questions: Box<[QuestionChange]>,
    /// For each visibility, the questions that moved into its window without changing.
    pub(super) entered: [Box<[Question]>; 2],
    session_changed: bool,
    polls: Box<[PollChange]>,
    pub(super) voted: Box<[QuestionId]>,
    /// For each visibility: a replay from before this sequence number would show something that this entry withdrew.
    pub(super) floor: [u64; 2],
}

#[derive(Debug)]
struct QuestionChange {
    before: Option<Question>,
    after: Option<Question>,
}

#[derive(Debug)]
struct PollChange {
    id: PollId,
    before: Option<Exposure>,
}

impl Digest {
    /// Nothing for an entry that shows no view anything, such as a join.
    pub(super) fn new(recorder: &Recorder, after: &Session) -> Option<Self> {
        let mut questions = Vec::new();
        let mut polls = Vec::new();
        let mut voted = Vec::new();
        let mut session_changed = recorder.expiry_minute != expiry_minute(after);
        for change in &recorder.changes {
            match change {
                Change::Question { before, after } => questions.push(QuestionChange {
                    before: before.clone(),
                    after: after.clone(),
                }),
                Change::Votes(id) => voted.push(*id),
                Change::Settings | Change::Ended => session_changed = true,
                &Change::Poll { id, before } => polls.push(PollChange { id, before }),
                Change::PollResults(_) | Change::Mine(_) | Change::Revoked(_) => {}
            }
        }
        if !session_changed && questions.is_empty() && polls.is_empty() && voted.is_empty() {
            return None;
        }
        voted.sort_unstable();
        voted.dedup();
        let mut digest = Self {
            questions: questions.into(),
            polls: polls.into(),
            voted: voted.into(),
            session_changed,
            ..Self::default()
        };
        for (visibility, held) in Visibility::BOTH.into_iter().zip(recorder.windows.iter().flatten()) {
            if let Some(held) = held {
                digest.entered[visibility as usize] = digest.entrants(visibility, held, after);
            }
        }
        Some(digest)
    }

    fn entrants(&self, visibility: Visibility, held: &[QuestionId], after: &Session) -> Box<[Question]> {
        let changed: HashSet<_> = self.changed(visibility).collect();
        let window = after.window(visibility).into_iter();
        window
            .filter(|id| held.binary_search(id).is_err() && !changed.contains(id))
            .filter_map(|id| after.question(id).cloned())
            .collect()
    }

    /// Roughly how much memory it holds, in questions.
    pub(super) fn weight(&self) -> usize {
        let entered: usize = self.entered.iter().map(|entered| entered.len()).sum();
        self.questions.len() + entered + self.voted.len() / 16
    }

    /// The questions that it sends because they changed.
    pub(super) fn changed(&self, visibility: Visibility) -> impl Iterator<Item = QuestionId> {
        self.question_events(visibility).filter_map(|event| match event {
            Event::Question { question } => Some(question.id),
            _ => None,
        })
    }

    pub(super) fn shows_any(&self, visibility: Visibility, ids: &HashSet<QuestionId>) -> bool {
        let changed = self.questions.iter().filter_map(|change| change.after.as_ref());
        changed
            .chain(&self.entered[visibility as usize])
            .any(|question| ids.contains(&question.id) && visibility.sees(question))
    }

    /// The questions whose text, name or reply may no longer be shown.
    pub(super) fn withdrawn(&self, visibility: Visibility) -> HashSet<QuestionId> {
        let withdrawn = self.questions.iter().filter_map(|change| {
            let before = seen(&change.before, visibility)?;
            let after = seen(&change.after, visibility);
            after
                .is_none_or(|after| before.shows_more_than(after))
                .then_some(before.id)
        });
        withdrawn.collect()
    }

    pub(super) fn withdraws_a_poll(&self, visibility: Visibility, session: &Session) -> bool {
        self.polls.iter().any(|change| {
            let after = session.poll_exposure(change.id);
            let lost = |sees: fn(Visibility, Exposure) -> bool| {
                let sees = |exposure| sees(visibility, exposure);
                change.before.is_some_and(sees) && !after.is_some_and(sees)
            };
            lost(Visibility::sees_poll) || lost(Visibility::sees_results)
        })
    }

    /// The session and polls are as they now stand, which in a replay is only sooner.
    pub(super) fn events(
        &self,
        visibility: Visibility,
        session: &Session,
        announce: impl Fn(QuestionId) -> bool,
    ) -> Vec<u8> {
        let mut list = Vec::with_capacity(self.questions.len() * 320);
        for event in self.question_events(visibility) {
            event.append_to(&mut list);
        }
        for entrant in &self.entered[visibility as usize] {
            if announce(entrant.id) {
                let question = entrant.view(visibility);
                Event::Question { question }.append_to(&mut list);
            }
        }
        if self.session_changed {
            let session = session.view();
            Event::Session { session }.append_to(&mut list);
        }
        for &PollChange { id, before } in &self.polls {
            let was_seen = before.is_some_and(|before| visibility.sees_poll(before));
            match session.poll_view(id, visibility) {
                Some(poll) => Event::Poll { poll }.append_to(&mut list),
                None if was_seen => Event::PollRemoved { id }.append_to(&mut list),
                None => {}
            }
        }
        list
    }

    fn question_events(&self, visibility: Visibility) -> impl Iterator<Item = Event<'_>> {
        self.questions.iter().filter_map(move |change| {
            let before = seen(&change.before, visibility).map(|question| question.view(visibility));
            let after = seen(&change.after, visibility).map(|question| question.view(visibility));
            match after {
                Some(question) => (before.as_ref() != Some(&question)).then_some(Event::Question { question }),
                None => before.map(|question| Event::Removed { id: question.id }),
            }
        })
    }
}

fn seen(question: &Option<Question>, visibility: Visibility) -> Option<&Question> {
    question.as_ref().filter(|question| visibility.sees(question))
}
