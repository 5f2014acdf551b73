//! What can run to megabytes is made only while the session is within its share of the link, and callers take turns.

use std::sync::Arc;
use std::time::Duration;

use plenum_api::{Role, SessionId};
use plenum_proto::{Caller, Subject};
use tokio::time::Instant;

use super::Viewers;
use super::fair_queue::FairQueue;
use crate::room::io::Chore;
use crate::room::{Call, Peer, ReturnAddress};
use crate::session::{Context, Session};

/// After this much for one gateway, other rooms have a turn.
const BYTES_PER_TURN: usize = 1 << 20;
/// How soon to look again at a link that had no room.
const RECHECK: Duration = Duration::from_millis(2);

pub(super) enum LargeSend {
    Read(Box<Call>),
    /// A stream's replay, before which it is sent nothing.
    Start(ReturnAddress),
    Snapshot(ReturnAddress),
    /// A member's admission, with their own part.
    Admission(ReturnAddress, Subject),
}

/// One queue for each gateway, so that a slow one holds up no other.
#[derive(Default)]
pub(super) struct LargeSends(Vec<PeerQueue>);

struct PeerQueue {
    peer: Arc<dyn Peer>,
    queue: FairQueue<LargeSend>,
}

impl LargeSends {
    pub(super) fn push(&mut self, peer: &Arc<dyn Peer>, caller: Caller, send: LargeSend) {
        let position = self.position(peer).unwrap_or_else(|| {
            self.0.push(PeerQueue {
                peer: peer.clone(),
                queue: FairQueue::default(),
            });
            self.0.len() - 1
        });
        self.0[position].queue.push(caller, send);
    }

    /// For what all of a stream's members wait on. It has staff's place in the queue.
    pub(super) fn push_for_stream(&mut self, address: &ReturnAddress, send: fn(ReturnAddress) -> LargeSend) {
        let gateway = Caller::new(Role::Operator, Subject::NOBODY.0);
        self.push(&address.peer, gateway, send(address.clone()));
    }

    pub(super) fn count_of(&self, peer: &Arc<dyn Peer>, caller: Caller) -> usize {
        self.position(peer)
            .map_or(0, |position| self.0[position].queue.count_of(caller))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn next_wake(&self, session: SessionId, now: Instant) -> Option<Instant> {
        let wake = |waiting: &PeerQueue| {
            if waiting.peer.has_room(session) {
                now
            } else {
                now + RECHECK
            }
        };
        self.0.iter().map(wake).min()
    }

    pub(super) fn into_calls(self) -> impl Iterator<Item = Call> {
        let sends = self.0.into_iter().flat_map(|waiting| waiting.queue.into_items());
        sends.filter_map(|send| match send {
            LargeSend::Read(call) => Some(*call),
            _ => None,
        })
    }

    fn position(&self, peer: &Arc<dyn Peer>) -> Option<usize> {
        self.0.iter().position(|waiting| Arc::ptr_eq(&waiting.peer, peer))
    }
}

impl Viewers {
    pub(in crate::room) fn send_large(
        &mut self,
        session: &Session,
        context: &mut Context,
        now: Instant,
        chores: &mut Vec<Chore>,
    ) {
        self.presence.lapse(now);
        for index in 0..self.large.0.len() {
            let mut bytes = 0;
            while bytes < BYTES_PER_TURN
                && self.large.0[index].peer.has_room(session.id)
                && let Some(send) = self.large.0[index].queue.pop()
            {
                bytes += match send {
                    LargeSend::Read(call) => self.answer(*call, session, context, now),
                    LargeSend::Start(address) => self.send_replay(&address, session),
                    LargeSend::Snapshot(address) => self.send_snapshot(&address, session),
                    LargeSend::Admission(address, subject) => self.send_admission(&address, subject, session),
                };
            }
        }
        self.large.0.retain(|waiting| !waiting.queue.is_empty());
        self.searches.start_next(session, now, chores);
    }
}
