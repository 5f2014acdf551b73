//! The check that runs on every socket: one bit a question for loss, and rising ranks for order and duplicates.

use super::{
    Batch, Fault, Faults, Micros,
    ledger::{Entry, Ledger, Rank, RankOf, WINDOW},
    marker::{self, Marker},
};

/// What one viewer has received.
#[derive(Default)]
pub struct Tracker {
    seen: Vec<u64>,
    /// The next new question must rank above this.
    position: Rank,
    /// The highest `position` so far; a snapshot from another gateway may move that back.
    reached: Rank,
    jumps: Vec<Jump>,
    just_jumped: bool,
    /// A viewer who left is owed nothing past what they reached.
    pub left: bool,
}

/// A snapshot, which stands in for the events between two ranks.
struct Jump {
    from: Rank,
    to: Rank,
    /// The first new question after it. The snapshot's true place is before this, and after `to` only by removed ones.
    resumed: Rank,
    /// What precedes a viewer's first snapshot was never owed to them.
    first: bool,
}

impl Tracker {
    #[inline]
    pub fn reached(&self) -> Rank {
        self.reached
    }

    /// Takes a message of events, and calls `delivered` with the due time of each question that is new to this viewer.
    pub fn events(
        &mut self,
        message: &[u8],
        (ledger, rank_of): (&mut Ledger, RankOf),
        faults: &mut Faults,
        mut delivered: impl FnMut(Micros),
    ) {
        for (offset, marker) in marker::scan(message) {
            let Some(entry) = ledger.sight(marker, &message[..offset], rank_of) else {
                faults.add(Fault::Diverged, || {
                    format!("question {marker} arrived, but nobody asked it")
                });
                continue;
            };
            if self.question(marker, entry, ledger, faults) {
                delivered(entry.due);
            }
        }
    }

    /// Takes one question that arrived as an event, and says whether it is new to this viewer.
    #[inline]
    pub(super) fn question(&mut self, marker: Marker, entry: Entry, ledger: &Ledger, faults: &mut Faults) -> bool {
        if entry.rank > self.position {
            self.advance(entry.rank);
        } else if ledger.may_repeat(entry) {
            return false;
        } else if self.has_seen(marker) {
            faults.add(Fault::Duplicated, || {
                format!("question {marker} reached a viewer twice")
            });
        } else {
            faults.add(Fault::Reordered, || {
                format!("question {marker} reached a viewer after a later one")
            });
        }
        self.see(marker)
    }

    /// Takes a batch whole if all of it is new and in order, and says so. If not, its message must go to `events`.
    #[inline]
    pub fn batch(&mut self, batch: &Batch) -> bool {
        let seen = |&(word, bits): &(usize, u64)| self.seen.get(word).is_some_and(|seen| seen & bits != 0);
        if batch.first <= self.position || batch.words.iter().any(seen) {
            return false;
        }
        self.advance(batch.first);
        self.advance(batch.last);
        batch.words.iter().for_each(|&(word, bits)| *self.word(word) |= bits);
        true
    }

    /// Takes a snapshot. What a later one brings counts as delivered; a viewer's first only sets the scene.
    pub fn snapshot(
        &mut self,
        message: &[u8],
        (ledger, rank_of): (&mut Ledger, RankOf),
        faults: &mut Faults,
        mut delivered: impl FnMut(Micros),
    ) {
        let first = self.jumps.is_empty();
        self.position = 0;
        for (offset, marker) in marker::scan(message) {
            match ledger.sight(marker, &message[..offset], rank_of) {
                Some(entry) if entry.rank > self.position => {
                    self.position = entry.rank;
                    if self.see(marker) && !first && entry.rank > self.reached {
                        delivered(entry.due);
                    }
                }
                _ => faults.add(Fault::Diverged, || {
                    format!("question {marker} is out of place in a snapshot")
                }),
            }
        }
        if !self.just_jumped || self.position > self.reached {
            self.jumps.push(Jump {
                from: self.reached,
                to: self.position,
                resumed: Rank::MAX,
                first,
            });
        }
        self.just_jumped = true;
        self.reached = self.reached.max(self.position);
    }

    #[inline]
    fn advance(&mut self, rank: Rank) {
        self.position = rank;
        self.reached = self.reached.max(rank);
        if std::mem::take(&mut self.just_jumped) {
            let open = self.jumps.iter_mut().rev().take_while(|jump| jump.resumed == Rank::MAX);
            open.for_each(|jump| jump.resumed = rank);
        }
    }

