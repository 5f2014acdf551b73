//! A WebSocket of JSON frames.

use futures_util::{SinkExt, StreamExt};
use plenum_api::ErrorCode;
use plenum_api::frames::ServerFrame;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use crate::{Error, Request};

/// tungstenite's default would cost 128 kB a socket.
const READ_BUFFER: usize = 8 << 10;

#[derive(Debug, thiserror::Error)]
pub enum SocketError {
    #[error("the socket could not be opened: {0}")]
    Unopened(#[from] Error),
    /// The server ended a [`Watcher`](crate::Watcher)'s stream.
    #[error("{detail}")]
    Ended {
        code: ErrorCode,
        detail: String,
        retry: bool,
    },
    #[error("the server closed the socket with code {0}")]
    Closed(u16),
    #[error("the socket broke: {0}")]
    Broken(#[from] tungstenite::Error),
    #[error("a frame cannot be read: {0}")]
    Garbled(#[from] serde_json::Error),
}

pub struct Socket(WebSocketStream<reqwest::Upgraded>);

impl Socket {
    /// Upgrades a request for `/v1/ws`.
    pub async fn open(request: Request) -> Result<Self, Error> {
        let request = request.header("connection", "upgrade").header("upgrade", "websocket");
        let request = request
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", &generate_key());
        let upgraded = request.response().await?.upgrade().await?;
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .max_frame_size(None);
        Ok(Self(
            WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await,
        ))
    }

    pub async fn subscribe(&mut self, token: &str, after: Option<&str>) -> Result<(), SocketError> {
        self.send(json!({"type": "subscribe", "token": token, "after": after}).to_string())
            .await
    }

    pub async fn send(&mut self, message: impl Into<Message>) -> Result<(), SocketError> {
        Ok(self.0.send(message.into()).await?)
    }

    /// The next frame. Pings are answered meanwhile. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Value, SocketError> {
        self.read().await
    }

    /// Like [`Socket::next`], in the form that a [`Screen`](plenum_api::Screen) takes.
    pub async fn next_frame(&mut self) -> Result<ServerFrame<'static>, SocketError> {
        self.read().await
    }

    async fn read<T: DeserializeOwned>(&mut self) -> Result<T, SocketError> {
        loop {
            match self
                .0
                .next()
                .await
                .unwrap_or(Err(tungstenite::Error::ConnectionClosed))?
            {
                Message::Text(text) => return Ok(serde_json::from_str(&text)?),
                Message::Close(frame) => {
                    return Err(SocketError::Closed(frame.map_or(1005, |frame| frame.code.into())));
                }
                _ => {}
            }
        }
    }
}
