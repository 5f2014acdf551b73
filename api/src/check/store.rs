//! The check of a session's export against what the server acknowledged.

use super::{Fault, Faults, marker};
use crate::views::{PollResults, Question};
use crate::{QuestionId, Status};

/// What its sender knows of one question.
#[derive(Clone, Debug, Default)]
pub struct Asked {
    /// Known once the server has acknowledged it.
    pub id: Option<QuestionId>,
    /// Of its text, in bytes.
    pub length: usize,
    pub fate: Fate,
    /// Acknowledged or not.
    pub votes_sent: usize,
    pub votes_accepted: usize,
}

/// What staff have done with a question.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Visible,
    Answered,
    Hidden,
    Deleted,
    /// A change was sent and not acknowledged.
    Unknown,
}

impl Fate {
    pub fn status(self) -> Option<Status> {
        match self {
            Self::Visible => Some(Status::Visible),
            Self::Answered => Some(Status::Answered),
            Self::Hidden => Some(Status::Hidden),
            Self::Deleted | Self::Unknown => None,
        }
    }
}

/// Each acknowledged question must be stored once, with its text, status and votes. `asked` is indexed by marker.
pub fn compare(asked: &[Asked], stored: &[Question], faults: &mut Faults) {
    let mut found = vec![false; asked.len()];
    for question in stored {
        let id = &question.id;
        let Some(marker) = marker::parse(question.text.as_bytes()).filter(|&marker| marker < asked.len()) else {
            faults.add(Fault::Diverged, || {
                format!("the store holds question {id}, which nobody asked")
            });
            continue;
        };
        let Asked {
            length,
            fate,
            votes_sent,
            votes_accepted,
            ..
        } = asked[marker];
        let votes = question.votes as usize;
        if std::mem::replace(&mut found[marker], true) {
            faults.add(Fault::Duplicated, || format!("question {marker} is stored twice"));
        } else if question.text != marker::text(marker, length) {
            faults.add(Fault::Diverged, || format!("question {id} is stored with another text"));
        } else if fate != Fate::Unknown && fate.status() != Some(question.status) {
            faults.add(Fault::Diverged, || {
                format!("question {id} is stored as {:?}, not {fate:?}", question.status)
            });
        } else if votes < votes_accepted {
            faults.add(Fault::Lost, || {
                format!("question {id} has {votes} of {votes_accepted} acknowledged votes")
            });
        } else if votes > votes_sent {
            faults.add(Fault::Duplicated, || {
                format!("question {id} has {votes} votes of {votes_sent} cast")
            });
        }
    }
    for (asked, _) in asked
        .iter()
        .zip(found)
        .filter(|(asked, found)| !found && asked.fate.status().is_some())
    {
        if let Some(id) = &asked.id {
            faults.add(Fault::Lost, || {
                format!("question {id} was acknowledged but is not stored")
            });
        }
    }
}

/// A single-choice poll must hold exactly the answers that were acknowledged for each option.
pub fn compare_poll(accepted: &[u32], stored: Option<&PollResults>, faults: &mut Faults) {
    if !stored.is_some_and(|results| results.counts == accepted && results.voters == accepted.iter().sum::<u32>()) {
        faults.add(Fault::Diverged, || {
            format!("a poll's result is {stored:?}, but its answers were {accepted:?}")
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares one question, with two acknowledged votes and a third unanswered, after `damage` to the store.
    fn check(fate: Fate, damage: impl FnOnce(&mut Vec<Question<'static>>)) -> Vec<(&'static str, u64)> {
        let asked = Asked {
            id: Some(QuestionId(1)),
            length: 30,
            fate,
            votes_sent: 3,
            votes_accepted: 2,
        };
        let text = marker::text(0, 30);
        let mut stored = vec![Question {
            id: QuestionId(1),
            text: text.into(),
            votes: 2,
            status: Status::Visible,
            ..Question::default()
        }];
        damage(&mut stored);
        let mut faults = Faults::default();
        compare(&[asked], &stored, &mut faults);
        faults.found()
    }

    #[test]
    fn an_unanswered_write_may_or_may_not_be_stored() {
        assert_eq!(check(Fate::Visible, |_| {}), []);
        assert_eq!(check(Fate::Visible, |stored| stored[0].votes = 3), []);
        assert_eq!(check(Fate::Unknown, Vec::clear), []);
    }

    #[test]
    fn a_missing_question_or_vote_is_lost() {
        assert_eq!(check(Fate::Visible, Vec::clear), [("lost", 1)]);
        assert_eq!(check(Fate::Visible, |stored| stored[0].votes = 1), [("lost", 1)]);
    }

    #[test]
    fn an_extra_question_or_vote_is_a_duplicate() {
        assert_eq!(
            check(Fate::Visible, |stored| stored.push(stored[0].clone())),
            [("duplicated", 1)]
        );
        assert_eq!(check(Fate::Visible, |stored| stored[0].votes = 4), [("duplicated", 1)]);
    }

    #[test]
    fn a_wrong_text_or_status_is_a_divergence() {
        assert_eq!(
            check(Fate::Visible, |stored| stored[0].text.to_mut().push('!')),
            [("diverged", 1)]
        );
        assert_eq!(check(Fate::Hidden, |_| {}), [("diverged", 1)]);
        assert_eq!(check(Fate::Deleted, |_| {}), [("diverged", 1)]);
    }

    #[test]
    fn a_poll_must_be_exact() {
        for (counts, voters, exact) in [([2, 1], 3, true), ([1, 2], 3, false), ([2, 1], 4, false)] {
            let mut faults = Faults::default();
            let results = serde_json::json!({"counts": counts, "voters": voters});
            compare_poll(&[2, 1], Some(&serde_json::from_value(results).unwrap()), &mut faults);
            assert_eq!(faults.is_clean(), exact);
        }
    }
}