    #[inline]
    fn has_seen(&self, marker: Marker) -> bool {
        self.seen
            .get(marker / 64)
            .is_some_and(|word| word >> (marker % 64) & 1 == 1)
    }

    /// Says whether the question is new.
    #[inline]
    fn see(&mut self, marker: Marker) -> bool {
        let new = !self.has_seen(marker);
        *self.word(marker / 64) |= 1 << (marker % 64);
        new
    }

    #[inline]
    fn word(&mut self, index: usize) -> &mut u64 {
        if self.seen.len() <= index {
            self.seen.resize(index + 1, 0);
        }
        &mut self.seen[index]
    }
}

/// The questions that a session has come to owe its viewers since the last audit.
pub struct Audit {
    start: Marker,
    entries: Vec<Entry>,
    /// The same bits as a tracker's, so that a viewer who has everything costs one comparison for 64 questions.
    owed: Tracker,
    ranks: Vec<Rank>,
}

impl Audit {
    pub fn take(ledger: &mut Ledger) -> Self {
        let start = std::mem::replace(&mut ledger.audited, ledger.entries.len());
        let entries = ledger.entries[start..].to_vec();
        let mut owed = Tracker::default();
        for (offset, _) in entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.accepted || entry.rank > 0)
        {
            owed.see(start + offset);
        }
        let mut ranks: Vec<_> = ledger.entries.iter().map(|entry| entry.rank).collect();
        ranks.sort_unstable();
        Self {
            start,
            entries,
            owed,
            ranks,
        }
    }

    /// Adds a viewer's losses to `faults`. Returns how many questions a later snapshot rightly left out.
    pub fn judge(&self, viewer: &Tracker, faults: &mut Faults) -> u64 {
        let mut skipped = 0;
        for (word, owed) in self.owed.seen.iter().enumerate().skip(self.start / 64) {
            let mut missing = owed & !viewer.seen.get(word).unwrap_or(&0);
            while missing != 0 {
                let marker = word * 64 + missing.trailing_zeros() as usize;
                missing &= missing - 1;
                let entry = self.entries[marker - self.start];
                match viewer.jumps.iter().rev().find(|jump| self.excuses(jump, entry)) {
                    Some(jump) => skipped += u64::from(!jump.first),
                    None if viewer.left && entry.rank > viewer.reached => {}
                    None => faults.add(Fault::Lost, || format!("question {marker} never reached a viewer")),
                }
            }
        }
        skipped
    }

    fn excuses(&self, jump: &Jump, entry: Entry) -> bool {
        let up_to = |rank| self.ranks.partition_point(|&other| other <= rank);
        let beyond_window = || up_to(jump.to) >= up_to(entry.rank) + WINDOW;
        entry.rank > jump.from
            && if entry.removed {
                entry.rank < jump.resumed
            } else {
                beyond_window()
            }
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    #[derive(Clone)]
    enum Step {
        Events(Vec<Marker>),
        Snapshot(Range<Marker>),
        Remove(Marker),
        Leave,
    }
    use Step::*;

    /// The faults, deliveries and skips.
    type Verdict = (Vec<(&'static str, u64)>, usize, u64);

    /// Plays `steps` to one viewer of a session with `asked` questions, one by one and in batches, which must agree.
    fn play(asked: usize, steps: Vec<Step>) -> Verdict {
        let verdict = play_texts(asked, steps.clone(), 10);
        assert_eq!(play_texts(asked, steps, 3000), verdict);
        verdict
    }

    fn play_texts(asked: usize, steps: Vec<Step>, length: usize) -> Verdict {
        let (mut ledger, mut viewer, mut faults) = (Ledger::default(), Tracker::default(), Faults::default());
        for rank in 1..=asked {
            let marker = ledger.open(0);
            ledger.accept(marker, Some(rank as Rank));
        }
        let wire = |markers: Vec<Marker>| markers.into_iter().map(|m| marker::text(m, length)).collect::<String>();
        let mut delivered = 0;
        for step in steps {
            if let Events(markers) = &step
                && let Some(batch) = ledger.batch(wire(markers.clone()).as_bytes(), |_| None)
                && viewer.batch(&batch)
            {
                delivered += batch.dues.len();
                continue;
            }
            let (session, count) = ((&mut ledger, (|_| None) as RankOf), |_| delivered += 1);
            match step {
                Events(markers) => viewer.events(wire(markers).as_bytes(), session, &mut faults, count),
                Snapshot(range) => viewer.snapshot(wire(range.collect()).as_bytes(), session, &mut faults, count),
                Remove(marker) => ledger.change(marker, true),
                Leave => viewer.left = true,
            }
        }
        let skipped = Audit::take(&mut ledger).judge(&viewer, &mut faults);
        (faults.found(), delivered, skipped)
    }

    #[test]
    fn everything_once_and_in_order_is_clean() {
        assert_eq!(
            play(3, vec![Snapshot(0..0), Events(vec![0, 1]), Events(vec![2])]),
            (vec![], 3, 0)
        );
    }

    #[test]
    fn a_hole_or_a_missing_end_is_lost() {
        assert_eq!(play(4, vec![Snapshot(0..0), Events(vec![0, 2])]).0, [("lost", 2)]);
    }

    #[test]
    fn a_repeat_is_a_duplicate_and_cannot_hide_a_loss() {
        assert_eq!(play(3, vec![Events(vec![0, 0, 2])]).0, [("lost", 1), ("duplicated", 1)]);
    }

    #[test]
    fn a_whole_message_again_is_a_duplicate_and_a_late_one_is_out_of_order() {
        assert_eq!(
            play(2, vec![Events(vec![0, 1]), Events(vec![0, 1])]),
            (vec![("duplicated", 2)], 2, 0)
        );
        assert_eq!(play(3, vec![Events(vec![0, 2]), Events(vec![1])]).0, [("reordered", 1)]);
    }

    #[test]
    fn a_swap_is_out_of_order() {
        assert_eq!(play(3, vec![Events(vec![0, 2, 1])]).0, [("reordered", 1)]);
    }

    #[test]
    fn a_question_that_nobody_asked_is_a_divergence() {
        assert_eq!(play(1, vec![Events(vec![0, 7])]).0, [("diverged", 1)]);
    }

    #[test]
    fn history_is_not_owed_to_a_newcomer_nor_the_future_to_a_leaver() {
        assert_eq!(
            play(300, vec![Snapshot(100..200), Events(vec![200]), Leave]),
            (vec![], 1, 0)
        );
        assert_eq!(
            play(300, vec![Snapshot(100..200), Events(vec![201]), Leave]).0,
            [("lost", 1)]
        );
    }

    #[test]
    fn a_later_snapshot_skips_only_what_is_beyond_its_window() {
        assert_eq!(
            play(150, vec![Snapshot(0..0), Events(vec![0]), Snapshot(50..150)]),
            (vec![], 101, 49)
        );
        assert_eq!(
            play(150, vec![Snapshot(0..0), Events(vec![0]), Snapshot(51..150)]).0,
            [("lost", 1)]
        );
    }

    #[test]
    fn a_snapshot_does_not_excuse_an_earlier_loss() {
        assert_eq!(
            play(150, vec![Snapshot(0..0), Events(vec![1]), Snapshot(50..150)]).0,
            [("lost", 1)]
        );
    }

    #[test]
    fn an_older_snapshot_may_be_followed_by_what_was_already_seen() {
        let steps = vec![Snapshot(0..0), Events(vec![0, 1]), Snapshot(0..1), Events(vec![1, 2])];
        assert_eq!(play(3, steps), (vec![], 3, 0));
    }

    #[test]
    fn a_removed_question_may_be_missing_only_across_a_snapshot() {
        assert_eq!(
            play(3, vec![Snapshot(0..0), Remove(1), Snapshot(0..1), Events(vec![2])]),
            (vec![], 2, 1)
        );
        assert_eq!(
            play(3, vec![Snapshot(0..0), Remove(1), Events(vec![0, 2])]).0,
            [("lost", 1)]
        );
    }

    #[test]
    fn only_a_question_outside_the_newest_may_come_back_into_bounds() {
        let after_removal = |again| play(101, vec![Events((0..101).collect()), Remove(50), Events(vec![again])]).0;
        assert_eq!(after_removal(0), []);
        assert_eq!(after_removal(1), [("duplicated", 1)]);
    }

    #[test]
    fn without_ranks_all_viewers_must_agree_on_one_order() {
        let (mut ledger, mut faults) = (Ledger::default(), Faults::default());
        let texts = [ledger.open(0), ledger.open(0)].map(|marker| marker::text(marker, 20));
        for (a, b) in [(1, 0), (1, 0), (0, 1)] {
            let message = format!("{}{}", texts[a], texts[b]);
            Tracker::default().events(message.as_bytes(), (&mut ledger, |_| None), &mut faults, |_| {});
        }
        assert_eq!(faults.found(), [("reordered", 1)]);
    }
}
