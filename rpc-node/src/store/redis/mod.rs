//! The store of a fleet: a Redis cluster, or one Redis server.
//!
//! A session is a stream, a head, a snapshot and a code, all in one slot and all expiring together.

mod doorbell;
mod options;
mod pipeline;
mod queue;
mod router;
mod scripts;
mod topology;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use plenum_proto::{Cursor, SessionCode, SessionId, now_ms};
use prost::Message;
use redis::Cmd;
use tokio::sync::broadcast;

use super::{
    Append, Appended, Backlog, Bell, Company, FOLLOWING, Held, Next, PAGE_BYTES, PAGE_ENTRIES, PRESENCE, Queue, Read,
    Shard, Snapshot, Store, StoreError, Stored, millis, room_for,
};
pub use options::RedisOptions;
use router::{Fence, Router};
use scripts::{SCRIPTS, Script, bell_prefix, code_key, queue_keys, session_keys};

pub struct RedisStore {
    router: Arc<Router>,
    queues: [queue::Partitioned; 2],
}

impl RedisStore {
    pub async fn connect(options: &RedisOptions) -> anyhow::Result<Self> {
        let router = Router::start(options.seeds()?, options.durability).await?;
        Ok(Self {
            queues: Queue::ALL.map(|queue| queue::Partitioned::new(queue, router.clone())),
            router,
        })
    }

