//! Brings a room up to the store's tail: at first, after another node's writes, and after a failure.

use std::collections::VecDeque;

use plenum_proto::log::Entry;
use plenum_proto::{Cursor, Problem};
use tokio::time::Instant;

use super::Room;
use super::snapshots::Snapshots;
use crate::feed::Feed;
use crate::session::{Change, Session};
use crate::store::{Company, Read, StoreError, Stored, decode};

/// Of a long log, only this many of the last entries are worth working out a history for.
const REPLAYABLE_ENTRIES: usize = 2048;

impl Room {
    pub(super) async fn catch_up(&mut self) {
        let outcome = if self.session.exists() { self.follow().await } else { self.load().await };
        if let Err(error) = outcome {
            self.fail(error);
        }
    }

    async fn follow(&mut self) -> Stored<()> {
        loop {
            match self.read(self.session.tail).await? {
                Read::Missing => return Ok(self.vanish()),
                Read::Diverged => return self.load().await,
                Read::Entries { entries, more, company } => {
                    for (id, bytes) in entries {
                        let (mut next, mut changes) = (self.session.clone(), Vec::new());
                        self.fold(&mut next, id, &bytes, &mut changes)?;
                        self.snapshots.note_entry(bytes.len(), &next);
                        self.advance(next, &changes, None);
                    }
                    if !more {
                        return Ok(self.confirm(company));
                    }
                }
            }
        }
    }

    /// Builds the session afresh, from its snapshot if the log has been trimmed.
    async fn load(&mut self) -> Stored<()> {
        let id = self.session.id;
        let (mut session, mut snapshots, mut recent) = (Session::new(id), Snapshots::default(), VecDeque::new());
        let (mut tail, mut changes, mut restored) = (Cursor::default(), Vec::new(), false);
        let company = loop {
            match self.read(tail).await? {
                Read::Missing => return Ok(self.vanish()),
                Read::Diverged if restored => {
                    return Err(StoreError::Unknown("the log changed while it was read".into()));
                }
                Read::Diverged => {
                    (session, recent, restored) = (Session::new(id), VecDeque::new(), true);
                    if let Some(snapshot) = self.rooms.store.snapshot(id).await? {
                        snapshots = Snapshots::after(&snapshot);
                        for chunk in snapshot.chunks {
                            self.fold(&mut session, snapshot.marker, &chunk, &mut Vec::new())?;
                            tokio::task::yield_now().await;
                        }
                    }
                    tail = session.tail;
                }
                Read::Entries { entries, more, company } => {
                    recent.extend(entries);
                    tail = recent.back().map_or(tail, |(id, _)| *id);
                    for (id, bytes) in recent.drain(..recent.len().saturating_sub(REPLAYABLE_ENTRIES)) {
                        self.fold(&mut session, id, &bytes, &mut Vec::new())?;
                        snapshots.note_old_entry(bytes.len());
                    }
                    if !more {
                        break company;
                    }
                }
            }
        };
        let mut feed = Feed::new(session.tail);
        for (id, bytes) in recent {
            let before = session.clone();
            changes.clear();
            self.fold(&mut session, id, &bytes, &mut changes)?;
            feed.record(&before, &session, &changes);
            snapshots.note_entry(bytes.len(), &session);
            tokio::task::consume_budget().await;
        }
        (self.session, self.feed, self.snapshots) = (session, feed, snapshots);
        self.confirm(company);
        self.fetch_presence().await;
        self.restart_streams();
        Ok(())
    }

    async fn read(&self, after: Cursor) -> Stored<Read> {
        self.rooms.metrics.store_reads.inc();
        self.rooms.store.read(self.session.id, after).await
    }

    fn fold(&self, session: &mut Session, id: Cursor, bytes: &[u8], changes: &mut Vec<Change>) -> Stored<()> {
        session.apply_entry(decode(bytes, |entry: &Entry| entry.format)?, &self.rooms.limits, changes);
        session.tail = id;
        Ok(())
    }

    /// Moves on to `next`, which is one stored entry later, and tells the streams.
    pub(super) fn advance(&mut self, next: Session, changes: &[Change], asked: Option<Instant>) {
        self.feed.record(&self.session, &next, changes);
        self.session = next;
        self.publish(changes, asked);
    }

    /// The store has no such session: it expired, was erased or lost, or never was.
    pub(super) fn vanish(&mut self) {
        self.session = Session::new(self.session.id);
        (self.feed, self.presence, self.snapshots) = Default::default();
        self.confirm(Company::Alone);
        self.end_streams(&Problem::session_not_found());
    }
}
