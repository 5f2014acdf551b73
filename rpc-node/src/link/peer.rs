//! One gateway, as rooms see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use plenum_proto::link::Downstream;
use plenum_proto::link::downstream::Kind;
use plenum_proto::transport::{GATEWAY_SILENCE, OUTBOX};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(crate) struct Peer {
    outbox: mpsc::Sender<Downstream>,
    pub(super) closed: CancellationToken,
    opened: Instant,
    /// When it last spoke, in milliseconds since `opened`.
    heard_ms: AtomicU64,
    strained: AtomicBool,
}

impl Peer {
    pub(super) fn new(closing: &CancellationToken) -> (Arc<Self>, mpsc::Receiver<Downstream>) {
        let (outbox, queued) = mpsc::channel(OUTBOX);
        let (closed, opened) = (closing.child_token(), Instant::now());
        (Arc::new(Self { outbox, closed, opened, heard_ms: 0.into(), strained: false.into() }), queued)
    }

    /// A gateway that can't keep up loses its link, and resumes from its cursors. Skipping a message would corrupt it.
    pub(crate) fn send(&self, id: u64, kind: Kind) {
        if self.outbox.try_send(Downstream { id, kind: Some(kind) }).is_err() {
            self.closed.cancel();
        }
    }

    pub(crate) fn is_live(&self, now: Instant) -> bool {
        now < self.opened + Duration::from_millis(self.heard_ms.load(Relaxed)) + GATEWAY_SILENCE
            && !self.closed.is_cancelled()
    }

    pub(super) fn hear(&self, now: Instant) {
        self.heard_ms.store((now - self.opened).as_millis() as u64, Relaxed);
    }

    pub(crate) fn is_strained(&self) -> bool {
        self.strained.load(Relaxed)
    }

    pub(super) fn set_strained(&self, strained: bool) {
        self.strained.store(strained, Relaxed);
    }
}
