//! What `plenum session`, `backup` and `restore` call, with a short-lived token made from the fleet's secret.

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use plenum_api::operator::{FoundSession, ListSessions};
use plenum_proto::link::admin_request::Kind;

use super::{BINARY, Outcome, respond};
use crate::http::Authorized;
use crate::http::body::Query;

pub(super) async fn find_session(Authorized { member, .. }: Authorized) -> Outcome {
    let session_id = member.find_as_operator(&member.target).await?;
    respond(StatusCode::OK, &FoundSession { session_id })
}

pub(super) async fn list_sessions(request: Authorized, Query(query): Query<ListSessions>) -> Outcome {
    let listing = Kind::ListSessions(query.page.unwrap_or_default());
    request.relay(StatusCode::OK, request.member.administer(listing).await?)
}

pub(super) async fn back_up(request: Authorized) -> Outcome {
    let pieces = request.member.back_up().await?;
    Ok(([(header::CONTENT_TYPE, BINARY)], request.stream(pieces)).into_response())
}

/// A body that breaks or stalls only ends early. The node then finds the backup cut short.
pub(super) async fn restore(request: Authorized, body: Body) -> Outcome {
    let patience = request.member.gateway.options.limits.read_timeout;
    let pieces = stream::unfold(body.into_data_stream(), move |mut body| async move {
        let piece = tokio::time::timeout(patience, body.next()).await.ok()??.ok()?;
        Some((piece, body))
    });
    request.relay(StatusCode::OK, request.member.restore(pieces).await?)
}
