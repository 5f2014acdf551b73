//! A session as a pure state machine. Every rule of the product is here, and no I/O, clock or task.
//!
//! [`Session::decide`] turns a command into events or a refusal, and [`Session::apply`] folds events in. The
//! collections are persistent, so a clone costs the same whatever the session's size. A room keeps a clone to go back to
//! should an entry not be stored, and exports and snapshots read a clone on another thread.

mod answer;
mod apply;
mod decide;
mod export;
mod keys;
mod limits;
mod listing;
mod permission;
mod questions;
mod snapshot;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod view;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use plenum_proto::api::PollResults;
use plenum_proto::command::Action;
use plenum_proto::log::{self, Key, Settings};
use plenum_proto::{Caller, Cursor, SessionCode, SessionId};

pub(crate) use apply::Change;
pub(crate) use decide::Circumstances;
pub(crate) use limits::Limits;
pub(crate) use questions::Question;
pub(crate) use view::Sight;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Session {
    pub(crate) id: SessionId,
    /// The last entry folded in.
    pub(crate) tail: Cursor,
    pub(crate) code: SessionCode,
    invite: Arc<[u8]>,
    settings: Arc<Settings>,
    changed_ms: i64,
    participants: OrdSet<u64>,
    links: OrdMap<u64, log::Link>,
    questions: questions::Questions,
    /// (author, question)
    mutes: OrdSet<(u64, u32)>,
    polls: OrdMap<u32, Poll>,
    last_poll: u32,
    keys: keys::Keys,
    /// By the minute.
    samples: OrdMap<i64, log::Sample>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Poll {
    definition: Arc<log::Poll>,
    /// Each participant's choices, as bits.
    answers: OrdMap<u64, u32>,
    results: PollResults,
}

/// A command, and who sent it.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) caller: Caller,
    pub(crate) target: String,
    pub(crate) action: Action,
    pub(crate) key: Option<Key>,
    pub(crate) replay_only: bool,
    /// The result so far, of a command that takes several entries.
    pub(crate) progress: u64,
}

impl Request {
    pub(crate) fn new(caller: Caller, target: impl Into<String>, action: Action) -> Self {
        Self {
            caller,
            target: target.into(),
            action,
            key: None,
            replay_only: false,
            progress: 0,
        }
    }
}

impl Session {
    /// A session that nobody has created yet.
    pub(crate) fn new(id: SessionId) -> Self {
        Self { id, ..Self::default() }
    }

    pub(crate) fn exists(&self) -> bool {
        !self.invite.is_empty()
    }

    pub(crate) fn changed_ms(&self) -> i64 {
        self.changed_ms
    }

    pub(crate) fn ttl_ms(&self) -> i64 {
        i64::from(self.settings.ttl_seconds) * 1000
    }

    pub(crate) fn expires_ms(&self) -> i64 {
        self.changed_ms + self.ttl_ms()
    }

    pub(crate) fn joined(&self) -> u32 {
        self.participants.len() as u32
    }

    pub(crate) fn question(&self, id: u32) -> Option<&Question> {
        self.questions.get(id)
    }

    pub(crate) fn question_count(&self) -> usize {
        self.questions.len()
    }

    pub(crate) fn text_bytes(&self) -> usize {
        self.questions.bytes
    }

    pub(crate) fn vote_count(&self) -> usize {
        self.questions.vote_count()
    }

    fn is_muted(&self, participant: u64) -> bool {
        self.mutes
            .range((participant, 0)..=(participant, u32::MAX))
            .next()
            .is_some()
    }
}
