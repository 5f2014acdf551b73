//! Who a session knows, how they got in, and what each role may do.

mod links;
mod participants;
mod passcode;
mod samples;

use plenum_api::{ErrorCode, LinkId, Problem, Role};
use plenum_proto::Caller;
use plenum_proto::actions::Who;

pub(super) use links::Links;
pub(super) use participants::{Arrival, Participants};
pub(super) use passcode::passcode_hash;
pub(super) use samples::Samples;

use super::Session;

impl Session {
    /// Whether the session exists, and still honours this caller's token.
    pub(crate) fn recognize(&self, caller: Caller) -> Result<(), Problem> {
        if !self.exists() {
            return Err(Problem::session_not_found());
        }
        match caller.role() {
            Role::Participant if !self.participants.contains(caller.who()) => Err(unknown_participant()),
            Role::Projector | Role::Moderator | Role::Owner if !self.links.contains(LinkId(caller.subject)) => {
                let detail = "This link has been revoked. Ask the session's owner for a new one.";
                Err(ErrorCode::LinkRevoked.because(detail))
            }
            Role::Exporter if caller != self.exporter() => Err(Problem::session_not_found()),
            _ => Ok(()),
        }
    }

    /// The code tells this session from a later one that an `Idempotency-Key` gave the same id.
    pub(crate) fn exporter(&self) -> Caller {
        Caller::new(Role::Exporter, self.code.0.into())
    }

    pub(crate) fn may_watch(&self, caller: Caller) -> Result<(), Problem> {
        self.recognize(caller)?;
        permit(caller.role(), Who::Member)
    }
}

pub(super) fn permit(role: Role, who: Who) -> Result<(), Problem> {
    if !who.includes(role) {
        return Err(ErrorCode::Forbidden.because(format!("Only {} may do this.", who.in_words())));
    }
    Ok(())
}

fn unknown_participant() -> Problem {
    ErrorCode::Unauthorized.because("This session does not know your token. Join it again.")
}
