//! Brings a room up to the store's tail: at first, after another node's writes, and after a failure.

use std::collections::VecDeque;

use plenum_proto::log::Entry;
use plenum_proto::log::event::Kind;
use plenum_proto::{Cursor, Problem};
use tokio::time::Instant;

use super::Room;
use super::checkpoint::Checkpoint;
use super::snapshots::Snapshots;
use crate::feed::{Before, Feed};
use crate::session::{Change, Limits, Session};
use crate::store::{Company, Read, StoreError, Stored, decode};

/// Of a long log, only this many of the last entries are worth working out a history for.
const REPLAYABLE_ENTRIES: usize = 2048;

impl Room {
    pub(super) async fn catch_up(&mut self) {
        let outcome = if self.session.exists() {
            self.follow().await
        } else {
            self.load().await
        };
        if let Err(error) = outcome {
            self.fail(error);
        }
    }

    async fn follow(&mut self) -> Stored<()> {
        loop {
            match self.read(self.session.tail).await? {
                Read::Missing => {
                    self.vanish();
                    return Ok(());
                }
                Read::Diverged => return self.load().await,
                Read::Entries { entries, more, company } => {
                    for (id, bytes) in entries {
                        let (before, changes) =
                            fold_watched(&mut self.session, id, read_entry(&bytes)?, &self.rooms.limits);
                        self.checkpoint = Checkpoint::at(&self.session);
                        self.snapshots.note_entry(bytes.len(), &self.session);
                        self.advance(&before, &changes, None);
                    }
                    if !more {
                        self.confirm(company);
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Builds the session afresh, from its snapshot if the log has been trimmed.
    async fn load(&mut self) -> Stored<()> {
        let id = self.session.id;
        let (mut session, mut snapshots, mut recent) = (Session::new(id), Snapshots::default(), VecDeque::new());
        let (mut tail, mut restored, limits) = (Cursor::default(), false, &self.rooms.limits);
        let company = loop {
            match self.read(tail).await? {
                Read::Missing => {
                    self.vanish();
                    return Ok(());
                }
                Read::Diverged if restored => {
                    return Err(StoreError::Unknown("the log changed while it was read".into()));
                }
                Read::Diverged => {
                    (session, recent, restored) = (Session::new(id), VecDeque::new(), true);
                    if let Some(snapshot) = self.rooms.store.snapshot(id).await? {
                        snapshots = Snapshots::after(&snapshot);
                        for chunk in snapshot.chunks {
                            session.apply_entry(snapshot.marker, read_entry(&chunk)?, limits);
                            tokio::task::yield_now().await;
                        }
                    }
                    tail = session.tail;
                }
                Read::Entries { entries, more, company } => {
                    recent.extend(entries);
                    tail = recent.back().map_or(tail, |(id, _)| *id);
                    for (id, bytes) in recent.drain(..recent.len().saturating_sub(REPLAYABLE_ENTRIES)) {
                        session.apply_entry(id, read_entry(&bytes)?, limits);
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
            let (before, changes) = fold_watched(&mut session, id, read_entry(&bytes)?, limits);
            feed.record(&before, &session, &changes);
            snapshots.note_entry(bytes.len(), &session);
            tokio::task::consume_budget().await;
        }
        self.checkpoint = Checkpoint::at(&session);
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

    /// Tells the streams of the stored entry that is the session's tail.
    pub(super) fn advance(&mut self, before: &Before, changes: &[Change], asked: Option<Instant>) {
        if self.company != Company::Alone {
            self.feed.forget_what_clients_hold();
        }
        self.feed.record(before, &self.session, changes);
        self.publish(changes, asked);
    }

    /// The store has no such session: it expired, was erased or lost, or never was.
    pub(super) fn vanish(&mut self) {
        self.session = Session::new(self.session.id);
        self.checkpoint = Checkpoint::at(&self.session);
        (self.feed, self.presence, self.snapshots) = Default::default();
        self.confirm(Company::Alone);
        self.end_streams(&Problem::session_not_found());
    }
}

fn read_entry(bytes: &[u8]) -> Stored<Entry> {
    decode(bytes, |entry: &Entry| entry.format)
}

/// Applies an entry, and returns what the feed needs to know of it.
fn fold_watched(session: &mut Session, id: Cursor, entry: Entry, limits: &Limits) -> (Before, Vec<Change>) {
    let only_adds = entry.events.iter().flat_map(|event| &event.kind).all(|kind| {
        matches!(
            kind,
            Kind::Asked(_) | Kind::Joined(_) | Kind::Answered(_) | Kind::KeyUsed(_) | Kind::Sampled(_)
        )
    });
    (Before::of(session, only_adds), session.apply_entry(id, entry, limits))
}
