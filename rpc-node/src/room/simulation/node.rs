//! Drives one room as `task.rs` does, a step at a time, so that anything can happen around each store request.

use std::sync::Arc;
use std::time::Duration;

use plenum_api::SessionId;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::time::Instant;

use super::checker::{Checker, Rule};
use super::dice::{Dice, Fault};
use super::store::PretendedStore;
use crate::room::io::{Chore, Now, Response, StoreRequest};
use crate::room::{Message, Room, Shared, UPKEEP};
use crate::session::Visibility;

/// Turns in a row that a room may ask for at once and then do nothing in.
const MOST_EMPTY_TURNS: u32 = 2;
/// The same for turns that only ask the store, as when it loses one race after another.
const MOST_SILENT_TURNS: u32 = 40;

pub(super) struct Node {
    index: usize,
    pub(super) room: Room,
    pub(super) mailbox: Vec<Message>,
    activity: Activity,
    next_upkeep: Instant,
    empty_turns: u32,
    silent_turns: u32,
}

enum Activity {
    Resting { wake: Option<Instant> },
    Asking { request: StoreRequest, arrives: Instant },
    Awaiting { response: Response, arrives: Instant },
}

impl Node {
    pub(super) fn new(index: usize, id: SessionId, shared: &Arc<Shared>, dice: &mut Dice, now: Now) -> Self {
        Self {
            index,
            room: Room::new(id, shared.clone(), StdRng::from_rng(&mut dice.rng), now.instant),
            mailbox: Vec::new(),
            activity: Activity::Resting { wake: None },
            next_upkeep: now.instant + dice.millis(0..5000),
            empty_turns: 0,
            silent_turns: 0,
        }
    }

    /// Returns whether the room did anything.
    pub(super) fn step(&mut self, store: &mut PretendedStore, dice: &mut Dice, now: Now) -> bool {
        if now.instant >= self.next_upkeep {
            self.next_upkeep += UPKEEP;
            self.mailbox.push(Message::Upkeep);
        }
        if dice.strikes(Fault::Crash, 0.0003) {
            self.replace_room(dice, now).abandon();
            return true;
        }
        if !self.is_due(now.instant) {
            return false;
        }
        let next = match std::mem::replace(&mut self.activity, Activity::Resting { wake: None }) {
            Activity::Resting { .. } => {
                for message in self.mailbox.drain(..) {
                    self.room.receive(message, now);
                    self.empty_turns = 0;
                }
                self.room.start_turn(now)
            }
            Activity::Asking { request, .. } => {
                self.activity = Activity::Awaiting {
                    response: store.perform(self.index, request, dice, now.instant),
                    arrives: now.instant + latency(dice),
                };
                self.empty_turns = 0;
                return false;
            }
            Activity::Awaiting { response, .. } => self.room.resume(response, now),
        };
        for chore in std::mem::take(&mut self.room.chores) {
            self.do_chore(chore, store, dice);
        }
        if let Some(request) = next {
            let arrives = now.instant + latency(dice);
            self.activity = Activity::Asking { request, arrives };
        } else if self.room.may_close(now.instant) && self.mailbox.is_empty() {
            self.replace_room(dice, now);
        } else {
            let wake = self.room.next_wake(now);
            self.activity = Activity::Resting { wake };
        }
        true
    }

    /// After a step in which the room did something.
    pub(super) fn check_rest(&mut self, has_sent: bool, now: Now, checker: &mut Checker) {
        let Activity::Resting { wake } = self.activity else {
            return;
        };
        if has_sent || wake.is_none_or(|wake| wake > now.instant) {
            self.empty_turns = 0;
            self.silent_turns = 0;
            return;
        }
        self.empty_turns += 1;
        self.silent_turns += 1;
        if self.empty_turns > MOST_EMPTY_TURNS || self.silent_turns > MOST_SILENT_TURNS {
            checker.report(Rule::RoomsRest, format!("room {} is spinning", self.index));
        }
    }

    fn is_due(&self, now: Instant) -> bool {
        match self.activity {
            Activity::Resting { wake } => !self.mailbox.is_empty() || wake.is_some_and(|wake| wake <= now),
            Activity::Asking { arrives, .. } | Activity::Awaiting { arrives, .. } => arrives <= now,
        }
    }

    fn replace_room(&mut self, dice: &mut Dice, now: Now) -> Room {
        let rng = StdRng::from_rng(&mut dice.rng);
        let room = Room::new(self.room.session.id, self.room.shared.clone(), rng, now.instant);
        self.activity = Activity::Resting { wake: None };
        std::mem::replace(&mut self.room, room)
    }

    fn do_chore(&mut self, chore: Chore, store: &mut PretendedStore, dice: &mut Dice) {
        match chore {
            Chore::Search(call, session) => {
                let visibility = Visibility::of_caller(call.request.caller);
                let answer = session.answer(&call.request, 0);
                call.respond(answer, false, &session);
                self.mailbox.push(Message::Searched(visibility));
            }
            _ if dice.strikes(Fault::LostChore, 0.1) => {}
            Chore::SaveSnapshot(session) => {
                dice.note(Fault::Snapshot);
                store.save_snapshot(&session);
            }
            Chore::ClearVerdicts(questions) => store.clear_verdicts(&questions),
            Chore::SharePresence { wants_others, .. } => {
                self.mailbox.extend(wants_others.then(|| Message::Present(Vec::new())));
            }
        }
    }
}

/// One way.
fn latency(dice: &mut Dice) -> Duration {
    if dice.strikes(Fault::SlowStore, 0.004) {
        return dice.millis(50..2500);
    }
    dice.millis(0..12)
}
