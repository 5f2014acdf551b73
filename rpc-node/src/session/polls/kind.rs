//! The kinds of poll. A new one is a file that implements [`Rules`], and a variant here.

use plenum_api::Problem;
use plenum_api::views::{self, OwnAnswer, PollResults};
use plenum_proto::{AnswerPoll, CreatePoll, Subject, log};

use super::choice::Choice;
use crate::session::Limits;

/// A poll's own fields, with its answers.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Choice(Choice),
}

/// All that differs between kinds. Each method that is given a record or a view fills in the kind's own fields.
pub(super) trait Rules {
    fn write_definition(&self, record: &mut log::Poll);

    fn show_definition<'a>(&'a self, view: &mut views::Poll<'a>);

    /// The answer to store, or nothing if it is the one that its participant has. `blank` names the two.
    fn decide_answer(&self, blank: log::PollAnswer, answer: &AnswerPoll) -> Result<Option<log::PollAnswer>, Problem>;

    /// Replaces its participant's answer. A blank one takes theirs back, so no real answer may be stored as blank.
    fn apply_answer(&mut self, answer: &log::PollAnswer);

    fn voters(&self) -> Box<dyn Iterator<Item = Subject> + '_>;

    /// For a snapshot: the answer of the participant whom `blank` names.
    fn stored_answer(&self, blank: log::PollAnswer) -> log::PollAnswer;

    fn own_answer(&self, participant: Subject) -> Option<OwnAnswer>;

    fn voter_count(&self) -> usize;

    fn show_results(&self, results: &mut PollResults);

    /// For the CSV export: each option, with its figure.
    fn rows(&self) -> Vec<(String, u32)>;
}

impl Kind {
    pub(super) fn from_request(create: &CreatePoll, limits: &Limits) -> Result<Self, Problem> {
        // Taken apart whole, so that each new field has to be given to a kind.
        let CreatePoll {
            options,
            multiple,
            prompt: _,
            open: _,
            show_results: _,
        } = create;
        Ok(Self::Choice(Choice::from_request(
            options,
            multiple.unwrap_or(false),
            limits,
        )?))
    }

    /// `old` is the same poll as it was saved before, whose answers it keeps.
    pub(super) fn from_record(record: log::Poll, old: Option<&Self>) -> Self {
        let old = old.map(|Self::Choice(old)| old);
        Self::Choice(Choice::from_record(record, old))
    }

    pub(super) fn rules(&self) -> &dyn Rules {
        match self {
            Self::Choice(choice) => choice,
        }
    }

    pub(super) fn rules_mut(&mut self) -> &mut dyn Rules {
        match self {
            Self::Choice(choice) => choice,
        }
    }
}
