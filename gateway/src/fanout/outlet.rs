//! The writing end of one client's connection.
//!
//! Sweepers write to the socket directly, without waking its task. What the socket does not take at once waits in the
//! backlog, as does everything after it, so frames never interleave. A sweeper adds nothing to an outlet that is
//! blocked, which bounds the backlog at one delivery.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Framing;
use crate::limits::{Connection, Reader};
use crate::transport::Transport;

/// A delivery is at most `subscribed`, a snapshot, events and `mine`.
const MOST_SLICES: usize = 4;

pub(crate) struct Outlet {
    pub(crate) connection: Arc<Connection>,
    pub(super) framing: Framing,
    wire: Mutex<Wire>,
}

struct Wire {
    /// Absent for server-sent events, which hyper writes, taking them from the backlog.
    transport: Option<Transport>,
    backlog: VecDeque<Bytes>,
    /// The connection's task.
    waker: Waker,
    blocked: bool,
    /// Whether its subscriptions need a look: a sweeper has passed it over, or one has ended.
    missed: bool,
    /// Nothing more will be sent.
    finished: bool,
}

impl Outlet {
    pub(crate) fn new(connection: Arc<Connection>, transport: Option<Transport>) -> Arc<Self> {
        let framing = if transport.is_some() {
            Framing::WebSocket
        } else {
            Framing::Sse
        };
        let wire = Wire {
            transport,
            backlog: VecDeque::new(),
            waker: Waker::noop().clone(),
            blocked: false,
            missed: false,
            finished: false,
        };
        Arc::new(Self {
            connection,
            framing,
            wire: Mutex::new(wire),
        })
    }

    /// Whether a sweeper may send. If not, the connection asks to catch up when it can take more.
    pub(super) fn is_ready(&self) -> bool {
        let mut wire = self.wire.lock();
        wire.missed |= wire.blocked;
        !wire.blocked
    }

    /// For a session's frames. What has to wait counts against its budget.
    pub(super) fn deliver(&self, frames: &[&Bytes], reader: Reader) {
        self.send(frames, |frame| self.connection.hold(reader, frame.clone()));
    }

    /// For a small frame that belongs to no session.
    pub(crate) fn send_control(&self, frame: &Bytes) {
        self.send(&[frame], Bytes::clone);
    }

    fn send(&self, frames: &[&Bytes], hold: impl Fn(&Bytes) -> Bytes) {
        let mut wire = self.wire.lock();
        let Err(mut written) = wire.write_now(frames) else {
            return;
        };
        if wire.finished {
            return;
        }
        // The connection's task takes over, and meets the error if there was one.
        for frame in frames {
            if written < frame.len() {
                wire.backlog.push_back(hold(frame).slice(written..));
            }
            written = written.saturating_sub(frame.len());
        }
        if !std::mem::replace(&mut wire.blocked, true) {
            wire.waker.wake_by_ref();
        }
    }

    /// An event stream has only the one subscription, and ends with it. A WebSocket goes on.
    pub(super) fn finish_stream(&self) {
        let mut wire = self.wire.lock();
        match self.framing {
            Framing::Sse => wire.finished = true,
            Framing::WebSocket => wire.missed = true,
        }
        wire.waker.wake_by_ref();
    }

    pub(crate) fn backlog_len(&self) -> usize {
        self.wire.lock().backlog.len()
    }

    /// For a WebSocket's task: writes out the backlog. Ready with whether the subscriptions should catch up.
    pub(crate) fn poll_drain(&self, context: &mut Context) -> Poll<io::Result<bool>> {
        let wire = &mut *self.wire.lock();
        wire.waker.clone_from(context.waker());
        if wire.blocked
            && let Some(transport) = &mut wire.transport
        {
            while let Some(frame) = wire.backlog.front_mut() {
                match ready!(Pin::new(&mut *transport).poll_write(context, frame))? {
                    0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                    count if count == frame.len() => _ = wire.backlog.pop_front(),
                    count => frame.advance(count),
                }
            }
            ready!(Pin::new(transport).poll_flush(context))?;
            // A WebSocket rarely blocks, so it keeps no room for the next time.
            wire.backlog = VecDeque::new();
        }
        Poll::Ready(Ok(wire.unblock()))
    }

    /// For an event stream's body: the next frame, and whether the subscription should catch up; `None` at the end.
    pub(crate) fn poll_take(&self, context: &mut Context) -> Poll<Option<(Bytes, bool)>> {
        let mut wire = self.wire.lock();
        wire.waker.clone_from(context.waker());
        match wire.backlog.pop_front() {
            Some(frame) => Poll::Ready(Some((frame, wire.backlog.is_empty() && wire.unblock()))),
            None if wire.finished => Poll::Ready(None),
            None => Poll::Pending,
        }
    }

    pub(crate) fn poll_read(&self, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.with_transport(|transport| transport.poll_read(context, buffer))
    }

    pub(crate) fn poll_shutdown(&self, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.poll_drain(context))?;
        self.with_transport(|transport| transport.poll_shutdown(context))
    }

    fn with_transport(&self, poll: impl FnOnce(Pin<&mut Transport>) -> Poll<io::Result<()>>) -> Poll<io::Result<()>> {
        match &mut self.wire.lock().transport {
            Some(transport) => poll(Pin::new(transport)),
            None => Poll::Ready(Ok(())),
        }
    }
}

impl Wire {
    /// Unless all went out, says how many bytes did.
    fn write_now(&mut self, frames: &[&Bytes]) -> Result<(), usize> {
        let Some(transport) = self.transport.as_mut().filter(|_| !self.blocked) else {
            return Err(0);
        };
        let context = &mut Context::from_waker(&self.waker);
        let mut transport = Pin::new(transport);
        // `send` is a shorter path through the kernel than `writev`.
        let outcome = if let [frame] = frames {
            transport.as_mut().poll_write(context, frame)
        } else {
            let mut slices = [IoSlice::new(&[]); MOST_SLICES];
            for (slice, frame) in slices.iter_mut().zip(frames) {
                *slice = IoSlice::new(frame);
            }
            let slices = &slices[..frames.len().min(MOST_SLICES)];
            transport.as_mut().poll_write_vectored(context, slices)
        };
        let written = if let Poll::Ready(Ok(count)) = outcome { count } else { 0 };
        let is_whole = written == frames.iter().map(|frame| frame.len()).sum::<usize>();
        if is_whole && matches!(transport.poll_flush(context), Poll::Ready(Ok(()))) {
            return Ok(());
        }
        Err(written)
    }

    fn unblock(&mut self) -> bool {
        self.blocked = false;
        std::mem::take(&mut self.missed)
    }
}
