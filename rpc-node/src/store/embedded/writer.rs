//! The one thread that touches the database. All that has queued up shares a transaction, and so one sync to disk.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use parking_lot::Mutex;
use plenum_proto::{log, now_ms};
use redb::{Database, DatabaseError, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};
use tokio::sync::oneshot;

use super::{queue, sessions};
use crate::store::{StoreError, Stored};

const META: TableDefinition<&str, u32> = TableDefinition::new("meta");
/// Set while freed pages may still hold the text of a session that is gone.
const SCRUB_DUE: &str = "scrub_due";
/// Rooms keep their own state, so the cache serves little but the upper pages of each tree.
const CACHE_BYTES: usize = 32 << 20;
const QUEUED_STEPS: usize = 65_536;
const MOST_STEPS: usize = 1024;
const SWEEP: Duration = Duration::from_secs(1);
/// Rewriting the file holds up writes, so it waits for a lull of this long, and longer for a larger file.
const LULL: Duration = Duration::from_secs(2);
const SCRUB_RETRY: Duration = Duration::from_secs(600);
const LULL_BYTES_PER_SECOND: u64 = 10 << 20;

/// One operation's access to the shared transaction.
pub(super) struct Step<'a> {
    pub(super) transaction: &'a WriteTransaction,
    pub(super) now_ms: i64,
    pub(super) wrote: bool,
    /// Whether a session was removed.
    pub(super) removed: bool,
}

/// Runs inside the transaction, and returns what answers the caller once it is committed. Dropping that means failure.
type Operation = Box<dyn FnOnce(&mut Step) -> anyhow::Result<Box<dyn FnOnce()>> + Send>;

pub(super) struct Writer {
    /// Absent only while dropping.
    running: Option<(mpsc::SyncSender<Operation>, JoinHandle<()>)>,
    failure: Arc<Mutex<Option<String>>>,
}

struct Thread {
    file: Option<PathBuf>,
    /// Absent after an I/O error, from which redb recovers only by being opened again.
    database: Option<Database>,
    last_write: Instant,
    scrub_failed: Option<Instant>,
}

impl Writer {
    pub(super) fn start(file: Option<&Path>) -> anyhow::Result<Self> {
        let thread = Thread {
            database: Some(open(file)?),
            file: file.map(Path::to_owned),
            last_write: Instant::now(),
            scrub_failed: None,
        };
        let (operations, queued) = mpsc::sync_channel(QUEUED_STEPS);
        let failure = Arc::<Mutex<_>>::default();
        let reported = failure.clone();
        let handle = std::thread::Builder::new()
            .name("store".into())
            .spawn(move || thread.run(&queued, &reported))?;
        Ok(Self {
            running: Some((operations, handle)),
            failure,
        })
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Step) -> anyhow::Result<T> + Send + 'static,
    ) -> Stored<T> {
        let (answer, answered) = oneshot::channel();
        let (operations, _) = self.running.as_ref().expect("the writer runs until it is dropped");
        let queued = operations.try_send(Box::new(move |step| {
            let value = operation(step)?;
            Ok(Box::new(move || _ = answer.send(value)))
        }));
        queued.map_err(|_| StoreError::Refused("the disk can't keep up".into()))?;
        answered
            .await
            .map_err(|_| StoreError::Unknown(self.failure().unwrap_or("the database failed".into())))
    }

    pub(super) fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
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

impl Thread {
    fn run(mut self, queued: &mpsc::Receiver<Operation>, failure: &Mutex<Option<String>>) {
        let (mut swept, mut stopping) = (Instant::now(), false);
        while !stopping {
            let first = queued.recv_timeout(SWEEP);
            stopping = matches!(first, Err(mpsc::RecvTimeoutError::Disconnected));
            let batch = first.into_iter().chain(queued.try_iter().take(MOST_STEPS)).collect();
            let sweep = stopping || swept.elapsed() >= SWEEP;
            let mut outcome = self.commit(batch, sweep);
            if sweep {
                swept = Instant::now();
                outcome = outcome.and_then(|()| self.scrub(stopping));
            }
            let error = outcome.err().map(|error| format!("the database failed: {error:#}"));
            if let Some(error) = &error {
                self.database.take_if(|_| self.file.is_some());
                if failure.lock().is_none() {
                    tracing::error!(error);
                }
            }
            *failure.lock() = error;
        }
    }

