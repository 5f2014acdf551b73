//! Sessions in redb's tables.

use anyhow::Result;
use plenum_proto::{Cursor, SessionCode, SessionId};
use redb::{ReadTransaction, ReadableTable, TableDefinition, WriteTransaction};

use super::writer::{Step, copy_table};
use crate::store::{Append, Appended, Company, PAGE_BYTES, PAGE_ENTRIES, Read, Snapshot, millis};

/// session → (the tail's sequence and nonce, code, expiry)
const HEADS: TableDefinition<u64, (u64, u32, u32, i64)> = TableDefinition::new("heads");
/// (session, sequence) → (nonce, entry)
const LOGS: TableDefinition<(u64, u64), (u32, &[u8])> = TableDefinition::new("logs");
/// (session, index) → (the marker's sequence and nonce, chunk)
const SNAPSHOTS: TableDefinition<(u64, u64), (u64, u32, &[u8])> = TableDefinition::new("snapshots");
const CODES: TableDefinition<u32, u64> = TableDefinition::new("codes");
/// (when to look, session). An append leaves a session's row early, to save a write; the sweep then moves it on.
const EXPIRIES: TableDefinition<(i64, u64), ()> = TableDefinition::new("expiries");

pub(super) fn copy_tables(source: &ReadTransaction, target: &WriteTransaction) -> Result<()> {
    copy_table(HEADS, source, target)?;
    copy_table(LOGS, source, target)?;
    copy_table(SNAPSHOTS, source, target)?;
    copy_table(CODES, source, target)?;
    copy_table(EXPIRIES, source, target)
}

struct Head {
    tail: Cursor,
    expires_ms: i64,
}

impl Step<'_> {
    pub(super) fn append(&mut self, append: Append) -> Result<Appended> {
        let (session, expires_ms) = (append.session.0, self.now_ms + millis(append.ttl));
        let head = self.head(append.session)?;
        if head.as_ref().map_or(Cursor::default(), |head| head.tail) != append.after {
            return Ok(Appended::Conflict);
        }
        if head.is_none() {
            if self.find(append.code)?.is_some() {
                return Ok(Appended::Conflict);
            }
            self.transaction.open_table(CODES)?.insert(append.code.0, session)?;
        }
        if head.is_none_or(|head| expires_ms < head.expires_ms) {
            self.transaction
                .open_table(EXPIRIES)?
                .insert((expires_ms, session), ())?;
        }
        let Cursor { sequence, nonce } = append.id;
        self.transaction
            .open_table(HEADS)?
            .insert(session, (sequence, nonce, append.code.0, expires_ms))?;
        self.transaction
            .open_table(LOGS)?
            .insert((session, sequence), (nonce, &append.entry[..]))?;
        self.wrote = true;
        Ok(Appended::Stored {
            company: Company::Alone,
            dropped: self.enqueue(append.jobs, append.max_backlog)?,
        })
    }

    pub(super) fn read(&mut self, session: SessionId, after: Cursor) -> Result<Read> {
        let Some(head) = self.head(session)? else {
            return Ok(Read::Missing);
        };
        let continues = match after.sequence {
            0 => self.nonce(session, 1)?.is_some(),
            sequence => self.nonce(session, sequence)? == Some(after.nonce),
        };
        if !continues {
            return Ok(Read::Diverged);
        }
        let (mut entries, mut bytes, mut last) = (Vec::new(), 0, after);
        let logs = self.transaction.open_table(LOGS)?;
        for row in logs
            .range((session.0, after.sequence + 1)..=(session.0, u64::MAX))?
            .take(PAGE_ENTRIES)
        {
            let (key, value) = row?;
            let (nonce, entry) = value.value();
            last = Cursor {
                sequence: key.value().1,
                nonce,
            };
            entries.push((last, entry.to_vec()));
            bytes += entry.len();
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        Ok(Read::Entries {
            entries,
            more: last != head.tail,
            company: Company::Alone,
        })
    }

    pub(super) fn snapshot(&mut self, session: SessionId) -> Result<Option<Snapshot>> {
        let mut snapshot = None;
        for row in self
            .transaction
            .open_table(SNAPSHOTS)?
            .range((session.0, 0)..=(session.0, u64::MAX))?
        {
            let (_, value) = row?;
            let (sequence, nonce, chunk) = value.value();
            let marker = Cursor { sequence, nonce };
            snapshot
                .get_or_insert(Snapshot {
                    marker,
                    chunks: Vec::new(),
                })
                .chunks
                .push(chunk.to_vec());
        }
        Ok(snapshot)
    }

    pub(super) fn save_snapshot(&mut self, session: SessionId, Snapshot { marker, chunks }: Snapshot) -> Result<()> {
        if self.nonce(session, marker.sequence)? != Some(marker.nonce) {
            return Ok(());
        }
        self.clear(session, marker.sequence)?;
        let mut snapshots = self.transaction.open_table(SNAPSHOTS)?;
        for (chunk, index) in chunks.iter().zip(0..) {
            snapshots.insert((session.0, index), (marker.sequence, marker.nonce, &chunk[..]))?;
        }
        Ok(())
    }

    pub(super) fn erase(&mut self, session: SessionId) -> Result<()> {
        let code = self
            .transaction
            .open_table(HEADS)?
            .remove(session.0)?
            .map(|head| head.value().2);
        if let Some(code) = code {
            self.transaction.open_table(CODES)?.remove(code)?;
            self.clear(session, u64::MAX)?;
            self.removed = true;
        }
        Ok(())
    }

    pub(super) fn find(&mut self, code: SessionCode) -> Result<Option<SessionId>> {
        let session = self
            .transaction
            .open_table(CODES)?
            .get(code.0)?
            .map(|session| SessionId(session.value()));
        let Some(session) = session else { return Ok(None) };
        Ok(self.head(session)?.map(|_| session))
    }

    pub(super) fn sweep_sessions(&mut self) -> Result<()> {
        let mut expiries = self.transaction.open_table(EXPIRIES)?;
        let due = expiries
            .extract_if(..(self.now_ms, 0), |_, ()| true)?
            .map(|row| Ok(row?.0.value().1));
        for session in due.collect::<Result<Vec<_>>>()? {
            self.wrote = true;
            if let Some(head) = self.head(SessionId(session))? {
                expiries.insert((head.expires_ms, session), ())?;
            }
        }
        Ok(())
    }

    /// Erases a session that has expired, so that it is gone on time whether or not the sweep has come by.
    fn head(&mut self, session: SessionId) -> Result<Option<Head>> {
        let row = self
            .transaction
            .open_table(HEADS)?
            .get(session.0)?
            .map(|row| row.value());
        match row {
            Some((sequence, nonce, _, expires_ms)) if expires_ms > self.now_ms => Ok(Some(Head {
                tail: Cursor { sequence, nonce },
                expires_ms,
            })),
            Some(_) => self.erase(session).map(|()| None),
            None => Ok(None),
        }
    }

    fn nonce(&self, session: SessionId, sequence: u64) -> Result<Option<u32>> {
        Ok(self
            .transaction
            .open_table(LOGS)?
            .get((session.0, sequence))?
            .map(|row| row.value().0))
    }

    /// Drops the snapshot, and the entries before `sequence`.
    fn clear(&mut self, SessionId(session): SessionId, sequence: u64) -> Result<()> {
        self.transaction
            .open_table(LOGS)?
            .retain_in((session, 0)..(session, sequence), |_, _| false)?;
        self.transaction
            .open_table(SNAPSHOTS)?
            .retain_in((session, 0)..=(session, u64::MAX), |_, _| false)?;
        self.wrote = true;
        Ok(())
    }
}
