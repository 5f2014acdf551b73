//! The one thread that touches the database. All the writes that have queued up share a transaction, and so one sync to
//! disk. One that fails is then tried alone, so that it takes no other with it.

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plenum_api::now_ms;
use plenum_ops::{Health, Occasionally};
use tokio::sync::oneshot;

use super::clock::Clock;
use super::folder::Database;
use super::tables::Tables;
use crate::store::{StoreError, Stored};

const QUEUED_OPERATIONS: usize = 65_536;
const MOST_OPERATIONS: usize = 1024;
const SWEEP: Duration = Duration::from_secs(1);
const CACHED_STATEMENTS: usize = 64;

/// What an operation does to the database.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    /// Refused while the disk is full.
    Grow,
    /// Frees room or keeps a queue moving, so it may use the reserve.
    Shrink,
}

trait Operation: Send {
    fn access(&self) -> Access;
    /// It is run again if its transaction is rolled back.
    fn run(&mut self, tables: &Tables) -> Stored<()>;
    fn finish(self: Box<Self>, outcome: Stored<()>);
}

struct Call<F, T> {
    access: Access,
    operation: F,
    value: Option<T>,
    answer: oneshot::Sender<Stored<T>>,
}

type Queued = mpsc::SyncSender<Box<dyn Operation>>;
type Batch = Vec<Box<dyn Operation>>;

pub(super) struct Writer {
    /// Absent only while dropping.
    running: Option<(Queued, JoinHandle<()>)>,
    health: Arc<Mutex<Health>>,
}

struct Thread {
    database: Database,
    clock: Clock,
    health: Arc<Mutex<Health>>,
    is_full: bool,
    /// Whether SQLite's log may still hold rows of a session that is gone.
    needs_scrub: bool,
    warnings: Occasionally,
}

impl Writer {
    pub(super) fn start(database: Database) -> anyhow::Result<Self> {
        database
            .connection
            .set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        let health = Arc::new(Mutex::new(Health::Ok));
        let mut thread = Thread {
            database,
            clock: Clock::new(now_ms(), Instant::now()),
            health: health.clone(),
            is_full: false,
            needs_scrub: true,
            warnings: Occasionally::default(),
        };
        thread.prepare();
        let (operations, queued) = mpsc::sync_channel(QUEUED_OPERATIONS);
        let handle = std::thread::Builder::new()
            .name("store".into())
            .spawn(move || thread.run(&queued))?;
        Ok(Self {
            running: Some((operations, handle)),
            health,
        })
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        access: Access,
        operation: impl Fn(&Tables) -> Stored<T> + Send + 'static,
    ) -> Stored<T> {
        let (answer, answered) = oneshot::channel();
        let (operations, _) = self.running.as_ref().expect("the writer runs until it is dropped");
        let call = Call {
            access,
            operation,
            value: None,
            answer,
        };
        let queued = operations.try_send(Box::new(call));
        queued.map_err(|_| StoreError::Refused("the disk can't keep up".into()))?;
        answered
            .await
            .unwrap_or_else(|_| Err(StoreError::Unknown("the database has stopped".into())))
    }

    pub(super) fn health(&self) -> Health {
        self.health.lock().clone()
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((operations, thread)) = self.running.take() {
            drop(operations);
            let _ = thread.join();
        }
    }
}

impl<F: Fn(&Tables) -> Stored<T> + Send, T: Send> Operation for Call<F, T> {
    fn access(&self) -> Access {
        self.access
    }

    fn run(&mut self, tables: &Tables) -> Stored<()> {
        self.value = Some((self.operation)(tables)?);
        Ok(())
    }

    fn finish(self: Box<Self>, outcome: Stored<()>) {
        let Self { value, answer, .. } = *self;
        let value = outcome.map(|()| value.expect("an operation that succeeded has run"));
        let _ = answer.send(value);
    }
}

impl Thread {
    fn prepare(&mut self) {
        // What expired while Plenum was stopped did so by a clock that may have been wrong from the start.
        if let Ok(Some(review_ms)) = self.tables().earliest_review_ms() {
            self.clock = Clock::new(review_ms.min(now_ms()), Instant::now());
        }
        self.scrub();
        // It counts as full until it is seen to have room, which also takes the reserve.
        self.is_full = true;
        self.look_for_room();
    }

    fn run(mut self, queued: &mpsc::Receiver<Box<dyn Operation>>) {
        let mut next_sweep = Instant::now();
        loop {
            let first = match queued.recv_timeout(next_sweep.saturating_duration_since(Instant::now())) {
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
                received => received.ok(),
            };
            self.serve(
                first
                    .into_iter()
                    .chain(queued.try_iter().take(MOST_OPERATIONS))
                    .collect(),
            );
            if Instant::now() >= next_sweep && !self.sweep() {
                next_sweep = Instant::now() + SWEEP;
            }
            // After a failure the log only grows, and the write that finds no room reports it.
            if let Some(checkpoints) = &self.database.checkpoints {
                let _ = checkpoints.run_if_due(&self.database.connection);
            }
        }
        // Closing would move the log in without wiping.
        self.needs_scrub = true;
        while self.sweep() {}
    }

