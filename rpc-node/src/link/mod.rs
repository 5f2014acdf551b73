//! The node's end of the links from gateways.

mod admin;
mod backup;
mod capacity;
mod download;
mod gateway;
mod reader;
mod server;
mod status;

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use plenum_api::{ErrorCode, Problem};
use plenum_proto::link::node_server::Node;
use plenum_proto::link::reply::Content;
use plenum_proto::link::{self, BackupPiece, DownstreamBatch, Reply, UpstreamBatch};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status, Streaming};

use self::capacity::Capacity;
use self::gateway::Gateway;
pub(crate) use self::server::serve;
use crate::room::Rooms;
use crate::session;

pub(crate) struct Links {
    rooms: Arc<Rooms>,
    capacity: Arc<Capacity>,
    exports: Arc<Semaphore>,
    /// Cancelled when the node starts to stop.
    draining: CancellationToken,
    /// Cancelled when it will wait no longer for gateways to leave.
    pub(crate) closing: CancellationToken,
    pub(crate) readers: TaskTracker,
}

impl Links {
    pub(crate) fn new(rooms: Arc<Rooms>, max_streams: u32, draining: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            rooms,
            capacity: Capacity::new(max_streams),
            exports: Arc::new(Semaphore::new(download::MOST_EXPORTS)),
            draining,
            closing: CancellationToken::new(),
            readers: TaskTracker::new(),
        })
    }
}

struct Service(Arc<Links>);

#[tonic::async_trait]
impl Node for Service {
    type LinkStream = BoxStream<'static, Result<DownstreamBatch, Status>>;
    type DownloadStream = BoxStream<'static, Result<Reply, Status>>;

    async fn link(&self, request: Request<Streaming<UpstreamBatch>>) -> Result<Response<Self::LinkStream>, Status> {
        let links = &self.0;
        let (gateway, downstream) = Gateway::open(&links.closing);
        links
            .readers
            .spawn(reader::run(links.clone(), gateway, request.into_inner()));
        Ok(Response::new(downstream.map(Ok).boxed()))
    }

    async fn download(&self, request: Request<link::Call>) -> Result<Response<Self::DownloadStream>, Status> {
        Ok(Response::new(download::run(&self.0, request.into_inner()).await))
    }

    async fn restore(&self, request: Request<Streaming<BackupPiece>>) -> Result<Response<Reply>, Status> {
        let outcome = backup::restore(&self.0.rooms, request.into_inner()).await;
        Ok(Response::new(reply(outcome)))
    }
}

fn reply(outcome: Result<Content, Problem>) -> Reply {
    Reply {
        content: Some(outcome.unwrap_or_else(|problem| Content::Failure(problem.into()))),
        replayed: false,
    }
}

/// The session's part of a call.
fn request(call: link::Call) -> Result<session::Request, Problem> {
    let caller = call.context.and_then(|context| context.caller);
    if let Some(caller) = caller
        && let Some(link::call::Request::Command(command)) = call.request
        && let Some(action) = command.action
    {
        return Ok(session::Request {
            key: call.key,
            replay_only: call.replay_only,
            ..session::Request::new(caller, command.target, action)
        });
    }
    Err(needs_newer_node())
}

fn needs_newer_node() -> Problem {
    ErrorCode::Unavailable.because("This request needs a newer node. Try again once the upgrade is over.")
}
