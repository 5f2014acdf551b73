//! A socket with one stream, which keeps what a page would show.

use plenum_api::Screen;
use plenum_api::frames::ServerFrame;

use crate::{Socket, SocketError};

pub struct Watcher {
    socket: Socket,
    screen: Screen,
}

impl Watcher {
    pub(crate) async fn subscribe(mut socket: Socket, token: &str, screen: Screen) -> Result<Self, SocketError> {
        let after = screen.cursor.map(|cursor| cursor.to_string());
        socket.subscribe(token, after.as_deref()).await?;
        Ok(Self { socket, screen })
    }

    /// Waits for a frame, and gives the screen as that leaves it. It is safe to cancel.
    pub async fn next(&mut self) -> Result<&Screen, SocketError> {
        match self.socket.next_frame().await? {
            ServerFrame::Error {
                code, detail, retry, ..
            } => Err(SocketError::Ended {
                code,
                detail: detail.into_owned(),
                retry,
            }),
            frame => {
                self.screen.take(frame);
                Ok(&self.screen)
            }
        }
    }

    /// After an error, this is what to resume from.
    pub fn screen(&self) -> &Screen {
        &self.screen
    }
}
