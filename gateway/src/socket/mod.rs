//! Long-lived connections: WebSockets and event streams. It knows nothing of the requests that open them.

mod conversation;
#[cfg(test)]
#[cfg(feature = "long-tests")]
mod echo;
pub(crate) mod handshake;
pub(crate) mod sse;
mod websocket;

use std::sync::Arc;

use hyper::upgrade::OnUpgrade;
use plenum_api::Problem;

use self::conversation::Streams;
use self::websocket::WebSocket;
use crate::calls::Gateway;
use crate::limits::Connection;

/// Serves a WebSocket on the connection, once hyper has sent the handshake's answer.
pub(crate) fn start(gateway: Arc<Gateway>, connection: &Arc<Connection>, upgrade: OnUpgrade) -> Result<(), Problem> {
    let open = gateway.admit_socket()?;
    let owned = connection.clone();
    let serving = async move {
        let _open = open;
        let limits = &gateway.options.limits;
        // Boxed, and dropped with this statement, so that the handshake's state is not kept for the socket's life.
        let Some(mut socket) = Box::pin(WebSocket::take_over(upgrade, owned, limits.max_frame_bytes)).await else {
            return;
        };
        socket
            .serve(&mut Streams::new(&gateway), &gateway.sockets, limits.subscribe_timeout)
            .await;
    };
    connection.hand_to(|| tokio::spawn(serving));
    Ok(())
}
