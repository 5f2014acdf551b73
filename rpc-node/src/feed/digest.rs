//! What one entry of the log means to those who watch.

use std::sync::Arc;

use foldhash::HashSet;
use plenum_proto::frames::Event;
use plenum_proto::{Ordinal, log};

use crate::session::{Change, Question, Session, Sight};

/// What a digest needs of the session as it was.
pub(crate) struct Before {
    expiry_minute: i64,
    /// For each sight whose window a question could move into.
    windows: [Option<Vec<u32>>; 2],
}

impl Before {
    /// `only_adds` promises that no question or setting will change. New questions only push others out of a window.
    pub(crate) fn of(session: &Session, only_adds: bool) -> Self {
        let window = |sight: Sight| {
            (!only_adds && session.question_count() > sight.window_size()).then(|| session.window(sight))
        };
        Self {
            expiry_minute: expiry_minute(session),
            windows: Sight::BOTH.map(window),
        }
    }
}

fn expiry_minute(session: &Session) -> i64 {
    session.expires_ms() / 60_000
}

/// Most entries are one ask, vote or join, and a room keeps thousands, so nothing here has spare capacity.
#[derive(Debug, Default)]
pub(super) struct Digest {
    /// Each as it was and as it became.
    questions: Box<[(Option<Question>, Option<Question>)]>,
    /// For each sight, the questions that moved into its window without changing.
    pub(super) entered: [Box<[Question]>; 2],
    session_changed: bool,
    /// Each with its definition before.
    polls: Box<[(u32, Option<Arc<log::Poll>>)]>,
    pub(super) voted: Box<[u32]>,
    /// For each sight: a replay from before this sequence number would show something that this entry withdrew.
    pub(super) floor: [u64; 2],
}

impl Digest {
    /// Nothing for an entry that shows no view anything, such as a join.
    pub(super) fn new(before: &Before, after: &Session, changes: &[Change]) -> Option<Self> {
        let (mut questions, mut polls, mut voted, mut session_changed) = (Vec::new(), Vec::new(), Vec::new(), false);
        for change in changes {
            match change {
                Change::Question { before, after } => questions.push((before.clone(), after.clone())),
                Change::Votes(id) => voted.push(*id),
                Change::Settings | Change::Ended => session_changed = true,
                Change::Poll { id, before } => polls.push((*id, before.clone())),
                Change::PollResults(_) | Change::Mine(_) | Change::LinkRevoked(_) => {}
            }
        }
        voted.sort_unstable();
        voted.dedup();
        session_changed |= before.expiry_minute != expiry_minute(after);
        if !session_changed && questions.is_empty() && polls.is_empty() && voted.is_empty() {
            return None;
        }
        let (questions, polls, voted) = (questions.into(), polls.into(), voted.into());
        let mut digest = Self {
            questions,
            polls,
            voted,
            session_changed,
            ..Self::default()
        };
        for (sight, held) in Sight::BOTH.into_iter().zip(&before.windows) {
            let Some(held) = held else { continue };
            let shown: HashSet<_> = digest.changed(sight).collect();
            let entered = after
                .window(sight)
                .into_iter()
                .filter(|id| held.binary_search(id).is_err() && !shown.contains(id));
            digest.entered[sight as usize] = entered.filter_map(|id| after.question(id).cloned()).collect();
        }
        Some(digest)
    }

    /// Roughly how much memory it holds, in questions.
    pub(super) fn weight(&self) -> usize {
        self.questions.len() + self.entered.iter().map(|entered| entered.len()).sum::<usize>() + self.voted.len() / 16
    }

    /// The questions that it sends to this sight because they changed.
    pub(super) fn changed(&self, sight: Sight) -> impl Iterator<Item = u32> {
        self.question_events(sight).filter_map(|event| match event {
            Event::Question { question } => Some(question.id.0),
            _ => None,
        })
    }

    pub(super) fn shows_any(&self, sight: Sight, ids: &HashSet<u32>) -> bool {
        let changed = self.questions.iter().filter_map(|(_, after)| after.as_ref());
        changed
            .chain(&self.entered[sight as usize])
            .any(|question| ids.contains(&question.id()) && sight.sees(question))
    }

    /// The questions whose text or reply this sight may no longer be shown.
    pub(super) fn withdrawn(&self, sight: Sight) -> HashSet<u32> {
        let withdrawn = self.questions.iter().filter_map(|(before, after)| {
            let before = seen(before, sight)?;
            let reply = &before.standing().reply;
            let kept = seen(after, sight).is_some_and(|after| reply.is_none() || *reply == after.standing().reply);
            (!kept).then(|| before.id())
        });
        withdrawn.collect()
    }

    pub(super) fn withdraws_a_poll(&self, sight: Sight, session: &Session) -> bool {
        self.polls.iter().any(|(id, before)| {
            let lost = |sees: fn(Sight, &log::Poll) -> bool| {
                before.as_ref().is_some_and(|before| sees(sight, before))
                    && !session.poll_definition(*id).is_some_and(|after| sees(sight, after))
            };
            lost(Sight::sees_poll) || lost(Sight::sees_results)
        })
    }

    /// Its events for one sight. The session and polls are as they now stand, which in a replay is only sooner.
    pub(super) fn events(&self, sight: Sight, session: &Session, announce: impl Fn(u32) -> bool) -> Vec<u8> {
        let mut list = Vec::with_capacity(self.questions.len() * 320);
        self.question_events(sight).for_each(|event| event.append_to(&mut list));
        for question in self.entered[sight as usize]
            .iter()
            .filter(|question| announce(question.id()))
        {
            Event::Question {
                question: question.view(sight),
            }
            .append_to(&mut list);
        }
        if self.session_changed {
            Event::Session {
                session: session.view(),
            }
            .append_to(&mut list);
        }
        for (id, before) in &self.polls {
            match session.poll_view(*id, sight) {
                Some(poll) => Event::Poll { poll }.append_to(&mut list),
                None if before.as_ref().is_some_and(|before| sight.sees_poll(before)) => {
                    Event::PollRemoved { id: Ordinal(*id) }.append_to(&mut list);
                }
                None => {}
            }
        }
        list
    }

    fn question_events(&self, sight: Sight) -> impl Iterator<Item = Event<'_>> {
        self.questions.iter().filter_map(move |(before, after)| {
            let before = seen(before, sight).map(|question| question.view(sight));
            match seen(after, sight).map(|question| question.view(sight)) {
                Some(question) => (before.as_ref() != Some(&question)).then_some(Event::Question { question }),
                None => before.map(|question| Event::Removed { id: question.id }),
            }
        })
    }
}

fn seen(question: &Option<Question>, sight: Sight) -> Option<&Question> {
    question.as_ref().filter(|question| sight.sees(question))
}
