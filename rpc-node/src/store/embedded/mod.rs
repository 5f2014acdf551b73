//! The store of the all-in-one: redb, in a file or in memory. One process has it, so it rings no bells.

mod queue;
mod sessions;
mod writer;

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use plenum_ops::Health;
use plenum_proto::{Cursor, SessionCode, SessionId};
use tokio::sync::broadcast;

use super::{Append, Appended, Backlog, Bell, Held, Next, PRESENCE, Queue, Read, Shard, Snapshot, Store, Stored};
use writer::Writer;

pub struct EmbeddedStore {
    name: String,
    writer: Writer,
    /// Presence means nothing after a restart, so it stays off the disk.
    presence: Mutex<Presence>,
    bells: broadcast::Sender<Bell>,
}

struct Presence {
    seen: HashMap<SessionId, HashMap<u64, Instant>>,
    pruned: Instant,
}

impl EmbeddedStore {
    pub fn open(file: &Path) -> anyhow::Result<Self> {
        Ok(Self::new(file.display().to_string(), Writer::start(Some(file))?))
    }

    pub fn in_memory() -> anyhow::Result<Self> {
        Ok(Self::new("memory".into(), Writer::start(None)?))
    }

    fn new(name: String, writer: Writer) -> Self {
        let presence = Mutex::new(Presence {
            seen: HashMap::new(),
            pruned: Instant::now(),
        });
        Self {
            name,
            writer,
            presence,
            bells: broadcast::Sender::new(1),
        }
    }
}

#[async_trait]
impl Store for EmbeddedStore {
    async fn append(&self, append: Append) -> Stored<Appended> {
        self.writer.run(move |step| step.append(append)).await
    }

    async fn read(&self, session: SessionId, after: Cursor) -> Stored<Read> {
        self.writer.run(move |step| step.read(session, after)).await
    }

    async fn snapshot(&self, session: SessionId) -> Stored<Option<Snapshot>> {
        self.writer.run(move |step| step.snapshot(session)).await
    }

    async fn save_snapshot(&self, session: SessionId, snapshot: Snapshot) -> Stored<()> {
        self.writer.run(move |step| step.save_snapshot(session, snapshot)).await
    }

    async fn erase(&self, session: SessionId, _: SessionCode) -> Stored<()> {
        self.presence.lock().seen.remove(&session);
        self.writer.run(move |step| step.erase(session)).await
    }

    async fn find(&self, code: SessionCode) -> Stored<Option<SessionId>> {
        self.writer.run(move |step| step.find(code)).await
    }

    async fn mark_present(&self, session: SessionId, participants: Vec<u64>, _: Duration) -> Stored<()> {
        let (mut presence, now) = (self.presence.lock(), Instant::now());
        presence
            .seen
            .entry(session)
            .or_default()
            .extend(participants.into_iter().map(|id| (id, now)));
        if now - presence.pruned > PRESENCE {
            presence.pruned = now;
            presence.seen.retain(|_, seen| {
                seen.retain(|_, at| now - *at < PRESENCE);
                !seen.is_empty()
            });
        }
        Ok(())
    }

    async fn present(&self, session: SessionId) -> Stored<Vec<(u64, Duration)>> {
        let presence = self.presence.lock();
        let seen = presence
            .seen
            .get(&session)
            .into_iter()
            .flatten()
            .map(|(id, at)| (*id, at.elapsed()));
        Ok(seen.filter(|(_, age)| *age < PRESENCE).collect())
    }

    fn bells(&self) -> broadcast::Receiver<Bell> {
        self.bells.subscribe()
    }

    async fn claim(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        self.writer.run(move |step| step.claim(queue, max)).await
    }

    async fn settle(&self, queue: Queue, held: Held, next: Next) -> Stored<()> {
        self.writer.run(move |step| step.settle(queue, held, next)).await
    }

    async fn survey(&self, queue: Queue) -> Stored<Backlog> {
        self.writer.run(move |step| step.survey(queue)).await
    }

    async fn dead_letters(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        self.writer.run(move |step| step.dead_letters(queue, max)).await
    }

    fn shards(&self) -> Vec<Shard> {
        let health = self.writer.failure().map_or(Health::Ok, Health::Unready);
        vec![Shard {
            name: self.name.clone(),
            replicas: 0,
            health,
        }]
    }
}
