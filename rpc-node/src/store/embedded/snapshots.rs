//! Sessions' snapshots, which are written a chunk at a time.

use plenum_api::{Cursor, SessionId};

use super::tables::{Slot, Tables, checksum, verify};
use crate::store::{Snapshot, StoreError, Stored};

pub(super) struct Chunk {
    pub(super) marker: Cursor,
    /// In the final chunk, how many there are; 0 in the others.
    pub(super) total: u32,
    pub(super) body: Vec<u8>,
}

/// What must still be so for a chunk to be worth keeping. A session may be erased between two.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    LogHasMarker,
    SlotIsReserved,
}

/// Where the snapshot in force lies.
struct Extent {
    marker: Cursor,
    first: i64,
    last: i64,
}

impl Tables<'_> {
    pub(super) fn put_chunk_if(&self, slot: Slot, chunk: &Chunk, condition: Condition) -> Stored<bool> {
        let holds = match condition {
            Condition::LogHasMarker => self.holds(slot, chunk.marker)?,
            Condition::SlotIsReserved => self.is_reserved(slot)?,
        };
        if holds {
            self.put_chunk(slot, chunk)?;
        }
        Ok(holds)
    }

    pub(super) fn put_chunk(&self, slot: Slot, chunk: &Chunk) -> Stored<()> {
        let sql = "SELECT place FROM chunks WHERE place BETWEEN ? AND ? ORDER BY place DESC LIMIT 1";
        let last: Option<i64> = self.first(sql, slot.places().into_inner(), |row| row.get(0))?;
        let place = last.map_or(slot.place(0), |last| last + 1);
        let numbers @ [_, sequence, nonce] = numbers(place, chunk.marker);
        let row = (
            place,
            sequence,
            nonce,
            chunk.total,
            checksum(&numbers, &chunk.body),
            &chunk.body,
        );
        self.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", row)?;
        Ok(())
    }

    pub(super) fn snapshot(&self, session: SessionId) -> Stored<Option<Snapshot>> {
        let Some((slot, _)) = self.live(session)? else {
            return Ok(None);
        };
        let Some(Extent { marker, first, last }) = self.extent(slot)? else {
            return Ok(None);
        };
        let mut chunks = Vec::new();
        for place in first..=last {
            let sql = "SELECT checksum, body FROM chunks WHERE place = ?";
            let row = self.first(sql, [place], |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?)))?;
            let (stored, body) = row.ok_or_else(|| StoreError::Damaged("part of its snapshot is missing".into()))?;
            verify(stored, &numbers(place, marker), &body)?;
            chunks.push(body);
        }
        Ok(Some(Snapshot { marker, chunks }))
    }

    /// Deletes part of what the snapshot with this marker has replaced, and returns whether there may be more.
    pub(super) fn trim_some(&self, slot: Slot, marker: Cursor) -> Stored<bool> {
        let Some(extent) = self.extent(slot)?.filter(|extent| extent.marker == marker) else {
            return Ok(false);
        };
        Ok(
            self.delete_some("entries", slot.place(0)..=slot.place(marker.sequence as u32) - 1)?
                || self.delete_some("chunks", slot.place(0)..=extent.first - 1)?,
        )
    }

    fn extent(&self, slot: Slot) -> Stored<Option<Extent>> {
        let sql = "SELECT place, sequence, nonce, total FROM chunks
                   WHERE place BETWEEN ? AND ? AND total > 0 ORDER BY place DESC LIMIT 1";
        self.first(sql, slot.places().into_inner(), |row| {
            let last = row.get(0)?;
            let marker = Cursor {
                sequence: row.get::<_, u32>(1)?.into(),
                nonce: row.get(2)?,
            };
            let first = last + 1 - i64::from(row.get::<_, u32>(3)?);
            Ok(Extent { marker, first, last })
        })
    }
}

fn numbers(place: i64, marker: Cursor) -> [i64; 3] {
    [place, marker.sequence as i64, marker.nonce.into()]
}
