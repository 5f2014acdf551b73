//! What clients send, as the link carries it. Each body is taken apart whole, so that no new field is left behind.

use plenum_api::{Cursor, ErrorCode, Problem, requests};

use crate::command::Action;
use crate::link::{self, Failure};
use crate::*;

/// For a body whose message has the same fields. `plain` ones are copied, and `converted` ones are optional and
/// change their type.
macro_rules! same_fields {
    ($name:ident { plain: [$($plain:ident),*], converted: [$($converted:ident),*] }) => {
        impl From<requests::$name> for $name {
            fn from(requests::$name { $($plain,)* $($converted,)* }: requests::$name) -> Self {
                Self {
                    $($plain: $plain.into(),)*
                    $($converted: $converted.map(Into::into),)*
                }
            }
        }
    };
}

/// For a body that is a whole command.
macro_rules! actions {
    ($($name:ident),*) => {$(
        impl From<requests::$name> for Action {
            fn from(body: requests::$name) -> Self {
                Self::$name(body.into())
            }
        }
    )*};
}

same_fields! { Create { plain: [title, moderation, passcode, ttl_seconds], converted: [] } }
same_fields! { Configure { plain: [title, moderation, paused, locked, show_count, passcode, ttl_seconds], converted: [expect] } }
same_fields! { ExpectedSession { plain: [title, moderation, paused, locked, show_count, highlighted], converted: [] } }
same_fields! { ListQuestions { plain: [search, mine, page], converted: [status, sort] } }
same_fields! { Export { plain: [], converted: [format, table] } }
same_fields! { Ask { plain: [text, name], converted: [] } }
same_fields! { Moderate { plain: [reply], converted: [status, expect] } }
same_fields! { ExpectedQuestion { plain: [reply], converted: [status] } }
same_fields! { Merge { plain: [from], converted: [] } }
same_fields! { Bulk { plain: [ids, action], converted: [expect] } }
same_fields! { CreatePoll { plain: [prompt, options, multiple, open, show_results], converted: [] } }
same_fields! { UpdatePoll { plain: [show_results], converted: [status, expect] } }
same_fields! { ExpectedPoll { plain: [show_results], converted: [status] } }
same_fields! { AnswerPoll { plain: [choices], converted: [] } }
same_fields! { React { plain: [kind], converted: [] } }
same_fields! { CreateLink { plain: [role], converted: [] } }

actions! { Create, Configure, ListQuestions, Export, CreateLink }
actions! { Ask, Moderate, NextQuestion, Undo, Merge, Bulk, Purge, React }
actions! { CreatePoll, UpdatePoll, AnswerPoll }

impl From<requests::NextQuestion> for NextQuestion {
    fn from(requests::NextQuestion { expect }: requests::NextQuestion) -> Self {
        Self {
            expect: Some(expect.into()),
        }
    }
}

impl From<requests::Undo> for Undo {
    fn from(requests::Undo { key }: requests::Undo) -> Self {
        Self {
            key: Some(Key::given(key.as_bytes())),
        }
    }
}

impl From<requests::Purge> for Purge {
    fn from(requests::Purge { since, from, joined }: requests::Purge) -> Self {
        let since_us = since.map(|time| time.0.as_microsecond());
        Self {
            since_ms: since_us.map(|us| us.div_euclid(1000)),
            since_extra_us: since_us.unwrap_or(0).rem_euclid(1000) as u32,
            from,
            joined: joined.unwrap_or(false),
        }
    }
}

impl From<Cursor> for link::Cursor {
    fn from(Cursor { sequence, nonce }: Cursor) -> Self {
        Self { sequence, nonce }
    }
}

impl From<link::Cursor> for Cursor {
    fn from(link::Cursor { sequence, nonce }: link::Cursor) -> Self {
        Self { sequence, nonce }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self {
            code: problem.code.to_string(),
            detail: problem.detail.into_owned(),
        }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        // During an upgrade, a node may know a code that this gateway does not.
        let code = ErrorCode::parse(&failure.code).unwrap_or(ErrorCode::Invalid);
        code.because(failure.detail)
    }
}
