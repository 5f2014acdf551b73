//! The last entries of a session, so that a stream can go on from a cursor that it got elsewhere.

use std::collections::VecDeque;

use plenum_api::{Cursor, QuestionId};

use super::digest::Digest;
use crate::session::{Session, Visibility};

/// The bound, in entries and the questions that they hold.
pub(super) const MOST_WEIGHT: usize = 16_384;
/// Past this age, only the last few entries are kept.
const RECENT_MS: i64 = 2 * 60 * 1000;
const ALWAYS_KEPT: usize = 64;

#[derive(Debug, Default)]
pub(super) struct History {
    /// The entry before the first.
    base: Cursor,
    pub(super) entries: VecDeque<Entry>,
    weight: usize,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) cursor: Cursor,
    pub(super) at_ms: i64,
    pub(super) digest: Option<Box<Digest>>,
}

impl Entry {
    fn weight(&self) -> usize {
        1 + self.digest.as_deref().map_or(0, Digest::weight)
    }
}

impl History {
    pub(super) fn after(base: Cursor) -> Self {
        Self {
            base,
            ..Self::default()
        }
    }

    /// Adds the entry that is the tail of `session`.
    pub(super) fn push(&mut self, session: &Session, mut digest: Option<Box<Digest>>) {
        if let Some(digest) = &mut digest {
            digest.floor = Visibility::BOTH.map(|visibility| self.floor(digest, visibility, session));
        }
        let entry = Entry {
            cursor: session.tail,
            at_ms: session.changed_ms(),
            digest,
        };
        self.weight += entry.weight();
        self.entries.push_back(entry);
        let lapsed = session.changed_ms() - RECENT_MS;
        while self.entries.len() > 1
            && (self.weight > MOST_WEIGHT || self.entries.len() > ALWAYS_KEPT && self.entries[0].at_ms < lapsed)
        {
            let oldest = self.entries.pop_front().expect("the history is not empty");
            self.base = oldest.cursor;
            self.weight -= oldest.weight();
        }
    }

    /// The last entry to have shown anything that `digest` withdraws; 0 if it withdraws nothing.
    fn floor(&self, digest: &Digest, visibility: Visibility, session: &Session) -> u64 {
        let withdrawn = digest.withdrawn(visibility);
        if digest.withdraws_a_poll(visibility, session)
            || !withdrawn.is_empty() && digest.shows_any(visibility, &withdrawn)
        {
            return session.tail.sequence;
        }
        if withdrawn.is_empty() {
            return 0;
        }
        let showed = |entry: &&Entry| {
            entry
                .digest
                .as_ref()
                .is_some_and(|digest| digest.shows_any(visibility, &withdrawn))
        };
        self.entries
            .iter()
            .rfind(showed)
            .map_or(self.base, |entry| entry.cursor)
            .sequence
    }

    /// How many entries lie at or before `cursor`, if it is one of them or their base.
    pub(super) fn position(&self, cursor: Cursor) -> Option<usize> {
        let count = usize::try_from(cursor.sequence.checked_sub(self.base.sequence)?).ok()?;
        (self.cursor_at(count)? == cursor).then_some(count)
    }

    pub(super) fn cursor_at(&self, position: usize) -> Option<Cursor> {
        position
            .checked_sub(1)
            .map_or(Some(self.base), |index| Some(self.entries.get(index)?.cursor))
    }

    pub(super) fn voted_since(&self, from_ms: i64) -> impl Iterator<Item = QuestionId> {
        let recent = self
            .entries
            .iter()
            .rev()
            .take_while(move |entry| entry.at_ms >= from_ms);
        let digests = recent.flat_map(|entry| &entry.digest);
        digests.flat_map(|digest| &digest.voted).copied()
    }
}
