//! The two ways to open a live stream.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::IntoResponse;
use futures_util::StreamExt;
use plenum_api::Cursor;

use super::Outcome;
use crate::calls::Gateway;
use crate::http::{Authorized, Visit};
use crate::socket;

pub(super) async fn websocket(
    State(gateway): State<Arc<Gateway>>,
    Extension(visit): Extension<Visit>,
    mut request: Request,
) -> Outcome {
    let accepted = socket::handshake::accept(request.headers())?;
    socket::start(gateway, &visit.connection, hyper::upgrade::on(&mut request))?;
    Ok(accepted)
}

pub(super) async fn events(Authorized { member, visit }: Authorized, headers: HeaderMap) -> Outcome {
    let last_id = headers.get("last-event-id").and_then(|id| id.to_str().ok());
    let frames = socket::sse::open(member, visit.connection, last_id.and_then(Cursor::parse)).await?;
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        // Tells nginx to pass each event on at once.
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, Body::from_stream(frames.map(Ok::<_, Infallible>))).into_response())
}
