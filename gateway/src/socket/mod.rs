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
    let task = tokio::spawn(async move {
        let _open = open;
        // Boxed, so that the handshake's state is no part of the task for the rest of its life.
        let taking_over = Box::pin(WebSocket::take_over(
            upgrade,
            owned,
            gateway.options.limits.max_frame_bytes,
        ));
        if let Some(mut socket) = taking_over.await {
            let time_to_begin = gateway.options.limits.subscribe_timeout;
            socket
                .serve(&mut Streams::new(&gateway), &gateway.sockets, time_to_begin)
                .await;
        }
    });
    connection.run_by(task.abort_handle());
    Ok(())
}
