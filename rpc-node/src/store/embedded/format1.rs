//! Copies a format 1 file, which is redb, into a new database. Entries and jobs keep their bytes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, anyhow};
use plenum_api::{Cursor, SessionCode, SessionId, now_ms};
use redb::{Database, DatabaseError, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition};
use rusqlite::Connection;

use super::entries::Head;
use super::folder::in_use;
use super::jobs::Shelf;
use super::snapshots::Chunk;
use super::tables::{Slot, Tables};
use crate::store::{Queue, StoreError, decode_job};

/// session → (the tail's sequence and nonce, code, expiry)
const HEADS: TableDefinition<u64, (u64, u32, u32, i64)> = TableDefinition::new("heads");
/// (session, sequence) → (nonce, entry)
const LOGS: TableDefinition<(u64, u64), (u32, &[u8])> = TableDefinition::new("logs");
/// (session, index) → (the marker's sequence and nonce, chunk)
const SNAPSHOTS: TableDefinition<(u64, u64), (u64, u32, &[u8])> = TableDefinition::new("snapshots");
/// Each is (when it is due or expires, the job's id) → the job.
const JOBS: [(&str, Queue, Shelf); 4] = [
    ("webhooks", Queue("webhooks"), Shelf::Waiting),
    ("webhooks_dead", Queue("webhooks"), Shelf::Dead),
    ("screening", Queue("screening"), Shelf::Waiting),
    ("screening_dead", Queue("screening"), Shelf::Dead),
];
const CACHE_BYTES: usize = 8 << 20;

/// Returns whether all of it could be read. A session that can't be is named in the log, and passed over.
pub(super) fn copy(file: &Path, connection: &Connection) -> anyhow::Result<bool> {
    let unreadable = || {
        format!(
            "cannot read {}; put back a copy, or pass another --data-dir",
            file.display()
        )
    };
    let database = guarded(|| open(file)).with_context(unreadable)?;
    let source = database.begin_read()?;
    let tables = Tables {
        connection,
        now_ms: now_ms(),
        trusts_clock: false,
    };
    let mut is_whole = true;
    for (session, code, expires_ms) in guarded(|| heads(&source)).with_context(unreadable)? {
        let slot = tables.reserve_slot()?;
        match guarded(|| copy_session(&source, &tables, session, slot, expires_ms)) {
            Ok(()) => tables.assign(slot, session, code, expires_ms)?,
            Err(error) if error.is::<StoreError>() => return Err(error),
            Err(error) => {
                tracing::error!(%session, %error, "a session is damaged, and was passed over");
                tables.release(slot)?;
                is_whole = false;
            }
        }
    }
    for (name, queue, shelf) in JOBS {
        match guarded(|| copy_jobs(&source, &tables, name, queue, shelf)) {
            Ok(()) => {}
            Err(error) if error.is::<StoreError>() => return Err(error),
            Err(error) => {
                tracing::error!(queue = queue.0, %error, "some jobs are damaged, and were passed over");
                is_whole = false;
            }
        }
    }
    Ok(is_whole)
}

/// For writing, since a file that was not closed must first be repaired.
fn open(file: &Path) -> anyhow::Result<Database> {
    match Database::builder().set_cache_size(CACHE_BYTES).open(file) {
        Err(DatabaseError::DatabaseAlreadyOpen) => Err(in_use(file)),
        Err(DatabaseError::Storage(redb::StorageError::Io(error))) => Err(error.into()),
        opened => Ok(opened?),
    }
}

fn heads(source: &ReadTransaction) -> anyhow::Result<Vec<(SessionId, SessionCode, i64)>> {
    let Some(heads) = table(source, HEADS)? else {
        return Ok(Vec::new());
    };
    let mut sessions = Vec::new();
    for row in heads.iter()? {
        let (session, head) = row?;
        let (_, _, code, expires_ms) = head.value();
        sessions.push((SessionId(session.value()), SessionCode(code), expires_ms));
    }
    Ok(sessions)
}

fn copy_session(
    source: &ReadTransaction,
    tables: &Tables,
    SessionId(session): SessionId,
    slot: Slot,
    expires_ms: i64,
) -> anyhow::Result<()> {
    let rows = (session, 0)..=(session, u64::MAX);
    for row in source.open_table(LOGS)?.range(rows.clone())? {
        let (key, value) = row?;
        let (_, sequence) = key.value();
        let (nonce, body) = value.value();
        // Format 1 kept only the expiry.
        let head = Head {
            tail: Cursor { sequence, nonce },
            written_ms: 0,
            ttl_ms: expires_ms,
        };
        tables.put_entry(slot, &head, body)?;
    }
    let Some(snapshots) = table(source, SNAPSHOTS)? else {
        return Ok(());
    };
    let mut chunks = snapshots.range(rows)?.zip(1..).peekable();
    while let Some((row, count)) = chunks.next() {
        let (_, value) = row?;
        let (sequence, nonce, body) = value.value();
        let chunk = Chunk {
            marker: Cursor { sequence, nonce },
            total: if chunks.peek().is_none() { count } else { 0 },
            body: body.to_vec(),
        };
        tables.put_chunk(slot, &chunk)?;
    }
    Ok(())
}

fn copy_jobs(source: &ReadTransaction, tables: &Tables, name: &str, queue: Queue, shelf: Shelf) -> anyhow::Result<()> {
    let Some(jobs) = table(source, TableDefinition::<(i64, &str), &[u8]>::new(name))? else {
        return Ok(());
    };
    for row in jobs.iter()? {
        let (key, value) = row?;
        let (due_ms, _) = key.value();
        let job = decode_job(value.value()).map_err(|error| anyhow!("{error}"))?;
        tables.put_job(queue, &job, shelf, due_ms)?;
    }
    Ok(())
}

/// A table was made only when it was first written.
fn table<K: redb::Key, V: redb::Value>(
    source: &ReadTransaction,
    definition: TableDefinition<K, V>,
) -> anyhow::Result<Option<ReadOnlyTable<K, V>>> {
    match source.open_table(definition) {
        Err(redb::TableError::TableDoesNotExist(_)) => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

/// redb panics on a damaged page.
fn guarded<T>(read: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(anyhow!("a page is damaged")))
}
