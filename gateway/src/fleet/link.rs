//! One link to one node: many calls and virtual streams on a single gRPC stream.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use foldhash::HashMap;
use parking_lot::Mutex;
use plenum_proto::link::node_client::NodeClient;
use plenum_proto::link::{Call, Downstream, NodeStatus, Reply, Upstream, downstream, upstream};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

/// How gladly a node is used, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Readiness {
    Ready,
    /// It is draining, or no longer listed. It still works, if there is no other.
    Leaving,
    /// It can't reach its store, and can only answer from memory.
    Unready,
}

/// Takes what a node sends on one virtual stream. It must not wait, since the whole link does meanwhile.
pub(crate) trait StreamSink: Send + Sync {
    fn receive(self: Arc<Self>, id: u64, message: downstream::Kind);
}

pub(crate) struct Link {
    pub(crate) node: SocketAddr,
    pub(crate) closed: CancellationToken,
    /// On the same connection, for exports.
    pub(super) client: NodeClient<Channel>,
    outbox: mpsc::Sender<Upstream>,
    status: Mutex<NodeStatus>,
    readiness: AtomicU8,
    waiters: Mutex<Waiters>,
}

#[derive(Default)]
struct Waiters {
    /// `None` is sent for a call that was declined.
    calls: HashMap<u64, oneshot::Sender<Option<Reply>>>,
    streams: HashMap<u64, Arc<dyn StreamSink>>,
}

/// What this gateway has open on a link.
pub(crate) struct Load {
    pub(crate) calls: usize,
    pub(crate) streams: usize,
}

impl Load {
    pub(super) fn is_idle(&self) -> bool {
        self.calls == 0 && self.streams == 0
    }
}

impl Link {
    pub(super) fn new(node: SocketAddr, client: NodeClient<Channel>, outbox: mpsc::Sender<Upstream>) -> Arc<Self> {
        Arc::new(Self {
            node,
            closed: CancellationToken::new(),
            client,
            outbox,
            status: Mutex::default(),
            readiness: AtomicU8::new(u8::MAX),
            waiters: Mutex::default(),
        })
    }

    pub(crate) fn status(&self) -> NodeStatus {
        self.status.lock().clone()
    }

    pub(crate) fn readiness(&self) -> Readiness {
        match self.readiness.load(Relaxed) {
            0 => Readiness::Ready,
            1 => Readiness::Leaving,
            _ => Readiness::Unready,
        }
    }

    /// Returns whether this is the first report, or changes the node's readiness.
    pub(super) fn report(&self, status: NodeStatus, listed: bool) -> bool {
        let readiness = match &status {
            status if !status.unready.is_empty() => Readiness::Unready,
            status if status.draining || !listed => Readiness::Leaving,
            _ => Readiness::Ready,
        };
        *self.status.lock() = status;
        self.readiness.swap(readiness as u8, Relaxed) != readiness as u8
    }

    pub(crate) fn load(&self) -> Load {
        let waiters = self.waiters.lock();
        Load {
            calls: waiters.calls.len(),
            streams: waiters.streams.len(),
        }
    }

    /// A node that takes nothing for long enough to fill the outbox loses its link.
    pub(crate) fn send(&self, id: u64, kind: upstream::Kind) {
        if self.outbox.try_send(Upstream { id, kind: Some(kind) }).is_err() {
            self.closed.cancel();
        }
    }

    /// The answer fails if the link closes first.
    pub(super) fn call(&self, id: u64, call: Call) -> oneshot::Receiver<Option<Reply>> {
        let (waiter, answer) = oneshot::channel();
        let mut waiters = self.waiters.lock();
        if !self.outbox.is_closed() && !self.closed.is_cancelled() {
            waiters.calls.insert(id, waiter);
            drop(waiters);
            self.send(id, upstream::Kind::Call(call));
        }
        answer
    }

    pub(crate) fn open_stream(&self, id: u64, sink: Arc<dyn StreamSink>) {
        self.waiters.lock().streams.insert(id, sink);
    }

    pub(crate) fn close_stream(&self, id: u64) {
        self.waiters.lock().streams.remove(&id);
        self.send(id, upstream::Kind::Unsubscribe(Default::default()));
    }

    pub(super) fn dispatch(&self, Downstream { id, kind }: Downstream) {
        let mut waiters = self.waiters.lock();
        match (kind, waiters.calls.remove(&id)) {
            (Some(downstream::Kind::Reply(reply)), Some(waiter)) => _ = waiter.send(Some(reply)),
            (_, Some(waiter)) => _ = waiter.send(None),
            (Some(message), None) => {
                let sink = waiters.streams.get(&id).cloned();
                drop(waiters);
                if let Some(sink) = sink {
                    sink.receive(id, message);
                }
            }
            (None, None) => {}
        }
    }

    pub(super) fn close(&self) {
        self.closed.cancel();
        *self.waiters.lock() = Waiters::default();
    }
}
