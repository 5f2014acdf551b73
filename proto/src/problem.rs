//! The one table of errors, shared by HTTP answers, stream frames and the link.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::link::Failure;

/// The stable name of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ErrorCode)]
pub enum Code {
    Malformed,
    Unauthorized,
    LinkRevoked,
    Forbidden,
    OriginRefused,
    PasscodeRequired,
    WrongPasscode,
    JoiningLocked,
    Muted,
    SessionNotFound,
    WrongCode,
    QuestionNotFound,
    PollNotFound,
    LinkNotFound,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    SessionEnded,
    QuestionsPaused,
    PollClosed,
    SessionFull,
    Gone,
    TooLarge,
    Invalid,
    KeyReused,
    RateLimited,
    TooManyStreams,
    Overloaded,
    Unavailable,
}

impl Code {
    pub fn http_status(self) -> u16 {
        use Code::*;
        match self {
            Malformed => 400,
            Unauthorized | LinkRevoked => 401,
            Forbidden | OriginRefused | PasscodeRequired | WrongPasscode | JoiningLocked | Muted => 403,
            SessionNotFound | WrongCode | QuestionNotFound | PollNotFound | LinkNotFound | NotFound => 404,
            MethodNotAllowed => 405,
            RequestTimeout => 408,
            SessionEnded | QuestionsPaused | PollClosed | SessionFull => 409,
            Gone => 410,
            TooLarge => 413,
            Invalid | KeyReused => 422,
            RateLimited | TooManyStreams => 429,
            Overloaded | Unavailable => 503,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::RateLimited | Self::Overloaded | Self::Unavailable)
    }

    pub fn because(self, detail: impl Into<Cow<'static, str>>) -> Problem {
        Problem {
            code: self,
            detail: detail.into(),
            retry_after: None,
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// A refusal, with its cause in a sentence fit to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub code: Code,
    pub detail: Cow<'static, str>,
    pub retry_after: Option<Duration>,
}

impl Problem {
    pub fn session_not_found() -> Self {
        Code::SessionNotFound.because("This session does not exist. It may have expired or been erased.")
    }

    pub fn wrong_code() -> Self {
        Code::WrongCode.because("No session has this code or invite. Check it, and try again.")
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
        let code: Result<Code, serde::de::value::Error> = Code::deserialize(failure.code.into_deserializer());
        code.unwrap_or(Code::Invalid).because(failure.detail)
    }
}
