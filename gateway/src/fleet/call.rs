//! Takes a call to a node, and to the next if that one is full or goes away. Its key makes the repeat harmless.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use plenum_api::{ErrorCode, Problem, SessionId};
use plenum_proto::command::Action;
use plenum_proto::link::call::Request;
use plenum_proto::link::reply::Content;
use plenum_proto::link::{Call, Reply};
use tokio::time::{Instant, timeout_at};

use super::{Fleet, Link, Placement, Readiness};

/// Lets the node's own refusal, which names the cause, arrive before the gateway gives up.
const GRACE: Duration = Duration::from_millis(250);
/// A link that has just broken may still be listed for a moment.
const PAUSE: Duration = Duration::from_millis(5);

pub(crate) struct Answer {
    pub(crate) content: Content,
    /// The command had taken effect before this call.
    pub(crate) is_replay: bool,
}

impl Fleet {
    /// `home` is the link on which this gateway already streams the session.
    pub(crate) async fn call(
        &self,
        call: Call,
        mut home: Option<Arc<Link>>,
        timeout: Duration,
    ) -> Result<Answer, Problem> {
        let session = SessionId(call.session);
        let _waiting = self.pressure.wait(session);
        let deadline = Instant::now() + timeout;
        let mut is_repeated = false;
        let attempts = async {
            let mut declined = Vec::new();
            loop {
                let Placement { link, insist } = self.next_placement(session, &mut home, &declined).await;
                let mut attempt = Call { insist, ..call.clone() };
                let left = deadline.saturating_duration_since(Instant::now());
                attempt.context.get_or_insert_default().timeout_ms = left.as_millis() as u32;
                match link.call(self.next_id(), attempt).await {
                    Ok(Some(reply)) => break reply,
                    Ok(None) => declined.push(link.node),
                    Err(_) => {
                        is_repeated = true;
                        tokio::time::sleep(PAUSE).await;
                    }
                }
            }
        };
        let reply = timeout_at(deadline + GRACE, attempts).await.map_err(|_| no_answer())?;
        let is_replay = reply.replayed && !is_repeated;
        let content = match content_of(reply) {
            // Erasing takes the key with it, so an earlier attempt that worked looks like this.
            Err(problem) if problem.code == ErrorCode::SessionNotFound && is_repeated && is_erasure(&call) => {
                Content::Body(Bytes::new())
            }
            outcome => outcome?,
        };
        Ok(Answer { content, is_replay })
    }

    /// Tries `home` once, and then waits until there is a node.
    pub(super) async fn next_placement(
        &self,
        session: SessionId,
        home: &mut Option<Arc<Link>>,
        declined: &[SocketAddr],
    ) -> Placement {
        if let Some(link) = home.take().filter(|link| link.readiness() == Readiness::Ready) {
            return Placement { link, insist: false };
        }
        loop {
            if let Some(placement) = self.place(session, declined) {
                return placement;
            }
            let _ = self.changes().wait_for(|links| !links.is_empty()).await;
        }
    }
}

fn is_erasure(call: &Call) -> bool {
    matches!(&call.request, Some(Request::Command(command)) if matches!(command.action, Some(Action::Erase(_))))
}

pub(super) fn content_of(reply: Reply) -> Result<Content, Problem> {
    match reply.content {
        Some(Content::Failure(failure)) => Err(failure.into()),
        content => content.ok_or_else(no_answer),
    }
}

pub(super) fn no_answer() -> Problem {
    ErrorCode::Unavailable.because("No node answered in time. Try again with the same Idempotency-Key.")
}
