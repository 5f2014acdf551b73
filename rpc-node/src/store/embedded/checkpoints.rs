//! Moves SQLite's write-ahead log into the database, and wipes what `secure_delete` misses on the way.
//!
//! When rows move between pages, SQLite can leave copies in the unused middle of the page that they left. Deleting the
//! row does not reach those. So the middle of every page that the log held is zeroed, before the log is used again.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::store::{StoreError, Stored};

pub(super) const PAGE_BYTES: usize = 4096;
/// These four are from SQLite's file format.
const LOG_HEADER: u64 = 32;
const FRAME_HEADER: usize = 24;
const TABLE_LEAF: u8 = 0x0d;
const LEAF_HEADER: usize = 8;

pub(super) struct Checkpoints {
    database: File,
    log: PathBuf,
    /// The frames that the log may hold.
    most_frames: i64,
}

impl Checkpoints {
    /// Drop it after the connection: closing any handle on a file gives up the process's locks on it.
    pub(super) fn open(database: &Path, most_log_bytes: u64) -> io::Result<Self> {
        let mut log = database.as_os_str().to_owned();
        log.push("-wal");
        Ok(Self {
            database: File::options().read(true).write(true).open(database)?,
            log: log.into(),
            most_frames: (most_log_bytes / PAGE_BYTES as u64) as i64,
        })
    }

    pub(super) fn run_if_due(&self, connection: &Connection) -> Stored<()> {
        let mut count = connection.prepare_cached("PRAGMA wal_checkpoint(NOOP)")?;
        let (logged, moved): (i64, i64) = count.query_row([], |row| Ok((row.get(1)?, row.get(2)?)))?;
        if logged - moved < self.most_frames {
            return Ok(());
        }
        self.run(connection)
    }

    /// Afterwards no file holds anything that was deleted, and no cached page can bring it back.
    pub(super) fn empty_log(&self, connection: &Connection) -> Stored<()> {
        self.run(connection)?;
        Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE); PRAGMA shrink_memory")?)
    }

    /// The log stays until the next write, so after a kill in between, the next start does this again.
    fn run(&self, connection: &Connection) -> Stored<()> {
        connection.execute_batch("PRAGMA wal_checkpoint(FULL)")?;
        self.wipe().map_err(|error| StoreError::Unknown(error.to_string()))
    }

    fn wipe(&self) -> io::Result<()> {
        let numbers = self.pages_with_leftovers()?;
        let mut database = &self.database;
        let mut page = [0; PAGE_BYTES];
        for number in &numbers {
            let start = u64::from(number.saturating_sub(1)) * PAGE_BYTES as u64;
            database.seek(SeekFrom::Start(start))?;
            // A frame that was rolled back may name a page past the end.
            if database.read_exact(&mut page).is_ok()
                && let Some(middle) = leftovers(&page)
            {
                page[middle].fill(0);
                database.seek(SeekFrom::Start(start))?;
                database.write_all(&page)?;
            }
        }
        if numbers.is_empty() {
            return Ok(());
        }
        database.sync_data()
    }

    fn pages_with_leftovers(&self) -> io::Result<BTreeSet<u32>> {
        let mut numbers = BTreeSet::new();
        let mut log = BufReader::with_capacity(256 << 10, File::open(&self.log)?);
        log.seek(SeekFrom::Start(LOG_HEADER))?;
        let mut frame = [0; FRAME_HEADER + PAGE_BYTES];
        while log.read_exact(&mut frame).is_ok() {
            if leftovers(&frame[FRAME_HEADER..]).is_some() {
                numbers.insert(u32::from_be_bytes([frame[0], frame[1], frame[2], frame[3]]));
            }
        }
        Ok(numbers)
    }
}

/// The space between a leaf's cell pointers and its cells, if it holds anything.
///
/// Other pages that hold text start with a page number, whose first byte is this large only past 800 GB.
fn leftovers(page: &[u8]) -> Option<Range<usize>> {
    let number_at = |at: usize| usize::from(u16::from_be_bytes([page[at], page[at + 1]]));
    let cell_count = number_at(3);
    let middle = LEAF_HEADER + 2 * cell_count..number_at(5);
    let bytes = page.get(middle.clone()).filter(|_| page[0] == TABLE_LEAF)?;
    (bytes != &[0; PAGE_BYTES][..bytes.len()]).then_some(middle)
}
