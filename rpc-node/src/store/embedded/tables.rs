//! What every operation on the database has: a connection, the time, and the shape of keys, checksums and errors.

use std::ops::RangeInclusive;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row};

use crate::store::{StoreError, Stored};

/// A deletion goes in parts of about this much, with other sessions' writes in between.
const PART_BYTES: i64 = 512 << 10;
const PART_ROWS: i64 = 2000;

pub(super) struct Tables<'a> {
    pub(super) connection: &'a Connection,
    pub(super) now_ms: i64,
    /// False for a while after the clock has jumped, when what looks expired may not be.
    pub(super) trusts_clock: bool,
}

/// A session's number in this database.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Slot(pub(super) i64);

impl Slot {
    /// The key of the slot's row with this number.
    pub(super) fn place(self, number: u32) -> i64 {
        self.0 << 32 | i64::from(number)
    }

    pub(super) fn places(self) -> RangeInclusive<i64> {
        self.place(0)..=self.place(u32::MAX)
    }
}

impl Tables<'_> {
    /// Returns how many rows it changed.
    pub(super) fn execute(&self, sql: &str, values: impl Params) -> Stored<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(values)?)
    }

    pub(super) fn first<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Stored<Option<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_row(values, read)
            .optional()?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Stored<Vec<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map(values, read)?
            .collect::<Result<_, _>>()?)
    }

    /// Deletes the first part of these rows of `entries` or `chunks`, and returns whether there were any.
    pub(super) fn delete_some(&self, table: &str, places: RangeInclusive<i64>) -> Stored<bool> {
        let (first, last) = places.into_inner();
        let sizes =
            format!("SELECT place, length(body) FROM {table} WHERE place BETWEEN ? AND ? ORDER BY place LIMIT ?");
        let mut statement = self.connection.prepare_cached(&sizes)?;
        let mut rows = statement.query((first, last, PART_ROWS))?;
        let mut end = None;
        let mut bytes = 0;
        while bytes < PART_BYTES
            && let Some(row) = rows.next()?
        {
            end = Some(row.get::<_, i64>(0)?);
            bytes += row.get::<_, i64>(1)?;
        }
        drop(rows);
        let Some(end) = end else { return Ok(false) };
        self.execute(
            &format!("DELETE FROM {table} WHERE place BETWEEN ? AND ?"),
            (first, end),
        )?;
        Ok(true)
    }
}

/// Covers a row's numbers too, its key among them, so that no row passes for another.
pub(super) fn checksum(numbers: &[i64], body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for number in numbers {
        hasher.update(&number.to_le_bytes());
    }
    hasher.update(body);
    hasher.finalize()
}

pub(super) fn verify(stored: u32, numbers: &[i64], body: &[u8]) -> Stored<()> {
    if stored != checksum(numbers, body) {
        return Err(StoreError::Damaged("a row does not match its checksum".into()));
    }
    Ok(())
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
        match (&error, error.sqlite_error_code()) {
            (_, Some(ErrorCode::DiskFull)) => Self::DiskFull,
            (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            | (FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..), _) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Unknown(format!("the database failed: {error}")),
        }
    }
}
