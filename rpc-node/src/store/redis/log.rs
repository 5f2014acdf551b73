//! Sessions' logs and snapshots, each change made by one script.

use std::time::Duration;

use ::redis::Cmd;
use async_trait::async_trait;
use itertools::Itertools;
use plenum_api::{Cursor, QuestionId, SessionCode, SessionId, Verdict, now_ms};
use prost::Message;
use tokio::sync::broadcast;

use super::RedisStore;
use super::router::Fence;
use super::scripts::{SCRIPTS, Script, bell_prefix, code_key, queue_keys, session_keys};
use crate::store::*;

/// An import that stops leaves its chunks for this long.
const STAGING: Duration = Duration::from_secs(10 * 60);

/// The outcome, the other nodes, the entries, and the verdicts.
type ReadAnswer = (String, u64, Vec<(String, Vec<u8>)>, Vec<(u32, i32)>);

impl RedisStore {
    /// A call with the arguments that every script on a session's head starts with.
    fn as_follower(&self, script: &Script, keys: &[String], session: SessionId) -> Cmd {
        let now = now_ms();
        let mut call = script.with_keys(keys);
        call.arg(&self.router.node).arg(now).arg(now + millis(FOLLOWING));
        call.arg(session.to_string()).arg(bell_prefix(session.partition()));
        call
    }
}

#[async_trait]
impl Log for RedisStore {
    async fn append(&self, append: Append) -> Stored<Appended> {
        let partition = append.session.partition();
        let mut keys = lasting_keys(append.session, append.code);
        let own_keys = keys.len();
        let queues = append.jobs.iter().map(|(queue, _)| *queue).unique().collect_vec();
        for queue in &queues {
            let [ready, _, ages, ..] = queue_keys(partition, *queue);
            keys.extend([ready, ages]);
        }
        let command = || {
            let mut call = self.as_follower(&SCRIPTS.append, &keys, append.session);
            call.arg(append.after.to_string()).arg(append.id.to_string());
            call.arg(&append.entry).arg(millis(append.ttl));
            for (queue, job) in &append.jobs {
                let earlier_queues = queues.iter().take_while(|other| *other != queue).count();
                // Lua counts from 1.
                call.arg(own_keys + earlier_queues * 2 + 1);
                call.arg(&job.id)
                    .arg(job.encode_to_vec())
                    .arg(room_for(job, append.max_backlog));
            }
            call
        };
        let answer: Vec<u64> = self.router.call(partition, Fence::Write, command).await?;
        let [other_nodes, dropped, verdicts] = answer[..] else {
            return Ok(Appended::Conflict);
        };
        for queue in queues {
            self.hints.add(queue, partition);
        }
        Ok(Appended::Stored {
            other_nodes: other_nodes_from(other_nodes),
            dropped,
            has_verdicts: verdicts > 0,
        })
    }

    async fn read(&self, session: SessionId, after: Cursor) -> Stored<Read> {
        let command = || {
            let mut call = self.as_follower(&SCRIPTS.read, &session_keys(session, ["head", "log"]), session);
            call.arg(after.to_string()).arg(PAGE_ENTRIES).arg(PAGE_BYTES);
            call
        };
        let (outcome, other_nodes, entries, verdicts): ReadAnswer =
            self.router.call(session.partition(), Fence::Read, command).await?;
        let more = match outcome.as_str() {
            "missing" => return Ok(Read::Missing),
            "diverged" => return Ok(Read::Diverged),
            outcome => outcome == "more",
        };
        let entries = entries.into_iter().map(|(id, entry)| Ok((parse_cursor(&id)?, entry)));
        let verdict = |(question, verdict)| (QuestionId(question), Verdict::try_from(verdict).unwrap_or_default());
        Ok(Read::Page(Page {
            entries: entries.collect::<Stored<_>>()?,
            more,
            other_nodes: other_nodes_from(other_nodes),
            verdicts: verdicts.into_iter().map(verdict).collect(),
        }))
    }

