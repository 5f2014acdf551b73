//! Requests' bodies and queries. A body refuses a field that it does not know, since a misspelt one would otherwise
//! leave a session open that was meant to be closed.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{BulkAction, ExportFormat, ExportTable, LinkRole, PollStatus, Reaction, Sort, Status, Time};

macro_rules! bodies {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        $item
    )*};
}

bodies! {
    /// For a route that takes nothing.
    pub struct Empty {}

    pub struct Create {
        pub title: String,
        /// Whether questions wait for approval.
        pub moderation: Option<bool>,
        pub passcode: Option<String>,
        /// How long the session outlives its last change: 1 second to 400 days.
        pub ttl_seconds: Option<u32>,
    }

    /// Give `code` or `invite`.
    pub struct JoinRequest {
        pub code: Option<String>,
        pub invite: Option<String>,
        pub passcode: Option<String>,
    }

    pub struct Configure {
        pub title: Option<String>,
        pub moderation: Option<bool>,
        pub paused: Option<bool>,
        pub locked: Option<bool>,
        pub show_count: Option<bool>,
        /// An empty one removes the passcode.
        pub passcode: Option<String>,
        pub ttl_seconds: Option<u32>,
        pub expect: Option<ExpectedSession>,
    }

    /// What a write expects of the session. It gets a 409 if any of this is not so.
    pub struct ExpectedSession {
        pub title: Option<String>,
        pub moderation: Option<bool>,
        pub paused: Option<bool>,
        pub locked: Option<bool>,
        pub show_count: Option<bool>,
        /// `null` expects none.
        #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "Option::is_none")]
        pub highlighted: Option<String>,
    }

    pub struct Ask {
        pub text: String,
        pub name: Option<String>,
    }

    pub struct Moderate {
        pub status: Option<Status>,
        /// An empty one removes the reply.
        pub reply: Option<String>,
        pub expect: Option<ExpectedQuestion>,
    }

    /// What a write expects of a question. It gets a 409 if any of this is not so.
    pub struct ExpectedQuestion {
        pub status: Option<Status>,
        /// `null` expects none.
        #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "Option::is_none")]
        pub reply: Option<String>,
    }

    pub struct NextQuestion {
        /// It must hold `highlighted`, so that a second press does not answer a second question.
        pub expect: ExpectedSession,
    }

    pub struct Undo {
        /// The `Idempotency-Key` of the write to take back.
        pub key: String,
    }

    pub struct Merge {
        /// The duplicates.
        pub from: Vec<String>,
    }

    pub struct Bulk {
        pub ids: Vec<String>,
        pub action: BulkAction,
        pub expect: Option<ExpectedQuestion>,
    }

    /// Give `since` or `from`.
    pub struct Purge {
        pub since: Option<Time>,
        /// The first question to delete.
        pub from: Option<String>,
        /// Also remove those who joined from then on.
        pub joined: Option<bool>,
    }

    pub struct CreatePoll {
        pub prompt: String,
        pub options: Vec<String>,
        pub multiple: Option<bool>,
        pub open: Option<bool>,
        pub show_results: Option<bool>,
    }

    pub struct UpdatePoll {
        pub status: Option<PollStatus>,
        pub show_results: Option<bool>,
        pub expect: Option<ExpectedPoll>,
    }

    /// What a write expects of a poll. It gets a 409 if any of this is not so.
    pub struct ExpectedPoll {
        pub status: Option<PollStatus>,
        pub show_results: Option<bool>,
    }

    pub struct AnswerPoll {
        /// Positions among the poll's options, from 0.
        pub choices: Vec<u32>,
    }

    pub struct React {
        pub kind: Reaction,
    }

    pub struct CreateLink {
        pub role: LinkRole,
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ListQuestions {
    #[param(inline)]
    pub status: Option<Status>,
    #[param(inline)]
    pub sort: Option<Sort>,
    /// Words that a question must hold, whatever their case and accents.
    pub search: Option<String>,
    /// Only the caller's own questions.
    pub mine: Option<bool>,
    /// The last answer's `next_page`.
    pub page: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Export {
    #[param(inline)]
    pub format: Option<ExportFormat>,
    /// Which table a CSV file holds.
    #[param(inline)]
    pub table: Option<ExportTable>,
}

/// Tells a field that is `null`, and so expects nothing to be there, from one that was left out.
fn null_as_empty<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let text = Option::<String>::deserialize(input)?;
    Ok(Some(text.unwrap_or_default()))
}
