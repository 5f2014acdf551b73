//! The store of the all-in-one: SQLite, in a folder or in memory. One process has it, so it rings no bells.

mod checkpoints;
mod clock;
mod entries;
mod folder;
mod format1;
mod jobs;
mod presence;
mod reserve;
mod sessions;
mod snapshots;
mod sweep;
mod tables;
mod writer;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use itertools::Itertools;
use parking_lot::Mutex;
use plenum_api::operator::SessionPage;
use plenum_api::{Cursor, QuestionId, SessionCode, SessionId, Verdict};
use plenum_ops::Health;
use tokio::sync::broadcast;

use self::tables::Tables;
use self::writer::{Access, Writer};
use super::*;

/// Health names no more than this many.
const MOST_DAMAGED_NAMED: usize = 20;

pub struct EmbeddedStore {
    name: String,
    writer: Writer,
    presence: Mutex<presence::Seen>,
    damaged: Mutex<BTreeSet<SessionId>>,
    bells: broadcast::Sender<Bell>,
}

impl EmbeddedStore {
    /// Opens the database in a folder that exists, first making it or moving a format 1 file into it.
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        Self::new(folder.display().to_string(), folder::open(folder)?)
    }

    pub fn in_memory() -> anyhow::Result<Self> {
        Self::new("memory".into(), folder::in_memory()?)
    }

    /// Whether the all-in-one has kept sessions in this folder.
    pub fn has_used(folder: &Path) -> bool {
        folder::is_used(folder)
    }

    fn new(name: String, database: folder::Database) -> anyhow::Result<Self> {
        Ok(Self {
            name,
            writer: Writer::start(database)?,
            presence: Mutex::default(),
            damaged: Mutex::default(),
            bells: broadcast::Sender::new(1),
        })
    }

    /// Runs an operation on one session's rows, and notes the session if they are damaged.
    async fn in_session<T: Send + 'static>(
        &self,
        session: SessionId,
        access: Access,
        operation: impl Fn(&Tables) -> Stored<T> + Send + 'static,
    ) -> Stored<T> {
        let outcome = self.writer.run(access, operation).await;
        if let Err(error @ StoreError::Damaged(_)) = &outcome
            && self.damaged.lock().insert(session)
        {
            tracing::error!(%session, %error, "a session is damaged: erase it, and restore it from a backup");
        }
        outcome
    }

    /// One chunk to a transaction, so that other sessions' writes go in between.
    async fn put_chunks(
        &self,
        slot: tables::Slot,
        snapshot: Snapshot,
        may_write: snapshots::Condition,
    ) -> Stored<bool> {
        let total = snapshot.chunks.len();
        for (index, body) in snapshot.chunks.into_iter().enumerate() {
            let chunk = snapshots::Chunk {
                marker: snapshot.marker,
                total: if index + 1 == total { total as u32 } else { 0 },
                body,
            };
            let put = move |tables: &Tables| tables.put_chunk_if(slot, &chunk, may_write);
            if !self.writer.run(Access::Grow, put).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Store for EmbeddedStore {
    fn shards(&self) -> Vec<Shard> {
        let damaged = self.damaged.lock();
        let health = match self.writer.health() {
            Health::Ok if !damaged.is_empty() => {
                let named = damaged.iter().take(MOST_DAMAGED_NAMED).join(", ");
                Health::Degraded(format!("these sessions are damaged: {named}"))
            }
            health => health,
        };
        vec![Shard {
            name: self.name.clone(),
            replicas: 0,
            health,
        }]
    }
}

#[async_trait]
impl Log for EmbeddedStore {
    async fn append(&self, append: Append) -> Stored<Appended> {
        self.in_session(append.session, Access::Grow, move |tables| tables.append(&append))
            .await
    }

    async fn read(&self, session: SessionId, after: Cursor) -> Stored<Read> {
        self.in_session(session, Access::Read, move |tables| tables.read(session, after))
            .await
    }

    async fn snapshot(&self, session: SessionId) -> Stored<Option<Snapshot>> {
        self.in_session(session, Access::Read, move |tables| tables.snapshot(session))
            .await
    }

    async fn save_snapshot(&self, session: SessionId, snapshot: Snapshot) -> Stored<()> {
        let Some(slot) = self
            .writer
            .run(Access::Read, move |tables| tables.slot_of(session))
            .await?
        else {
            return Ok(());
        };
        let marker = snapshot.marker;
        if self
            .put_chunks(slot, snapshot, snapshots::Condition::LogHasMarker)
            .await?
        {
            while self
                .writer
                .run(Access::Shrink, move |tables| tables.trim_some(slot, marker))
                .await?
            {}
        }
        Ok(())
    }

    async fn import(&self, import: Import) -> Stored<Imported> {
        let Import {
            session,
            code,
            ttl,
            snapshot,
        } = import;
        if let Some(obstacle) = self
            .writer
            .run(Access::Read, move |tables| tables.obstacle(session, code))
            .await?
        {
            return Ok(obstacle);
        }
        let marker = snapshot.marker;
        let slot = self.writer.run(Access::Grow, |tables| tables.reserve_slot()).await?;
        self.put_chunks(slot, snapshot, snapshots::Condition::SlotIsReserved)
            .await?;
        let finish = move |tables: &Tables| tables.finish_import(slot, session, code, marker, ttl);
        self.writer.run(Access::Grow, finish).await
    }

    async fn erase(&self, session: SessionId, _: Option<SessionCode>, _: &[Queue]) -> Stored<()> {
        let forget_jobs = move |tables: &Tables| tables.forget_some_jobs(session);
        while self.writer.run(Access::Shrink, forget_jobs).await? {}
        self.writer
            .run(Access::Shrink, move |tables| tables.erase(session))
            .await?;
        self.presence.lock().forget(session);
        self.damaged.lock().remove(&session);
        Ok(())
    }

    async fn leave_verdict(&self, session: SessionId, question: QuestionId, verdict: Verdict) -> Stored<OtherNodes> {
        let leave = move |tables: &Tables| tables.leave_verdict(session, question, verdict);
        self.writer.run(Access::Grow, leave).await?;
        Ok(OtherNodes::None)
    }

    async fn clear_verdicts(&self, session: SessionId, questions: Vec<QuestionId>) -> Stored<()> {
        self.writer
            .run(Access::Shrink, move |tables| tables.clear_verdicts(session, &questions))
            .await
    }

    fn bells(&self) -> broadcast::Receiver<Bell> {
        self.bells.subscribe()
    }
}

#[async_trait]
impl Presence for EmbeddedStore {
    async fn mark_present(&self, session: SessionId, participants: Vec<u64>, _: Duration) -> Stored<()> {
        self.presence.lock().mark(session, participants);
        Ok(())
    }

    async fn present(&self, session: SessionId) -> Stored<Vec<(u64, Duration)>> {
        Ok(self.presence.lock().recent(session))
    }
}

#[async_trait]
impl Queues for EmbeddedStore {
    async fn claim(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        self.writer
            .run(Access::Shrink, move |tables| tables.claim(queue, max))
            .await
    }

    async fn settle(&self, queue: Queue, held: Held, next: Next) -> Stored<()> {
        self.writer
            .run(Access::Shrink, move |tables| tables.settle(queue, &held, next))
            .await
    }

    async fn survey(&self, queue: Queue) -> Stored<Backlog> {
        self.writer.run(Access::Read, move |tables| tables.survey(queue)).await
    }

    async fn dead_letters(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        self.writer
            .run(Access::Read, move |tables| tables.dead_letters(queue, max))
            .await
    }
}

#[async_trait]
impl Directory for EmbeddedStore {
    async fn find(&self, code: SessionCode) -> Stored<Option<SessionId>> {
        self.writer.run(Access::Read, move |tables| tables.find(code)).await
    }

    async fn list(&self, page: &str) -> Stored<Option<SessionPage>> {
        let after = SessionId::parse(page);
        if after.is_none() && !page.is_empty() {
            return Ok(None);
        }
        self.writer
            .run(Access::Read, move |tables| tables.list(after))
            .await
            .map(Some)
    }
}
