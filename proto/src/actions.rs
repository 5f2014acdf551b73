//! The one table of what each action is. Gateways and nodes both go by it, and a new action does not compile without
//! its row.

use plenum_api::{LinkRole, Role};

use crate::command::Action;

#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub who: Who,
    pub effect: Effect,
    /// Which of a participant's allowances it spends. Staff have only one.
    pub allowance: Allowance,
    /// When a participant's is shed. Staff's are all shed last.
    pub shed: Shed,
}

/// Who may send an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Who {
    Creator,
    /// Someone whom the session need not know yet.
    Newcomer,
    Member,
    Participant,
    ParticipantOrStaff,
    StaffOrProjector,
    StaffOrExporter,
    Staff,
    Owner,
    Operator,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Stores nothing, and has a small answer.
    Read,
    /// Stores nothing. Its answer can run to megabytes, so callers take turns.
    LargeRead,
    /// Running it twice is the same as running it once, so it needs no key.
    Repeatable,
    /// Needs a key, or a retry could take effect again.
    Keyed,
    /// The same, and its caller can take it back by that key.
    Undoable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    Asks,
    Requests,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shed {
    First,
    Last,
}

impl Action {
    #[rustfmt::skip]
    pub fn traits(&self) -> Traits {
        use {Allowance::*, Effect::*, Shed::*, Who::*};
        let row = |who, effect, allowance, shed| Traits { who, effect, allowance, shed };
        match self {
            Self::Create(_)         => row(Creator,            Keyed,      Requests, Last),
            Self::Join(_)           => row(Newcomer,           Repeatable, Requests, Last),
            Self::Read(_)           => row(Member,             LargeRead,  Requests, Last),
            Self::Configure(change) if change.passcode.is_some() || change.ttl_seconds.is_some()
                                    => row(Owner,              Keyed,      Requests, Last),
            Self::Configure(_)      => row(Staff,              Keyed,      Requests, Last),
            Self::Heartbeat(_)      => row(Participant,        Read,       Requests, Last),
            Self::ReadInvite(_)     => row(StaffOrProjector,   Read,       Requests, Last),
            Self::ReadAudience(_)   => row(Staff,              LargeRead,  Requests, Last),
            Self::Export(_)         => row(StaffOrExporter,    Read,       Requests, Last),
            Self::End(_)            => row(Owner,              Keyed,      Requests, Last),
            Self::Erase(_)          => row(Owner,              Repeatable, Requests, Last),

            Self::ListQuestions(_)  => row(Member,             LargeRead,  Requests, Last),
            Self::ReadQuestion(_)   => row(Member,             Read,       Requests, Last),
            Self::Ask(_)            => row(ParticipantOrStaff, Keyed,      Asks,     Last),
            Self::DeleteQuestion(_) => row(ParticipantOrStaff, Keyed,      Requests, Last),
            Self::Vote(_)           => row(Participant,        Repeatable, Requests, Last),
            Self::React(_)          => row(Participant,        Read,       Requests, First),

            Self::Moderate(_)       => row(Staff,              Undoable,   Requests, Last),
            Self::Bulk(bulk) if bulk.action() == plenum_api::BulkAction::Delete
                                    => row(Staff,              Keyed,      Requests, Last),
            Self::Bulk(_)           => row(Staff,              Undoable,   Requests, Last),
            Self::Highlight(_)      => row(Staff,              Undoable,   Requests, Last),
            Self::NextQuestion(_)   => row(Staff,              Undoable,   Requests, Last),
            Self::Mute(_)           => row(Staff,              Undoable,   Requests, Last),
            Self::Undo(_)           => row(Staff,              Keyed,      Requests, Last),
            Self::ReadMutes(_)      => row(Staff,              Read,       Requests, Last),
            Self::UnmuteAll(_)      => row(Staff,              Keyed,      Requests, Last),
            Self::Merge(_)          => row(Staff,              Keyed,      Requests, Last),
            Self::Purge(_)          => row(Staff,              Keyed,      Requests, Last),

            Self::CreatePoll(_)     => row(Staff,              Keyed,      Requests, Last),
            Self::UpdatePoll(_)     => row(Staff,              Keyed,      Requests, Last),
            Self::DeletePoll(_)     => row(Staff,              Keyed,      Requests, Last),
            Self::AnswerPoll(_)     => row(Participant,        Repeatable, Requests, Last),

            Self::CreateLink(link) if link.role() == LinkRole::Owner
                                    => row(Operator,           Keyed,      Requests, Last),
            Self::CreateLink(_)     => row(Owner,              Keyed,      Requests, Last),
            Self::ListLinks(_)      => row(Owner,              LargeRead,  Requests, Last),
            Self::RevokeLink(_)     => row(Owner,              Keyed,      Requests, Last),
        }
    }
}

impl Effect {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Read | Self::LargeRead)
    }

    pub fn needs_key(self) -> bool {
        matches!(self, Self::Keyed | Self::Undoable)
    }
}

impl Who {
    pub fn includes(self, role: Role) -> bool {
        match self {
            Self::Creator => role == Role::Creator,
            Self::Newcomer | Self::Participant => role == Role::Participant,
            Self::Member => role.is_staff() || matches!(role, Role::Participant | Role::Projector),
            Self::ParticipantOrStaff => role.is_staff() || role == Role::Participant,
            Self::StaffOrProjector => role.is_staff() || role == Role::Projector,
            Self::StaffOrExporter => role.is_staff() || role == Role::Exporter,
            Self::Staff => role.is_staff(),
            Self::Owner => matches!(role, Role::Owner | Role::Operator),
            Self::Operator => role == Role::Operator,
        }
    }

    /// For a refusal: "Only … may do this."
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Creator => "the holder of the API key",
            Self::Newcomer | Self::Participant => "a participant",
            Self::Member => "a member of the session",
            Self::ParticipantOrStaff => "a participant or staff",
            Self::StaffOrProjector => "staff or a projector",
            Self::StaffOrExporter | Self::Staff => "the owner or a moderator",
            Self::Owner => "the owner",
            Self::Operator => "an operator",
        }
    }
}
