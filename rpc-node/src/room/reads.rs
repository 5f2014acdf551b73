//! Answers the calls that store nothing, from the room's own state.

use plenum_proto::command::Action;
use plenum_proto::link::reply::Answer;
use plenum_proto::{Code, Role, now_ms};
use tokio::time::Instant;

use super::{Call, Room};

/// A search reads every question, so with more text than this it runs on another thread.
const SEARCHED_IN_PLACE: usize = 16 << 10;

impl Room {
    /// While the store is failing, the audience is still answered, with what its streams show. Staff wait.
    pub(super) fn serve_reads(&mut self) {
        let (now, now_ms) = (Instant::now(), now_ms());
        self.presence.lapse(now);
        for call in std::mem::take(&mut self.reads) {
            let caller = call.request.caller;
            let watches =
                matches!(caller.role(), Role::Participant | Role::Projector) && self.session.recognize(caller).is_ok();
            if call.is_overdue(now) || self.behind && !(self.failure.is_some() && watches) {
                self.reads.push(call);
                continue;
            }
            self.note_request(caller, now);
            let decision = self.session.decide(&call.request, &self.rooms.circumstances(now_ms));
            match decision {
                Ok(decision) => self.serve_read(call, decision.result),
                Err(problem) => call.refuse(problem),
            }
        }
    }

    fn serve_read(&mut self, call: Call, result: u64) {
        match &call.request.action {
            // These answers can run to megabytes.
            Action::Read(_) | Action::ListQuestions(_)
                if call.responder.is_backed_up() && !call.request.caller.role().is_staff() =>
            {
                return call
                    .refuse(Code::Overloaded.because("Too many large answers are waiting. Try again in a moment."));
            }
            Action::Read(_) => {
                let reading = self.feed.reading(call.request.caller, &self.session, self.audience());
                return call.respond(Ok(Answer::Body(reading.into())), false, &self.session);
            }
            Action::ListQuestions(query) if query.search.is_some() && self.session.text_bytes() > SEARCHED_IN_PLACE => {
                return self.search(call);
            }
            Action::React(react) => self.feed.react(react.kind()),
            _ => {}
        }
        let answer = self.session.answer(&call.request, result);
        call.respond(answer, false, &self.session);
    }

    fn search(&self, call: Call) {
        let searches = &self.rooms.searches[usize::from(call.request.caller.role().is_staff())];
        let Ok(permit) = searches.clone().try_acquire_owned() else {
            return call.refuse(Code::Overloaded.because("Too many searches are running. Try again in a moment."));
        };
        let session = self.session.clone();
        tokio::task::spawn_blocking(move || {
            let answer = session.answer(&call.request, 0);
            drop(permit);
            call.respond(answer, false, &session);
        });
    }
}
