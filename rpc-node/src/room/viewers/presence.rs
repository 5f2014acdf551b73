//! Who is active: the union of those with an open stream and those with a recent request, so each counts once.
//!
//! The count is kept in memory. The store's copy is for other nodes: it gets those who only poll, in batches, and
//! those with streams only while another node holds the session too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use plenum_proto::Subject;
use tokio::time::Instant;

use crate::store::PRESENCE;

const SHARE: Duration = Duration::from_secs(1);
/// Well within [`PRESENCE`], so that a holder of a stream never lapses on another node.
const SHARE_STREAMS: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Presence {
    active: HashMap<Subject, Reasons>,
    /// One for each participant with a recent request, no later than when it lapses.
    lapses: BinaryHeap<Reverse<(Instant, Subject)>>,
    unshared: HashSet<Subject>,
    share_at: Option<Instant>,
    streams_shared: Option<Instant>,
}

#[derive(Default)]
struct Reasons {
    streams: u32,
    requested_until: Option<Instant>,
}

impl Presence {
    pub(super) fn active(&self) -> u32 {
        self.active.len() as u32
    }

    pub(super) fn has_stream(&self, participant: Subject) -> bool {
        self.active.get(&participant).is_some_and(|reasons| reasons.streams > 0)
    }

    pub(super) fn open_stream(&mut self, participant: Subject) {
        self.active.entry(participant).or_default().streams += 1;
        self.unshared.remove(&participant);
    }

    pub(super) fn close_stream(&mut self, participant: Subject) {
        if let Entry::Occupied(mut reasons) = self.active.entry(participant) {
            reasons.get_mut().streams -= 1;
            if reasons.get().streams == 0 && reasons.get().requested_until.is_none() {
                reasons.remove();
            }
        }
    }

    /// Returns how many streams they hold.
    pub(super) fn keep_until(&mut self, participant: Subject, until: Instant) -> u32 {
        let reasons = self.active.entry(participant).or_default();
        if reasons.requested_until.is_none() {
            self.lapses.push(Reverse((until, participant)));
        }
        reasons.requested_until = reasons.requested_until.max(Some(until));
        reasons.streams
    }

    pub(super) fn next_lapse(&self) -> Option<Instant> {
        self.lapses.peek().map(|Reverse((at, _))| *at)
    }

    pub(super) fn lapse(&mut self, now: Instant) {
        while self.next_lapse().is_some_and(|at| at <= now)
            && let Some(Reverse((_, participant))) = self.lapses.pop()
            && let Entry::Occupied(mut reasons) = self.active.entry(participant)
        {
            match reasons.get().requested_until {
                Some(until) if until > now => self.lapses.push(Reverse((until, participant))),
                _ if reasons.get().streams == 0 => _ = reasons.remove(),
                _ => reasons.get_mut().requested_until = None,
            }
        }
    }

    pub(super) fn next_share(&self) -> Option<Instant> {
        self.share_at
    }

    pub(super) fn note_request(&mut self, participant: Subject, now: Instant) {
        if self.keep_until(participant, now + PRESENCE) == 0 {
            self.unshared.insert(participant);
            self.share_at.get_or_insert(now + SHARE);
        }
    }

    /// Those whom the store should now be told of, if it is time.
    pub(super) fn take_unshared(&mut self, has_other_nodes: bool, now: Instant) -> Option<Vec<u64>> {
        if has_other_nodes {
            self.share_at.get_or_insert(now + SHARE);
        }
        self.share_at.take_if(|at| *at <= now)?;
        let unshared = std::mem::take(&mut self.unshared);
        let mut present: Vec<_> = unshared.into_iter().map(|participant| participant.0).collect();
        if has_other_nodes {
            self.share_at = Some(now + SHARE);
            if self.streams_shared.is_none_or(|at| now - at >= SHARE_STREAMS) {
                self.streams_shared = Some(now);
                let streaming = self.active.iter().filter(|(_, reasons)| reasons.streams > 0);
                present.extend(streaming.map(|(participant, _)| participant.0));
            }
        }
        Some(present)
    }

    pub(super) fn postpone(&mut self) {
        self.share_at = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_participant_counts_once_and_until_the_last_reason_ends() {
        let (mut presence, start) = (Presence::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        presence.open_stream(Subject(1));
        presence.open_stream(Subject(1));
        presence.keep_until(Subject(1), at(10));
        presence.keep_until(Subject(2), at(10));
        presence.keep_until(Subject(2), at(15));
        assert_eq!(presence.active(), 2);
        presence.close_stream(Subject(1));
        presence.lapse(at(11));
        assert_eq!(presence.active(), 2);
        presence.close_stream(Subject(1));
        assert_eq!(presence.active(), 1);
        presence.lapse(at(15));
        assert_eq!((presence.active(), presence.next_lapse()), (0, None));
    }
}
