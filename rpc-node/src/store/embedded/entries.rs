//! Sessions' logs.

use plenum_api::{Cursor, SessionId};
use rusqlite::Row;

use super::tables::{Slot, Tables, checksum, verify};
use crate::store::*;

/// What an entry says of its session. The last entry's is in force.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub(super) tail: Cursor,
    pub(super) written_ms: i64,
    pub(super) ttl_ms: i64,
}

impl Head {
    pub(super) fn expires_ms(&self) -> i64 {
        self.written_ms.saturating_add(self.ttl_ms)
    }

    fn numbers(&self, slot: Slot) -> [i64; 4] {
        let place = slot.place(self.tail.sequence as u32);
        [place, self.tail.nonce.into(), self.written_ms, self.ttl_ms]
    }
}

impl Tables<'_> {
    pub(super) fn append(&self, append: &Append) -> Stored<Appended> {
        let mut head = Head {
            tail: append.id,
            written_ms: self.now_ms,
            ttl_ms: millis(append.ttl),
        };
        let slot = match self.live(append.session)? {
            Some((slot, old)) if old.tail == append.after => {
                // A write while the clock is far behind must not make the session expire once it is right again.
                head.written_ms = head.written_ms.max(old.written_ms);
                if head.expires_ms() < old.expires_ms() {
                    self.review_at(slot, head.expires_ms())?;
                }
                slot
            }
            None if append.after == Cursor::default() => match self.obstacle(append.session, append.code)? {
                Some(Imported::CodeTaken) => return Ok(Appended::Conflict),
                Some(_) => {
                    return Err(StoreError::Refused(
                        "the clock has jumped, and this id may be in use".into(),
                    ));
                }
                None => {
                    let slot = self.reserve_slot()?;
                    self.assign(slot, append.session, append.code, head.expires_ms())?;
                    slot
                }
            },
            _ => return Ok(Appended::Conflict),
        };
        self.put_entry(slot, &head, &append.entry)?;
        Ok(Appended::Stored {
            other_nodes: OtherNodes::None,
            dropped: self.enqueue(&append.jobs, append.max_backlog)?,
            // The worker that leaves one is in this process, and wakes the room itself.
            has_verdicts: false,
        })
    }

    pub(super) fn put_entry(&self, slot: Slot, head: &Head, body: &[u8]) -> Stored<()> {
        if u32::try_from(head.tail.sequence).is_err() {
            return Err(StoreError::Refused("the session has had four billion entries".into()));
        }
        let numbers @ [place, nonce, written_ms, ttl_ms] = head.numbers(slot);
        // The head has a checksum of its own, so that an append need not read the last entry's body.
        let checksums = (checksum(&numbers, &[]), checksum(&[place, nonce], body));
        let row = (place, nonce, written_ms, ttl_ms, checksums.0, checksums.1, body);
        self.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
        Ok(())
    }

    pub(super) fn head(&self, slot: Slot) -> Stored<Head> {
        let sql = "SELECT place, nonce, written_ms, ttl_ms, head_checksum FROM entries
                   WHERE place BETWEEN ? AND ? ORDER BY place DESC LIMIT 1";
        let last = self.first(sql, slot.places().into_inner(), |row| {
            let head = Head {
                tail: cursor(row)?,
                written_ms: row.get(2)?,
                ttl_ms: row.get(3)?,
            };
            Ok((head, row.get(4)?))
        })?;
        let (head, stored) = last.ok_or_else(|| StoreError::Damaged("its log is missing".into()))?;
        verify(stored, &head.numbers(slot), &[])?;
        Ok(head)
    }

    pub(super) fn read(&self, session: SessionId, after: Cursor) -> Stored<Read> {
        let Some((slot, head)) = self.live(session)? else {
            return Ok(Read::Missing);
        };
        let continues = match after.sequence {
            0 => self.nonce(slot, 1)?.is_some(),
            _ => self.holds(slot, after)?,
        };
        if !continues {
            return Ok(Read::Diverged);
        }
        let entries = self.entries(slot, after, head.tail)?;
        let last = entries.last().map_or(after, |(id, _)| *id);
        Ok(Read::Page(Page {
            entries,
            more: last != head.tail,
            other_nodes: OtherNodes::None,
            verdicts: self.verdicts(slot)?,
        }))
    }

    pub(super) fn holds(&self, slot: Slot, entry: Cursor) -> Stored<bool> {
        Ok(self.nonce(slot, entry.sequence)? == Some(entry.nonce))
    }

    /// It stops at the tail, since a step past that could land on a neighbour's damaged page.
    fn entries(&self, slot: Slot, after: Cursor, tail: Cursor) -> Stored<Vec<(Cursor, Vec<u8>)>> {
        let sql = "SELECT place, nonce, checksum, body FROM entries WHERE place > ? ORDER BY place";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query([slot.place(after.sequence as u32)])?;
        let mut entries = Vec::new();
        let mut bytes = 0;
        for sequence in (after.sequence + 1..=tail.sequence).take(PAGE_ENTRIES) {
            let row = rows
                .next()?
                .ok_or_else(|| StoreError::Damaged("an entry is missing".into()))?;
            let id = cursor(row)?;
            let body: Vec<u8> = row.get(3)?;
            // Checked as the entry that should be next, so that a gap shows too.
            verify(row.get(2)?, &[slot.place(sequence as u32), id.nonce.into()], &body)?;
            bytes += body.len();
            entries.push((id, body));
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        Ok(entries)
    }

    fn nonce(&self, slot: Slot, sequence: u64) -> Stored<Option<u32>> {
        let Ok(number) = u32::try_from(sequence) else {
            return Ok(None);
        };
        self.first(
            "SELECT nonce FROM entries WHERE place = ?",
            [slot.place(number)],
            |row| row.get(0),
        )
    }
}

/// From a row that starts with its place and its nonce.
fn cursor(row: &Row) -> rusqlite::Result<Cursor> {
    Ok(Cursor {
        sequence: (row.get::<_, i64>(0)? as u32).into(),
        nonce: row.get(1)?,
    })
}
