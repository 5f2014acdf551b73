//! Counts WebSockets and event streams, in all and for each identity, and paces their closing.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use plenum_api::{ErrorCode, Problem, Role};
use plenum_proto::{Caller, Subject};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, WaitForCancellationFuture};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{Connection, InUse};

/// A stopping gateway closes a batch this often, so that the others are not met by all its clients at once.
const BATCH_GAP: Duration = Duration::from_millis(100);
const SMALLEST_BATCH: usize = 100;
const MOST_BATCHES: usize = 100;
/// A link is shared: a projector's may be embedded in every screen of a building.
const PEOPLE_PER_LINK: usize = 64;

pub(crate) struct Sockets {
    pub(crate) limit: usize,
    limit_per_identity: usize,
    /// Only a socket that holds a stream takes one, so strangers can't use them up.
    places: Arc<Semaphore>,
    streams_by_identity: Mutex<HashMap<Subject, usize>>,
    open: TaskTracker,
    draining: CancellationToken,
    /// How many have been given their moment to close.
    dismissed: AtomicUsize,
    /// How many share a moment.
    batch: AtomicUsize,
}

/// Held while a socket has a stream.
pub(crate) struct Place {
    _permit: OwnedSemaphorePermit,
    _connection: InUse,
}

/// One of the streams that an identity may hold.
pub(crate) struct IdentityShare {
    sockets: Arc<Sockets>,
    subject: Subject,
}

impl Sockets {
    pub(crate) fn new(limit: usize, limit_per_identity: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            limit_per_identity,
            places: Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS))),
            streams_by_identity: Mutex::default(),
            open: TaskTracker::new(),
            draining: CancellationToken::new(),
            dismissed: AtomicUsize::new(0),
            batch: AtomicUsize::new(1),
        })
    }

    /// A drain waits for the token that this returns.
    pub(crate) fn admit(&self) -> Result<TaskTrackerToken, Problem> {
        if self.is_draining() {
            return Err(ErrorCode::Unavailable.because("This gateway is stopping. Connect again to reach another."));
        }
        if self.places.available_permits() == 0 {
            return Err(self.full());
        }
        Ok(self.open.token())
    }

    pub(crate) fn place(&self, connection: &Arc<Connection>) -> Result<Place, Problem> {
        let permit = self.places.clone().try_acquire_owned().map_err(|_| self.full())?;
        connection.mark_known();
        Ok(Place {
            _permit: permit,
            _connection: connection.start_use(),
        })
    }

    pub(crate) fn share_for(self: &Arc<Self>, caller: Caller) -> Result<IdentityShare, Problem> {
        let people = if caller.role() == Role::Participant {
            1
        } else {
            PEOPLE_PER_LINK
        };
        let limit = self.limit_per_identity.saturating_mul(people);
        let mut held = self.streams_by_identity.lock();
        if held.get(&caller.who()).is_some_and(|streams| *streams >= limit) {
            return Err(ErrorCode::TooManyStreams.because(format!("One token may hold {limit} sockets. Close a tab.")));
        }
        *held.entry(caller.who()).or_default() += 1;
        Ok(IdentityShare {
            sockets: self.clone(),
            subject: caller.who(),
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    pub(crate) fn drain_begun(&self) -> WaitForCancellationFuture<'_> {
        self.draining.cancelled()
    }

    /// Tells every socket to close, each in its turn, and waits until they have.
    pub(crate) async fn drain(&self) {
        let batch = SMALLEST_BATCH.max(self.len().div_ceil(MOST_BATCHES));
        self.batch.store(batch, Relaxed);
        self.draining.cancel();
        self.open.close();
        self.open.wait().await;
    }

    /// For a socket that has seen the drain begin: how long it stays.
    pub(crate) fn turn_to_close(&self) -> Duration {
        BATCH_GAP * (self.dismissed.fetch_add(1, Relaxed) / self.batch.load(Relaxed)) as u32
    }

    fn full(&self) -> Problem {
        ErrorCode::Overloaded.because(format!("This gateway holds its limit of {} sockets.", self.limit))
    }
}

impl Drop for IdentityShare {
    fn drop(&mut self) {
        if let Entry::Occupied(mut streams) = self.sockets.streams_by_identity.lock().entry(self.subject) {
            *streams.get_mut() -= 1;
            if *streams.get() == 0 {
                streams.remove();
            }
        }
    }
}
