//! The one table of errors, shared by HTTP answers, stream frames and the link.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::Challenge;

/// The stable name of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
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
    Conflict,
    Gone,
    TooLarge,
    Invalid,
    KeyReused,
    RateLimited,
    TooManyStreams,
    Overloaded,
    Unavailable,
    SessionDamaged,
}

impl ErrorCode {
    pub fn http_status(self) -> u16 {
        use ErrorCode::*;
        match self {
            Malformed => 400,
            Unauthorized | LinkRevoked => 401,
            Forbidden | OriginRefused | PasscodeRequired | WrongPasscode | JoiningLocked | Muted => 403,
            SessionNotFound | WrongCode | QuestionNotFound | PollNotFound | LinkNotFound | NotFound => 404,
            MethodNotAllowed => 405,
            RequestTimeout => 408,
            SessionEnded | QuestionsPaused | PollClosed | SessionFull | Conflict => 409,
            Gone => 410,
            TooLarge => 413,
            Invalid | KeyReused => 422,
            RateLimited | TooManyStreams => 429,
            Overloaded | Unavailable | SessionDamaged => 503,
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let parsed: Result<Self, serde::de::value::Error> = Self::deserialize(name.into_deserializer());
        parsed.ok()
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
            challenge: None,
        }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// A refusal, with its cause in a sentence fit to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub code: ErrorCode,
    pub detail: Cow<'static, str>,
    pub retry_after: Option<Duration>,
    /// Work that would lift a limit on guessing.
    pub challenge: Option<Box<Challenge>>,
}

impl Problem {
    pub fn session_not_found() -> Self {
        ErrorCode::SessionNotFound.because("This session does not exist. It may have expired or been erased.")
    }

    pub fn wrong_code() -> Self {
        ErrorCode::WrongCode.because("No session has this code or invite. Check it, and try again.")
    }
}

/// An error, as RFC 9457 describes.
#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = Problem)]
pub struct ProblemDetails<'a> {
    pub status: u16,
    pub title: Cow<'a, str>,
    pub code: ErrorCode,
    pub detail: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub challenge: Option<Challenge>,
}
