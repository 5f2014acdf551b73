//! Open connections, within the limit on files. At the limit, one that is idle makes way for the new one.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::{AbortHandle, JoinHandle};

use super::backlogs::Backlogs;

/// Time for a new connection to show its token, before it counts as worth less than one that has.
const GRACE: Duration = Duration::from_secs(1);
/// How long a new connection waits for the file of one that was closed for it.
const HANDOVER: Duration = Duration::from_millis(250);

pub(crate) struct Connections {
    files: Arc<Semaphore>,
    idle: Mutex<Idle>,
    pub(super) backlogs: Arc<Backlogs>,
}

#[derive(Default)]
struct Idle {
    serial: u64,
    /// Those that never showed a token, the longest idle first.
    strangers: BTreeMap<u64, (Instant, Weak<Connection>)>,
    known: BTreeMap<u64, (Instant, Weak<Connection>)>,
}

/// One client's connection, whether it carries requests or has become a WebSocket.
pub(crate) struct Connection {
    pub(super) connections: Arc<Connections>,
    state: Mutex<State>,
    _file: OwnedSemaphorePermit,
}

#[derive(Default)]
struct State {
    /// The task that owns the socket.
    task: Option<AbortHandle>,
    /// Its place among the idle.
    serial: Option<u64>,
    uses: u32,
    is_known: bool,
    is_closed: bool,
}

/// Keeps a connection from being closed as idle.
pub(crate) struct InUse(Arc<Connection>);

impl Connections {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            files: Arc::new(Semaphore::new(limit)),
            idle: Mutex::default(),
            backlogs: Arc::default(),
        })
    }

    /// `None` when every connection is in use.
    pub(crate) async fn open(self: &Arc<Self>) -> Option<Arc<Connection>> {
        if let Some(connection) = self.try_open() {
            return Some(connection);
        }
        let closed = self.idle.lock().take_least_useful()?;
        if let Some(closed) = closed.upgrade() {
            closed.close();
        }
        let file = tokio::time::timeout(HANDOVER, self.files.clone().acquire_owned()).await;
        Some(self.register(file.ok()?.ok()?))
    }

    pub(crate) fn try_open(self: &Arc<Self>) -> Option<Arc<Connection>> {
        Some(self.register(self.files.clone().try_acquire_owned().ok()?))
    }

    fn register(self: &Arc<Self>, file: OwnedSemaphorePermit) -> Arc<Connection> {
        let connection = Arc::new(Connection {
            connections: self.clone(),
            state: Mutex::default(),
            _file: file,
        });
        connection.list_as_idle(&mut connection.state.lock());
        connection
    }
}

impl Idle {
    fn take_least_useful(&mut self) -> Option<Weak<Connection>> {
        let since = |list: &BTreeMap<_, (Instant, _)>| list.first_key_value().map(|(_, (since, _))| *since);
        let list = match (since(&self.strangers), since(&self.known)) {
            (Some(stranger), Some(known)) if stranger.elapsed() < GRACE && known < stranger => &mut self.known,
            (Some(_), _) => &mut self.strangers,
            (None, _) => &mut self.known,
        };
        let (_, (_, connection)) = list.pop_first()?;
        Some(connection)
    }
}

impl Connection {
    /// Starts the task that owns it from now on, which is ended if the connection must close.
    pub(crate) fn hand_to(&self, spawn: impl FnOnce() -> JoinHandle<()>) {
        // Under the lock, so that a task which hands it on at once comes second.
        let mut state = self.state.lock();
        let task = spawn().abort_handle();
        if state.is_closed {
            task.abort();
        }
        state.task = Some(task);
    }

    pub(crate) fn start_use(self: &Arc<Self>) -> InUse {
        let mut state = self.state.lock();
        state.uses += 1;
        self.unlist(&mut state);
        InUse(self.clone())
    }

    /// Its client has shown a token.
    pub(crate) fn mark_known(&self) {
        self.state.lock().is_known = true;
    }

    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        if let Some(task) = &state.task {
            task.abort();
        }
    }

    #[cfg(test)]
    pub(crate) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    fn list_as_idle(self: &Arc<Self>, state: &mut State) {
        let mut idle = self.connections.idle.lock();
        idle.serial += 1;
        let serial = idle.serial;
        let list = if state.is_known {
            &mut idle.known
        } else {
            &mut idle.strangers
        };
        list.insert(serial, (Instant::now(), Arc::downgrade(self)));
        state.serial = Some(serial);
    }

    fn unlist(&self, state: &mut State) {
        if let Some(serial) = state.serial.take() {
            let mut idle = self.connections.idle.lock();
            if idle.known.remove(&serial).is_none() {
                idle.strangers.remove(&serial);
            }
        }
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.uses -= 1;
        if state.uses == 0 {
            self.0.list_as_idle(&mut state);
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.unlist(&mut self.state.lock());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strangers_make_way_before_the_known_and_one_in_use_never_does() {
        let connections = Connections::new(4);
        let [in_use, stranger, known, newcomer] = [(); 4].map(|()| connections.try_open().unwrap());
        let _use = in_use.start_use();
        known.mark_known();
        drop(known.start_use());
        drop(newcomer.start_use());
        assert!(connections.try_open().is_none());
        for expected in [&stranger, &known, &newcomer] {
            let taken = connections.idle.lock().take_least_useful().unwrap();
            assert!(Arc::ptr_eq(&taken.upgrade().unwrap(), expected));
        }
        assert!(connections.idle.lock().take_least_useful().is_none());
    }
}
