//! The way back to the stored state, for when an entry turns out not to be stored.
//!
//! A clone before every entry would do, but then each entry would copy a path through every index that it touches. So
//! one clone serves many entries, and the rare failure replays those.

use plenum_api::Cursor;
use plenum_proto::log::Entry;

use crate::session::{Limits, Session};

const MOST_EVENTS: usize = 128;

pub(super) struct Checkpoint {
    session: Session,
    later: Vec<(Cursor, Entry)>,
    events: usize,
}

impl Checkpoint {
    pub(super) fn at(session: &Session) -> Self {
        Self {
            session: session.clone(),
            later: Vec::new(),
            events: 0,
        }
    }

    pub(super) fn move_to(&mut self, session: &Session) {
        *self = Self::at(session);
    }

    /// `entry` has been stored, and is the tail of `session`.
    pub(super) fn push(&mut self, session: &Session, entry: Entry) {
        self.events += entry.events.len();
        if self.events > MOST_EVENTS {
            self.move_to(session);
        } else {
            self.later.push((session.tail, entry));
        }
    }

    pub(super) fn restore(&mut self, limits: &Limits) -> Session {
        for (id, entry) in self.later.drain(..) {
            self.session.apply_entry(id, entry, limits);
        }
        self.events = 0;
        self.session.clone()
    }
}
