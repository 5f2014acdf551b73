//! One sweeper's share of a topic's subscribers, and the work that waits for it there.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use plenum_proto::Subject;

use super::renderer::Renderer;
use super::subscriber::{Delivery, Key, Subscriber};

/// After this many writes a sweeper lets others in, and comes back to a buffer that has grown.
pub(super) const WRITES_PER_TURN: usize = 128;

#[derive(Default)]
pub(super) struct Lane {
    /// Held for a whole turn.
    pub(super) members: Mutex<Members>,
    /// Held only for a moment, so that the link's reader never waits for a turn to end.
    pub(super) agenda: Mutex<Agenda>,
}

#[derive(Default)]
pub(super) struct Members {
    pub(super) subscribers: BTreeMap<Key, Subscriber>,
    /// The pass under way, and where it has got to.
    pass: Option<(Stamp, Key)>,
    awaiting_snapshot: Vec<Key>,
}

#[derive(Default)]
pub(super) struct Agenda {
    /// Set when every subscriber has something new.
    pub(super) pass: Option<Stamp>,
    /// Work for single subscribers, which needs no pass over the rest.
    pub(super) notices: VecDeque<Notice>,
    /// Whether the sweeper has the topic queued or in hand.
    pub(super) scheduled: bool,
}

/// When the oldest of what a pass carries reached the gateway, and when its oldest question was asked.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub(super) arrived: Instant,
    pub(super) asked: Option<Instant>,
}

pub(super) enum Notice {
    /// With their `mine` event.
    Admit(Subject, Arc<[u8]>),
    Wake(Key),
    SnapshotArrived,
}

#[derive(Default)]
pub(super) struct Turn {
    pub(super) writes: usize,
    /// The pass that was worked on.
    pub(super) pass: Option<Stamp>,
    pub(super) completed_pass: bool,
    pub(super) needs_snapshot: bool,
    pub(super) more: bool,
}

pub(super) fn keys_of(subject: Subject) -> RangeInclusive<Key> {
    Key { subject, serial: 0 }..=Key {
        subject,
        serial: u64::MAX,
    }
}

/// One turn's deliveries.
struct Sweep<'a> {
    renderer: Renderer<'a>,
    awaiting_snapshot: &'a mut Vec<Key>,
    turn: Turn,
}

impl Lane {
    /// `renderer` is made only once the work is taken, so that it sees all that the work is about.
    pub(super) fn take_turn<'a>(&self, renderer: impl FnOnce() -> Renderer<'a>) -> Turn {
        let members = &mut *self.members.lock();
        let notices = self.take_work(members);
        let has_snapshot = notices.iter().any(|notice| matches!(notice, Notice::SnapshotArrived));
        let woken = if has_snapshot { members.unlist_all() } else { Vec::new() };
        let mut sweep = Sweep {
            renderer: renderer(),
            awaiting_snapshot: &mut members.awaiting_snapshot,
            turn: Turn::default(),
        };
        for notice in notices {
            sweep.follow(notice, &mut members.subscribers);
        }
        if let Some((stamp, from)) = members.pass {
            members.pass = sweep.pass(from, &mut members.subscribers).map(|next| (stamp, next));
            sweep.turn.pass = Some(stamp);
            sweep.turn.completed_pass = members.pass.is_none();
        }

        let mut agenda = self.agenda.lock();
        agenda.notices.extend(woken.into_iter().map(Notice::Wake));
        if agenda.notices.is_empty() {
            agenda.notices.shrink_to(WRITES_PER_TURN / 8);
        }
        agenda.scheduled = members.pass.is_some() || agenda.pass.is_some() || !agenda.notices.is_empty();
        Turn {
            more: agenda.scheduled,
            ..sweep.turn
        }
    }

    fn take_work(&self, members: &mut Members) -> Vec<Notice> {
        let mut agenda = self.agenda.lock();
        if members.pass.is_none() {
            members.pass = agenda.pass.take().map(|stamp| (stamp, Key::default()));
        }
        let count = agenda.notices.len().min(WRITES_PER_TURN);
        agenda.notices.drain(..count).collect()
    }
}

impl Members {
    /// Returns those who were waiting for a snapshot.
    fn unlist_all(&mut self) -> Vec<Key> {
        for key in &self.awaiting_snapshot {
            if let Some(subscriber) = self.subscribers.get_mut(key) {
                subscriber.listed = false;
            }
        }
        std::mem::take(&mut self.awaiting_snapshot)
    }
}

impl Sweep<'_> {
    fn follow(&mut self, notice: Notice, subscribers: &mut BTreeMap<Key, Subscriber>) {
        match notice {
            Notice::Admit(subject, mine) => {
                for (key, subscriber) in subscribers.range_mut(keys_of(subject)) {
                    subscriber.admit(&mine, &self.renderer);
                    self.deliver(*key, subscriber);
                }
            }
            Notice::Wake(key) => {
                if let Some(subscriber) = subscribers.get_mut(&key) {
                    self.deliver(key, subscriber);
                }
            }
            Notice::SnapshotArrived => {}
        }
    }

    /// Returns where to go on from. It has its own allowance, so that a storm of joins starves nobody who is watching.
    fn pass(&mut self, from: Key, subscribers: &mut BTreeMap<Key, Subscriber>) -> Option<Key> {
        let enough = self.turn.writes + WRITES_PER_TURN;
        for (key, subscriber) in subscribers.range_mut(from..) {
            if self.turn.writes >= enough {
                return Some(*key);
            }
            self.deliver(*key, subscriber);
        }
        None
    }

    fn deliver(&mut self, key: Key, subscriber: &mut Subscriber) {
        match subscriber.deliver(&mut self.renderer) {
            Delivery::Nothing => {}
            Delivery::Sent => self.turn.writes += 1,
            Delivery::NeedsSnapshot => {
                self.turn.needs_snapshot = true;
                if !std::mem::replace(&mut subscriber.listed, true) {
                    self.awaiting_snapshot.push(key);
                }
            }
        }
    }
}
