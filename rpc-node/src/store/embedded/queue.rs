//! Job queues in redb's tables. Claiming a job only moves its due time to the end of its lease.

use anyhow::Result;
use plenum_proto::log::Job;
use prost::Message;
use redb::{ReadTransaction, ReadableTable, ReadableTableMetadata, TableDefinition, WriteTransaction};

use super::writer::{Step, copy_table};
use crate::store::{Backlog, DEAD_LETTER_LIFETIME, Held, LEASE, Next, Place, Queue, decode_job, millis, room_for};

/// (a time, the job's id) → the job
type Jobs = TableDefinition<'static, (i64, &'static str), &'static [u8]>;

struct Tables {
    by_due_time: Jobs,
    /// With empty values.
    by_age: Jobs,
    dead_by_expiry: Jobs,
}

fn tables(queue: Queue) -> Tables {
    let [by_due_time, by_age, dead_by_expiry] = match queue {
        Queue::Webhooks => ["webhooks", "webhooks_ages", "webhooks_dead"],
        Queue::Screening => ["screening", "screening_ages", "screening_dead"],
    }
    .map(TableDefinition::new);
    Tables {
        by_due_time,
        by_age,
        dead_by_expiry,
    }
}

pub(super) fn copy_tables(source: &ReadTransaction, target: &WriteTransaction) -> Result<()> {
    let all = Queue::ALL
        .map(tables)
        .map(|tables| [tables.by_due_time, tables.by_age, tables.dead_by_expiry]);
    all.into_iter()
        .flatten()
        .try_for_each(|table| copy_table(table, source, target))
}

impl Step<'_> {
    /// Returns how many found no room.
    pub(super) fn enqueue(&mut self, jobs: Vec<(Queue, Job)>, max_backlog: u64) -> Result<u64> {
        let mut dropped = 0;
        for (queue, job) in jobs {
            if self.transaction.open_table(tables(queue).by_age)?.len()? < room_for(&job, max_backlog) {
                self.schedule(queue, &job, self.now_ms)?;
            } else {
                dropped += 1;
            }
        }
        Ok(dropped)
    }

    pub(super) fn claim(&mut self, queue: Queue, max: usize) -> Result<Vec<Held>> {
        let mut jobs = self.transaction.open_table(tables(queue).by_due_time)?;
        let due = jobs
            .extract_if(..(self.now_ms + 1, ""), |_, _| true)?
            .take(max)
            .map(|row| Ok(row?.1.value().to_vec()));
        let (due, until) = (due.collect::<Result<Vec<_>>>()?, self.now_ms + millis(LEASE));
        self.wrote |= !due.is_empty();
        let lease = |bytes: Vec<u8>| {
            let job = decode_job(&bytes)?;
            jobs.insert((until, job.id.as_str()), &bytes[..])?;
            Ok(Held {
                job,
                place: Place::Claimed(until.to_string()),
            })
        };
        due.into_iter().map(lease).collect()
    }

    pub(super) fn settle(&mut self, queue: Queue, Held { job, place }: Held, next: Next) -> Result<()> {
        let (tables, id) = (tables(queue), job.id.as_str());
        let (table, time) = match place {
            Place::Claimed(time) => (tables.by_due_time, time),
            Place::Dead(time) => (tables.dead_by_expiry, time),
        };
        // It is absent if its lease ran out and it was claimed again.
        if self
            .transaction
            .open_table(table)?
            .remove((time.parse()?, id))?
            .is_none()
        {
            return Ok(());
        }
        self.transaction
            .open_table(tables.by_age)?
            .remove((job.created_ms, id))?;
        self.wrote = true;
        match next {
            Next::Nowhere => {}
            Next::Retry(delay) => self.schedule(queue, &job, self.now_ms + millis(delay))?,
            Next::Dead => {
                let expires_ms = self.now_ms + millis(DEAD_LETTER_LIFETIME);
                self.transaction
                    .open_table(tables.dead_by_expiry)?
                    .insert((expires_ms, id), &job.encode_to_vec()[..])?;
            }
        }
        Ok(())
    }

    pub(super) fn survey(&mut self, queue: Queue) -> Result<Backlog> {
        let ages = self.transaction.open_table(tables(queue).by_age)?;
        let dead = self.transaction.open_table(tables(queue).dead_by_expiry)?.len()?;
        Ok(Backlog {
            jobs: ages.len()?,
            oldest_ms: ages.first()?.map(|(key, _)| key.value().0),
            dead,
        })
    }

    pub(super) fn dead_letters(&mut self, queue: Queue, max: usize) -> Result<Vec<Held>> {
        let dead = self.transaction.open_table(tables(queue).dead_by_expiry)?;
        let letters = dead.iter()?.take(max).map(|row| {
            let (key, job) = row?;
            Ok(Held {
                job: decode_job(job.value())?,
                place: Place::Dead(key.value().0.to_string()),
            })
        });
        letters.collect()
    }

    pub(super) fn sweep_dead_letters(&mut self) -> Result<()> {
        for queue in Queue::ALL {
            let mut dead = self.transaction.open_table(tables(queue).dead_by_expiry)?;
            self.wrote |= dead.extract_if(..(self.now_ms, ""), |_, _| true)?.count() > 0;
        }
        Ok(())
    }

    fn schedule(&mut self, queue: Queue, job: &Job, due_ms: i64) -> Result<()> {
        let (tables, id) = (tables(queue), job.id.as_str());
        self.transaction
            .open_table(tables.by_due_time)?
            .insert((due_ms, id), &job.encode_to_vec()[..])?;
        self.transaction
            .open_table(tables.by_age)?
            .insert((job.created_ms, id), &[][..])?;
        Ok(())
    }
}
