//! A session as a pure state machine. Every rule of the product is here, and no I/O, clock or task.
//!
//! [`Session::decide`] turns a command into events or a refusal, and [`Session::apply`] folds events in. Those two,
//! `answer` and `snapshot` only dispatch: each feature keeps its rules, state and views in its own module.
//!
//! The collections are persistent, so a clone costs the same whatever the session's size. A room keeps a clone to go back
//! to should an entry not be stored, and exports and snapshots read a clone on another thread.

mod access;
mod answer;
mod apply;
mod csv;
mod decide;
mod export;
mod keys;
mod limits;
mod mine;
mod polls;
mod questions;
mod settings;
mod snapshot;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod text;
mod undo;
mod visibility;

use std::sync::Arc;

use plenum_api::{Cursor, SessionCode, SessionId};

pub(crate) use apply::Change;
pub(crate) use decide::{Context, Progress, Request};
pub(crate) use limits::Limits;
pub(crate) use polls::Exposure;
pub(crate) use questions::Question;
pub(crate) use visibility::Visibility;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Session {
    pub(crate) id: SessionId,
    /// The last entry folded in.
    pub(crate) tail: Cursor,
    pub(crate) code: SessionCode,
    changed_ms: i64,
    invite: Arc<[u8]>,
    settings: Arc<settings::Settings>,
    participants: access::Participants,
    links: access::Links,
    samples: access::Samples,
    questions: questions::Questions,
    mutes: questions::Mutes,
    polls: polls::Polls,
    keys: keys::Keys,
    undo_steps: undo::UndoSteps,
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
        self.changed_ms.saturating_add(self.ttl_ms())
    }
}