    /// Needs no fence: a snapshot holds only what was confirmed, and the read that follows checks its marker.
    async fn snapshot(&self, session: SessionId) -> Stored<Option<Snapshot>> {
        let [key] = session_keys(session, ["snapshot"]);
        let partition = session.partition();
        let describe = || Cmd::hmget(&key, &["marker", "chunks"]);
        let (Some(marker), Some(count)): (Option<String>, Option<usize>) =
            self.router.call(partition, Fence::None, describe).await?
        else {
            return Ok(None);
        };
        let mut chunks = Vec::new();
        for index in 0..count {
            let fetch = || Cmd::hget(&key, format!("{marker}:{index}"));
            let chunk: Option<_> = self.router.call(partition, Fence::None, fetch).await?;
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

    async fn import(&self, import: Import) -> Stored<Imported> {
        let Snapshot { marker, chunks } = &import.snapshot;
        let partition = import.session.partition();
        let staging_keys = session_keys(import.session, ["head", "snapshot"]);
        for (index, chunk) in chunks.iter().enumerate() {
            let stage = || {
                let mut call = SCRIPTS.stage_chunk.with_keys(&staging_keys);
                call.arg(format!("{marker}:{index}")).arg(chunk).arg(millis(STAGING));
                call
            };
            if !self.router.call::<bool>(partition, Fence::None, stage).await? {
                break;
            }
        }
        let finish = || {
            let mut call = SCRIPTS.import.with_keys(&lasting_keys(import.session, import.code));
            call.arg(import.session.to_string()).arg(marker.to_string());
            call.arg(chunks.len()).arg(millis(import.ttl));
            call
        };
        match self
            .router
            .call::<String>(partition, Fence::Write, finish)
            .await?
            .as_str()
        {
            "stored" => Ok(Imported::Stored),
            "exists" => Ok(Imported::Exists),
            "code_taken" => Ok(Imported::CodeTaken),
            _ => Err(StoreError::Unknown("part of the import was lost".into())),
        }
    }

    /// The jobs go first, since nobody can ask again once the session is gone; and last, in case it made more meanwhile.
    async fn erase(&self, session: SessionId, code: Option<SessionCode>, queues: &[Queue]) -> Stored<()> {
        let mut keys = Vec::from(session_keys(session, ["head", "log", "snapshot", "presence"]));
        keys.extend(code.map(code_key));
        self.forget_jobs(session, queues).await?;
        let command = || self.as_follower(&SCRIPTS.erase, &keys, session);
        self.router
            .call::<()>(session.partition(), Fence::Write, command)
            .await?;
        self.forget_jobs(session, queues).await
    }

    async fn leave_verdict(&self, session: SessionId, question: QuestionId, verdict: Verdict) -> Stored<OtherNodes> {
        let command = || {
            let mut call = self.as_follower(&SCRIPTS.leave_verdict, &session_keys(session, ["head"]), session);
            call.arg(question.0).arg(i32::from(verdict));
            call
        };
        self.router
            .call(session.partition(), Fence::Write, command)
            .await
            .map(other_nodes_from)
    }

    async fn clear_verdicts(&self, session: SessionId, questions: Vec<QuestionId>) -> Stored<()> {
        let [head] = session_keys(session, ["head"]);
        let fields = questions
            .iter()
            .map(|question| format!("!{}", question.0))
            .collect_vec();
        self.router
            .call(session.partition(), Fence::None, || Cmd::hdel(&head, &fields))
            .await
    }

    fn bells(&self) -> broadcast::Receiver<Bell> {
        self.router.bells.subscribe()
    }
}

/// Those that exist for as long as the session does.
fn lasting_keys(session: SessionId, code: SessionCode) -> Vec<String> {
    let mut keys = Vec::from(session_keys(session, ["head", "log", "snapshot"]));
    keys.push(code_key(code));
    keys
}

fn other_nodes_from(number: u64) -> OtherNodes {
    match number {
        0 => OtherNodes::None,
        1 => OtherNodes::Following,
        _ => OtherNodes::Contending,
    }
}

fn parse_cursor(id: &str) -> Stored<Cursor> {
    Cursor::parse(id).ok_or_else(|| StoreError::Damaged("an entry has a foreign id".into()))
}
