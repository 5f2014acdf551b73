//! What the routes under `/v1/operator` take and answer.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{SessionId, Time};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundSession {
    pub session_id: SessionId,
}

#[derive(Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ListSessions {
    /// The last answer's `next_page`.
    pub page: Option<String>,
}

/// A page may be empty, and a session may be on two.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionPage {
    pub sessions: Vec<SessionId>,
    #[schema(required)]
    pub next_page: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Restored {
    pub outcome: RestoreOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RestoreOutcome {
    Restored,
    /// A session with its id is here, and was left as it is.
    Exists,
    /// Its time ran out after the backup was made.
    Expired,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct QueueList {
    pub queues: Vec<QueueSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct QueueSummary {
    pub name: String,
    pub backlog: u64,
    pub oldest_seconds: u64,
    pub dead: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeadLetters {
    pub jobs: Vec<DeadLetter>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeadLetter {
    pub id: String,
    pub session_id: SessionId,
    pub created_at: Time,
    pub body: String,
    /// The status or cause of its last try.
    pub last_failure: String,
}
