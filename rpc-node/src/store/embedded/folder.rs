//! The files of a data folder, and opening them. At no step does a kill leave a folder that loses data or looks new.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use plenum_proto::format;
use rusqlite::Connection;

use super::checkpoints::{Checkpoints, PAGE_BYTES};
use super::format1;
use super::reserve::Reserve;
use crate::store::StoreError;

const DATABASE: &str = "plenum.sqlite";
/// A database is made under this name, so that one under its own is never empty or half full.
const UNFINISHED: &str = "plenum.sqlite.new";
const FORMAT_1: &str = "plenum.redb";
const DAMAGED_FORMAT_1: &str = "plenum.redb.damaged";
/// It takes the format 1 file's place, so that the old release refuses the folder and does not start afresh.
const MOVED_NOTE: &[u8] = b"This folder's sessions have moved to plenum.sqlite, which needs Plenum 0.2 or later.\n";

/// Rooms keep their own state, so the cache serves little but the last page of each session that is being written.
const CACHE_KILOBYTES: i64 = 32 << 10;

pub(super) struct Database {
    pub(super) connection: Connection,
    /// This and the rest are absent in memory.
    pub(super) checkpoints: Option<Checkpoints>,
    pub(super) reserve: Option<Reserve>,
    _lock: Option<File>,
}

#[derive(PartialEq)]
enum Format1File {
    Absent,
    Moved,
    Present,
}

pub(super) fn is_used(folder: &Path) -> bool {
    folder.join(DATABASE).exists() || folder.join(FORMAT_1).exists()
}

pub(super) fn in_memory() -> anyhow::Result<Database> {
    let connection = Connection::open_in_memory()?;
    create_tables(&connection)?;
    Ok(Database {
        connection,
        checkpoints: None,
        reserve: None,
        _lock: None,
    })
}

pub(super) fn open(folder: &Path) -> anyhow::Result<Database> {
    let opened = lock(folder).and_then(|lock| {
        let reserve = Reserve::open(folder)?;
        prepare(folder)?;
        let connection = connect(&folder.join(DATABASE))?;
        // So that the reserve has room for all that the log may add to the database.
        let checkpoints = Checkpoints::open(&folder.join(DATABASE), reserve.size / 2)?;
        Ok(Database {
            connection,
            checkpoints: Some(checkpoints),
            reserve: Some(reserve),
            _lock: Some(lock),
        })
    });
    opened.map_err(|error| match is_disk_full(&error) {
        true => anyhow!(
            "the disk that holds {} is full: free some space; nothing is lost",
            folder.display()
        ),
        false => error,
    })
}

fn lock(folder: &Path) -> anyhow::Result<File> {
    let unusable = || format!("cannot write in {}; pass another --data-dir", folder.display());
    let file = File::create(folder.join("lock")).with_context(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(in_use(folder)),
        Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
    }
}

pub(super) fn in_use(path: &Path) -> anyhow::Error {
    anyhow!(
        "another Plenum is using {}: stop it, or pass another --data-dir",
        path.display()
    )
}

/// Leaves a whole database under its own name.
fn prepare(folder: &Path) -> anyhow::Result<()> {
    let database = folder.join(DATABASE);
    let unfinished = folder.join(UNFINISHED);
    ensure_not_emptied(&database)?;
    match (format_1_file(&folder.join(FORMAT_1))?, database.exists()) {
        (Format1File::Absent | Format1File::Moved, true) => return Ok(()),
        (Format1File::Present, true) => {
            bail!(
                "{} holds both {DATABASE} and an older {FORMAT_1}: move one of them away",
                folder.display()
            )
        }
        (Format1File::Absent, false) => build(&unfinished, |_| Ok(()))?,
        (Format1File::Present, false) => migrate(folder)?,
        // The note is written only once the new database is whole.
        (Format1File::Moved, false) => ensure!(
            unfinished.exists(),
            "{} is missing: put it back, or remove {FORMAT_1} too to start afresh",
            database.display()
        ),
    }
    rename(&unfinished, &database)
}

