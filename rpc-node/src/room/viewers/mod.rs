//! The side of a room that shows the session: streams, reads, tallies and the count of who is active. It is only ever
//! given a session that is stored.

mod fair_queue;
mod large;
mod presence;
mod reads;
mod searches;
mod streams;
mod ticks;

use std::time::Duration;

use foldhash::HashSet;
use plenum_api::views::Audience;
use plenum_api::{Problem, Role};
use plenum_proto::{Caller, Subject};
use tokio::time::Instant;

use self::large::LargeSends;
use self::presence::Presence;
use self::searches::Searches;
use self::streams::Stream;
pub(crate) use self::streams::StreamRequest;
use super::io::{Chore, Now};
use crate::feed::Feed;
use crate::session::{Session, Visibility};
use crate::store::{OtherNodes, PRESENCE};

#[derive(Default)]
pub(super) struct Viewers {
    feed: Feed,
    streams: Vec<Stream>,
    presence: Presence,
    large: LargeSends,
    searches: Searches,
    has_other_nodes: bool,
    /// Participants with a stream whose own part has changed since the last tick.
    changed_mine: HashSet<Subject>,
    /// No tick comes sooner than a gap after this.
    ticked: Option<Instant>,
}

impl Viewers {
    /// Ends every stream, and refuses every read that waits for its turn.
    pub(super) fn close(mut self, problem: &Problem) {
        self.end_streams(problem);
        for call in self.large.into_calls().chain(self.searches.into_calls()) {
            call.refuse(problem.clone());
        }
    }

    pub(super) fn has_streams(&self) -> bool {
        !self.streams.is_empty()
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.large.is_empty() || self.searches.is_busy()
    }

    pub(super) fn has_other_nodes(&self) -> bool {
        self.has_other_nodes
    }

    pub(super) fn note_other_nodes(&mut self, other_nodes: OtherNodes) {
        self.has_other_nodes = other_nodes != OtherNodes::None;
    }

    pub(super) fn note_searched(&mut self, visibility: Visibility) {
        self.searches.note_finished(visibility);
    }

    pub(super) fn next_wake(&self, session: &Session, now: Instant) -> Option<Instant> {
        let tick = self.next_tick(session, now).filter(|_| self.has_streams());
        let large = self.large.next_wake(session.id, now);
        [tick, large, self.presence.next_share()].into_iter().flatten().min()
    }

    pub(super) fn active(&self) -> u32 {
        self.presence.active()
    }

    fn audience(&self, session: &Session) -> Audience {
        Audience {
            active: self.active().min(session.joined()),
            joined: session.joined(),
        }
    }

    pub(super) fn note_request(&mut self, caller: Caller, session: &Session, now: Instant) {
        if caller.role() == Role::Participant && session.recognize(caller).is_ok() {
            self.presence.note_request(caller.who(), now);
        }
    }

    pub(super) fn note_present(&mut self, present: Vec<(u64, Duration)>, now: Instant) {
        for (participant, age) in present {
            self.presence
                .keep_until(Subject(participant), now + PRESENCE.saturating_sub(age));
        }
    }

    pub(super) fn share_presence(&mut self, session: &Session, last_arrival: Instant, now: Now) -> Option<Chore> {
        let is_in_use = self.has_streams() || now.instant - last_arrival < PRESENCE;
        let wants_others = self.has_other_nodes && is_in_use;
        let participants = self.presence.take_unshared(wants_others, now.instant)?;
        Some(Chore::SharePresence {
            participants,
            session_left: now.until_expiry_of(session),
            wants_others,
        })
    }

    /// For while the store is failing.
    pub(super) fn postpone_presence(&mut self) {
        self.presence.postpone();
    }
}
