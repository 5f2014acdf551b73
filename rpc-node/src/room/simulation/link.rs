//! The links between each gateway and each node. They lose nothing, and keep their order.

use std::sync::Arc;

use parking_lot::Mutex;
use plenum_api::SessionId;
use plenum_proto::link::downstream::Kind;
use tokio::time::Instant;

use super::dice::{Dice, Fault};
use super::{GATEWAYS, NODES};
use crate::room::{Message, Peer, ReturnAddress};

pub(super) struct Network {
    session: SessionId,
    links: [[Arc<Link>; NODES]; GATEWAYS],
    to_nodes: [Vec<Message>; NODES],
    /// Calls and streams are numbered across all links, so a number alone says where a message goes.
    last_id: u64,
}

#[derive(Default)]
struct Link(Mutex<LinkState>);

#[derive(Default)]
struct LinkState {
    sent: Vec<(u64, Kind)>,
    full_until: Option<Instant>,
    silent_until: Option<Instant>,
}

impl Network {
    pub(super) fn new(session: SessionId) -> Self {
        Self {
            session,
            links: Default::default(),
            to_nodes: Default::default(),
            last_id: 0,
        }
    }

    pub(super) fn step(&mut self, dice: &mut Dice, now: Instant) {
        for link in self.links.iter().flatten() {
            let mut link = link.0.lock();
            link.full_until.take_if(|until| *until <= now);
            link.silent_until.take_if(|until| *until <= now);
            if dice.strikes(Fault::FullLink, 0.003) {
                link.full_until = Some(now + dice.millis(10..800));
            }
            if dice.strikes(Fault::SilentLink, 0.0005) {
                link.silent_until = Some(now + dice.millis(10..500));
            }
        }
    }

    pub(super) fn new_address(&mut self, gateway: usize, node: usize) -> ReturnAddress {
        self.last_id += 1;
        ReturnAddress {
            peer: self.links[gateway][node].clone(),
            session: self.session,
            id: self.last_id,
        }
    }

    pub(super) fn send(&mut self, node: usize, message: Message) {
        self.to_nodes[node].push(message);
    }

    pub(super) fn take_messages(&mut self, node: usize) -> Vec<Message> {
        std::mem::take(&mut self.to_nodes[node])
    }

    pub(super) fn take_downstream(&mut self) -> Vec<(u64, Kind)> {
        let links = self.links.iter().flatten();
        links.flat_map(|link| std::mem::take(&mut link.0.lock().sent)).collect()
    }
}

impl Peer for Link {
    fn send(&self, _: SessionId, id: u64, message: Kind) {
        self.0.lock().sent.push((id, message));
    }

    fn is_live(&self, _: Instant) -> bool {
        self.0.lock().silent_until.is_none()
    }

    fn is_strained(&self) -> bool {
        self.0.lock().full_until.is_some()
    }

    fn has_room(&self, _: SessionId) -> bool {
        self.0.lock().full_until.is_none()
    }
}
