//! A session's log and snapshot.

use std::time::Duration;

use async_trait::async_trait;
use plenum_api::{Cursor, QuestionId, SessionCode, SessionId, Verdict};
use plenum_proto::format;
use plenum_proto::log::{Entry, Job};
use tokio::sync::broadcast;

use super::{Queue, Stored, decode};

/// How long after its last read or append a node is still told of others' changes.
pub(crate) const FOLLOWING: Duration = Duration::from_secs(15);
/// About the most that one read returns.
pub(super) const PAGE_ENTRIES: usize = 512;
pub(super) const PAGE_BYTES: usize = 1 << 20;

#[async_trait]
pub trait Log: Send + Sync {
    async fn append(&self, append: Append) -> Stored<Appended>;

    /// The entries after `after`; from the first for the default cursor.
    async fn read(&self, session: SessionId, after: Cursor) -> Stored<Read>;

    async fn snapshot(&self, session: SessionId) -> Stored<Option<Snapshot>>;

    /// Keeps the snapshot and drops the entries before its marker, unless the log has no such entry.
    async fn save_snapshot(&self, session: SessionId, snapshot: Snapshot) -> Stored<()>;

    /// Creates a session from a snapshot, whole or not at all.
    async fn import(&self, import: Import) -> Stored<Imported>;

    /// Removes a session, with its jobs in these queues. A damaged session's code may be unknown.
    async fn erase(&self, session: SessionId, code: Option<SessionCode>, queues: &[Queue]) -> Stored<()>;

    /// Leaves a classifier's verdict for the session's room, and rings the other nodes that follow the session.
    async fn leave_verdict(&self, session: SessionId, question: QuestionId, verdict: Verdict) -> Stored<OtherNodes>;

    async fn clear_verdicts(&self, session: SessionId, questions: Vec<QuestionId>) -> Stored<()>;

    /// Tells of changes that other nodes made. It only lowers latency: a bell may be lost.
    fn bells(&self) -> broadcast::Receiver<Bell>;
}

#[derive(Clone, Debug)]
pub struct Append {
    pub session: SessionId,
    pub code: SessionCode,
    /// The expected tail; the default cursor creates the session.
    pub after: Cursor,
    pub id: Cursor,
    pub entry: Vec<u8>,
    pub ttl: Duration,
    /// Enqueued in the same atomic step, as far as `max_backlog` allows.
    pub jobs: Vec<(Queue, Job)>,
    pub max_backlog: u64,
}

#[derive(Debug, PartialEq)]
pub enum Appended {
    Stored {
        other_nodes: OtherNodes,
        /// Jobs for which a queue had no room.
        dropped: u64,
        /// Whether a read would bring verdicts. It makes up for a lost bell.
        has_verdicts: bool,
    },
    /// The tail is another, or the new session's code is taken.
    Conflict,
}

/// Whether other nodes hold this session too.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OtherNodes {
    #[default]
    None,
    Following,
    /// One has just lost a race to append.
    Contending,
}

#[derive(Debug, PartialEq)]
pub enum Read {
    Page(Page),
    /// The log does not hold the cursor: it was trimmed, or a failover rewrote it.
    Diverged,
    Missing,
}

#[derive(Debug, Default, PartialEq)]
pub struct Page {
    pub entries: Vec<(Cursor, Vec<u8>)>,
    pub more: bool,
    pub other_nodes: OtherNodes,
    pub verdicts: Vec<(QuestionId, Verdict)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// The last entry that it includes.
    pub marker: Cursor,
    pub chunks: Vec<Vec<u8>>,
}

pub struct Import {
    pub session: SessionId,
    pub code: SessionCode,
    pub ttl: Duration,
    /// Its marker becomes the log's only entry. That must not be the first, so that readers turn to the snapshot.
    pub snapshot: Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Imported {
    Stored,
    Exists,
    CodeTaken,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bell {
    Session(SessionId),
    /// Bells may have been missed.
    Everyone,
}

pub(crate) fn decode_entry(bytes: &[u8]) -> Stored<Entry> {
    decode(bytes, format::LATEST, |entry: &Entry| entry.format)
}
