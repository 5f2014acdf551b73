//! Takes a call to a node, and to the next if that one is full or goes away. Its key makes the repeat harmless.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use plenum_proto::command::Action;
use plenum_proto::link::call::Request;
use plenum_proto::link::reply::Answer;
use plenum_proto::link::{Call, Reply};
use plenum_proto::{Code, Problem, SessionId};
use tokio::time::{Instant, timeout_at};

use super::{Fleet, Link, Placement, Standing};

/// Lets the node's own refusal, which names the cause, arrive before the gateway gives up.
const GRACE: Duration = Duration::from_millis(250);
/// A link that has just broken may still be listed for a moment.
const PAUSE: Duration = Duration::from_millis(5);

impl Fleet {
    /// `home` is the link on which this gateway already streams the session. Also returns whether it was a replay.
    pub(crate) async fn call(
        &self,
        call: Call,
        home: Option<Arc<Link>>,
        timeout: Duration,
    ) -> Result<(Answer, bool), Problem> {
        let _waiting = self.pressure.wait(SessionId(call.session));
        let deadline = Instant::now() + timeout;
        let attempts = async {
            let (mut declined, mut repeated, mut home) = (Vec::new(), false, home);
            loop {
                let Placement { link, insist } =
                    self.next_placement(SessionId(call.session), &mut home, &declined).await;
                let mut attempt = Call { insist, ..call.clone() };
                let left = deadline.saturating_duration_since(Instant::now());
                attempt.context.get_or_insert_default().timeout_ms = left.as_millis() as u32;
                match link.call(self.next_id(), attempt).await {
                    Ok(Some(reply)) => break (reply, repeated),
                    Ok(None) => declined.push(link.node),
                    Err(_) => {
                        repeated = true;
                        tokio::time::sleep(PAUSE).await;
                    }
                }
            }
        };
        let (reply, repeated) = timeout_at(deadline + GRACE, attempts).await.map_err(|_| no_answer())?;
        let erasing = matches!(&call.request, Some(Request::Command(command)) if matches!(command.action, Some(Action::Erase(_))));
        let replayed = reply.replayed && !repeated;
        match answer(reply) {
            // Erasing takes the key with it, so an earlier attempt that worked looks like this.
            Err(problem) if erasing && repeated && problem.code == Code::SessionNotFound => {
                Ok((Answer::Body(Bytes::new()), false))
            }
            outcome => Ok((outcome?, replayed)),
        }
    }

    pub(crate) async fn export(
        &self,
        call: Call,
        mut home: Option<Arc<Link>>,
        timeout: Duration,
    ) -> Result<impl Stream<Item = Result<Bytes, tonic::Status>> + use<>, Problem> {
        let attempts = async {
            loop {
                let link = self.next_placement(SessionId(call.session), &mut home, &[]).await.link;
                let start = async {
                    let mut pieces = link
                        .client
                        .clone()
                        .export(self.proven(call.clone()))
                        .await
                        .ok()?
                        .into_inner();
                    Some((pieces.message().await.ok()??, pieces))
                };
                match link.closed.run_until_cancelled(start).await.flatten() {
                    Some(started) => break started,
                    None => tokio::time::sleep(PAUSE * 10).await,
                }
            }
        };
        let (first, rest) = tokio::time::timeout(timeout, attempts).await.map_err(|_| no_answer())?;
        let first = Reply {
            answer: Some(answer(first)?),
            replayed: false,
        };
        Ok(stream::iter([Ok(first)]).chain(rest).map(|piece| match piece?.answer {
            Some(Answer::Body(bytes)) => Ok(bytes),
            _ => Err(tonic::Status::internal("an export holds only pieces of a file")),
        }))
    }

    /// Tries `home` once, and then waits until there is a node.
    async fn next_placement(
        &self,
        session: SessionId,
        home: &mut Option<Arc<Link>>,
        declined: &[std::net::SocketAddr],
    ) -> Placement {
        if let Some(link) = home.take().filter(|link| link.standing() == Standing::Ready) {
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

fn answer(reply: Reply) -> Result<Answer, Problem> {
    match reply.answer {
        Some(Answer::Failure(failure)) => Err(failure.into()),
        answer => answer.ok_or_else(no_answer),
    }
}

fn no_answer() -> Problem {
    Code::Unavailable.because("No node answered in time. Try again with the same Idempotency-Key.")
}
