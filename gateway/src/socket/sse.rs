//! One stream as server-sent events.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, Stream, StreamExt};
use plenum_api::{Cursor, ErrorCode, Problem};
use tokio::sync::oneshot;
use tokio::time::{Instant, MissedTickBehavior};

use crate::calls::Member;
use crate::fanout::{Outlet, Request};
use crate::limits::Connection;

/// Well inside a proxy's idle timeout.
const KEEPALIVE: Duration = Duration::from_secs(15);

/// Waits for the node's decision, so that a refusal can be an HTTP error.
pub(crate) async fn open(
    member: Member,
    connection: Arc<Connection>,
    after: Option<Cursor>,
) -> Result<impl Stream<Item = Bytes>, Problem> {
    let gateway = member.gateway.clone();
    let open = gateway.admit_socket()?;
    let place = gateway.sockets.place(&connection)?;
    let outlet = Outlet::new(connection, None);
    let subscribing = async {
        let (decision, decided) = oneshot::channel();
        let request = Request {
            after,
            reference: None,
            decision: Some(decision),
        };
        let watch = gateway.watch(member.token, outlet.clone(), request)?;
        let stopping = |_| ErrorCode::Unavailable.because("This gateway is stopping.");
        decided.await.map_err(stopping)??;
        Ok(watch)
    };
    let watch = member.charged(subscribing).await?;

    let mut keepalive = tokio::time::interval_at(Instant::now() + KEEPALIVE, KEEPALIVE);
    keepalive.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let frames = stream::poll_fn(move |context| match outlet.poll_take(context) {
        Poll::Ready(Some((frame, missed))) => {
            if missed {
                watch.catch_up();
            }
            Poll::Ready(Some(frame))
        }
        Poll::Ready(None) => Poll::Ready(None),
        Poll::Pending => keepalive.poll_tick(context).map(|_| Some(Bytes::from_static(b":\n\n"))),
    });
    let turn_to_close = async move {
        let _held = (open, place);
        gateway.sockets.drain_begun().await;
        tokio::time::sleep(gateway.sockets.turn_to_close()).await;
    };
    Ok(frames.take_until(turn_to_close))
}
