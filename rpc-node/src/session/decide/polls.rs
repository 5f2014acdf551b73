//! Running polls, and answering them.

use plenum_proto::log::event::Kind;
use plenum_proto::log::{self, Answer};
use plenum_proto::{Caller, Code, CreatePoll, Ordinal, PollStatus, Problem, UpdatePoll};

use super::{Decided, decided, ensure_room};
use crate::session::{Limits, Poll, Session, Sight};

/// An answer has one bit for each option.
const MOST_OPTIONS: usize = 20;

impl Session {
    pub(super) fn find_poll(&self, caller: Caller, id: &str) -> Result<&Poll, Problem> {
        Ordinal::parse(id)
            .and_then(|id| self.polls.get(&id.0))
            .filter(|poll| Sight::of(caller.role().view()).sees_poll(&poll.definition))
            .ok_or_else(|| Code::PollNotFound.because("There is no such poll. It may have been removed."))
    }

    pub(super) fn create_poll(&self, create: &CreatePoll, limits: &Limits) -> Decided {
        self.ensure_live()?;
        ensure_room(self.polls.len() + 1, limits.max_polls, "polls")?;
        if !(2..=MOST_OPTIONS).contains(&create.options.len()) {
            return Err(Code::Invalid.because(format!("A poll needs 2 to {MOST_OPTIONS} options.")));
        }
        let option =
            |(text, number): (&String, u32)| limits.text(&format!("Option {number}"), text, limits.max_title_chars);
        let poll = log::Poll {
            id: self.last_poll + 1,
            prompt: limits.text("The poll's prompt", &create.prompt, limits.max_title_chars)?,
            options: create.options.iter().zip(1..).map(option).collect::<Result<_, _>>()?,
            multiple: create.multiple(),
            status: if create.open() {
                PollStatus::Open
            } else {
                PollStatus::Draft
            }
            .into(),
            show_results: create.show_results(),
        };
        decided(poll.id, [Kind::PollSaved(poll)])
    }

    pub(super) fn update_poll(&self, poll: &Poll, change: &UpdatePoll) -> Decided {
        let old = &*poll.definition;
        if change.status == Some(PollStatus::Open.into()) {
            self.ensure_live()?;
        }
        let new = log::Poll {
            status: change.status.unwrap_or(old.status),
            show_results: change.show_results.unwrap_or(old.show_results),
            ..old.clone()
        };
        decided(old.id, (new != *old).then_some(Kind::PollSaved(new)))
    }

    pub(super) fn answer_poll(&self, caller: Caller, poll: &Poll, chosen: &[u32]) -> Decided {
        let definition = &poll.definition;
        self.ensure_live()?;
        if definition.status() != PollStatus::Open {
            return Err(Code::PollClosed.because("This poll has closed."));
        }
        let options = definition.options.len() as u32;
        if let Some(choice) = chosen.iter().find(|choice| **choice >= options) {
            return Err(Code::Invalid.because(format!("Choices run from 0 to {}, not to {choice}.", options - 1)));
        }
        let choices = chosen.iter().fold(0u32, |bits, choice| bits | 1 << choice);
        if choices.count_ones() > 1 && !definition.multiple {
            return Err(Code::Invalid.because("This poll takes one choice."));
        }
        let changed = poll.answers.get(&caller.subject).copied().unwrap_or(0) != choices;
        let answer = Answer {
            poll: definition.id,
            participant: caller.subject,
            choices,
        };
        decided(0u8, changed.then_some(Kind::Answered(answer)))
    }
}