    fn serve(&mut self, batch: Batch) {
        let mut writes = Batch::new();
        for mut operation in batch {
            if operation.access() == Access::Read {
                let outcome = operation.run(&self.tables());
                operation.finish(outcome);
            } else {
                writes.push(operation);
            }
        }
        if writes.len() > 1 && !self.is_full {
            let together = self.transact(|tables| writes.iter_mut().try_for_each(|operation| operation.run(tables)));
            // After an unknown outcome, running them again could tell a caller that its own write is in the way.
            if matches!(together, Ok(()) | Err(StoreError::Unknown(_))) {
                for operation in writes {
                    operation.finish(together.clone());
                }
                return;
            }
        }
        for mut operation in writes {
            let outcome = self.write(operation.access(), |tables| operation.run(tables));
            operation.finish(outcome);
        }
    }

    /// One transaction, with the reserve if it needs that and may have it.
    fn write<T>(&mut self, access: Access, mut operation: impl FnMut(&Tables) -> Stored<T>) -> Stored<T> {
        if !self.is_full {
            match self.transact(&mut operation) {
                Err(StoreError::DiskFull) => self.set_full(true),
                outcome => return outcome,
            }
        }
        if access == Access::Grow {
            return Err(StoreError::DiskFull);
        }
        self.with_reserve(|thread| thread.transact(operation))
    }

    fn transact<T>(&mut self, operation: impl FnOnce(&Tables) -> Stored<T>) -> Stored<T> {
        let tables = self.tables();
        let outcome = (|| {
            tables.execute("BEGIN", [])?;
            let value = operation(&tables)?;
            tables.execute("COMMIT", [])?;
            Ok(value)
        })();
        if !tables.connection.is_autocommit() {
            let _ = tables.execute("ROLLBACK", []);
        }
        match &outcome {
            Err(StoreError::Unknown(reason)) => {
                if self.warnings.is_due() {
                    tracing::error!(reason, "the store failed");
                }
                *self.health.lock() = Health::Unready(reason.clone());
            }
            Ok(_) if !self.is_full => *self.health.lock() = Health::Ok,
            _ => {}
        }
        outcome
    }

    fn tables(&mut self) -> Tables<'_> {
        let now_ms = now_ms();
        Tables {
            trusts_clock: self.clock.trusts(now_ms, Instant::now()),
            connection: &self.database.connection,
            now_ms,
        }
    }

    /// Does one transaction's worth, and returns whether there is more.
    fn sweep(&mut self) -> bool {
        let due = self.tables().due_slots().unwrap_or_default();
        if due.is_empty() {
            let letters = self.write(Access::Shrink, |tables| {
                Ok(tables.trusts_clock && tables.forget_some_expired_letters()?)
            });
            self.scrub();
            self.look_for_room();
            return letters == Ok(true);
        }
        let mut current = due[0];
        let swept = self.write(Access::Shrink, |tables| {
            for slot in &due {
                current = *slot;
                if tables.sweep_slot(current)? {
                    break;
                }
            }
            Ok(())
        });
        self.needs_scrub = true;
        match swept {
            Err(error @ StoreError::Damaged(_)) => self
                .write(Access::Shrink, |tables| tables.pass_over(current, &error))
                .is_ok(),
            outcome => outcome.is_ok(),
        }
    }

    /// Deleting overwrites rows in the database, but their earlier pages stay in its log until that is emptied.
    fn scrub(&mut self) {
        if !self.needs_scrub {
            return;
        }
        match self.with_reserve(|thread| thread.empty_log()) {
            Ok(()) => self.needs_scrub = false,
            Err(StoreError::DiskFull) => self.set_full(true),
            Err(_) => {}
        }
    }

    fn empty_log(&self) -> Stored<()> {
        match &self.database.checkpoints {
            Some(checkpoints) => checkpoints.empty_log(&self.database.connection),
            None => Ok(()),
        }
    }

    fn with_reserve<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if !self.is_full {
            return work(self);
        }
        if let Some(reserve) = &self.database.reserve {
            reserve.release();
        }
        let outcome = work(self);
        let _ = self.empty_log();
        if let Some(reserve) = &self.database.reserve {
            reserve.take(0);
        }
        outcome
    }

    /// Pages that erasing has freed inside the database count, as long as there is a little room for its log.
    fn look_for_room(&mut self) {
        if !self.is_full {
            return;
        }
        let Some(reserve) = &self.database.reserve else {
            return self.set_full(false);
        };
        let sql = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
        let freed: i64 = self
            .database
            .connection
            .query_row(sql, [], |row| row.get(0))
            .unwrap_or(0);
        let room = reserve.room();
        let has_room = room > 0 && room + freed as u64 >= reserve.size * 2;
        reserve.release();
        reserve.take(if has_room { room / 2 } else { 0 });
        self.set_full(!has_room);
    }

    fn set_full(&mut self, is_full: bool) {
        self.is_full = is_full;
        let health = match is_full {
            true => Health::Degraded("the disk is full, so the store takes no writes".into()),
            false => Health::Ok,
        };
        if std::mem::replace(&mut *self.health.lock(), health.clone()) != health && is_full {
            tracing::error!("the disk is full: free some space, or erase sessions");
        }
    }
}
