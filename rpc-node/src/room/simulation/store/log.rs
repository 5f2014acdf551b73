//! The pretended store's log, which is the truth that all else is judged by. Trimming only hides its start from rooms.

use plenum_api::Cursor;
use prost::Message;

use crate::session::testing::Bench;
use crate::session::{Limits, Session};
use crate::store::decode_entry;

pub(in crate::room::simulation) struct Log {
    limits: Limits,
    entries: Vec<StoredEntry>,
    /// How many entries an answer from the store has vouched for.
    vouched: usize,
    /// How many are hidden behind the snapshot.
    trimmed: usize,
    /// How many no failover drops: those from before the run, and those in the snapshot.
    settled: usize,
}

pub(in crate::room::simulation) struct StoredEntry {
    pub(in crate::room::simulation) bytes: Vec<u8>,
    /// What the log builds, up to this entry.
    pub(in crate::room::simulation) session: Session,
}

impl Log {
    pub(super) fn new(bench: &Bench) -> Self {
        let mut log = Self {
            limits: bench.limits.clone(),
            entries: Vec::new(),
            vouched: bench.log.len(),
            trimmed: 0,
            settled: bench.log.len(),
        };
        let mut session = Session::new(bench.session.id);
        for (id, entry) in &bench.log {
            session.apply_entry(*id, entry.clone(), &log.limits);
            log.entries.push(StoredEntry {
                bytes: entry.encode_to_vec(),
                session: session.clone(),
            });
        }
        log
    }

    pub(in crate::room::simulation) fn vouched(&self) -> &[StoredEntry] {
        &self.entries[..self.vouched]
    }

    /// Nothing for a cursor that the store has not vouched for.
    pub(in crate::room::simulation) fn session_at(&self, cursor: Cursor) -> Option<&Session> {
        let index = self.index_of(cursor)?;
        Some(&self.vouched().get(index)?.session)
    }

    pub(super) fn latest(&self) -> &Session {
        &self.entries[self.vouched - 1].session
    }

    pub(super) fn as_of(&self, at_ms: i64) -> Option<&Session> {
        let mut sessions = self.vouched().iter().map(|entry| &entry.session);
        sessions.rfind(|session| session.changed_ms() <= at_ms)
    }

    pub(super) fn tail(&self) -> Cursor {
        self.entries.last().unwrap().session.tail
    }

    pub(super) fn push(&mut self, id: Cursor, bytes: &[u8]) {
        let mut session = self.entries.last().unwrap().session.clone();
        session.apply_entry(id, decode_entry(bytes).unwrap(), &self.limits);
        let bytes = bytes.to_vec();
        self.entries.push(StoredEntry { bytes, session });
    }

    /// Nothing if a room would not find the cursor.
    pub(super) fn after(&self, cursor: Cursor) -> Option<&[StoredEntry]> {
        if cursor == Cursor::default() {
            return (self.trimmed == 0).then_some(&self.entries);
        }
        let index = self.index_of(cursor).filter(|index| *index >= self.trimmed)?;
        Some(&self.entries[index + 1..])
    }

    pub(super) fn vouch(&mut self) {
        self.vouched = self.entries.len();
    }

    pub(super) fn unvouched(&self) -> usize {
        self.entries.len() - self.vouched
    }

    pub(super) fn untrimmed(&self) -> usize {
        self.entries.len() - self.settled
    }

    /// Returns whether it trimmed anything.
    pub(super) fn trim_before(&mut self, marker: Cursor) -> bool {
        let Some(index) = self.index_of(marker).filter(|index| *index > self.trimmed) else {
            return false;
        };
        self.trimmed = index;
        self.settled = self.settled.max(index + 1);
        true
    }

    pub(super) fn drop_last(&mut self, count: usize) {
        self.entries.truncate(self.entries.len() - count);
        self.vouched = self.vouched.min(self.entries.len());
    }

    fn index_of(&self, cursor: Cursor) -> Option<usize> {
        let index = cursor.sequence.checked_sub(1)? as usize;
        (self.entries.get(index)?.session.tail == cursor).then_some(index)
    }
}
