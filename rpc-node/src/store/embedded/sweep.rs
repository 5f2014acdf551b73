//! Deletes the rows of sessions that were erased or have expired, a part at a time.

use plenum_api::SessionId;

use super::tables::{Slot, Tables};
use crate::store::{StoreError, Stored};

/// Small sessions that one transaction sweeps.
const MOST_SLOTS: usize = 64;
/// A damaged row can't say when it expires, and is kept for the operator to see to.
const DAMAGED_REVIEW_MS: i64 = 24 * 60 * 60 * 1000;

/// A slot that the sweep should look at.
#[derive(Clone, Copy)]
pub(super) struct Due {
    slot: Slot,
    /// None if its rows only wait to be deleted.
    session: Option<SessionId>,
}

impl Tables<'_> {
    pub(super) fn due_slots(&self) -> Stored<Vec<Due>> {
        // An erasure is due at 0, whatever the clock says.
        let due_by_ms = if self.trusts_clock { self.now_ms } else { 0 };
        let sql = "SELECT slot, id FROM sessions WHERE review_ms <= ? ORDER BY review_ms LIMIT ?";
        self.all(sql, (due_by_ms, MOST_SLOTS as i64), |row| {
            Ok(Due {
                slot: Slot(row.get(0)?),
                session: row.get::<_, Option<i64>>(1)?.map(|id| SessionId(id as u64)),
            })
        })
    }

    /// When the first session that is due expired, as far as can be told without reading it.
    pub(super) fn earliest_review_ms(&self) -> Stored<Option<i64>> {
        let sql = "SELECT review_ms FROM sessions WHERE review_ms > 0 ORDER BY review_ms LIMIT 1";
        self.first(sql, [], |row| row.get(0))
    }

    /// Returns whether the slot has more rows to delete, which is then enough for one transaction.
    pub(super) fn sweep_slot(&self, Due { slot, session }: Due) -> Stored<bool> {
        if session.is_some() {
            let expires_ms = self.head(slot)?.expires_ms();
            if expires_ms > self.now_ms {
                self.review_at(slot, expires_ms)?;
                return Ok(false);
            }
            self.release(slot)?;
        }
        for table in ["entries", "chunks"] {
            if self.delete_some(table, slot.places())? && self.has_rows(table, slot)? {
                return Ok(true);
            }
        }
        self.execute(
            "DELETE FROM verdicts WHERE place BETWEEN ? AND ?",
            slot.places().into_inner(),
        )?;
        self.execute("DELETE FROM sessions WHERE slot = ?", [slot.0])?;
        Ok(false)
    }

    /// Keeps a slot whose rows can't be read from holding up the sweep.
    pub(super) fn pass_over(&self, due: Due, error: &StoreError) -> Stored<()> {
        let session = due.session.map(tracing::field::display);
        tracing::error!(session, %error, "could not delete damaged rows; a backup restored to a new folder drops them");
        self.review_at(due.slot, self.now_ms + DAMAGED_REVIEW_MS)
    }

    fn has_rows(&self, table: &str, slot: Slot) -> Stored<bool> {
        let sql = format!("SELECT 1 FROM {table} WHERE place BETWEEN ? AND ? LIMIT 1");
        Ok(self.first(&sql, slot.places().into_inner(), |_| Ok(()))?.is_some())
    }
}
