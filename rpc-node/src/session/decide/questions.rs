//! What participants do: ask, withdraw and vote.

use plenum_proto::log::event::Kind;
use plenum_proto::log::{self, Standing, Votes};
use plenum_proto::{Ask, Caller, Code, Ordinal, Problem, Status};

use super::{Circumstances, Decided, decided, ensure_room};
use crate::session::{Limits, Question, Session, Sight};

impl Session {
    /// One that the caller may not see is as missing as one that was never asked.
    pub(super) fn find_question(&self, caller: Caller, id: &str) -> Result<&Question, Problem> {
        Ordinal::parse(id)
            .and_then(|id| self.question(id.0))
            .filter(|question| question.is_seen_by(caller))
            .ok_or_else(|| Code::QuestionNotFound.because("There is no such question. It may have been removed."))
    }

    pub(super) fn may_speak(&self, caller: Caller) -> Result<(), Problem> {
        self.ensure_live()?;
        if self.is_muted(caller.subject) {
            return Err(Code::Muted.because("A moderator has muted you in this session."));
        }
        Ok(())
    }

    pub(super) fn ask(&self, caller: Caller, ask: &Ask, given: &Circumstances) -> Decided {
        let (limits, staff) = (given.limits, caller.role().is_staff());
        self.may_speak(caller)?;
        if self.settings.paused && !staff {
            return Err(Code::QuestionsPaused.because("The presenter has paused questions for now."));
        }
        let text = limits.text("The question's text", &ask.text, limits.max_text_chars)?;
        let name = limits.optional_text("The name", ask.name(), limits.max_name_chars)?;
        ensure_room(self.questions.len() + 1, limits.max_questions, "questions")?;
        let bytes = self.questions.bytes + text.len() + name.as_ref().map_or(0, String::len);
        ensure_room(bytes, limits.max_session_bytes, "bytes of text")?;

        let screening = given.screening && !staff;
        let status = if screening || self.settings.moderation && !staff {
            Status::Pending
        } else {
            Status::Visible
        };
        let standing = Some(Standing {
            status: status.into(),
            screening,
            ..Standing::default()
        });
        let id = self.questions.last_id + 1;
        let question = log::Question {
            id,
            author: caller.subject,
            text,
            name,
            created_ms: given.now_ms,
            standing,
        };
        decided(id, [Kind::Asked(question)])
    }

    pub(super) fn delete(&self, caller: Caller, question: &Question) -> Decided {
        if !caller.role().is_staff() && question.record.author != caller.subject {
            return Err(Code::Forbidden.because("Only its author or staff may delete a question."));
        }
        decided(0u8, self.deleted(vec![question.id()]))
    }

    pub(super) fn vote(&self, caller: Caller, question: &Question, cast: bool, limits: &Limits) -> Decided {
        self.ensure_live()?;
        if !Sight::Audience.sees(question) {
            return Err(Code::Forbidden.because("A question takes no votes until it is approved."));
        }
        let changes = self.questions.has_vote(question.id(), caller.subject) != cast;
        if changes && cast {
            ensure_room(self.vote_count() + 1, limits.max_votes, "votes")?;
        }
        let votes = Votes {
            question: question.id(),
            voters: vec![caller.subject],
        };
        let event = if cast { Kind::Voted(votes) } else { Kind::Unvoted(votes) };
        decided(question.id(), changes.then_some(event))
    }
}
