//! What each role may see. Every path to a client goes through here.

use std::iter::successors;

use itertools::Itertools;
use plenum_proto::api::{self, Mine, Time};
use plenum_proto::{Caller, Ordinal, PollStatus, Role, Status, View, log};

use super::{Question, Session};

/// Projectors show their page to the audience, so they see no more than it does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sight {
    Audience,
    Staff,
}

impl Sight {
    pub(crate) const BOTH: [Self; 2] = [Self::Audience, Self::Staff];

    pub(crate) fn of(view: View) -> Self {
        if view == View::Staff {
            Self::Staff
        } else {
            Self::Audience
        }
    }

    pub(super) fn statuses(self) -> &'static [Status] {
        match self {
            Self::Audience => &[Status::Visible, Status::Answered],
            Self::Staff => &[Status::Pending, Status::Visible, Status::Answered, Status::Hidden],
        }
    }

    /// How many of the top questions a state holds, and how many of the newest.
    pub(crate) fn window_size(self) -> usize {
        match self {
            Self::Audience => 100,
            Self::Staff => 500,
        }
    }

    pub(crate) fn sees(self, question: &Question) -> bool {
        self.statuses().contains(&question.status)
    }

    pub(crate) fn sees_poll(self, poll: &log::Poll) -> bool {
        self == Self::Staff || poll.status() != PollStatus::Draft
    }

    pub(crate) fn sees_results(self, poll: &log::Poll) -> bool {
        self == Self::Staff || self.sees_poll(poll) && poll.show_results
    }
}

impl Question {
    pub(super) fn is_seen_by(&self, caller: Caller) -> bool {
        let own = caller.role() == Role::Participant && self.record.author == caller.subject;
        Sight::of(caller.role().view()).sees(self) || own && self.status == Status::Pending
    }

    pub(crate) fn view(&self, sight: Sight) -> api::Question<'_> {
        let staff = sight == Sight::Staff;
        api::Question {
            id: Ordinal(self.id()),
            text: &self.record.text,
            name: self.record.name.as_deref(),
            votes: self.votes,
            status: self.status,
            created_at: Time::to_the_second(self.record.created_ms),
            // A reply to a pending question is a draft.
            reply: self.standing().reply.as_deref().filter(|_| sight.sees(self)),
            merged_into: self.standing().merged_into.filter(|_| staff).map(Ordinal),
            muted: self.muted && staff,
        }
    }
}

impl Session {
    pub(crate) fn view(&self) -> api::Session<'_> {
        let settings = &self.settings;
        api::Session {
            id: self.id,
            title: &settings.title,
            moderation: settings.moderation,
            ended: settings.ended,
            paused: settings.paused,
            locked: settings.locked,
            has_passcode: !settings.passcode.is_empty(),
            show_count: settings.show_count,
            highlighted: settings.highlighted.map(Ordinal),
            ttl_seconds: settings.ttl_seconds,
            expires_at: Time::from_ms(self.expires_ms()),
        }
    }

    /// The ids of the questions that a state holds, in the order asked.
    pub(crate) fn window(&self, sight: Sight) -> Vec<u32> {
        let (statuses, size) = (sight.statuses(), sight.window_size());
        let top = self.questions.top(statuses, None).take(size);
        let newest = self.questions.newest(statuses, None).take(size);
        let mut ids = top.chain(newest).chain(self.settings.highlighted).collect_vec();
        ids.sort();
        ids.dedup();
        ids
    }

    pub(crate) fn poll_definition(&self, id: u32) -> Option<&log::Poll> {
        self.polls.get(&id).map(|poll| &*poll.definition)
    }

    pub(crate) fn poll_view(&self, id: u32, sight: Sight) -> Option<api::Poll<'_>> {
        let poll = self.polls.get(&id).filter(|poll| sight.sees_poll(&poll.definition))?;
        let definition = &poll.definition;
        Some(api::Poll {
            id: Ordinal(id),
            prompt: &definition.prompt,
            options: &definition.options,
            multiple: definition.multiple,
            status: definition.status(),
            show_results: definition.show_results,
            results: sight.sees_results(definition).then_some(&poll.results),
        })
    }

    pub(crate) fn poll_views(&self, sight: Sight) -> Vec<api::Poll<'_>> {
        self.polls.keys().filter_map(|&id| self.poll_view(id, sight)).collect()
    }

    pub(crate) fn mine(&self, participant: u64) -> Mine<'_> {
        let voted = self.questions.voted_by(participant).map(Ordinal).collect();
        let mut mine = Mine {
            voted,
            muted: self.is_muted(participant),
            ..Mine::default()
        };
        for (number, status) in self.questions.asked_by(participant) {
            let (id, question) = (Ordinal(number), || self.question(number));
            match status {
                Status::Hidden => mine
                    .merged
                    .extend(question().and_then(|it| self.successor(it)).map(|into| (id, into))),
                Status::Pending => {
                    mine.asked.push(id);
                    mine.pending
                        .extend(question().map(|question| question.view(Sight::Audience)));
                }
                Status::Visible | Status::Answered => mine.asked.push(id),
            }
        }
        mine.pending
            .drain(..mine.pending.len().saturating_sub(Sight::Audience.window_size()));
        for (&id, poll) in self
            .polls
            .iter()
            .filter(|(_, poll)| Sight::Audience.sees_poll(&poll.definition))
        {
            let chosen = |bits: &u32| (0..u32::BITS).filter(|option| bits >> option & 1 == 1).collect();
            mine.answers
                .extend(poll.answers.get(&participant).map(|bits| (Ordinal(id), chosen(bits))));
        }
        mine
    }

    /// Where a chain of merges ends. Only a damaged log could make it loop.
    fn successor(&self, question: &Question) -> Option<Ordinal> {
        let chain = successors(Some(question), |step| self.question(step.standing().merged_into?));
        let last = chain.take(self.question_count()).last()?;
        Sight::Audience.sees(last).then_some(Ordinal(last.id()))
    }
}
