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

/// A batch ends once it passes this, so that a slow network still shows signs of life.
const BATCH_BYTES: usize = 256 << 10;

/// Whatever has queued up, as one batch. So an idle link sends at once, and a busy one batches by itself.
pub fn batches<T: Send>(mut outbox: mpsc::Receiver<T>, size: fn(&T) -> usize) -> impl Stream<Item = Vec<T>> + Send {
    futures_util::stream::poll_fn(move |context| {
        let Some(first) = ready!(outbox.poll_recv(context)) else {
            return Poll::Ready(None);
        };
        let mut bytes = size(&first);
        let mut batch = vec![first];
        while bytes < BATCH_BYTES
            && let Ok(message) = outbox.try_recv()
        {
            bytes += size(&message);
            batch.push(message);
        }
        Poll::Ready(Some(batch))
    })
}
