//! The frames of a live stream, over WebSocket and SSE alike.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::views::{Audience, Mine, Poll, Question, Session, State};
use crate::{Cursor, ErrorCode, PollId, Problem, QuestionId, Reaction, json};

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientFrame {
    Subscribe {
        token: String,
        after: Option<String>,
        #[serde(rename = "ref")]
        reference: Option<String>,
    },
    Unsubscribe {
        stream: String,
    },
    Ping,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerFrame<'a> {
    Subscribed {
        #[serde(rename = "ref")]
        reference: Cow<'a, str>,
        stream: Cow<'a, str>,
    },
    Snapshot {
        stream: Cow<'a, str>,
        #[schema(value_type = String)]
        cursor: Cursor,
        state: Box<State<'a>>,
    },
    Events {
        stream: Cow<'a, str>,
        #[schema(value_type = String)]
        cursor: Cursor,
        events: Vec<Event<'a>>,
    },
    Error {
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        stream: Option<Cow<'a, str>>,
        #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        reference: Option<Cow<'a, str>>,
        code: ErrorCode,
        detail: Cow<'a, str>,
        retry: bool,
    },
    Pong,
    /// From a later release.
    #[serde(other, skip_serializing)]
    Unknown,
}

impl<'a> ServerFrame<'a> {
    pub fn error(problem: &'a Problem, stream: Option<&'a str>, reference: Option<&'a str>) -> Self {
        Self::Error {
            stream: stream.map(Cow::from),
            reference: reference.map(Cow::from),
            code: problem.code,
            detail: Cow::from(&*problem.detail),
            retry: problem.code.is_transient(),
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event<'a> {
    Question {
        question: Question<'a>,
    },
    Removed {
        id: QuestionId,
    },
    Votes {
        votes: BTreeMap<QuestionId, u32>,
    },
    Audience(Audience),
    Session {
        session: Session<'a>,
    },
    Poll {
        poll: Poll<'a>,
    },
    PollRemoved {
        id: PollId,
    },
    Reactions {
        counts: BTreeMap<Reaction, u32>,
    },
    Mine(Mine<'a>),
    /// From a later release.
    #[serde(other, skip_serializing)]
    Unknown,
}

impl Event<'_> {
    /// Adds this event to a comma-separated list.
    pub fn append_to(&self, list: &mut Vec<u8>) {
        if !list.is_empty() {
            list.push(b',');
        }
        json::write(list, self);
    }
}

/// Writes [`ServerFrame::Events`] around lists of events that a node has already encoded.
pub fn write_events<'a>(out: &mut Vec<u8>, stream: &str, cursor: Cursor, lists: impl Iterator<Item = &'a [u8]>) {
    write!(
        out,
        r#"{{"type":"events","stream":"{stream}","cursor":"{cursor}","events":["#
    )
    .expect("a Vec takes it");
    for (index, list) in lists.filter(|list| !list.is_empty()).enumerate() {
        if index > 0 {
            out.push(b',');
        }
        out.extend_from_slice(list);
    }
    out.extend_from_slice(b"]}");
}

/// Writes [`ServerFrame::Snapshot`] around a state that a node has already encoded.
pub fn write_snapshot(out: &mut Vec<u8>, stream: &str, cursor: Cursor, state: &[u8]) {
    write!(
        out,
        r#"{{"type":"snapshot","stream":"{stream}","cursor":"{cursor}","state":"#
    )
    .expect("a Vec takes it");
    out.extend_from_slice(state);
    out.push(b'}');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spliced_frame_equals_the_typed_one() {
        let events = || (1..4).map(|id| Event::Removed { id: QuestionId(id) });
        let mut lists = [Vec::new(), Vec::new(), Vec::new()];
        for (event, list) in events().zip([0, 0, 2]) {
            event.append_to(&mut lists[list]);
        }
        let mut spliced = Vec::new();
        write_events(
            &mut spliced,
            "s",
            Cursor { sequence: 1, nonce: 2 },
            lists.iter().map(Vec::as_slice),
        );
        assert_eq!(
            spliced,
            json::to_bytes(&ServerFrame::Events {
                stream: "s".into(),
                cursor: Cursor::parse("1-2").unwrap(),
                events: events().collect()
            })
        );
    }
}
