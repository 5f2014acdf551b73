//! How roles relate to links and views, and what kind of command each action is.

use crate::command::Action;
use crate::{Caller, LinkRole, Role, View};

impl Caller {
    pub fn new(role: Role, subject: u64) -> Self {
        Self {
            role: role.into(),
            subject,
        }
    }
}

impl Role {
    pub fn is_staff(self) -> bool {
        matches!(self, Self::Moderator | Self::Owner | Self::Operator)
    }

    pub fn view(self) -> View {
        match self {
            Self::Moderator | Self::Owner | Self::Operator => View::Staff,
            Self::Projector => View::Projector,
            Self::Participant | Self::Exporter | Self::Creator => View::Participant,
        }
    }
}

impl From<LinkRole> for Role {
    fn from(role: LinkRole) -> Self {
        match role {
            LinkRole::Projector => Self::Projector,
            LinkRole::Moderator => Self::Moderator,
            LinkRole::Owner => Self::Owner,
        }
    }
}

impl Action {
    /// Whether it can never change what is stored.
    pub fn is_read(&self) -> bool {
        use Action::*;
        matches!(
            self,
            Read(_)
                | Heartbeat(_)
                | ReadInvite(_)
                | ReadAudience(_)
                | ListQuestions(_)
                | ReadQuestion(_)
                | React(_)
                | ListLinks(_)
                | Export(_)
        )
    }

    /// Whether running it twice could differ from running it once.
    pub fn needs_key(&self) -> bool {
        !self.is_read()
            && !matches!(
                self,
                Self::Join(_) | Self::Vote(_) | Self::AnswerPoll(_) | Self::Erase(_)
            )
    }
}

impl View {
    pub const ALL: [Self; 3] = [Self::Participant, Self::Projector, Self::Staff];
}
