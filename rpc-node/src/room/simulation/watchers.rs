//! Everyone who watches: clients that move between gateways, on streams that move between rooms.

use itertools::iproduct;
use plenum_api::{Screen, View};
use plenum_proto::Caller;
use rand::seq::IndexedRandom;

use super::checker::{Checker, Rule};
use super::dice::{Dice, Fault};
use super::link::Network;
use super::topic::{Client, Phase, Topic};
use super::{GATEWAYS, NODES};
use crate::session::Session;
use crate::session::testing::members;

/// More entries than this at once mean that a room was behind.
const BURST: usize = 4;

pub(super) struct Watchers {
    /// Clients that have just read the state by a call.
    pub(super) readings: Vec<Client>,
    topics: Vec<Topic>,
    /// Between two connections.
    away: Vec<Client>,
}

impl Default for Watchers {
    fn default() -> Self {
        let topics = iproduct!(0..GATEWAYS, View::ALL).map(|(gateway, view)| Topic::new(gateway, view));
        Self {
            readings: Vec::new(),
            topics: topics.collect(),
            away: Vec::new(),
        }
    }
}

impl Watchers {
    pub(super) fn topic_of(&mut self, stream: u64) -> Option<&mut Topic> {
        let is_home = |topic: &&mut Topic| topic.home.as_ref().is_some_and(|home| home.address.id == stream);
        self.topics.iter_mut().find(is_home)
    }

    /// Someone drops their connection, or comes for the first time.
    pub(super) fn stir(&mut self, session: &Session, network: &mut Network, dice: &mut Dice) {
        if dice.strikes(Fault::ClientMove, 0.1) {
            let caller = *members(session).choose(&mut dice.rng).unwrap();
            let client = self.disconnect(caller, network);
            self.away
                .push(client.unwrap_or_else(|| Client::new(caller, Screen::default())));
        }
    }

    pub(super) fn step(&mut self, network: &mut Network, dice: &mut Dice) {
        for topic in self.topics.iter_mut().filter(|topic| !topic.is_closed) {
            // The worst moment to leave is when a room has caught up, and has not yet sent the tallies.
            let has_caught_up = std::mem::take(&mut topic.new_entries) > BURST;
            while has_caught_up
                && let Some(caller) = topic.clients.first().map(|client| client.caller)
                && dice.strikes(Fault::ClientMove, 0.7)
            {
                self.away.extend(topic.leave(caller, network));
            }
            let is_retrying = topic.home.is_none() && dice.chance(0.2);
            if is_retrying || dice.strikes(Fault::StreamMove, 0.001) {
                topic.move_to(dice.below(NODES), network);
            }
        }
        for client in std::mem::take(&mut self.readings) {
            self.disconnect(client.caller, network);
            self.away.push(client);
        }
        for client in std::mem::take(&mut self.away) {
            if dice.chance(0.8) {
                self.away.push(client);
                continue;
            }
            let place = (dice.below(GATEWAYS), client.caller.role().view());
            let topic = self
                .topics
                .iter_mut()
                .find(|topic| (topic.gateway, topic.view) == place);
            topic.unwrap().enter(client, network);
        }
    }

    /// After a quiet spell.
    pub(super) fn check(&self, session: &Session, checker: &mut Checker) {
        for topic in &self.topics {
            if topic.home.is_none() {
                checker.report(Rule::ViewsConverge, format!("a {:?} stream has no room", topic.view));
            }
            for client in &topic.clients {
                let difference = match (client.phase, session.may_watch(client.caller)) {
                    (_, Err(_)) => Some("the session no longer knows them".into()),
                    (Phase::Live, _) => client.difference(session),
                    (phase, _) => Some(format!("they are still {phase:?}")),
                };
                if let Some(difference) = difference {
                    checker.report(Rule::ViewsConverge, format!("for {:?}, {difference}", client.caller));
                }
            }
        }
    }

    /// After the erasure.
    pub(super) fn check_closed(&self, checker: &mut Checker) {
        if !self.topics.iter().all(|topic| topic.is_closed) {
            checker.report(Rule::ViewsConverge, "a stream has outlived the session".into());
        }
    }

    fn disconnect(&mut self, caller: Caller, network: &mut Network) -> Option<Client> {
        if let Some(index) = self.away.iter().position(|client| client.caller == caller) {
            return Some(self.away.remove(index));
        }
        self.topics.iter_mut().find_map(|topic| topic.leave(caller, network))
    }
}
