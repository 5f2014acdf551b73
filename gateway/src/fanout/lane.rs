//! One sweeper's share of a topic's subscribers, and the work that waits for it there.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;

use super::subscriber::{Delivery, Key, Renderer, Subscriber};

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
    Admit { subject: u64, mine: Bytes },
    Wake(Key),
    SnapshotArrived,
}

#[derive(Default)]
pub(super) struct Turn {
    pub(super) writes: usize,
    /// The pass that was worked on, and whether it is now complete.
    pub(super) pass: Option<(Stamp, bool)>,
    pub(super) needs_snapshot: bool,
    pub(super) more: bool,
}

pub(super) fn keys_of(subject: u64) -> RangeInclusive<Key> {
    (subject, 0)..=(subject, u64::MAX)
}

impl Lane {
    /// `renderer` is made only once the work is taken, so that it sees all that the work is about.
    pub(super) fn take_turn<'a>(&self, renderer: impl FnOnce() -> Renderer<'a>) -> Turn {
        let mut members = self.members.lock();
        let Members {
            subscribers,
            pass,
            awaiting_snapshot,
        } = &mut *members;
        let notices: Vec<_> = {
            let mut agenda = self.agenda.lock();
            if pass.is_none() {
                *pass = agenda.pass.take().map(|stamp| (stamp, (0, 0)));
            }
            let count = agenda.notices.len().min(WRITES_PER_TURN);
            agenda.notices.drain(..count).collect()
        };
        let (mut renderer, mut turn, mut woken) = (renderer(), Turn::default(), Vec::new());
        if notices.iter().any(|notice| matches!(notice, Notice::SnapshotArrived)) {
            woken = std::mem::take(awaiting_snapshot);
            for key in &woken {
                subscribers
                    .get_mut(key)
                    .into_iter()
                    .for_each(|subscriber| subscriber.listed = false);
            }
        }
        let mut deliver = |key: Key, subscriber: &mut Subscriber, renderer: &mut Renderer| {
            match subscriber.deliver(renderer) {
                Delivery::Nothing => {}
                Delivery::Sent => turn.writes += 1,
                Delivery::NeedsSnapshot => {
                    turn.needs_snapshot = true;
                    if !std::mem::replace(&mut subscriber.listed, true) {
                        awaiting_snapshot.push(key);
                    }
                }
            }
            turn.writes
        };

        let mut noticed = 0;
        for notice in notices {
            let (keys, mine) = match notice {
                Notice::Admit { subject, mine } => (keys_of(subject), Some(mine)),
                Notice::Wake(key) => (key..=key, None),
                Notice::SnapshotArrived => continue,
            };
            for (key, subscriber) in subscribers.range_mut(keys) {
                mine.iter().for_each(|mine| subscriber.admit(mine, &renderer));
                noticed = deliver(*key, subscriber, &mut renderer);
            }
        }
        // The pass has its own allowance, so that a storm of joins does not starve those who are watching.
        let mut worked_on = None;
        if let Some((stamp, from)) = pass.take() {
            let mut rest = subscribers.range_mut(from..);
            rest.by_ref()
                .any(|(key, subscriber)| deliver(*key, subscriber, &mut renderer) >= noticed + WRITES_PER_TURN);
            *pass = rest.next().map(|(next, _)| (stamp, *next));
            worked_on = Some((stamp, pass.is_none()));
        }

        let mut agenda = self.agenda.lock();
        agenda.notices.extend(woken.into_iter().map(Notice::Wake));
        if agenda.notices.is_empty() {
            agenda.notices.shrink_to(WRITES_PER_TURN / 8);
        }
        agenda.scheduled = pass.is_some() || agenda.pass.is_some() || !agenda.notices.is_empty();
        Turn {
            pass: worked_on,
            more: agenda.scheduled,
            ..turn
        }
    }
}
