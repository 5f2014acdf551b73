//! When to replace the start of a log with a snapshot.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Rooms;
use crate::session::Session;
use crate::store::Snapshot;

const SMALLEST_LOG: usize = 256 << 10;
/// What reading one more entry costs, in bytes' worth.
const ENTRY_COST: usize = 128;
/// A snapshot is of the state this long ago, so that a node which takes the session over can still replay the recent
/// entries to its streams.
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

    pub(super) fn note_entry(&mut self, bytes: usize, session: &Session) {
        self.note_old_entry(bytes);
        if self.candidate.is_none() && self.log_bytes > SMALLEST_LOG.max(self.state_bytes) {
            self.candidate = Some((Instant::now(), session.clone()));
            (self.state_bytes, self.log_bytes) = (session.approximate_bytes(), 0);
        }
    }

    /// A snapshot that fails, or is cut short by a stop, only leaves the log longer.
    pub(super) fn save_if_ripe(&mut self, rooms: &Arc<Rooms>, now: Instant) {
        let Some((_, session)) = self.candidate.take_if(|(taken, _)| now - *taken >= LAG) else {
            return;
        };
        let owner = rooms.clone();
        rooms.spawn(async move {
            let (id, marker) = (session.id, session.tail);
            let _one_at_a_time = owner.snapshotting.lock().await;
            let Ok(chunks) = tokio::task::spawn_blocking(move || session.snapshot()).await else {
                return;
            };
            match owner.store.save_snapshot(id, Snapshot { marker, chunks }).await {
                Ok(()) => _ = owner.metrics.snapshots.inc(),
                Err(error) => tracing::warn!(session = %id, %error, "could not store a snapshot"),
            }
        });
    }
}
