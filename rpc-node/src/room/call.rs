//! A command on its way through a room, and the way back to whoever sent it.

use std::sync::Arc;

use plenum_proto::Problem;
use plenum_proto::link::reply::Answer;
use plenum_proto::link::{Reply, downstream};
use tokio::sync::oneshot;
use tokio::time::Instant;
use tracing::Span;

use crate::link::Peer;
use crate::session::{Request, Session};

pub(crate) struct Call {
    pub(crate) request: Request,
    pub(crate) responder: Responder,
    pub(crate) received: Instant,
    pub(crate) deadline: Instant,
    pub(crate) span: Span,
}

pub(crate) enum Responder {
    /// A gateway, and its number for the call.
    Link(Arc<Peer>, u64),
    /// A task on this node, which gets the session as the command left it.
    Local(oneshot::Sender<Result<Session, Problem>>),
}

impl Call {
    /// Past its deadline, or on a link whose gateway has by now taken it elsewhere.
    pub(super) fn is_overdue(&self, now: Instant) -> bool {
        now >= self.deadline || matches!(&self.responder, Responder::Link(peer, _) if !peer.is_live(now))
    }

    pub(super) fn respond(self, outcome: Result<Answer, Problem>, replayed: bool, session: &Session) {
        match (outcome, self.responder) {
            (Ok(_), Responder::Local(waiter)) => _ = waiter.send(Ok(session.clone())),
            (outcome, responder) => responder.reply(outcome, replayed),
        }
    }

    pub(crate) fn refuse(self, problem: Problem) {
        self.responder.reply(Err(problem), false);
    }
}

impl Responder {
    pub(crate) fn reply(self, outcome: Result<Answer, Problem>, replayed: bool) {
        match (self, outcome) {
            (Self::Link(peer, id), outcome) => {
                let answer = Some(outcome.unwrap_or_else(|problem| Answer::Failure(problem.into())));
                peer.send(id, downstream::Kind::Reply(Reply { answer, replayed }));
            }
            (Self::Local(waiter), Err(problem)) => _ = waiter.send(Err(problem)),
            (Self::Local(_), Ok(_)) => {}
        }
    }

    /// Whether so much waits to be sent this way that no more should be made.
    pub(super) fn is_backed_up(&self) -> bool {
        matches!(self, Self::Link(peer, _) if peer.is_backed_up())
    }
}
