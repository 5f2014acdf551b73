//! Who is active: the union of those with an open stream and those with a recent request, so each counts once.
//!
//! The count is kept in memory. The store's copy is for other nodes: it gets those who only poll, in batches, and
//! those with streams only while another node holds the session too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use plenum_proto::{Caller, Role};
use tokio::time::Instant;

use super::Room;
use crate::store::{Company, PRESENCE};

const SHARE: Duration = Duration::from_secs(1);
/// Well within [`PRESENCE`], so that a holder of a stream never lapses on another node.
const SHARE_STREAMS: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Presence {
    active: HashMap<u64, Reasons>,
    /// One for each participant with a recent request, no later than when it lapses.
    lapses: BinaryHeap<Reverse<(Instant, u64)>>,
    unshared: HashSet<u64>,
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

    pub(super) fn has_stream(&self, participant: u64) -> bool {
        self.active.get(&participant).is_some_and(|reasons| reasons.streams > 0)
    }

    pub(super) fn open_stream(&mut self, participant: u64) {
        self.active.entry(participant).or_default().streams += 1;
        self.unshared.remove(&participant);
    }

    pub(super) fn close_stream(&mut self, participant: u64) {
        if let Entry::Occupied(mut reasons) = self.active.entry(participant) {
            reasons.get_mut().streams -= 1;
            if reasons.get().streams == 0 && reasons.get().requested_until.is_none() {
                reasons.remove();
            }
        }
    }

    fn keep_until(&mut self, participant: u64, until: Instant) -> &Reasons {
        let reasons = self.active.entry(participant).or_default();
        if reasons.requested_until.is_none() {
            self.lapses.push(Reverse((until, participant)));
        }
        reasons.requested_until = reasons.requested_until.max(Some(until));
        reasons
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
}

impl Room {
    pub(super) fn note_request(&mut self, caller: Caller, now: Instant) {
        if caller.role() == Role::Participant
            && self.session.recognize(caller).is_ok()
            && self.presence.keep_until(caller.subject, now + PRESENCE).streams == 0
        {
            self.presence.unshared.insert(caller.subject);
            self.presence.share_at.get_or_insert(now + SHARE);
        }
    }

    /// A count is not worth retrying for, so failures here are let pass.
    pub(super) async fn share_presence(&mut self) {
        let now = Instant::now();
        let accompanied =
            self.company != Company::Alone && (!self.streams.is_empty() || now - self.last_used < PRESENCE);
        if accompanied {
            self.presence.share_at.get_or_insert(now + SHARE);
        }
        if self.presence.share_at.take_if(|at| *at <= now).is_none() || self.failure.is_some() {
            return;
        }
        let presence = &mut self.presence;
        let mut present: Vec<_> = std::mem::take(&mut presence.unshared).into_iter().collect();
        if accompanied && presence.streams_shared.is_none_or(|at| now - at >= SHARE_STREAMS) {
            presence.streams_shared = Some(now);
            present.extend(
                presence
                    .active
                    .iter()
                    .filter(|(_, reasons)| reasons.streams > 0)
                    .map(|(id, _)| *id),
            );
        }
        if !present.is_empty() {
            let _ = self
                .rooms
                .store
                .mark_present(self.session.id, present, self.session_left())
                .await;
        }
        if accompanied {
            self.fetch_presence().await;
            self.presence.share_at = Some(now + SHARE);
        }
    }

    pub(super) async fn fetch_presence(&mut self) {
        let present = self.rooms.store.present(self.session.id).await.unwrap_or_default();
        let now = Instant::now();
        for (participant, age) in present {
            self.presence
                .keep_until(participant, now + PRESENCE.saturating_sub(age));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_participant_counts_once_and_until_the_last_reason_ends() {
        let (mut presence, start) = (Presence::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        presence.open_stream(1);
        presence.open_stream(1);
        presence.keep_until(1, at(10));
        presence.keep_until(2, at(10));
        presence.keep_until(2, at(15));
        assert_eq!(presence.active(), 2);
        presence.close_stream(1);
        presence.lapse(at(11));
        assert_eq!(presence.active(), 2);
        presence.close_stream(1);
        assert_eq!(presence.active(), 1);
        presence.lapse(at(15));
        assert_eq!((presence.active(), presence.next_lapse()), (0, None));
    }
}
