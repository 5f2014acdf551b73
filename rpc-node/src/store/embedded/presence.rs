//! Presence means nothing after a restart, so it stays off the disk.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use plenum_api::SessionId;

use crate::store::PRESENCE;

#[derive(Default)]
pub(super) struct Seen {
    by_session: HashMap<SessionId, HashMap<u64, Instant>>,
    pruned: Option<Instant>,
}

impl Seen {
    pub(super) fn mark(&mut self, session: SessionId, participants: Vec<u64>) {
        let now = Instant::now();
        let seen = self.by_session.entry(session).or_default();
        seen.extend(participants.into_iter().map(|id| (id, now)));
        if self.pruned.is_none_or(|at| now - at > PRESENCE) {
            self.pruned = Some(now);
            self.by_session.retain(|_, seen| {
                seen.retain(|_, at| now - *at < PRESENCE);
                !seen.is_empty()
            });
        }
    }

    pub(super) fn recent(&self, session: SessionId) -> Vec<(u64, Duration)> {
        let seen = self.by_session.get(&session).into_iter().flatten();
        let ages = seen.map(|(id, at)| (*id, at.elapsed()));
        ages.filter(|(_, age)| *age < PRESENCE).collect()
    }

    pub(super) fn forget(&mut self, session: SessionId) {
        self.by_session.remove(&session);
    }
}
