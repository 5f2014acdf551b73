//! Asking and voting.

use plenum_api::{ErrorCode, Problem, Status};
use plenum_proto::log::event::Kind;
use plenum_proto::{Ask, Caller, Subject};

use super::events::votes;
use super::{Content, Moderation, Question};
use crate::session::decide::{Decided, Decision};
use crate::session::limits::ensure_room;
use crate::session::{Context, Limits, Session, Visibility};

impl Session {
    pub(in crate::session) fn may_speak(&self, speaker: Subject) -> Result<(), Problem> {
        self.ensure_live()?;
        if self.mutes.holds(speaker) {
            return Err(ErrorCode::Muted.because("A moderator has muted you in this session."));
        }
        Ok(())
    }

    pub(in crate::session) fn ask(&self, caller: Caller, ask: &Ask, context: &Context) -> Decided {
        let limits = context.limits;
        let is_staff = caller.role().is_staff();
        self.may_speak(caller.who())?;
        if self.settings.paused && !is_staff {
            return Err(ErrorCode::QuestionsPaused.because("The presenter has paused questions for now."));
        }
        let text = limits.text("The question's text", &ask.text, limits.max_text_chars)?;
        let name = limits.optional_text("The name", ask.name(), limits.max_name_chars)?;
        let bytes = text.len() + name.as_ref().map_or(0, String::len);
        limits.ensure_room_for_questions(self.question_count() + 1, is_staff)?;
        limits.ensure_room_for_text(self.text_bytes() + bytes, is_staff)?;

        let waits = !is_staff && (context.screening || self.settings.moderation);
        let moderation = Moderation {
            status: if waits { Status::Pending } else { Status::Visible },
            screening: !is_staff && context.screening,
            ..Moderation::default()
        };
        let content = Content {
            author: caller.who(),
            text,
            name,
            asked_us: context.now_us,
            moderation,
        };
        let id = self.questions.last_id.next();
        Ok(Decision::new([content.into_event(id)]).with_result(id))
    }

    pub(in crate::session) fn vote(&self, voter: Subject, question: &Question, cast: bool, limits: &Limits) -> Decided {
        self.ensure_live()?;
        if !Visibility::Audience.sees(question) {
            return Err(ErrorCode::Forbidden.because("A question takes no votes until it is approved."));
        }
        let event = match (self.questions.has_vote(question.id, voter), cast) {
            (false, true) => {
                ensure_room(self.vote_count() + 1, limits.max_votes, "votes")?;
                Some(Kind::Voted(votes(question.id, &[voter])))
            }
            (true, false) => Some(Kind::Unvoted(votes(question.id, &[voter]))),
            (true, true) | (false, false) => None,
        };
        Ok(Decision::new(event).with_result(question.id))
    }
}