    fn commit(&mut self, batch: Vec<Operation>, sweep: bool) -> anyhow::Result<()> {
        let database = match &self.database {
            Some(database) => database,
            None => self.database.insert(open(self.file.as_deref())?),
        };
        let transaction = database.begin_write()?;
        let mut step = Step {
            transaction: &transaction,
            now_ms: now_ms(),
            wrote: false,
            removed: false,
        };
        if sweep {
            step.sweep_sessions()?;
            step.sweep_dead_letters()?;
        }
        let answers = batch
            .into_iter()
            .map(|operation| operation(&mut step))
            .collect::<anyhow::Result<Vec<_>>>()?;
        if step.removed {
            transaction.open_table(META)?.insert(SCRUB_DUE, 1)?;
        }
        if step.wrote {
            transaction.commit()?;
            self.last_write = Instant::now();
        } else {
            transaction.abort()?;
        }
        answers.into_iter().for_each(|answer| answer());
        Ok(())
    }

    /// Copies what is live to a new file, so that an erased session's text does not linger in freed pages.
    fn scrub(&mut self, stopping: bool) -> anyhow::Result<()> {
        let (Some(file), Some(database)) = (&self.file, &self.database) else {
            return Ok(());
        };
        let source = database.begin_read()?;
        let lull = LULL + Duration::from_secs(std::fs::metadata(file)?.len() / LULL_BYTES_PER_SECOND);
        let waiting =
            self.last_write.elapsed() < lull || self.scrub_failed.is_some_and(|at| at.elapsed() < SCRUB_RETRY);
        if source.open_table(META)?.get(SCRUB_DUE)?.is_none() || waiting && !stopping {
            return Ok(());
        }
        let fresh = file.with_extension("new");
        if let Err(error) = copy(&source, &fresh) {
            // Most likely the disk is nearly full, and the live file needs what room there is.
            let _ = std::fs::remove_file(&fresh);
            self.scrub_failed = Some(Instant::now());
            tracing::warn!(%error, "could not rewrite the database, so it may still hold erased text");
            return Ok(());
        }
        drop((source, self.database.take()));
        std::fs::rename(&fresh, file)?;
        // Later commits are durable only if the rename is. Windows can't open a folder, and has no need to.
        if cfg!(unix) {
            std::fs::File::open(std::path::absolute(file)?.parent().unwrap_or(file))?.sync_all()?;
        }
        self.database = Some(open(Some(file))?);
        Ok(())
    }
}

fn copy(source: &redb::ReadTransaction, file: &Path) -> anyhow::Result<()> {
    std::fs::File::create(file)?;
    let database = open(Some(file))?;
    let target = database.begin_write()?;
    sessions::copy_tables(source, &target)?;
    queue::copy_tables(source, &target)?;
    Ok(target.commit()?)
}

fn open(file: Option<&Path>) -> anyhow::Result<Database> {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    let database = match file {
        None => builder.create_with_backend(redb::backends::InMemoryBackend::new())?,
        Some(file) => builder.create(file).map_err(|error| match error {
            DatabaseError::DatabaseAlreadyOpen => {
                anyhow!(
                    "another Plenum is using {}: stop it, or pass another --data-dir",
                    file.display()
                )
            }
            error => anyhow!("cannot open {} ({error}): pass another --data-dir", file.display()),
        })?,
    };
    let transaction = database.begin_write()?;
    {
        let mut meta = transaction.open_table(META)?;
        let format = meta.get("format")?.map_or(log::FORMAT, |format| format.value());
        ensure!(
            format <= log::FORMAT,
            "the data folder has format {format}, from a later Plenum: upgrade to open it"
        );
        meta.insert("format", format)?;
    }
    transaction.commit()?;
    Ok(database)
}

pub(super) fn copy_table<K: redb::Key, V: redb::Value>(
    table: TableDefinition<K, V>,
    source: &redb::ReadTransaction,
    target: &WriteTransaction,
) -> anyhow::Result<()> {
    let rows = match source.open_table(table) {
        Err(redb::TableError::TableDoesNotExist(_)) => return Ok(()),
        rows => rows?,
    };
    let mut copy = target.open_table(table)?;
    for row in rows.iter()? {
        let (key, value) = row?;
        copy.insert(key.value(), value.value())?;
    }
    Ok(())
}
