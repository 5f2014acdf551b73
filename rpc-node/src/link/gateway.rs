//! One gateway: whether it is alive, and what waits to be sent to it.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use plenum_api::SessionId;
use plenum_proto::link::downstream::Kind;
use plenum_proto::link::{Downstream, DownstreamBatch};
use plenum_proto::transport::{GATEWAY_SILENCE, OUTBOX, batches};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::room::Peer;

/// A session's large answers wait while it has this much unsent.
const SESSION_SHARE: usize = 2 << 20;
/// With this much unsent in all, a session gets one large answer at a time.
const BUDGET: usize = 32 << 20;
/// Updates can't wait, so a link that gets this far behind is dropped.
const MOST_BYTES: usize = 512 << 20;
/// Smaller messages count against no session, which spares most a lock.
const SMALLEST_CHARGED: usize = 1 << 10;

pub(super) struct Gateway {
    outbox: mpsc::Sender<Unsent>,
    pub(super) closed: CancellationToken,
    opened: Instant,
    /// When it last spoke, in milliseconds since `opened`.
    heard_ms: AtomicU64,
    strained: AtomicBool,
    unsent_bytes: AtomicUsize,
    unsent_by_session: Mutex<HashMap<SessionId, usize>>,
}

struct Unsent {
    message: Downstream,
    session: SessionId,
    bytes: usize,
}

impl Gateway {
    /// Also returns what is sent to it, which ends when it is closed.
    pub(super) fn open(closing: &CancellationToken) -> (Arc<Self>, impl Stream<Item = DownstreamBatch> + use<>) {
        let (outbox, queued) = mpsc::channel(OUTBOX);
        let gateway = Arc::new(Self {
            outbox,
            closed: closing.child_token(),
            opened: Instant::now(),
            heard_ms: AtomicU64::default(),
            strained: AtomicBool::default(),
            unsent_bytes: AtomicUsize::default(),
            unsent_by_session: Mutex::default(),
        });
        let sender = gateway.clone();
        let downstream = batches(queued, |unsent| unsent.bytes).map(move |batch| DownstreamBatch {
            messages: batch.into_iter().map(|unsent| sender.note_sent(unsent)).collect(),
        });
        let closed = gateway.closed.clone().cancelled_owned();
        (gateway, downstream.take_until(closed))
    }

    fn note_sent(&self, unsent: Unsent) -> Downstream {
        self.unsent_bytes.fetch_sub(unsent.bytes, Relaxed);
        if unsent.bytes >= SMALLEST_CHARGED
            && let Entry::Occupied(mut bytes) = self.unsent_by_session.lock().entry(unsent.session)
        {
            *bytes.get_mut() -= unsent.bytes;
            if *bytes.get() == 0 {
                bytes.remove();
            }
        }
        unsent.message
    }

    pub(super) fn hear(&self, now: Instant) {
        self.heard_ms.store((now - self.opened).as_millis() as u64, Relaxed);
    }

    pub(super) fn set_strained(&self, strained: bool) {
        self.strained.store(strained, Relaxed);
    }
}

impl Peer for Gateway {
    /// A gateway that can't keep up loses its link, and resumes from its cursors. Skipping a message would corrupt it.
    fn send(&self, session: SessionId, id: u64, kind: Kind) {
        let message = Downstream { id, kind: Some(kind) };
        let bytes = message.encoded_len();
        if bytes >= SMALLEST_CHARGED {
            *self.unsent_by_session.lock().entry(session).or_default() += bytes;
        }
        let is_too_far_behind = self.unsent_bytes.fetch_add(bytes, Relaxed) > MOST_BYTES;
        if is_too_far_behind
            || self
                .outbox
                .try_send(Unsent {
                    message,
                    session,
                    bytes,
                })
                .is_err()
        {
            self.closed.cancel();
        }
    }

    fn is_live(&self, now: Instant) -> bool {
        let heard = self.opened + Duration::from_millis(self.heard_ms.load(Relaxed));
        now < heard + GATEWAY_SILENCE && !self.closed.is_cancelled()
    }

    fn is_strained(&self) -> bool {
        self.strained.load(Relaxed)
    }

    /// A closed link takes everything, so that nothing waits for it.
    fn has_room(&self, session: SessionId) -> bool {
        let in_all = self.unsent_bytes.load(Relaxed);
        if in_all < SESSION_SHARE || self.closed.is_cancelled() {
            return true;
        }
        let own = self.unsent_by_session.lock().get(&session).copied();
        own.is_none_or(|own| own < SESSION_SHARE && in_all < BUDGET)
    }
}
