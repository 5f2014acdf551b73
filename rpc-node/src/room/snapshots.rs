//! When to replace the start of a log with a snapshot.

use std::time::Duration;

use tokio::time::Instant;

use crate::session::Session;
use crate::store::Snapshot;

const SMALLEST_LOG: usize = 256 << 10;
/// What reading one more entry costs, in bytes' worth.
const ENTRY_COST: usize = 128;
/// A snapshot is of the state this long ago, so that a node which takes the session over can still replay the recent
/// entries to its streams, and repeat their tallies.
const LAG: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Snapshots {
    /// The last snapshot's size, roughly. The log must outgrow it, so that the total work stays linear.
    state_bytes: usize,
    log_bytes: usize,
    candidate: Option<(Instant, Session)>,
}

impl Snapshots {
    pub(super) fn after(snapshot: &Snapshot) -> Self {
        Self {
            state_bytes: snapshot.chunks.iter().map(Vec::len).sum(),
            ..Self::default()
        }
    }

    pub(super) fn note_old_entry(&mut self, bytes: usize) {
        self.log_bytes += bytes + ENTRY_COST;
    }

    pub(super) fn note_entry(&mut self, bytes: usize, session: &Session, now: Instant) {
        self.note_old_entry(bytes);
        if self.candidate.is_none() && self.log_bytes > SMALLEST_LOG.max(self.state_bytes) {
            self.candidate = Some((now, session.clone()));
            self.state_bytes = session.approximate_bytes();
            self.log_bytes = 0;
        }
    }

    /// The state to save now, if there is one.
    pub(super) fn take_ripe(&mut self, now: Instant) -> Option<Session> {
        let (_, session) = self.candidate.take_if(|(taken, _)| now - *taken >= LAG)?;
        Some(session)
    }
}
