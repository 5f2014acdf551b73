//! The node's end of the links from gateways.

mod capacity;
mod export;
mod peer;
mod reader;

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use plenum_ops::Health;
use plenum_proto::link::node_server::Node;
use plenum_proto::link::{self, DownstreamBatch, NodeStatus, Reply, UpstreamBatch};
use plenum_proto::transport::{PROOF_HEADER, batches};
use plenum_proto::{Code, Keyring, Problem};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status, Streaming};

pub(crate) use capacity::Capacity;
pub(crate) use peer::Peer;

use crate::room::Rooms;
use crate::session;

pub(crate) struct Links {
    pub(crate) rooms: Arc<Rooms>,
    pub(crate) keyring: Arc<Keyring>,
    pub(crate) capacity: Arc<Capacity>,
    /// Cancelled when the node starts to stop.
    pub(crate) draining: CancellationToken,
    /// Cancelled when it will wait no longer for gateways to leave.
    pub(crate) closing: CancellationToken,
    pub(crate) readers: TaskTracker,
}

impl Links {
    /// A node serves while any shard does: every node would fail the sessions of a dead shard alike.
    pub(crate) fn health(&self) -> Health {
        if self.draining.is_cancelled() {
            Health::Unready("draining".into())
        } else {
            self.store_health()
        }
    }

    fn store_health(&self) -> Health {
        let shards = self.rooms.store.shards();
        let reasons = shards.iter().filter_map(|shard| match &shard.health {
            Health::Ok => None,
            Health::Degraded(reason) | Health::Unready(reason) => Some(reason.as_str()),
        });
        let reasons = reasons.collect::<Vec<_>>().join("; ");
        if shards.iter().all(|shard| matches!(shard.health, Health::Unready(_))) {
            Health::Unready(reasons)
        } else if reasons.is_empty() {
            Health::Ok
        } else {
            Health::Degraded(reasons)
        }
    }

    fn status(&self) -> NodeStatus {
        let (streams, capacity, full) = self.capacity.load();
        let mut status = NodeStatus {
            draining: self.draining.is_cancelled(),
            full,
            streams,
            capacity,
            ..Default::default()
        };
        match self.store_health() {
            Health::Ok => {}
            Health::Degraded(reason) => status.degraded = reason,
            Health::Unready(reason) => status.unready = reason,
        }
        status
    }

    fn authenticate<T>(&self, request: &Request<T>) -> Result<(), Status> {
        let proof = request
            .metadata()
            .get(PROOF_HEADER)
            .and_then(|proof| proof.to_str().ok());
        if proof.is_some_and(|proof| self.keyring.accepts_link_proof(proof)) {
            return Ok(());
        }
        Err(Status::unauthenticated("the node has another PLENUM_SECRET"))
    }
}

/// Checks the fleet's secret before a byte of any message is read.
pub(crate) fn authenticator(links: Arc<Links>) -> impl tonic::service::Interceptor + Clone {
    move |request: Request<()>| links.authenticate(&request).map(|()| request)
}

pub(crate) struct Service(pub(crate) Arc<Links>);

#[tonic::async_trait]
impl Node for Service {
    type LinkStream = BoxStream<'static, Result<DownstreamBatch, Status>>;
    type ExportStream = BoxStream<'static, Result<Reply, Status>>;

    async fn link(&self, request: Request<Streaming<UpstreamBatch>>) -> Result<Response<Self::LinkStream>, Status> {
        let (peer, outbox) = Peer::new(&self.0.closing);
        let closed = peer.closed.clone().cancelled_owned();
        self.0
            .readers
            .spawn(reader::run(self.0.clone(), peer.clone(), request.into_inner()));
        let downstream = batches(outbox).map(move |(messages, bytes)| {
            peer.note_sent(bytes);
            Ok(DownstreamBatch { messages })
        });
        Ok(Response::new(downstream.take_until(closed).boxed()))
    }

    async fn export(&self, request: Request<link::Call>) -> Result<Response<Self::ExportStream>, Status> {
        Ok(Response::new(export::run(&self.0.rooms, request.into_inner()).await))
    }
}

/// The session's part of a call.
fn request(call: link::Call) -> Result<session::Request, Problem> {
    let caller = call.context.and_then(|context| context.caller);
    if let (Some(caller), Some(link::call::Request::Command(command))) = (caller, call.request)
        && let Some(action) = command.action
    {
        let request = session::Request::new(caller, command.target, action);
        return Ok(session::Request {
            key: call.key,
            replay_only: call.replay_only,
            ..request
        });
    }
    Err(Code::Unavailable.because("This request needs a newer node. Try again once the upgrade is over."))
}
