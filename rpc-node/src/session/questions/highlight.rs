//! The question that is on stage.

use plenum_api::{ErrorCode, QuestionId, Status};
use plenum_proto::NextQuestion;
use plenum_proto::log::event::Kind;

use super::Question;
use crate::session::decide::{Decided, Decision};
use crate::session::{Session, Visibility};

impl Session {
    pub(in crate::session) fn highlight(&self, question: &Question, on: bool) -> Decided {
        if !on {
            return Ok(Decision::new(self.unhighlighted(&[question.id])));
        }
        if !Visibility::Audience.sees(question) {
            return Err(ErrorCode::Invalid.because("Only a question that the audience can see can be highlighted."));
        }
        Ok(Decision::new(self.highlighted(Some(question.id))))
    }

    /// Answers the highlighted question, and highlights the most voted of the rest.
    pub(in crate::session) fn next_question(&self, next: &NextQuestion) -> Decided {
        if next
            .expect
            .as_ref()
            .is_none_or(|expected| expected.highlighted.is_none())
        {
            let detail = "`expect` must hold `highlighted`: the question on stage, or null.";
            return Err(ErrorCode::Invalid.because(detail));
        }
        self.ensure_as_expected(next.expect.as_ref())?;
        let current = self.settings.highlighted;
        let mut events = Vec::new();
        if let Some(question) = current.and_then(|id| self.question(id))
            && question.status == Status::Visible
        {
            events.push(question.with_status(Status::Answered).into_event(question.id));
        }
        let top = self
            .questions
            .top(&[Status::Visible], None)
            .find(|id| Some(*id) != current);
        events.extend(self.highlighted(top));
        if events.is_empty() {
            return Err(ErrorCode::Conflict.because("No question is waiting to be answered."));
        }
        Ok(Decision::new(events))
    }

    /// The event that sets the highlight, unless it is so already.
    pub(in crate::session) fn highlighted(&self, id: Option<QuestionId>) -> Option<Kind> {
        self.reconfigured(|settings| settings.highlighted = id)
    }

    /// The event that clears the highlight, if one of these has it.
    pub(super) fn unhighlighted(&self, ids: &[QuestionId]) -> Option<Kind> {
        self.settings.highlighted.filter(|id| ids.contains(id))?;
        self.highlighted(None)
    }

    pub(in crate::session) fn highlight_in_words(&self) -> String {
        match self.settings.highlighted {
            Some(_) => "Another question is highlighted now.".into(),
            None => "No question is highlighted now.".into(),
        }
    }
}
