//! Job queues.

use plenum_api::SessionId;
use plenum_proto::log::Job;
use prost::Message;

use super::tables::{Tables, checksum, verify};
use crate::store::*;

const DELETED_AT_ONCE: usize = 1000;

/// Whether a job waits to be tried, or has been given up on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shelf {
    Waiting = 0,
    Dead = 1,
}

struct JobRow {
    row: i64,
    checksum: u32,
    body: Vec<u8>,
}

impl Tables<'_> {
    /// Returns how many found no room.
    pub(super) fn enqueue(&self, jobs: &[(Queue, Job)], max_backlog: u64) -> Stored<u64> {
        let mut dropped = 0;
        for (queue, job) in jobs {
            if self.size(*queue, Shelf::Waiting)? < room_for(job, max_backlog) {
                self.put_job(*queue, job, Shelf::Waiting, self.now_ms)?;
            } else {
                dropped += 1;
            }
        }
        Ok(dropped)
    }

    pub(super) fn put_job(&self, queue: Queue, job: &Job, shelf: Shelf, due_ms: i64) -> Stored<()> {
        let body = job.encode_to_vec();
        let session = job.session as i64;
        let row = (
            queue.0,
            &job.id,
            session,
            shelf as i64,
            due_ms,
            job.created_ms,
            checksum(&[], &body),
            &body,
        );
        self.execute("INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        Ok(())
    }

    pub(super) fn claim(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        let until_ms = self.now_ms + millis(LEASE);
        let mut claimed = Vec::new();
        for due in self.first_jobs(queue, Shelf::Waiting, self.now_ms, max)? {
            match due.decode() {
                Ok(job) => {
                    self.execute("UPDATE jobs SET due_ms = ? WHERE rowid = ?", (until_ms, due.row))?;
                    let place = Place::Claimed(until_ms.to_string());
                    claimed.push(Held { job, place });
                }
                // It would otherwise block the head of its queue for ever.
                Err(error @ StoreError::Damaged(_)) => {
                    tracing::error!(queue = queue.0, %error, "dropped a job");
                    self.execute("DELETE FROM jobs WHERE rowid = ?", [due.row])?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(claimed)
    }

    pub(super) fn settle(&self, queue: Queue, Held { job, place }: &Held, next: Next) -> Stored<()> {
        let (shelf, leased_until) = match place {
            Place::Claimed(until_ms) => (Shelf::Waiting, until_ms.parse::<i64>().ok()),
            Place::Dead => (Shelf::Dead, None),
        };
        let sql =
            "DELETE FROM jobs WHERE session = ? AND queue = ? AND id = ? AND +dead = ? AND due_ms = ifnull(?, due_ms)";
        // It is not there if its lease ran out and it was claimed again, or if its session was erased.
        if self.execute(sql, (job.session as i64, queue.0, &job.id, shelf as i64, leased_until))? == 0 {
            return Ok(());
        }
        match next {
            Next::Nowhere => Ok(()),
            Next::Retry(delay) => self.put_job(queue, job, Shelf::Waiting, self.now_ms + millis(delay)),
            Next::Dead => self.put_job(queue, job, Shelf::Dead, self.now_ms + millis(DEAD_LETTER_LIFETIME)),
        }
    }

    pub(super) fn survey(&self, queue: Queue) -> Stored<Backlog> {
        let oldest = "SELECT created_ms FROM jobs WHERE dead = 0 AND queue = ? ORDER BY created_ms LIMIT 1";
        Ok(Backlog {
            jobs: self.size(queue, Shelf::Waiting)?,
            oldest_ms: self.first(oldest, [queue.0], |row| row.get(0))?,
            dead: self.size(queue, Shelf::Dead)?,
        })
    }

    pub(super) fn dead_letters(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        let rows = self.first_jobs(queue, Shelf::Dead, i64::MAX, max)?;
        let readable = rows.iter().filter_map(|row| row.decode().ok());
        Ok(readable
            .map(|job| Held {
                job,
                place: Place::Dead,
            })
            .collect())
    }

    /// Returns whether there were any.
    pub(super) fn forget_some_jobs(&self, session: SessionId) -> Stored<bool> {
        let sql = "DELETE FROM jobs WHERE rowid IN (SELECT rowid FROM jobs WHERE session = ? LIMIT ?)";
        Ok(self.execute(sql, (session.0 as i64, DELETED_AT_ONCE as i64))? > 0)
    }

    pub(super) fn forget_some_expired_letters(&self) -> Stored<bool> {
        let sql = "DELETE FROM jobs WHERE rowid IN (
                     SELECT rowid FROM jobs
                     WHERE dead = 1 AND queue IN (SELECT queue FROM queue_sizes) AND due_ms < ? LIMIT ?)";
        Ok(self.execute(sql, (self.now_ms, DELETED_AT_ONCE as i64))? > 0)
    }

    fn first_jobs(&self, queue: Queue, shelf: Shelf, due_by_ms: i64, max: usize) -> Stored<Vec<JobRow>> {
        let sql = "SELECT rowid, checksum, body FROM jobs WHERE dead = ? AND queue = ? AND due_ms <= ? ORDER BY due_ms LIMIT ?";
        self.all(sql, (shelf as i64, queue.0, due_by_ms, max as i64), |row| {
            Ok(JobRow {
                row: row.get(0)?,
                checksum: row.get(1)?,
                body: row.get(2)?,
            })
        })
    }

    fn size(&self, queue: Queue, shelf: Shelf) -> Stored<u64> {
        let sql = "SELECT jobs FROM queue_sizes WHERE queue = ? AND dead = ?";
        let size: Option<i64> = self.first(sql, (queue.0, shelf as i64), |row| row.get(0))?;
        Ok(size.unwrap_or(0) as u64)
    }
}

impl JobRow {
    fn decode(&self) -> Stored<Job> {
        verify(self.checksum, &[], &self.body)?;
        decode_job(&self.body)
    }
}
