//! The table of sessions: their slots and codes, and their beginnings and ends.

use std::time::Duration;

use plenum_api::operator::SessionPage;
use plenum_api::{Cursor, QuestionId, SessionCode, SessionId, Verdict};
use rusqlite::{Params, Row};

use super::entries::Head;
use super::tables::{Slot, Tables};
use crate::store::{Imported, StoreError, Stored, millis};

const SESSIONS_PER_PAGE: usize = 1000;
/// The sweep takes an import for abandoned after this long.
const IMPORT_MS: i64 = 60 * 60 * 1000;

impl Tables<'_> {
    pub(super) fn slot_of(&self, session: SessionId) -> Stored<Option<Slot>> {
        let found = self.look_up("SELECT slot", "WHERE id = ?", [session.0 as i64], |row| row.get(0))?;
        Ok(found.first().copied().map(Slot))
    }

    /// A session that has expired is missing at once, whether or not the sweep has come by.
    pub(super) fn live(&self, session: SessionId) -> Stored<Option<(Slot, Head)>> {
        let Some(slot) = self.slot_of(session)? else {
            return Ok(None);
        };
        let head = self.head(slot)?;
        Ok((head.expires_ms() > self.now_ms).then_some((slot, head)))
    }

    pub(super) fn find(&self, code: SessionCode) -> Stored<Option<SessionId>> {
        let Some(session) = self.holder_of(code)? else {
            return Ok(None);
        };
        // Whoever has a damaged session's code should hear that, and not that the code is wrong.
        let is_gone = matches!(self.live(session), Ok(None));
        Ok((!is_gone).then_some(session))
    }

    pub(super) fn list(&self, after: Option<SessionId>) -> Stored<SessionPage> {
        let first = after.map_or(i64::MIN, |last| (last.0 as i64).saturating_add(1));
        let rest = format!("WHERE id >= ? ORDER BY id LIMIT {SESSIONS_PER_PAGE}");
        let sessions = self.look_up("SELECT id", &rest, [first], session_id)?;
        let last = sessions.last().filter(|_| sessions.len() == SESSIONS_PER_PAGE);
        Ok(SessionPage {
            next_page: last.map(ToString::to_string),
            sessions,
        })
    }

    /// What keeps a new session from having this id and code.
    pub(super) fn obstacle(&self, session: SessionId, code: SessionCode) -> Stored<Option<Imported>> {
        if let Some(slot) = self.slot_of(session)? {
            let has_expired = self.head(slot).is_ok_and(|head| head.expires_ms() <= self.now_ms);
            if !has_expired || !self.trusts_clock {
                return Ok(Some(Imported::Exists));
            }
        }
        let is_taken = self.holder_of(code)?.is_some_and(|holder| holder != session);
        Ok(is_taken.then_some(Imported::CodeTaken))
    }

    /// A slot that no session has yet.
    pub(super) fn reserve_slot(&self) -> Stored<Slot> {
        self.execute("INSERT INTO sessions (review_ms) VALUES (?)", [self.now_ms + IMPORT_MS])?;
        Ok(Slot(self.connection.last_insert_rowid()))
    }

    pub(super) fn is_reserved(&self, slot: Slot) -> Stored<bool> {
        let sql = "SELECT 1 FROM sessions WHERE slot = ? AND id IS NULL AND review_ms > ?";
        Ok(self.first(sql, (slot.0, self.now_ms), |_| Ok(()))?.is_some())
    }

    /// Gives a reserved slot to a session, in place of an expired one with the same id.
    pub(super) fn assign(&self, slot: Slot, session: SessionId, code: SessionCode, expires_ms: i64) -> Stored<()> {
        self.erase(session)?;
        let sql = "UPDATE sessions SET id = ?, code = ?, review_ms = ? WHERE slot = ?";
        self.execute(sql, (session.0 as i64, code.0, expires_ms, slot.0))?;
        Ok(())
    }

    pub(super) fn finish_import(
        &self,
        slot: Slot,
        session: SessionId,
        code: SessionCode,
        marker: Cursor,
        ttl: Duration,
    ) -> Stored<Imported> {
        if !self.is_reserved(slot)? {
            return Err(StoreError::Refused("the import took too long".into()));
        }
        if let Some(obstacle) = self.obstacle(session, code)? {
            self.release(slot)?;
            return Ok(obstacle);
        }
        let head = Head {
            tail: marker,
            written_ms: self.now_ms,
            ttl_ms: millis(ttl),
        };
        self.assign(slot, session, code, head.expires_ms())?;
        self.put_entry(slot, &head, &[])?;
        Ok(Imported::Stored)
    }

    pub(super) fn erase(&self, session: SessionId) -> Stored<()> {
        self.slot_of(session)?.map_or(Ok(()), |slot| self.release(slot))
    }

    /// The session is gone at once, and the sweep deletes its rows.
    pub(super) fn release(&self, slot: Slot) -> Stored<()> {
        self.execute(
            "UPDATE sessions SET id = NULL, code = NULL, review_ms = 0 WHERE slot = ?",
            [slot.0],
        )?;
        Ok(())
    }

    pub(super) fn review_at(&self, slot: Slot, review_ms: i64) -> Stored<()> {
        self.execute("UPDATE sessions SET review_ms = ? WHERE slot = ?", (review_ms, slot.0))?;
        Ok(())
    }

    pub(super) fn leave_verdict(&self, session: SessionId, question: QuestionId, verdict: Verdict) -> Stored<()> {
        if let Some(slot) = self.slot_of(session)? {
            self.execute(
                "REPLACE INTO verdicts VALUES (?, ?)",
                (slot.place(question.0), i32::from(verdict)),
            )?;
        }
        Ok(())
    }

    pub(super) fn verdicts(&self, slot: Slot) -> Stored<Vec<(QuestionId, Verdict)>> {
        let sql = "SELECT place, verdict FROM verdicts WHERE place BETWEEN ? AND ?";
        self.all(sql, slot.places().into_inner(), |row| {
            let question = QuestionId(row.get::<_, i64>(0)? as u32);
            Ok((question, Verdict::try_from(row.get::<_, i32>(1)?).unwrap_or_default()))
        })
    }

    pub(super) fn clear_verdicts(&self, session: SessionId, questions: &[QuestionId]) -> Stored<()> {
        let Some(slot) = self.slot_of(session)? else {
            return Ok(());
        };
        for question in questions {
            self.execute("DELETE FROM verdicts WHERE place = ?", [slot.place(question.0)])?;
        }
        Ok(())
    }

    fn holder_of(&self, code: SessionCode) -> Stored<Option<SessionId>> {
        Ok(self
            .look_up("SELECT id", "WHERE code = ?", [code.0], session_id)?
            .first()
            .copied())
    }

    /// Reads the table itself if an index is damaged, since one of its pages serves hundreds of sessions.
    fn look_up<T>(
        &self,
        select: &str,
        rest: &str,
        values: impl Params + Copy,
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Stored<Vec<T>> {
        match self.all(&[select, " FROM sessions ", rest].concat(), values, read) {
            Err(StoreError::Damaged(_)) => {
                self.all(&[select, " FROM sessions NOT INDEXED ", rest].concat(), values, read)
            }
            outcome => outcome,
        }
    }
}

fn session_id(row: &Row) -> rusqlite::Result<SessionId> {
    Ok(SessionId(row.get::<_, i64>(0)? as u64))
}
