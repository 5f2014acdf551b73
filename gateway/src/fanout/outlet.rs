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
use crate::edge::Transport;

/// A delivery is at most `subscribed`, a snapshot, events and `mine`.
const MOST_SLICES: usize = 4;

pub(crate) struct Outlet {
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
    /// Whether a sweeper has passed it over since it blocked.
    missed: bool,
    /// Nothing more will be sent.
    finished: bool,
}

impl Outlet {
    pub(crate) fn new(transport: Option<Transport>) -> Arc<Self> {
        let framing = if transport.is_some() {
            Framing::WebSocket
        } else {
            Framing::Sse
        };
        let (backlog, waker) = (VecDeque::new(), Waker::noop().clone());
        let wire = Wire {
            transport,
            backlog,
            waker,
            blocked: false,
            missed: false,
            finished: false,
        };
        Arc::new(Self {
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

    pub(crate) fn send(&self, frames: &[&Bytes]) {
        let mut wire = self.wire.lock();
        let Wire {
            transport,
            backlog,
            waker,
            blocked,
            finished,
            ..
        } = &mut *wire;
        let mut slices = [IoSlice::new(&[]); MOST_SLICES];
        let mut written = 0;
        if let Some(transport) = transport.as_mut().filter(|_| !*blocked) {
            let context = &mut Context::from_waker(waker);
            let mut transport = Pin::new(transport);
            // `send` is a shorter path through the kernel than `writev`.
            let outcome = if let [frame] = frames {
                transport.as_mut().poll_write(context, frame)
            } else {
                slices
                    .iter_mut()
                    .zip(frames)
                    .for_each(|(slice, frame)| *slice = IoSlice::new(frame));
                transport
                    .as_mut()
                    .poll_write_vectored(context, &slices[..frames.len().min(MOST_SLICES)])
            };
            if let Poll::Ready(Ok(count)) = outcome {
                written = count;
            }
            let whole = written == frames.iter().map(|frame| frame.len()).sum::<usize>();
            if whole && matches!(transport.poll_flush(context), Poll::Ready(Ok(()))) {
                return;
            }
        }
        // The connection's task takes over, and meets the error if there was one.
        for frame in frames.iter().filter(|_| !*finished) {
            let skipped = written.min(frame.len());
            written -= skipped;
            backlog.extend(Some(frame.slice(skipped..)).filter(|rest| !rest.is_empty()));
        }
        if !std::mem::replace(blocked, true) {
            waker.wake_by_ref();
        }
    }

    /// Ends an event stream, which has only the one subscription. A WebSocket goes on.
    pub(super) fn finish_stream(&self) {
        let mut wire = self.wire.lock();
        if self.framing == Framing::Sse {
            wire.finished = true;
            wire.waker.wake_by_ref();
        }
    }

    pub(crate) fn backlog_len(&self) -> usize {
        self.wire.lock().backlog.len()
    }

    /// For a WebSocket's task: writes out the backlog. Ready with whether the subscriptions should catch up.
    pub(crate) fn poll_drain(&self, context: &mut Context) -> Poll<io::Result<bool>> {
        let mut wire = self.wire.lock();
        wire.waker.clone_from(context.waker());
        let Wire {
            transport: Some(transport),
            backlog,
            blocked: true,
            ..
        } = &mut *wire
        else {
            return Poll::Ready(Ok(false));
        };
        while let Some(frame) = backlog.front_mut() {
            match ready!(Pin::new(&mut *transport).poll_write(context, frame))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count if count == frame.len() => _ = backlog.pop_front(),
                count => frame.advance(count),
            }
        }
        ready!(Pin::new(transport).poll_flush(context))?;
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
        self.wire
            .lock()
            .transport
            .as_mut()
            .map_or(Poll::Ready(Ok(())), |transport| poll(Pin::new(transport)))
    }
}

impl Wire {
    fn unblock(&mut self) -> bool {
        if self.transport.is_some() {
            // A WebSocket rarely blocks, so it keeps no room for the next time.
            self.backlog = VecDeque::new();
        }
        self.blocked = false;
        std::mem::take(&mut self.missed)
    }
}
