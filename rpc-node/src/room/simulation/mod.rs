//! Two rooms on one session, with a pretended store and gateways, and no runtime or real clock. A seed decides all.
//!
//! A run is several storms of commands and faults. Each is followed by a quiet spell, after which every screen must
//! show what the log builds. In the last storm the owner erases the session.

mod calls;
mod checker;
mod dice;
mod link;
mod node;
mod store;
mod tests;
mod topic;
mod watchers;

use std::sync::Arc;
use std::time::Duration;

use plenum_ops::{Admin, Occasionally};
use plenum_proto::Purge;
use plenum_proto::command::Action;
use plenum_proto::link::downstream::Kind;
use plenum_proto::log::Job;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::time::Instant;
use tracing::Span;

use self::calls::Calls;
use self::checker::Checker;
use self::dice::Dice;
use self::link::Network;
use self::node::Node;
use self::store::{Durability, Lie, PretendedStore};
use self::watchers::Watchers;
use super::io::Now;
use super::{JobPlanner, Shared};
use crate::metrics::Metrics;
use crate::session::testing::{Bench, NOTHING, ask, keyring, participant};
use crate::session::{Change, Request, Session};
use crate::store::Queue;

const NODES: usize = 2;
const GATEWAYS: usize = 2;
const STORMS: usize = 8;
/// The time between two steps of everything, in a storm and in a quiet spell.
const STORM_STEP: Duration = Duration::from_millis(5);
const QUIET_STEP: Duration = Duration::from_millis(25);
/// Long enough for the last faults to pass, and for upkeep to make up for a lost bell.
const QUIET: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
struct Setup {
    seed: u64,
    durability: Durability,
    lie: Option<Lie>,
}

struct World {
    now: Now,
    dice: Dice,
    store: PretendedStore,
    nodes: [Node; NODES],
    network: Network,
    calls: Calls,
    watchers: Watchers,
    checker: Checker,
}

impl World {
    fn new(setup: Setup) -> Self {
        let bench = session_at_the_start(setup.seed);
        let now = Now {
            // An `Instant` can't be made up. Nothing depends on which this is.
            instant: Instant::now(),
            unix_us: bench.now_ms * 1000,
        };
        let shared = Arc::new(Shared {
            limits: bench.limits.clone(),
            keyring: Arc::new(keyring()),
            planner: Arc::new(NoJobs {
                screens: setup.seed % 2 == 1,
            }),
            metrics: Metrics::new(&Admin::default()),
            store_warnings: Occasionally::default(),
        });
        let mut dice = Dice::new(StdRng::seed_from_u64(setup.seed));
        let id = bench.session.id;
        Self {
            now,
            store: PretendedStore::new(&bench, setup),
            nodes: std::array::from_fn(|index| Node::new(index, id, &shared, &mut dice, now)),
            network: Network::new(id),
            calls: Calls::new(bench.owner),
            watchers: Watchers::default(),
            checker: Checker::new(setup.durability),
            dice,
        }
    }

    fn run(&mut self) {
        for storm in 1..=STORMS {
            self.calls.may_end = storm == STORMS;
            self.storm();
            self.quiet_spell();
            self.watchers.check(self.store.latest(), &mut self.checker);
            self.checker.check_log(&self.store);
            if !self.checker.broken.is_empty() {
                return;
            }
        }
        self.calls
            .add(Request::new(self.calls.owner, "", Action::Erase(NOTHING)));
        self.storm();
        self.quiet_spell();
        self.watchers.check_closed(&mut self.checker);
    }

    fn storm(&mut self) {
        self.dice.is_stormy = true;
        let end = self.now.instant + self.dice.millis(200..5000);
        while self.now.instant < end {
            self.calls.invent(self.store.latest(), &mut self.dice, self.now);
            self.watchers
                .stir(self.store.latest(), &mut self.network, &mut self.dice);
            self.step(STORM_STEP);
        }
        self.dice.is_stormy = false;
    }

    fn quiet_spell(&mut self) {
        let end = self.now.instant + QUIET;
        while self.now.instant < end {
            self.step(QUIET_STEP);
        }
        self.calls.check_finished(&mut self.checker);
    }

    fn step(&mut self, elapsed: Duration) {
        self.now.instant += elapsed;
        self.now.unix_us += elapsed.as_micros() as i64;
        let now = self.now;
        self.store.step(&mut self.dice, now);
        self.network.step(&mut self.dice, now.instant);
        self.calls.send_due(&mut self.network, &mut self.dice, now.instant);
        self.watchers.step(&mut self.network, &mut self.dice);
        for index in 0..NODES {
            let node = &mut self.nodes[index];
            node.mailbox.extend(self.network.take_messages(index));
            node.mailbox.extend(self.store.take_bells(index));
            if node.step(&mut self.store, &mut self.dice, now) {
                // At once, so that what it sent is judged by the store as it was just then.
                let has_sent = self.deliver();
                self.nodes[index].check_rest(has_sent, now, &mut self.checker);
            }
        }
    }

    /// Returns whether there was anything to deliver.
    fn deliver(&mut self) -> bool {
        let messages = self.network.take_downstream();
        let has_any = !messages.is_empty();
        for (id, message) in messages {
            if let Kind::Reply(reply) = message {
                let reading = self.calls.receive(id, reply, &self.store, &mut self.checker);
                self.watchers.readings.extend(reading);
            } else if let Some(topic) = self.watchers.topic_of(id) {
                topic.check(&message, &self.store, &mut self.checker);
                topic.receive(message, &mut self.network, &mut self.dice);
            }
        }
        has_any
    }
}

fn session_at_the_start(seed: u64) -> Bench {
    let mut bench = Bench::new(6, &[]);
    let filler = |length| Request::new(participant(0), "", ask(&"x".repeat(length)));
    match seed % 3 {
        // It is larger than the audience's window, and is searched on another thread.
        0 => _ = bench.commit(&vec![filler(80); 230]),
        // Its log is nearly long enough for a room to take a snapshot.
        1 => {
            bench.commit(&vec![filler(500); 450]);
            let purge = Purge {
                from: Some("1".into()),
                ..Purge::default()
            };
            bench.staff("", Action::Purge(purge));
        }
        _ => {}
    }
    bench.pause();
    bench
}

/// The store's classifier finds its questions in the log.
struct NoJobs {
    screens: bool,
}

impl JobPlanner for NoJobs {
    fn screens(&self) -> bool {
        self.screens
    }

    fn queues(&self) -> Vec<Queue> {
        Vec::new()
    }

    fn max_backlog(&self) -> u64 {
        0
    }

    fn plan(&self, _: &Session, _: &[Change], _: &Span, _: &mut Vec<(Queue, Job)>) {}

    fn note_stored(&self, _: u64) {}
}
