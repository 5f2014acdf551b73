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
pub(crate) enum Standing {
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
    standing: AtomicU8,
    waiters: Mutex<Waiters>,
}

#[derive(Default)]
struct Waiters {
    /// `None` is sent for a call that was declined.
    calls: HashMap<u64, oneshot::Sender<Option<Reply>>>,
    streams: HashMap<u64, Arc<dyn StreamSink>>,
}

impl Link {
    pub(super) fn new(node: SocketAddr, client: NodeClient<Channel>, outbox: mpsc::Sender<Upstream>) -> Arc<Self> {
        let (closed, standing) = (CancellationToken::new(), AtomicU8::new(u8::MAX));
        Arc::new(Self {
            node,
            closed,
            client,
            outbox,
            status: Mutex::default(),
            standing,
            waiters: Mutex::default(),
        })
    }

    pub(crate) fn status(&self) -> NodeStatus {
        self.status.lock().clone()
    }

    pub(crate) fn standing(&self) -> Standing {
        match self.standing.load(Relaxed) {
            0 => Standing::Ready,
            1 => Standing::Leaving,
            _ => Standing::Unready,
        }
    }

    /// Returns whether this is the first report, or changes the node's standing.
    pub(super) fn report(&self, status: NodeStatus, listed: bool) -> bool {
        let standing = match &status {
            status if !status.unready.is_empty() => Standing::Unready,
            status if status.draining || !listed => Standing::Leaving,
            _ => Standing::Ready,
        };
        *self.status.lock() = status;
        self.standing.swap(standing as u8, Relaxed) != standing as u8
    }

    /// The calls and the streams that are open.
    pub(crate) fn load(&self) -> (usize, usize) {
        let waiters = self.waiters.lock();
        (waiters.calls.len(), waiters.streams.len())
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
                sink.into_iter()
                    .zip([message])
                    .for_each(|(sink, message)| sink.receive(id, message));
            }
            (None, None) => {}
        }
    }

    pub(super) fn close(&self) {
        self.closed.cancel();
        *self.waiters.lock() = Waiters::default();
    }
}
