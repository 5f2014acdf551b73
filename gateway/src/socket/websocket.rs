//! One WebSocket's life: reading, pinging and closing. tungstenite owns the protocol, and writes through the outlet.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, SinkExt, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Instant;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::fanout::Outlet;
use crate::limits::{Connection, Sockets};
use crate::transport::Transport;

/// Every socket keeps one for life, and a subscribe frame fits it.
const READ_BUFFER: usize = 192;
/// A silent socket is pinged after this long, and up to a quarter more so that a hall's pings spread out.
const QUIET: Duration = Duration::from_secs(18);
const PONG_TIMEOUT: Duration = Duration::from_secs(17);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// A client that sends without reading is not read either, once this many answers wait for it.
const MOST_BACKLOG: usize = 256;

pub(super) type Closing = (CloseCode, &'static str);

/// What a socket is for.
pub(super) trait Conversation {
    /// Takes a text or binary message.
    fn hear(&mut self, message: Message, outlet: &Arc<Outlet>) -> Result<(), Closing>;
    /// Whether the client has done what it must do soon after connecting.
    fn has_begun(&self) -> bool;
    /// The outlet can take more again, after deliveries were passed over; or a stream has ended.
    fn catch_up(&mut self);
    /// Nothing more may be sent.
    fn end(&mut self);
}

pub(super) struct WebSocket {
    stream: WebSocketStream<Shared>,
    outlet: Arc<Outlet>,
}

enum Event {
    Read(Option<Result<Message, Error>>),
    Timer,
    Draining,
}

/// What the socket's one timer is running for.
#[derive(PartialEq)]
enum Timer {
    Beginning,
    Quiet,
    Pong,
    TurnToClose,
}

impl WebSocket {
    pub(super) async fn take_over(
        upgrade: OnUpgrade,
        connection: Arc<Connection>,
        max_frame_bytes: usize,
    ) -> Option<Self> {
        let parts = upgrade.await.ok()?.downcast::<TokioIo<Transport>>().ok()?;
        // Copied, so that hyper's buffer can go.
        let read_ahead = parts.read_buf.to_vec();
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .write_buffer_size(0)
            .max_message_size(Some(max_frame_bytes))
            .max_frame_size(Some(max_frame_bytes));
        let outlet = Outlet::new(connection, Some(parts.io.into_inner()));
        let stream =
            WebSocketStream::from_partially_read(Shared(outlet.clone()), read_ahead, Role::Server, Some(config)).await;
        Some(Self { stream, outlet })
    }

    pub(super) async fn serve(
        &mut self,
        conversation: &mut impl Conversation,
        sockets: &Sockets,
        time_to_begin: Duration,
    ) {
        let closing = self.converse(conversation, sockets, time_to_begin).await;
        conversation.end();
        let _ = Box::pin(tokio::time::timeout(CLOSE_TIMEOUT, self.close(closing))).await;
    }

    /// Returns why we close it; nothing if the client did, or is gone.
    async fn converse(
        &mut self,
        conversation: &mut impl Conversation,
        sockets: &Sockets,
        time_to_begin: Duration,
    ) -> Option<Closing> {
        let mut sleep = pin!(tokio::time::sleep(time_to_begin));
        let mut timer = Timer::Beginning;
        let mut draining = pin!(sockets.drain_begun());
        loop {
            let event = poll_fn(|context| {
                match self.outlet.poll_drain(context) {
                    Poll::Ready(Err(_)) => return Poll::Ready(Event::Read(None)),
                    Poll::Ready(Ok(true)) => conversation.catch_up(),
                    _ => {}
                }
                if timer != Timer::TurnToClose && draining.poll_unpin(context).is_ready() {
                    return Poll::Ready(Event::Draining);
                }
                if sleep.poll_unpin(context).is_ready() {
                    return Poll::Ready(Event::Timer);
                }
                if self.outlet.backlog_len() >= MOST_BACKLOG {
                    return Poll::Pending;
                }
                Poll::Ready(Event::Read(ready!(self.stream.poll_next_unpin(context))))
            });
            let (next, delay) = match (event.await, &timer) {
                (Event::Read(None | Some(Ok(Message::Close(_)))), _) | (Event::Timer, Timer::Pong) => return None,
                (Event::Read(Some(Err(error))), _) => return closing_for(&error),
                (Event::Read(Some(Ok(message))), _) => {
                    if (message.is_text() || message.is_binary())
                        && let Err(closing) = conversation.hear(message, &self.outlet)
                    {
                        return Some(closing);
                    }
                    if timer == Timer::TurnToClose || !conversation.has_begun() {
                        continue;
                    }
                    (Timer::Quiet, QUIET.mul_f32(rand::random_range(1.0..1.25)))
                }
                (Event::Draining, _) => (Timer::TurnToClose, sockets.turn_to_close()),
                (Event::Timer, Timer::Beginning) => return Some((CloseCode::Policy, "no subscribe came in time")),
                (Event::Timer, Timer::TurnToClose) => {
                    return Some((CloseCode::Restart, "this gateway is stopping: reconnect"));
                }
                (Event::Timer, Timer::Quiet) => {
                    Box::pin(self.stream.send(Message::Ping(Bytes::new()))).await.ok()?;
                    (Timer::Pong, PONG_TIMEOUT)
                }
            };
            timer = next;
            sleep.as_mut().reset(Instant::now() + delay);
        }
    }

    /// Reads on until the client closes too. Closing with bytes unread would reset the connection, and the client
    /// could lose the close frame.
    async fn close(&mut self, closing: Option<Closing>) -> io::Result<()> {
        let frame = closing.map(|(code, reason)| CloseFrame {
            code,
            reason: reason.into(),
        });
        let _ = if frame.is_some() {
            self.stream.close(frame).await
        } else {
            self.stream.flush().await
        };
        poll_fn(|context| self.outlet.poll_shutdown(context)).await?;
        tokio::io::copy(self.stream.get_mut(), &mut tokio::io::sink())
            .await
            .map(drop)
    }
}

fn closing_for(error: &Error) -> Option<Closing> {
    match error {
        Error::Capacity(_) => Some((CloseCode::Size, "the frame is larger than the limit")),
        Error::Utf8(_) => Some((CloseCode::Invalid, "the text is not UTF-8")),
        Error::Protocol(_) => Some((CloseCode::Protocol, "the frame breaks the WebSocket protocol")),
        _ => None,
    }
}

/// tungstenite's handle on the connection. It writes whole frames, and each joins the sweepers' in order.
struct Shared(Arc<Outlet>);

impl AsyncRead for Shared {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.0.poll_read(context, buffer)
    }
}

impl AsyncWrite for Shared {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.send_control(&Bytes::copy_from_slice(bytes));
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.0.poll_shutdown(context)
    }
}
