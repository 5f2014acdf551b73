//! One stream as server-sent events.

use std::convert::Infallible;
use std::task::Poll;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use plenum_proto::{Code, Cursor};
use tokio::sync::oneshot;

use crate::fanout::{Outlet, Request};
use crate::http::{Member, Refusal};

/// Well inside a proxy's idle timeout.
const KEEPALIVE: Duration = Duration::from_secs(15);

pub(crate) async fn open(member: Member, headers: HeaderMap) -> Result<Response, Refusal> {
    let (gateway, outlet) = (member.gateway.clone(), Outlet::new(None));
    let after = headers
        .get("last-event-id")
        .and_then(|id| id.to_str().ok())
        .and_then(Cursor::parse);
    let subscribing = async {
        let (place, (verdict, decided)) = (super::admit(&gateway)?, oneshot::channel());
        let request = Request {
            after,
            reference: None,
            verdict: Some(verdict),
        };
        let subscription = gateway.hub.subscribe(member.token, outlet.clone(), request);
        decided
            .await
            .unwrap_or_else(|_| Err(Code::Unavailable.because("This gateway is stopping.")))?;
        Ok((place, subscription))
    };
    let (place, subscription) = member.charged(subscribing).await?;

    let mut keepalive = tokio::time::interval_at(tokio::time::Instant::now() + KEEPALIVE, KEEPALIVE);
    keepalive.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let frames = stream::poll_fn(move |context| match outlet.poll_take(context) {
        Poll::Ready(Some((frame, missed))) => {
            if missed {
                subscription.catch_up();
            }
            Poll::Ready(Some(frame))
        }
        Poll::Ready(None) => Poll::Ready(None),
        Poll::Pending => keepalive.poll_tick(context).map(|_| Some(Bytes::from_static(b":\n\n"))),
    });
    let turn_to_close = async move {
        gateway.sockets.draining.cancelled().await;
        tokio::time::sleep(gateway.sockets.turn_to_close()).await;
        drop(place);
    };
    // The second header tells nginx to pass each event on at once.
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((
        headers,
        Body::from_stream(frames.take_until(turn_to_close).map(Ok::<_, Infallible>)),
    )
        .into_response())
}
