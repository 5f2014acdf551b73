//! All that passes between a room and the world, other than what it sends to gateways.

use std::time::Duration;

use plenum_api::{Cursor, QuestionId, SessionCode};
use tokio::time::Instant;

use super::{Call, ReturnAddress, StreamRequest};
use crate::session::{Session, Visibility};
use crate::store::{Append, Appended, Read, Snapshot, Stored};

#[derive(Clone, Copy, Debug)]
pub(super) struct Now {
    pub(super) instant: Instant,
    /// The wall clock, which may jump.
    pub(super) unix_us: i64,
}

#[allow(clippy::large_enum_variant, reason = "nearly every message is a call")]
pub(crate) enum Message {
    Call(Call),
    Stream(ReturnAddress, StreamRequest),
    /// The store has something new for this session.
    Bell,
    /// Bells may have been lost.
    MissedBells,
    Upkeep,
    /// The outcome of [`Chore::SharePresence`]: who is active on any node, and how long ago they were seen.
    Present(Vec<(u64, Duration)>),
    /// A [`Chore::Search`] is over.
    Searched(Visibility),
}

/// What a room needs before its turn can go on.
pub(super) enum StoreRequest {
    Read {
        after: Cursor,
    },
    Snapshot,
    Presence,
    Append(Append),
    Erase {
        code: Option<SessionCode>,
    },
    /// Nothing, but that other rooms have a turn.
    Pause,
}

pub(super) enum StoreResponse {
    Read(Read),
    Snapshot(Option<Snapshot>),
    Presence(Vec<(u64, Duration)>),
    Appended(Appended),
    Done,
}

pub(super) type Response = Stored<StoreResponse>;

/// Work that a room does not wait for.
pub(super) enum Chore {
    SaveSnapshot(Session),
    ClearVerdicts(Vec<QuestionId>),
    SharePresence {
        participants: Vec<u64>,
        session_left: Duration,
        /// Whether to answer with [`Message::Present`].
        wants_others: bool,
    },
    /// Answers the call, and then sends [`Message::Searched`].
    Search(Box<Call>, Session),
}

impl Now {
    pub(super) fn unix_ms(self) -> i64 {
        self.unix_us.div_euclid(1000)
    }

    pub(super) fn until_expiry_of(self, session: &Session) -> Duration {
        let left_ms = session.expires_ms().saturating_sub(self.unix_ms());
        Duration::from_millis(left_ms.max(0) as u64)
    }
}
