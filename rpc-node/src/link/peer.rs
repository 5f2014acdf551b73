//! One gateway, as rooms see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use plenum_proto::link::Downstream;
use plenum_proto::link::downstream::Kind;
use plenum_proto::transport::{GATEWAY_SILENCE, OUTBOX};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// With this much unsent, the audience's reads are refused; with `MOST_BYTES`, the link is dropped.
const BACKED_UP_BYTES: usize = 32 << 20;
const MOST_BYTES: usize = 512 << 20;

pub(crate) struct Peer {
    outbox: mpsc::Sender<Downstream>,
    pub(super) closed: CancellationToken,
    opened: Instant,
    /// When it last spoke, in milliseconds since `opened`.
    heard_ms: AtomicU64,
    strained: AtomicBool,
    queued_bytes: AtomicUsize,
}

impl Peer {
    pub(super) fn new(closing: &CancellationToken) -> (Arc<Self>, mpsc::Receiver<Downstream>) {
        let (outbox, queued) = mpsc::channel(OUTBOX);
        let (closed, opened) = (closing.child_token(), Instant::now());
        (
            Arc::new(Self {
                outbox,
                closed,
                opened,
                heard_ms: 0.into(),
                strained: false.into(),
                queued_bytes: 0.into(),
            }),
            queued,
        )
    }

    /// A gateway that can't keep up loses its link, and resumes from its cursors. Skipping a message would corrupt it.
    pub(crate) fn send(&self, id: u64, kind: Kind) {
        let message = Downstream { id, kind: Some(kind) };
        if self.queued_bytes.fetch_add(message.encoded_len(), Relaxed) > MOST_BYTES
            || self.outbox.try_send(message).is_err()
        {
            self.closed.cancel();
        }
    }

    pub(super) fn note_sent(&self, bytes: usize) {
        self.queued_bytes.fetch_sub(bytes, Relaxed);
    }

    pub(crate) fn is_backed_up(&self) -> bool {
        self.queued_bytes.load(Relaxed) > BACKED_UP_BYTES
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
