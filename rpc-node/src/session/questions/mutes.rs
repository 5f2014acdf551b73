//! Muting an author through one of their questions.
//!
//! Staff must not learn which questions share an author. So all that they see is a mark on each question through which
//! they muted someone, and no action on one question changes another's mark.

use imbl::{OrdMap, OrdSet};
use plenum_api::{ErrorCode, QuestionId};
use plenum_proto::Subject;
use plenum_proto::log::Mute;
use plenum_proto::log::event::Kind;

use super::Question;
use crate::session::decide::{Decided, Decision};
use crate::session::{Change, Session};

/// A mute outlives its question.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::session) struct Mutes {
    /// Nobody, for a mark whose mute was lifted through another question.
    by_question: OrdMap<QuestionId, Subject>,
    by_author: OrdSet<(Subject, QuestionId)>,
}

impl Session {
    pub(in crate::session) fn mute(&self, question: &Question) -> Decided {
        let author = question.author();
        if !self.participants.contains(author) {
            let detail = "This question's author can't be muted: staff asked it, or its author has withdrawn it.";
            return Err(ErrorCode::Invalid.because(detail));
        }
        let stands = self.mutes.by_question.get(&question.id) == Some(&author);
        Ok(Decision::new((!stands).then(|| Kind::Muted(mute(author, question.id)))))
    }

    /// Lifts every mute of its author, and leaves the marks on their other questions.
    pub(in crate::session) fn unmute(&self, question: &Question) -> Decision {
        let Some(&muted) = self.mutes.by_question.get(&question.id) else {
            return Decision::default();
        };
        let author = if muted == Subject::NOBODY {
            question.author()
        } else {
            muted
        };
        let others = self.mutes.of(author).filter(|other| *other != question.id);
        let lifted = others.map(|other| Kind::Muted(mute(Subject::NOBODY, other)));
        Decision::new(lifted.chain([Kind::Unmuted(mute(author, question.id))]))
    }

    pub(in crate::session) fn unmute_all(&self) -> Decision {
        Decision::new(self.mutes.records().map(Kind::Unmuted))
    }

    pub(in crate::session) fn apply_mute(&mut self, stored: Mute, muted: bool, changes: &mut Vec<Change>) {
        let id = QuestionId(stored.question);
        let author = Subject(stored.author);
        if let Some(earlier) = self.mutes.by_question.remove(&id) {
            self.mutes.by_author.remove(&(earlier, id));
            changes.push(Change::Mine(earlier));
        }
        if muted {
            self.mutes.by_question.insert(id, author);
        }
        if muted && author != Subject::NOBODY {
            self.mutes.by_author.insert((author, id));
            changes.push(Change::Mine(author));
        }
        self.questions.change(id, changes, |question| question.muted = muted);
    }
}

impl Mutes {
    pub(in crate::session) fn len(&self) -> usize {
        self.by_question.len()
    }

    pub(in crate::session) fn holds(&self, participant: Subject) -> bool {
        self.of(participant).next().is_some()
    }

    pub(in crate::session) fn is_marked(&self, question: QuestionId) -> bool {
        self.by_question.contains_key(&question)
    }

    pub(in crate::session) fn as_events(&self) -> impl Iterator<Item = Kind> {
        self.records().map(Kind::Muted)
    }

    fn of(&self, author: Subject) -> impl Iterator<Item = QuestionId> {
        let theirs = self
            .by_author
            .range((author, QuestionId::MIN)..=(author, QuestionId::MAX));
        theirs.map(|(_, question)| *question)
    }

    fn records(&self) -> impl Iterator<Item = Mute> {
        self.by_question
            .iter()
            .map(|(question, author)| mute(*author, *question))
    }
}

fn mute(author: Subject, question: QuestionId) -> Mute {
    Mute {
        author: author.0,
        question: question.0,
    }
}
