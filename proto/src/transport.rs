//! What both ends of a link agree on: its timing, its HTTP/2 settings and its batching.

use std::task::{Poll, ready};
use std::time::Duration;

use futures_util::Stream;
use tokio::sync::mpsc;

/// Each end speaks at least this often.
pub const PING_INTERVAL: Duration = Duration::from_millis(500);
/// A gateway gives up on a node that has been silent this long.
pub const NODE_SILENCE: Duration = Duration::from_secs(3);
/// A node distrusts a link a little sooner. So one that wakes from a freeze does not run commands that the gateway
/// has since taken elsewhere.
pub const GATEWAY_SILENCE: Duration = Duration::from_millis(2500);

/// h2 drops a connection whose unread small frames pass half of this, so it is far more than is ever in flight.
pub const CONNECTION_WINDOW: u32 = 1 << 30;
pub const STREAM_WINDOW: u32 = 4 << 20;
/// A staff snapshot may hold 1,000 of the longest questions. Only an authenticated peer gets to send one.
pub const MAX_MESSAGE: usize = 1 << 30;
/// Messages that may wait to be sent. An end that passes it drops the link, and the gateway starts afresh.
pub const OUTBOX: usize = 1 << 18;
/// The metadata key of [`crate::Keyring::link_proof`].
pub const PROOF_HEADER: &str = "plenum-proof";

/// A batch ends once it passes this, so that a slow network still shows signs of life.
const BATCH_BYTES: usize = 256 << 10;

/// Whatever has queued up, as one batch, with its size. So an idle link sends at once, and a busy one batches by itself.
pub fn batches<T: prost::Message>(mut outbox: mpsc::Receiver<T>) -> impl Stream<Item = (Vec<T>, usize)> + Send {
    futures_util::stream::poll_fn(move |context| {
        let (mut next, mut batch, mut bytes) = (ready!(outbox.poll_recv(context)), Vec::new(), 0);
        while let Some(message) = next {
            bytes += message.encoded_len();
            batch.push(message);
            next = (bytes < BATCH_BYTES).then(|| outbox.try_recv().ok()).flatten();
        }
        Poll::Ready((!batch.is_empty()).then_some((batch, bytes)))
    })
}
