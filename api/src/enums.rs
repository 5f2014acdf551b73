//! The API's fixed words. JSON spells each out; tokens, the link and the log hold its number, which must never change.

use num_enum::{IntoPrimitive, TryFromPrimitive};
use serde::{Deserialize, Serialize};

macro_rules! numbered {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize, utoipa::ToSchema, IntoPrimitive, TryFromPrimitive)]
        #[serde(rename_all = "snake_case")]
        #[repr(i32)]
        $item
    )*};
}

numbered! {
    /// What a token may do.
    pub enum Role {
        #[default]
        Participant = 0,
        Projector = 1,
        Moderator = 2,
        Owner = 3,
        /// Holds the fleet's secret.
        Operator = 4,
        /// Holds the token of a `session.ended` webhook.
        Exporter = 5,
        /// Holds the API key.
        Creator = 6,
    }

    /// The roles for which an owner makes links. Only an operator may make one for `owner`.
    pub enum LinkRole {
        #[default]
        Projector = 0,
        Moderator = 1,
        Owner = 2,
    }

    /// A session as a group of roles sees it.
    pub enum View {
        #[default]
        Participant = 0,
        Projector = 1,
        Staff = 2,
    }

    /// Where a question stands.
    pub enum Status {
        #[default]
        Pending = 0,
        Visible = 1,
        Answered = 2,
        Hidden = 3,
    }

    pub enum PollStatus {
        #[default]
        Draft = 0,
        Open = 1,
        Closed = 2,
    }

    pub enum BulkAction {
        #[default]
        Pending = 0,
        Visible = 1,
        Answered = 2,
        Hidden = 3,
        Delete = 4,
        /// Gives each hidden question the status that it had.
        Restore = 5,
    }

    pub enum Sort {
        #[default]
        Top = 0,
        Newest = 1,
        Oldest = 2,
    }

    pub enum Reaction {
        #[default]
        Clap = 0,
        Heart = 1,
        Laugh = 2,
        Think = 3,
        Wow = 4,
    }

    /// A classifier's opinion of a question.
    pub enum Verdict {
        #[default]
        Hold = 0,
        Allow = 1,
        Hide = 2,
    }

    pub enum ExportFormat {
        #[default]
        Json = 0,
        Csv = 1,
    }

    pub enum ExportTable {
        #[default]
        Questions = 0,
        Polls = 1,
    }
}

impl Role {
    pub fn is_staff(self) -> bool {
        self.view() == View::Staff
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

impl View {
    pub const ALL: [Self; 3] = [Self::Participant, Self::Projector, Self::Staff];
}
