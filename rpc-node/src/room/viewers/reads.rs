//! Answers the calls that store nothing.

use plenum_api::{ErrorCode, Problem};
use plenum_proto::actions::Effect;
use plenum_proto::command::Action;
use plenum_proto::link::reply::Content;
use tokio::time::Instant;

use super::Viewers;
use super::large::LargeSend;
use crate::room::Call;
use crate::session::{Context, Session};

/// A search reads every question, so with more text than this it runs on another thread.
const SEARCHED_IN_PLACE: usize = 16 << 10;
/// The large reads that one caller may have waiting for a link that is backed up.
const MOST_WAITING: usize = 8;

impl Viewers {
    pub(in crate::room) fn read(&mut self, call: Call, session: &Session, context: &mut Context, now: Instant) {
        let caller = call.request.caller;
        self.note_request(caller, session, now);
        let is_large = call.request.action.traits().effect == Effect::LargeRead;
        let Some(peer) = call.responder.peer().filter(|_| is_large).cloned() else {
            self.answer(call, session, context, now);
            return;
        };
        if self.large.count_of(&peer, caller) >= MOST_WAITING && !peer.has_room(session.id) {
            return call.refuse(too_many_waiting());
        }
        self.large.push(&peer, caller, LargeSend::Read(Box::new(call)));
    }

    /// Returns the size of what it sent.
    pub(super) fn answer(&mut self, call: Call, session: &Session, context: &mut Context, now: Instant) -> usize {
        if call.is_overdue(now) {
            call.refuse(too_many_waiting());
            return 0;
        }
        let answer = match (session.decide(&call.request, context), &call.request.action) {
            (Err(problem), _) => Err(problem),
            (Ok(_), Action::Read(_)) => {
                let audience = self.audience(session);
                Ok(Content::Body(
                    self.feed.reading(call.request.caller, session, audience).into(),
                ))
            }
            (Ok(_), Action::ListQuestions(query))
                if query.search.is_some() && session.text_bytes() > SEARCHED_IN_PLACE =>
            {
                self.searches.push(call);
                return 0;
            }
            (Ok(decision), action) => {
                if let Action::React(react) = action {
                    self.feed.react(react.kind());
                }
                session.answer(&call.request, decision.result)
            }
        };
        let bytes = answer.as_ref().map_or(0, Content::encoded_len);
        call.respond(answer, false, session);
        bytes
    }
}

fn too_many_waiting() -> Problem {
    ErrorCode::Overloaded.because("Too many large answers are waiting. Try again in a moment.")
}
