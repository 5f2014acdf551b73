//! A session as clients see it. These are apart from the stored types, so that an author has no field to leak by.
//!
//! A server borrows the texts that it sends, and a client owns those that it reads.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cursor, PollId, PollStatus, QuestionId, Role, SessionId, Status, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Session<'a> {
    pub id: SessionId,
    pub title: Cow<'a, str>,
    pub moderation: bool,
    pub ended: bool,
    pub paused: bool,
    pub locked: bool,
    pub has_passcode: bool,
    pub show_count: bool,
    #[schema(required)]
    pub highlighted: Option<QuestionId>,
    pub ttl_seconds: u32,
    pub expires_at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Question<'a> {
    pub id: QuestionId,
    pub text: Cow<'a, str>,
    #[schema(required)]
    pub name: Option<Cow<'a, str>>,
    pub votes: u32,
    pub status: Status,
    pub created_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub reply: Option<Cow<'a, str>>,
    /// For staff: the question that took this duplicate's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub merged_into: Option<QuestionId>,
    /// For staff: its author was muted through this question.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub muted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Poll<'a> {
    pub id: PollId,
    pub prompt: Cow<'a, str>,
    #[schema(value_type = Vec<String>)]
    pub options: Cow<'a, [String]>,
    pub multiple: bool,
    pub status: PollStatus,
    pub show_results: bool,
    #[schema(required)]
    pub results: Option<PollResults>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PollResults {
    pub counts: Vec<u32>,
    pub voters: u32,
}

/// One participant's answer to a poll.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum OwnAnswer {
    Choices(Vec<u32>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Audience {
    pub active: u32,
    pub joined: u32,
}

/// All that a role may see of a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct State<'a> {
    pub session: Session<'a>,
    pub questions: Vec<Question<'a>>,
    pub polls: Vec<Poll<'a>>,
    pub audience: Audience,
}

/// One participant's own part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Mine<'a> {
    pub asked: Vec<QuestionId>,
    pub voted: Vec<QuestionId>,
    pub pending: Vec<Question<'a>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub merged: BTreeMap<QuestionId, QuestionId>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<PollId, OwnAnswer>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub muted: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Reading<'a> {
    #[schema(value_type = String)]
    pub cursor: Cursor,
    pub role: Role,
    pub state: State<'a>,
    #[schema(required)]
    pub mine: Option<Mine<'a>>,
}
