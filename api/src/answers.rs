//! The answers to requests, other than the views themselves.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::views::{Poll, Question, Session};
use crate::{Invite, LinkId, LinkRole, SessionCode, SessionId, Time};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct QuestionPage<'a> {
    pub questions: Vec<Question<'a>>,
    #[schema(required)]
    pub next_page: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Exported<'a> {
    pub session: Session<'a>,
    pub questions: Vec<Question<'a>>,
    pub polls: Vec<Poll<'a>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AudienceHistory {
    pub samples: Vec<AudienceSample>,
    #[schema(required)]
    pub surge: Option<Surge>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AudienceSample {
    pub at: Time,
    pub active: u32,
    pub joined: u32,
}

/// The last time that many people joined quickly.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Surge {
    pub since: Time,
    /// All who joined from then on.
    pub joined: u32,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Changed {
    pub changed: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Purged {
    /// Questions deleted.
    pub changed: u32,
    /// Participants removed, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub removed: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Mutes {
    pub mutes: u32,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    pub code: SessionCode,
    #[schema(value_type = String)]
    pub invite: Invite,
    pub join_url: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewSession {
    pub id: SessionId,
    #[serde(flatten)]
    pub invitation: Invitation,
    /// The owner's token.
    pub token: String,
    /// The owner's page.
    pub url: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Joined {
    pub session_id: SessionId,
    pub token: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Link)]
pub struct AccessLink {
    pub id: LinkId,
    pub role: LinkRole,
    pub created_at: Time,
    pub token: String,
    pub url: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LinkList {
    pub links: Vec<AccessLink>,
}
