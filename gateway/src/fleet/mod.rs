//! The nodes that this gateway knows, its one link to each, and which of them a session belongs on.

mod call;
mod dialer;
mod link;
mod transfer;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use discovery::NodeSet;
use parking_lot::Mutex;
use plenum_api::SessionId;
use plenum_ops::Health;
use plenum_ops::link::Dialer;
use tokio::sync::watch;
use tokio::task::JoinSet;

pub(crate) use self::call::Answer;
pub(crate) use self::link::{Link, Readiness, StreamSink};
pub(crate) use self::transfer::{Download, holding};

use crate::limits::Pressure;

pub(crate) struct Fleet {
    /// The links that are up. Watchers are also woken when one's readiness changes.
    links: watch::Sender<Vec<Arc<Link>>>,
    /// Why each of the other nodes has no link.
    failures: Mutex<BTreeMap<SocketAddr, String>>,
    pub(crate) listed: watch::Receiver<NodeSet>,
    /// Numbers calls and streams across all links, so that a stream which has moved can't be taken for the old one.
    next_id: AtomicU64,
    dialer: Dialer,
    pressure: Arc<Pressure>,
}

/// Where to take a call or a stream.
pub(crate) struct Placement {
    pub(crate) link: Arc<Link>,
    /// Every node has declined, so this one is asked to take it although full.
    pub(crate) insist: bool,
}

impl Fleet {
    pub(crate) fn new(listed: watch::Receiver<NodeSet>, dialer: Dialer, pressure: Arc<Pressure>) -> Arc<Self> {
        let links = watch::Sender::default();
        Arc::new(Self {
            links,
            failures: Mutex::default(),
            listed,
            next_id: 1.into(),
            dialer,
            pressure,
        })
    }

    /// Keeps a dialer for each node that is listed. A dialer ends by itself once its node is not.
    pub(crate) async fn dial_for_ever(self: Arc<Self>) {
        let mut listed = self.listed.clone();
        let mut dialers = JoinSet::new();
        let mut dialed = Vec::new();
        loop {
            let new: Vec<_> = listed
                .borrow_and_update()
                .nodes
                .iter()
                .copied()
                .filter(|node| !dialed.contains(node))
                .collect();
            for node in new {
                dialed.push(node);
                dialers.spawn(dialer::run(self.clone(), node));
            }
            tokio::select! {
                Ok(()) = listed.changed() => {}
                Some(Ok(gone)) = dialers.join_next() => dialed.retain(|node| *node != gone),
                else => return,
            }
        }
    }

    /// Closes every link, so that a node which is stopping too need not wait for us.
    pub(crate) fn hang_up(&self) {
        for link in self.links.send_replace(Vec::new()) {
            link.close();
        }
    }

    pub(crate) fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    pub(crate) fn changes(&self) -> watch::Receiver<Vec<Arc<Link>>> {
        self.links.subscribe()
    }

    /// The session's favourite among the nodes of the best readiness that have not declined it. A node that is full is
    /// still asked, since only it knows whether the session is there already.
    pub(crate) fn place(&self, session: SessionId, declined: &[SocketAddr]) -> Option<Placement> {
        let link = self.best_by(session, |link| declined.contains(&link.node))?;
        Some(Placement {
            insist: declined.contains(&link.node),
            link,
        })
    }

    /// Whether a session that is on `home` would be placed elsewhere today.
    pub(crate) fn has_better_home(&self, session: SessionId, home: &Link) -> bool {
        let best = self.best_by(session, |link| link.node != home.node && link.status().full);
        best.is_some_and(|best| best.node != home.node)
    }

    pub(crate) fn best_readiness(&self) -> Option<Readiness> {
        self.links.borrow().iter().map(|link| link.readiness()).min()
    }

    fn best_by(&self, session: SessionId, shunned: impl Fn(&Link) -> bool) -> Option<Arc<Link>> {
        let rank = |link: &&Arc<Link>| {
            (
                link.readiness(),
                shunned(link),
                Reverse(discovery::score(session.0, link.node)),
            )
        };
        self.links.borrow().iter().min_by_key(rank).cloned()
    }

    pub(crate) fn links(&self) -> Vec<Arc<Link>> {
        self.links.borrow().clone()
    }

    pub(crate) fn failures(&self) -> BTreeMap<SocketAddr, String> {
        self.failures.lock().clone()
    }

    pub(crate) fn health(&self) -> Health {
        let mut health = None;
        let mut reasons = Vec::new();
        for link in self.links() {
            let status = link.status();
            if status.draining {
                reasons.push(format!("{}: draining", link.node));
            } else if !status.unready.is_empty() {
                reasons.push(format!("{}: {}", link.node, status.unready));
            } else if !status.degraded.is_empty() {
                return Health::Degraded(status.degraded);
            } else {
                health = Some(Health::Ok);
            }
        }
        health.unwrap_or_else(|| {
            reasons.extend(self.failures().iter().map(|(node, reason)| format!("{node}: {reason}")));
            reasons.extend(self.listed.borrow().error.clone());
            if reasons.is_empty() {
                reasons.push("connecting".into());
            }
            Health::Unready(format!("no node is ready ({})", reasons.join("; ")))
        })
    }
}
