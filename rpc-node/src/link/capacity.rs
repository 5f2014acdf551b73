//! A node's load, in virtual streams. The node alone decides that it is full, so that all gateways agree.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use plenum_api::SessionId;
use plenum_proto::link::NodeStatus;

pub(super) struct Capacity {
    limit: u32,
    load: Mutex<Load>,
}

#[derive(Default)]
struct Load {
    streams: u32,
    by_session: HashMap<SessionId, u32>,
}

/// One stream's share, given back on drop.
pub(super) struct Seat {
    capacity: Arc<Capacity>,
    pub(super) session: SessionId,
}

impl Capacity {
    pub(super) fn new(limit: u32) -> Arc<Self> {
        Arc::new(Self {
            limit,
            load: Mutex::default(),
        })
    }

    /// With only the load filled in.
    pub(super) fn status(&self) -> NodeStatus {
        let load = self.load.lock();
        NodeStatus {
            streams: load.streams,
            capacity: self.limit,
            full: self.is_full(&load),
            ..NodeStatus::default()
        }
    }

    /// The last tenth is kept for the sessions that are here already, as they gain views and gateways.
    fn is_full(&self, load: &Load) -> bool {
        load.streams >= self.limit - self.limit / 10
    }

    pub(super) fn welcomes(&self, session: SessionId) -> bool {
        let load = self.load.lock();
        !self.is_full(&load) || load.by_session.contains_key(&session)
    }

    pub(super) fn seat(self: &Arc<Self>, session: SessionId, insist: bool) -> Option<Seat> {
        let mut load = self.load.lock();
        let has_room = if load.by_session.contains_key(&session) {
            load.streams < self.limit
        } else {
            !self.is_full(&load)
        };
        (has_room || insist).then(|| {
            load.streams += 1;
            *load.by_session.entry(session).or_default() += 1;
            Seat {
                capacity: self.clone(),
                session,
            }
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut load = self.capacity.load.lock();
        load.streams -= 1;
        if let Entry::Occupied(mut streams) = load.by_session.entry(self.session) {
            *streams.get_mut() -= 1;
            if *streams.get() == 0 {
                streams.remove();
            }
        }
    }
}
