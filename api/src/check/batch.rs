//! A large message, scanned once for all the viewers who receive the very same bytes.

use std::rc::Rc;

use super::{Ledger, Micros, Rank, RankOf, marker};

/// Scanning a shorter message costs less than remembering it.
const SHORTEST: usize = 2048;
/// A viewer who has fallen behind reads a few messages in a row, and so do their neighbours.
const KEPT: usize = 8;

/// Known questions, in rising order.
pub struct Batch {
    message: Vec<u8>,
    pub(super) first: Rank,
    pub(super) last: Rank,
    /// The questions as a tracker's bits: a word's index, and bits in it.
    pub(super) words: Vec<(usize, u64)>,
    pub dues: Vec<Micros>,
    pub earliest_due: Micros,
}

impl Ledger {
    /// The message as a batch, unless it is short or anything in it needs a closer look.
    pub fn batch(&mut self, message: &[u8], rank_of: RankOf) -> Option<Rc<Batch>> {
        if message.len() < SHORTEST {
            return None;
        }
        if let Some(known) = self.batches.iter().find(|batch| batch.message == message) {
            return Some(known.clone());
        }
        let mut first = None;
        let mut last = 0;
        let mut words = Vec::new();
        let mut dues = Vec::new();
        for (offset, marker) in marker::scan(message) {
            let entry = self
                .sight(marker, &message[..offset], rank_of)
                .filter(|entry| entry.rank > last)?;
            first = first.or(Some(entry.rank));
            last = entry.rank;
            dues.push(entry.due);
            match words.last_mut() {
                Some((word, bits)) if *word == marker / 64 => *bits |= 1 << (marker % 64),
                _ => words.push((marker / 64, 1 << (marker % 64))),
            }
        }
        let (first, earliest_due) = (first?, *dues.iter().min()?);
        let batch = Rc::new(Batch {
            message: message.to_vec(),
            first,
            last,
            words,
            dues,
            earliest_due,
        });
        self.batches.truncate(KEPT - 1);
        self.batches.push_front(batch.clone());
        Some(batch)
    }
}
