//! Who a session knows, and what each role may do.

use plenum_proto::command::Action;
use plenum_proto::{Caller, Code, Configure, LinkRole, Nothing, Problem, Role};

use super::Session;

impl Session {
    /// Whether the session exists, and still honours this caller's token.
    pub(crate) fn recognize(&self, caller: Caller) -> Result<(), Problem> {
        if !self.exists() {
            return Err(Problem::session_not_found());
        }
        match caller.role() {
            Role::Participant if !self.participants.contains(&caller.subject) => {
                Err(Code::Unauthorized.because("This session does not know your token. Join it again."))
            }
            Role::Projector | Role::Moderator | Role::Owner if !self.links.contains_key(&caller.subject) => {
                Err(Code::LinkRevoked.because("This link has been revoked. Ask the session's owner for a new one."))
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
        self.recognize(caller)
            .and_then(|()| permit(caller.role(), &Action::Read(Nothing {})))
    }
}

pub(super) fn permit(role: Role, action: &Action) -> Result<(), Problem> {
    use Action::*;
    let participant = (role == Role::Participant, "a participant");
    let staff = (role.is_staff(), "the owner or a moderator");
    let owner = (matches!(role, Role::Owner | Role::Operator), "the owner");
    let operator = (role == Role::Operator, "an operator");
    let (permitted, who) = match action {
        Create(_) => (role == Role::Creator, "the holder of the API key"),
        Read(_) | ListQuestions(_) | ReadQuestion(_) => (
            participant.0 || staff.0 || role == Role::Projector,
            "a member of the session",
        ),
        ReadInvite(_) => (staff.0 || role == Role::Projector, "staff or a projector"),
        Join(_) | Heartbeat(_) | Vote(_) | AnswerPoll(_) | React(_) => participant,
        Ask(_) | DeleteQuestion(_) => (participant.0 || staff.0, "a participant or staff"),
        Configure(change) if needs_owner(change) => owner,
        Configure(_) | ReadAudience(_) | Moderate(_) | Highlight(_) | Merge(_) | Mute(_) | UnmuteAll(_) | Bulk(_)
        | Purge(_) | CreatePoll(_) | UpdatePoll(_) | DeletePoll(_) => staff,
        Export(_) => (staff.0 || role == Role::Exporter, staff.1),
        CreateLink(link) if link.role() == LinkRole::Owner => operator,
        End(_) | Erase(_) | CreateLink(_) | ListLinks(_) | RevokeLink(_) => owner,
        Screen(_) => operator,
    };
    if permitted {
        Ok(())
    } else {
        Err(Code::Forbidden.because(format!("Only {who} may do this.")))
    }
}

fn needs_owner(change: &Configure) -> bool {
    change.passcode.is_some() || change.ttl_seconds.is_some()
}
