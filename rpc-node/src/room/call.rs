//! A command on its way through a room, and the way back to whoever sent it.

use std::sync::Arc;

use plenum_api::{ErrorCode, Problem, SessionId};
use plenum_proto::link::reply::Content;
use plenum_proto::link::{Reply, downstream};
use tokio::sync::oneshot;
use tokio::time::Instant;
use tracing::Span;

use crate::session::{Request, Session};

/// A gateway, as rooms see it.
pub(crate) trait Peer: Send + Sync {
    fn send(&self, session: SessionId, id: u64, message: downstream::Kind);

    /// False once the gateway may have taken its calls elsewhere.
    fn is_live(&self, now: Instant) -> bool;

    /// Whether it is behind, and wants tallies less often.
    fn is_strained(&self) -> bool;

    /// Whether what waits to be sent for this session is within its share of the link.
    fn has_room(&self, session: SessionId) -> bool;
}

/// A call or a stream, as its gateway numbered it.
#[derive(Clone)]
pub(crate) struct ReturnAddress {
    pub(crate) peer: Arc<dyn Peer>,
    pub(crate) session: SessionId,
    pub(crate) id: u64,
}

pub(crate) struct Call {
    pub(crate) request: Request,
    pub(crate) responder: Responder,
    pub(crate) received: Instant,
    pub(crate) deadline: Instant,
    pub(crate) span: Span,
}

/// Answers once. If it is dropped first, as in a panic, it tells the caller to try again.
pub(crate) struct Responder(Option<Destination>);

enum Destination {
    Gateway(ReturnAddress),
    Local(oneshot::Sender<Result<Session, Problem>>),
}

impl ReturnAddress {
    pub(crate) fn send(&self, message: downstream::Kind) {
        self.peer.send(self.session, self.id, message);
    }
}

impl PartialEq for ReturnAddress {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.peer, &other.peer) && self.id == other.id
    }
}

impl Call {
    /// A command that has stored a first part is never overdue, since it must not be left half done.
    pub(super) fn is_overdue(&self, now: Instant) -> bool {
        let is_abandoned = self.responder.peer().is_some_and(|peer| !peer.is_live(now));
        self.request.progress.is_none() && (now >= self.deadline || is_abandoned)
    }

    pub(super) fn respond(mut self, outcome: Result<Content, Problem>, replayed: bool, session: &Session) {
        let is_local = |destination: &mut Destination| matches!(destination, Destination::Local(_));
        match self.responder.0.take_if(is_local) {
            Some(Destination::Local(waiter)) => _ = waiter.send(outcome.map(|_| session.clone())),
            _ => self.responder.send(outcome, replayed),
        }
    }

    pub(crate) fn refuse(self, problem: Problem) {
        self.responder.reply(Err(problem));
    }
}

impl Responder {
    pub(crate) fn gateway(address: ReturnAddress) -> Self {
        Self(Some(Destination::Gateway(address)))
    }

    /// For a task on this node, which gets the session as the command left it.
    pub(super) fn local(waiter: oneshot::Sender<Result<Session, Problem>>) -> Self {
        Self(Some(Destination::Local(waiter)))
    }

    pub(super) fn peer(&self) -> Option<&Arc<dyn Peer>> {
        match &self.0 {
            Some(Destination::Gateway(address)) => Some(&address.peer),
            _ => None,
        }
    }

    pub(crate) fn reply(mut self, outcome: Result<Content, Problem>) {
        self.send(outcome, false);
    }

    fn send(&mut self, outcome: Result<Content, Problem>, replayed: bool) {
        match (self.0.take(), outcome) {
            (Some(Destination::Gateway(address)), outcome) => {
                let content = Some(outcome.unwrap_or_else(|problem| Content::Failure(problem.into())));
                address.send(downstream::Kind::Reply(Reply { content, replayed }));
            }
            (Some(Destination::Local(waiter)), Err(problem)) => _ = waiter.send(Err(problem)),
            (Some(Destination::Local(_)) | None, _) => {}
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if self.0.is_some() {
            self.send(Err(interrupted()), false);
        }
    }
}

pub(super) fn interrupted() -> Problem {
    ErrorCode::Unavailable.because("The server was interrupted. Try again with the same Idempotency-Key.")
}