fn migrate(folder: &Path) -> anyhow::Result<()> {
    let old = folder.join(FORMAT_1);
    tracing::info!("moving the sessions of {FORMAT_1} to {DATABASE}");
    let is_whole = build(&folder.join(UNFINISHED), |connection| format1::copy(&old, connection))?;
    if !is_whole {
        let kept = folder.join(DAMAGED_FORMAT_1);
        remove(&kept)?;
        fs::hard_link(&old, &kept).or_else(|_| fs::copy(&old, &kept).map(drop))?;
        tracing::error!("not all of {FORMAT_1} could be read, so it is kept as {DAMAGED_FORMAT_1}");
    }
    let note = old.with_extension("note");
    let mut file = File::create(&note)?;
    file.write_all(MOVED_NOTE)?;
    file.sync_all()?;
    rename(&note, &old)
}

/// Makes a database and has `fill` add to it. It needs no journal, since one that is not finished is made again.
fn build<T>(path: &Path, fill: impl FnOnce(&Connection) -> anyhow::Result<T>) -> anyhow::Result<T> {
    remove(path)?;
    let built = (|| {
        let connection = Connection::open(path)?;
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; BEGIN")?;
        create_tables(&connection)?;
        let filled = fill(&connection)?;
        connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
        connection.close().map_err(|(_, error)| error)?;
        File::options().write(true).open(path)?.sync_all()?;
        Ok(filled)
    })();
    if built.is_err() {
        remove(path)?;
    }
    built
}

fn create_tables(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "page_size", PAGE_BYTES as i64)?;
    connection.pragma_update(None, "user_version", format::LATEST)?;
    connection.execute_batch(include_str!("schema.sql"))
}

fn connect(path: &Path) -> anyhow::Result<Connection> {
    let open = || {
        let connection = Connection::open(path)?;
        // Held alone, it needs no shared-memory file, which a full disk would have no room for.
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        connection.pragma_update(None, "fullfsync", true)?;
        connection.pragma_update(None, "secure_delete", true)?;
        connection.pragma_update(None, "cell_size_check", true)?;
        connection.pragma_update(None, "temp_store", "MEMORY")?;
        connection.pragma_update(None, "cache_size", -CACHE_KILOBYTES)?;
        connection.pragma_update(None, "wal_autocheckpoint", 0)?;
        connection.prepare("SELECT slot FROM sessions")?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok::<_, rusqlite::Error>((connection, version))
    };
    let advice = || {
        format!(
            "cannot open {}; restore a backup into another --data-dir",
            path.display()
        )
    };
    let (connection, version) = open().with_context(advice)?;
    ensure!(
        version <= format::LATEST,
        "the data folder has format {version}, from a later Plenum: upgrade to open it"
    );
    Ok(connection)
}

fn format_1_file(path: &Path) -> anyhow::Result<Format1File> {
    ensure_not_emptied(path)?;
    let mut start = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Format1File::Absent),
        file => file?.take(MOVED_NOTE.len() as u64).read_to_end(&mut start)?,
    };
    Ok(if start == MOVED_NOTE {
        Format1File::Moved
    } else {
        Format1File::Present
    })
}

/// Both databases take an empty file for a new one.
fn ensure_not_emptied(path: &Path) -> anyhow::Result<()> {
    ensure!(
        !fs::metadata(path).is_ok_and(|metadata| metadata.len() < 2),
        "{} is empty, so its sessions are lost: put back a copy, or remove it to start afresh",
        path.display()
    );
    Ok(())
}

fn remove(path: &Path) -> std::io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

fn rename(from: &Path, to: &Path) -> anyhow::Result<()> {
    fs::rename(from, to)?;
    // What follows is durable only if the rename is. Windows can't open a folder, and has no need to.
    if cfg!(unix) {
        File::open(std::path::absolute(to)?.parent().unwrap_or(to))?.sync_all()?;
    }
    Ok(())
}

fn is_disk_full(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let sqlite = cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        sqlite == Some(rusqlite::ErrorCode::DiskFull)
            || cause.downcast_ref() == Some(&StoreError::DiskFull)
            || cause
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == ErrorKind::StorageFull)
    })
}
