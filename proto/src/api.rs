//! The objects that clients see. They are apart from the stored ones, so that an author's id has no field to leak by.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{Code, Cursor, Invite, LinkId, LinkRole, Ordinal, PollStatus, Role, SessionCode, SessionId, Status};

/// A moment, written as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub Timestamp);

impl Time {
    pub fn from_ms(ms: i64) -> Self {
        Self(Timestamp::from_millisecond(ms).unwrap_or_default())
    }

    /// Without the fraction, which every socket would be sent and nobody would read.
    pub fn to_the_second(ms: i64) -> Self {
        Self::from_ms(ms - ms.rem_euclid(1000))
    }
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct Session<'a> {
    pub id: SessionId,
    pub title: &'a str,
    pub moderation: bool,
    pub ended: bool,
    pub paused: bool,
    pub locked: bool,
    pub has_passcode: bool,
    pub show_count: bool,
    #[schema(required)]
    pub highlighted: Option<Ordinal>,
    pub ttl_seconds: u32,
    pub expires_at: Time,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct Question<'a> {
    pub id: Ordinal,
    pub text: &'a str,
    #[schema(required)]
    pub name: Option<&'a str>,
    pub votes: u32,
    pub status: Status,
    pub created_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub reply: Option<&'a str>,
    /// For staff: the question that took this duplicate's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub merged_into: Option<Ordinal>,
    /// For staff: its author was muted through this question.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub muted: bool,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct Poll<'a> {
    pub id: Ordinal,
    pub prompt: &'a str,
    pub options: &'a [String],
    pub multiple: bool,
    pub status: PollStatus,
    pub show_results: bool,
    #[schema(required)]
    pub results: Option<&'a PollResults>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct PollResults {
    pub counts: Vec<u32>,
    pub voters: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Audience {
    pub active: u32,
    pub joined: u32,
}

/// All that a role may see of a session.
#[derive(Debug, Serialize, ToSchema)]
pub struct State<'a> {
    pub session: Session<'a>,
    /// Encoded beforehand, since many callers share it.
    #[schema(value_type = Vec<Question>)]
    pub questions: &'a RawValue,
    pub polls: Vec<Poll<'a>>,
    pub audience: Audience,
}

/// One participant's own part.
#[derive(Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Mine<'a> {
    pub asked: Vec<Ordinal>,
    pub voted: Vec<Ordinal>,
    pub pending: Vec<Question<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub merged: BTreeMap<Ordinal, Ordinal>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<Ordinal, Vec<u32>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub muted: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Reading<'a> {
    #[schema(value_type = String)]
    pub cursor: Cursor,
    pub role: Role,
    pub state: State<'a>,
    #[schema(required)]
    pub mine: Option<Mine<'a>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct QuestionPage<'a> {
    pub questions: Vec<Question<'a>>,
    #[schema(required)]
    pub next_page: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Exported<'a> {
    pub session: Session<'a>,
    pub questions: Vec<Question<'a>>,
    pub polls: Vec<Poll<'a>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct AudienceHistory {
    pub samples: Vec<AudienceSample>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct AudienceSample {
    pub at: Time,
    pub active: u32,
    pub joined: u32,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Changed {
    pub changed: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Invitation {
    pub code: SessionCode,
    #[schema(value_type = String)]
    pub invite: Invite,
    pub join_url: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct NewSession {
    pub id: SessionId,
    #[serde(flatten)]
    pub invitation: Invitation,
    /// The owner's token.
    pub token: String,
    /// The owner's page.
    pub url: String,
}

/// Give `code` or `invite`.
#[derive(Debug, Deserialize, ToSchema)]
pub struct JoinRequest {
    pub code: Option<String>,
    pub invite: Option<String>,
    pub passcode: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Joined {
    pub session_id: SessionId,
    pub token: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Link {
    pub id: LinkId,
    pub role: LinkRole,
    pub created_at: Time,
    pub token: String,
    pub url: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct LinkList {
    pub links: Vec<Link>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FoundSession {
    pub session_id: SessionId,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct QueueList {
    pub queues: Vec<QueueSummary>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct QueueSummary {
    pub name: &'static str,
    pub backlog: u64,
    pub oldest_seconds: u64,
    pub dead: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct DeadLetters {
    pub jobs: Vec<DeadLetter>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct DeadLetter {
    pub id: String,
    pub session_id: SessionId,
    pub created_at: Time,
    pub body: String,
}

/// An error, as RFC 9457 describes.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemDetails<'a> {
    pub status: u16,
    pub title: &'a str,
    pub code: Code,
    pub detail: &'a str,
}

/// Encodes one of this crate's client types.
pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(256);
    write_json(&mut json, value);
    json
}

pub fn to_json_text(value: &impl Serialize) -> String {
    String::from_utf8(to_json(value)).expect("JSON is UTF-8")
}

pub fn write_json(out: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(out, value).expect("client types have only string keys, and a Vec takes every write");
}
