//! What was sent to one session, and what became of it.

use std::{collections::VecDeque, rc::Rc};

use super::{Batch, Micros, marker::Marker};

/// A snapshot is sure to hold this many of the newest questions.
pub(super) const WINDOW: usize = 100;

/// A question's place in the server's order: greater is later, and 0 is not known yet.
pub type Rank = u64;

/// Reads a question's place in the server's order from the bytes before its text. A server that states none is held to
/// the order in which its questions first reached anyone.
pub type RankOf = fn(&[u8]) -> Option<u64>;

/// One session's questions, by marker.
#[derive(Default)]
pub struct Ledger {
    pub(super) entries: Vec<Entry>,
    newest: Rank,
    /// Whether votes or removals can move an old question back into a snapshot's bounds.
    stirred: bool,
    /// Entries before this one were judged by an earlier audit.
    pub(super) audited: Marker,
    /// The latest large messages, newest first.
    pub(super) batches: VecDeque<Rc<Batch>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) due: Micros,
    pub(super) rank: Rank,
    pub(super) accepted: bool,
    pub(super) removed: bool,
    changed: bool,
}

impl Ledger {
    /// Notes a question that is about to be sent.
    pub fn open(&mut self, due: Micros) -> Marker {
        self.entries.push(Entry {
            due,
            ..Entry::default()
        });
        self.entries.len() - 1
    }

    /// Notes that the server acknowledged a question, which it now owes to every viewer.
    pub fn accept(&mut self, marker: Marker, rank: Option<u64>) {
        self.entries[marker].accepted = true;
        if let Some(rank) = rank {
            self.place(marker, rank);
        }
    }

    /// Notes that staff are about to change a question, so that it may be sent again.
    pub fn change(&mut self, marker: Marker, removes: bool) {
        self.entries[marker].changed = true;
        self.entries[marker].removed |= removes;
        self.stirred |= removes;
    }

    /// Notes that a vote is about to be cast, which may bring an old question back into bounds.
    pub fn stir(&mut self) {
        self.stirred = true;
    }

    /// The rank of the last question sent that is known to be stored and still stands.
    pub fn newest_standing(&self) -> Rank {
        self.entries
            .iter()
            .rev()
            .find(|entry| entry.rank > 0 && !entry.removed)
            .map_or(0, |entry| entry.rank)
    }

    /// The rank that a viewer must reach to have everything; out of reach while an accepted question has none.
    pub fn goal(&self) -> Rank {
        let standing = self.entries[self.audited..].iter().filter(|entry| !entry.removed);
        standing
            .map(|entry| {
                if entry.accepted && entry.rank == 0 {
                    Rank::MAX
                } else {
                    entry.rank
                }
            })
            .max()
            .unwrap_or(0)
    }

    /// The entry of a marker found after `before`, ranked if this is its first sighting.
    #[inline]
    pub(super) fn sight(&mut self, marker: Marker, before: &[u8], rank_of: RankOf) -> Option<Entry> {
        if self.entries.get(marker)?.rank == 0 {
            self.place(marker, rank_of(before).unwrap_or(self.newest + 1));
        }
        Some(self.entries[marker])
    }

    /// Whether the protocol allows a question to be sent again: it changed, or it may have re-entered the bounds.
    pub(super) fn may_repeat(&self, entry: Entry) -> bool {
        let mut newer = self.entries.iter().rev().filter(|other| other.rank > entry.rank);
        entry.changed || (self.stirred && newer.nth(WINDOW - 1).is_some())
    }

    pub(super) fn place(&mut self, marker: Marker, rank: Rank) {
        if self.entries[marker].rank == 0 {
            self.entries[marker].rank = rank;
            self.newest = self.newest.max(rank);
        }
    }
}