    /// A call with the arguments that every script on a session's head starts with.
    fn as_follower(&self, script: &Script, keys: &[String], session: SessionId) -> Cmd {
        let (mut call, now) = (script.with_keys(keys), now_ms());
        call.arg(&self.router.node).arg(now).arg(now + millis(FOLLOWING));
        call.arg(session.to_string()).arg(bell_prefix(session.partition()));
        call
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn append(&self, append: Append) -> Stored<Appended> {
        let partition = append.session.partition();
        let mut keys = Vec::from(session_keys(append.session, ["head", "log", "snapshot"]));
        keys.push(code_key(append.code));
        let mut places = [None; 2];
        for (queue, _) in &append.jobs {
            places[*queue as usize].get_or_insert_with(|| {
                let [ready, _, ages, ..] = queue_keys(partition, *queue);
                keys.extend([ready, ages]);
                keys.len() - 1
            });
        }
        let command = || {
            let mut call = self.as_follower(&SCRIPTS.append, &keys, append.session);
            call.arg(append.after.to_string())
                .arg(append.id.to_string())
                .arg(&append.entry);
            call.arg(millis(append.ttl));
            for (queue, job) in &append.jobs {
                call.arg(places[*queue as usize])
                    .arg(&job.id)
                    .arg(job.encode_to_vec())
                    .arg(room_for(job, append.max_backlog));
            }
            call
        };
        let answer: Vec<u64> = self.router.call(partition, Fence::Write, command).await?;
        let [company, dropped] = answer[..] else {
            return Ok(Appended::Conflict);
        };
        append
            .jobs
            .iter()
            .for_each(|(queue, _)| self.queues[*queue as usize].hint(partition));
        Ok(Appended::Stored {
            company: company_from(company),
            dropped,
        })
    }

    async fn read(&self, session: SessionId, after: Cursor) -> Stored<Read> {
        let command = || {
            let mut call = self.as_follower(&SCRIPTS.read, &session_keys(session, ["head", "log"]), session);
            call.arg(after.to_string()).arg(PAGE_ENTRIES).arg(PAGE_BYTES);
            call
        };
        let (outcome, company, entries): (String, u64, Vec<(String, Vec<u8>)>) =
            self.router.call(session.partition(), Fence::Read, command).await?;
        let entries = entries
            .into_iter()
            .map(|(id, entry)| Ok((parse_cursor(&id)?, entry)))
            .collect::<Stored<_>>()?;
        Ok(match outcome.as_str() {
            "missing" => Read::Missing,
            "diverged" => Read::Diverged,
            outcome => Read::Entries {
                entries,
                more: outcome == "more",
                company: company_from(company),
            },
        })
    }

    /// Needs no fence: a snapshot holds only what was confirmed, and the read that follows checks its marker.
    async fn snapshot(&self, session: SessionId) -> Stored<Option<Snapshot>> {
        let ([key], partition) = (session_keys(session, ["snapshot"]), session.partition());
        let (marker, count): (Option<String>, Option<usize>) = self
            .router
            .call(partition, Fence::None, || Cmd::hmget(&key, &["marker", "chunks"]))
            .await?;
        let Some((marker, count)) = marker.zip(count) else {
            return Ok(None);
        };
        let mut chunks = Vec::new();
        for index in 0..count {
            let chunk: Option<_> = self
                .router
                .call(partition, Fence::None, || Cmd::hget(&key, format!("{marker}:{index}")))
                .await?;
            chunks
                .push(chunk.ok_or_else(|| StoreError::Unknown("the snapshot was replaced while it was read".into()))?);
        }
        Ok(Some(Snapshot {
            marker: parse_cursor(&marker)?,
            chunks,
        }))
    }

    async fn save_snapshot(&self, session: SessionId, Snapshot { marker, chunks }: Snapshot) -> Stored<()> {
        let keys = session_keys(session, ["snapshot", "log"]);
        for (index, chunk) in chunks.iter().enumerate() {
            let put = || {
                SCRIPTS
                    .put_chunk
                    .with_keys(&keys[..1])
                    .arg(format!("{marker}:{index}"))
                    .arg(chunk)
                    .take()
            };
            self.router.call::<()>(session.partition(), Fence::None, put).await?;
        }
        let seal = || {
            SCRIPTS
                .seal_snapshot
                .with_keys(&keys)
                .arg(marker.to_string())
                .arg(chunks.len())
                .take()
        };
        self.router.call(session.partition(), Fence::None, seal).await
    }

    async fn erase(&self, session: SessionId, code: SessionCode) -> Stored<()> {
        let mut keys = Vec::from(session_keys(session, ["head", "log", "snapshot", "presence"]));
        keys.push(code_key(code));
        self.router
            .call(session.partition(), Fence::Write, || {
                self.as_follower(&SCRIPTS.erase, &keys, session)
            })
            .await
    }

    async fn find(&self, code: SessionCode) -> Stored<Option<SessionId>> {
        let found: Option<String> = self
            .router
            .call(code.partition(), Fence::None, || Cmd::get(code_key(code)))
            .await?;
        Ok(found.as_deref().and_then(SessionId::parse))
    }

    async fn mark_present(&self, session: SessionId, participants: Vec<u64>, session_left: Duration) -> Stored<()> {
        let ids: Vec<u8> = participants.iter().flat_map(|id| id.to_be_bytes()).collect();
        let command = || {
            let mut call = SCRIPTS.mark_present.with_keys(&session_keys(session, ["presence"]));
            call.arg(&ids)
                .arg(millis(PRESENCE))
                .arg(millis(session_left.min(PRESENCE)));
            call
        };
        self.router.call(session.partition(), Fence::None, command).await
    }

    async fn present(&self, session: SessionId) -> Stored<Vec<(u64, Duration)>> {
        let command = || {
            SCRIPTS
                .present
                .with_keys(&session_keys(session, ["presence"]))
                .arg(millis(PRESENCE))
                .take()
        };
        let (now, seen): (u64, Vec<(Vec<u8>, u64)>) =
            self.router.call(session.partition(), Fence::None, command).await?;
        let read = |(id, at): (Vec<u8>, u64)| {
            Some((
                u64::from_be_bytes(id.try_into().ok()?),
                Duration::from_millis(now.saturating_sub(at)),
            ))
        };
        Ok(seen.into_iter().filter_map(read).collect())
    }

    fn bells(&self) -> broadcast::Receiver<Bell> {
        self.router.bells.subscribe()
    }

    async fn claim(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        self.queues[queue as usize].claim(max).await
    }

    async fn settle(&self, queue: Queue, held: Held, next: Next) -> Stored<()> {
        self.queues[queue as usize].settle(held, next).await
    }

    async fn survey(&self, queue: Queue) -> Stored<Backlog> {
        Ok(self.queues[queue as usize].survey(0).await?.0)
    }

    async fn dead_letters(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        Ok(self.queues[queue as usize].survey(max).await?.1)
    }

    fn shards(&self) -> Vec<Shard> {
        self.router.shards()
    }
}

fn company_from(number: u64) -> Company {
    match number {
        0 => Company::Alone,
        1 => Company::Followed,
        _ => Company::Contended,
    }
}

fn parse_cursor(id: &str) -> Stored<Cursor> {
    Cursor::parse(id).ok_or_else(|| StoreError::Refused("stored data is damaged: an entry has a foreign id".into()))
}
