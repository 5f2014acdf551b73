//! Long-lived connections: WebSockets and event streams. This counts them, and paces their closing.

mod conversation;
#[cfg(test)]
#[cfg(feature = "long-tests")]
mod echo;
pub(crate) mod sse;
pub(crate) mod upgrade;
mod websocket;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use plenum_proto::{Code, Problem};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::Gateway;
use crate::limits::Priority;

/// A stopping gateway closes a batch this often, so that the others are not met by all its clients at once.
const BATCH_GAP: Duration = Duration::from_millis(100);
const SMALLEST_BATCH: usize = 100;
const MOST_BATCHES: usize = 100;

pub(crate) struct Sockets {
    pub(crate) limit: usize,
    /// How long a new WebSocket has to subscribe.
    time_to_begin: Duration,
    open: TaskTracker,
    draining: CancellationToken,
    /// How many have been given their moment to close, and how many share a moment.
    dismissed: AtomicUsize,
    batch: AtomicUsize,
}

impl Sockets {
    pub(crate) fn new(limit: usize, time_to_begin: Duration) -> Self {
        Self {
            limit,
            time_to_begin,
            open: TaskTracker::new(),
            draining: CancellationToken::new(),
            dismissed: 0.into(),
            batch: 1.into(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// Tells every socket to close, each in its turn, and waits until they have.
    pub(crate) async fn drain(&self) {
        self.batch
            .store(SMALLEST_BATCH.max(self.len().div_ceil(MOST_BATCHES)), Relaxed);
        self.draining.cancel();
        self.open.close();
        self.open.wait().await;
    }

    /// For a socket that has seen the drain begin: how long it stays.
    fn turn_to_close(&self) -> Duration {
        BATCH_GAP * (self.dismissed.fetch_add(1, Relaxed) / self.batch.load(Relaxed)) as u32
    }
}

/// A place for one more socket, which it holds until it closes.
fn admit(gateway: &Arc<Gateway>) -> Result<TaskTrackerToken, Problem> {
    let sockets = &gateway.sockets;
    if sockets.is_draining() {
        return Err(Code::Unavailable.because("This gateway is stopping. Connect again to reach another."));
    }
    if sockets.len() >= sockets.limit {
        return Err(Code::Overloaded.because(format!("This gateway holds its limit of {} sockets.", sockets.limit)));
    }
    gateway.pressure.admit(Priority::NewSocket, None)?;
    Ok(sockets.open.token())
}
