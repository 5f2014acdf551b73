//! Turns an HTTP request into a WebSocket.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use plenum_proto::Code;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::conversation::Streams;
use super::websocket::WebSocket;
use crate::Gateway;
use crate::edge::Transport;
use crate::http::Refusal;

pub(crate) async fn open(State(gateway): State<Arc<Gateway>>, request: Request) -> Result<Response, Refusal> {
    let (response, upgrade) = accept(request)?;
    let place = super::admit(&gateway)?;
    tokio::spawn(async move {
        // Boxed, so that the handshake's state is no part of the task for the rest of its life.
        let Some(mut socket) = Box::pin(take_over(upgrade, gateway.options.limits.max_frame_bytes)).await else {
            return;
        };
        socket.serve(&mut Streams::new(&gateway), &gateway.sockets).await;
        drop(place);
    });
    Ok(response)
}

pub(super) fn accept(mut request: Request) -> Result<(Response, OnUpgrade), Refusal> {
    let headers = request.headers();
    let lists = |name: HeaderName, token: &str| {
        let values = headers
            .get_all(name)
            .into_iter()
            .filter_map(|value| value.to_str().ok());
        values
            .flat_map(|value| value.split(','))
            .any(|listed| listed.trim().eq_ignore_ascii_case(token))
    };
    let is_handshake =
        lists(CONNECTION, "upgrade") && lists(UPGRADE, "websocket") && lists(SEC_WEBSOCKET_VERSION, "13");
    let key = headers.get(SEC_WEBSOCKET_KEY).filter(|_| is_handshake).ok_or_else(|| {
        Code::Malformed.because("This route needs a WebSocket handshake. A proxy may have dropped its Upgrade header.")
    })?;
    let accepted = [(SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes()))];
    let response = (
        StatusCode::SWITCHING_PROTOCOLS,
        [(CONNECTION, "upgrade"), (UPGRADE, "websocket")],
        accepted,
    );
    Ok((response.into_response(), hyper::upgrade::on(&mut request)))
}

/// Copies what hyper had read ahead, so that its buffer can go.
pub(super) async fn take_over(upgrade: OnUpgrade, max_frame_bytes: usize) -> Option<WebSocket> {
    let parts = upgrade.await.ok()?.downcast::<TokioIo<Transport>>().ok()?;
    Some(WebSocket::new(parts.io.into_inner(), parts.read_buf.to_vec(), max_frame_bytes).await)
}
