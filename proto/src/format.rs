//! The formats of what is stored. A reader refuses a later one than its own.
//!
//! An entry carries the lowest format that can read it. So during an upgrade, a session that uses nothing new stays
//! readable by the last release.

use crate::Subject;
use crate::log::event::Kind;
use crate::log::{Entry, Event, Poll};

/// The latest format of an entry, and of the data folder.
pub const LATEST: u32 = 2;
/// The latest format of a job.
pub const JOB: u32 = 1;

impl Kind {
    /// An older reader passes over events and fields that it does not know. So an event needs a new format only if
    /// doing that would show something wrong.
    pub fn format(&self) -> u32 {
        match self {
            Self::Disowned(_) | Self::Removed(_) => 2,
            Self::Muted(mute) if Subject(mute.author) == Subject::NOBODY => 2,
            // Taken apart whole, so that a new kind's field has to be given its format.
            Self::PollSaved(Poll {
                id: _,
                prompt: _,
                options: _,
                multiple: _,
                status: _,
                show_results: _,
            }) => 1,
            Self::Created(_)
            | Self::Configured(_)
            | Self::Joined(_)
            | Self::Asked(_)
            | Self::Moderated(_)
            | Self::Deleted(_)
            | Self::Voted(_)
            | Self::Unvoted(_)
            | Self::Muted(_)
            | Self::Unmuted(_)
            | Self::PollDeleted(_)
            | Self::Answered(_)
            | Self::Linked(_)
            | Self::LinkRevoked(_)
            | Self::KeyUsed(_)
            | Self::Sampled(_)
            | Self::UndoSaved(_)
            | Self::UndoUsed(_) => 1,
        }
    }
}

impl Entry {
    pub fn empty(at_ms: i64) -> Self {
        Self {
            format: 1,
            at_ms,
            events: Vec::new(),
        }
    }

    pub fn push(&mut self, kind: Kind) {
        self.format = self.format.max(kind.format());
        self.events.push(Event { kind: Some(kind) });
    }

    pub fn into_events(self) -> impl Iterator<Item = Kind> {
        self.events.into_iter().filter_map(|event| event.kind)
    }
}
