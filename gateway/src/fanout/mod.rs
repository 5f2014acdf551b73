//! Gets a session's events to its sockets in as few writes as can be, since the kernel's cost is by the write.
//!
//! A topic is one view of one session. It has one subscription to a node and one buffer of encoded events, and each
//! subscriber is only a position in that buffer. Its subscribers are split into lanes, one for each worker thread.
//! A lane's sweeper gives each socket all that lies past its position, as one frame in one write. So an idle gateway
//! sends at once, and a busy one batches by itself.
//!
//! Locks are taken in this order: the hub's topics, a topic's home, a lane's members, the buffer, an outlet.

mod buffer;
mod framing;
mod inbound;
mod lane;
mod outlet;
mod renderer;
mod subscriber;
mod sweeper;
#[cfg(test)]
mod tests;
mod topic;
mod upstream;

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use plenum_api::{ErrorCode, SessionId, now_ms};
use plenum_ops::Token;
use prometheus_client::metrics::histogram::Histogram;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use framing::Framing;
pub(crate) use outlet::Outlet;
pub(crate) use subscriber::Request;

use crate::fleet::{Fleet, Link};
use crate::limits::Pressure;
use subscriber::Key;
use sweeper::Sweeper;
use topic::Topic;

pub(crate) struct Hub {
    /// By session, and then by view.
    topics: Mutex<HashMap<SessionId, [Option<Arc<Topic>>; 3]>>,
    sweepers: Arc<[Sweeper]>,
    fleet: Arc<Fleet>,
    /// How long a new subscriber waits for a node.
    patience: Duration,
    closing: CancellationToken,
}

/// A socket's place in a topic, given up on drop.
pub(crate) struct Subscription {
    topic: Arc<Topic>,
    key: Key,
    /// Ends it when its token lapses, if that does.
    _lapse: Option<AbortOnDropHandle<()>>,
}

impl Hub {
    /// Its tasks end when `closing` is cancelled.
    pub(crate) fn start(
        fleet: Arc<Fleet>,
        pressure: &Arc<Pressure>,
        delivery_seconds: &Histogram,
        patience: Duration,
        closing: &CancellationToken,
    ) -> Arc<Self> {
        let lanes = tokio::runtime::Handle::current().metrics().num_workers();
        let sweepers: Arc<[_]> = (0..lanes)
            .map(|lane| Sweeper::new(lane, pressure.clone(), delivery_seconds.clone()))
            .collect();
        for lane in 0..lanes {
            let sweepers = sweepers.clone();
            let closing = closing.clone();
            tokio::spawn(async move { closing.run_until_cancelled(sweepers[lane].run()).await });
        }
        Arc::new(Self {
            topics: Mutex::default(),
            sweepers,
            fleet,
            patience,
            closing: closing.clone(),
        })
    }

    /// The outlet is sent the stream's first frames, or its refusal, once the node has had its say.
    pub(crate) fn subscribe(self: &Arc<Self>, token: Token, outlet: Arc<Outlet>, request: Request) -> Subscription {
        let view = token.caller.role().view();
        let mut topics = self.topics.lock();
        let topic = topics.entry(token.session).or_default()[view as usize].get_or_insert_with(|| {
            let topic = Topic::new(token.session, view, self.sweepers.clone());
            tokio::spawn(
                self.closing
                    .clone()
                    .run_until_cancelled_owned(upstream::run(self.clone(), topic.clone())),
            );
            topic
        });
        let topic = topic.clone();
        topic.reserve();
        drop(topics);
        let key = topic.enter(token.caller, outlet, request);
        let lapse = token
            .lapses_ms()
            .map(|lapses_ms| tokio::spawn(end_at(lapses_ms, topic.clone(), key)));
        Subscription {
            topic,
            key,
            _lapse: lapse.map(AbortOnDropHandle::new),
        }
    }

    /// The link on which this gateway streams the session, which is where its commands had best go too.
    pub(crate) fn home(&self, session: SessionId) -> Option<Arc<Link>> {
        self.topics
            .lock()
            .get(&session)?
            .iter()
            .flatten()
            .find_map(|topic| topic.link())
    }

    pub(crate) fn topic_count(&self) -> usize {
        self.topics.lock().values().flatten().flatten().count()
    }

    /// Forgets the topic if `finished` says so. Nobody can subscribe meanwhile.
    fn retire(&self, topic: &Topic, finished: impl FnOnce() -> bool) -> bool {
        let mut topics = self.topics.lock();
        let finished = finished();
        if let Some(views) = topics.get_mut(&topic.session).filter(|_| finished) {
            views[topic.view as usize] = None;
            if views.iter().all(Option::is_none) {
                topics.remove(&topic.session);
            }
        }
        finished
    }
}

async fn end_at(lapses_ms: i64, topic: Arc<Topic>, key: Key) {
    tokio::time::sleep(Duration::from_millis((lapses_ms - now_ms()).max(0) as u64)).await;
    if let Some(subscriber) = topic.remove(key) {
        subscriber.end(&ErrorCode::Unauthorized.because("This token has lapsed."), &topic.name);
    }
}

impl Subscription {
    pub(crate) fn stream(&self) -> &str {
        &self.topic.name
    }

    /// False once the server has ended it.
    pub(crate) fn is_open(&self) -> bool {
        self.topic.holds(self.key)
    }

    /// Asks for whatever was passed over while the outlet was blocked.
    pub(crate) fn catch_up(&self) {
        self.topic.wake(self.key);
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.topic.remove(self.key);
    }
}
