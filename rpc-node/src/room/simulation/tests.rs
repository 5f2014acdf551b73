use std::collections::HashSet;
use std::time::Duration;

use plenum_proto::command::Action;

use super::checker::Rule;
use super::dice::Fault;
use super::store::{Durability, Lie};
use super::{NODES, Setup, World};
use crate::room::Message;
use crate::room::io::StoreRequest;
use crate::session::Request;
use crate::session::testing::{NOTHING, seeds};
use crate::store::StoreError;

fn run(seed: u64, durability: Durability, lie: Option<Lie>) -> World {
    let mut world = World::new(Setup { seed, durability, lie });
    world.run();
    world
}

fn check_runs(durability: Durability, quick: u64) {
    let mut faults = HashSet::new();
    let mut replayed = 0;
    for (seed, _) in seeds(quick) {
        let world = run(seed, durability, None);
        let broken = world.checker.broken;
        assert!(broken.is_empty(), "seed {seed}: {broken:#?}");
        assert!(world.calls.acknowledged > 50, "seed {seed}: few writes were accepted");
        faults.extend(world.dice.counts.into_keys());
        replayed += world.calls.replayed;
    }
    for fault in Fault::ALL {
        assert!(faults.contains(fault), "{fault:?} never happened");
    }
    assert!(replayed > 0);
}

#[test]
fn two_rooms_keep_every_rule_on_a_failing_store() {
    check_runs(Durability::Replicated, 24);
}

#[test]
fn views_converge_even_if_a_failover_drops_confirmed_entries() {
    check_runs(Durability::PrimaryOnly, 12);
}

#[test]
fn a_seed_decides_the_whole_run() {
    let [first, second] = [(); 2].map(|()| run(1, Durability::Replicated, None));
    assert_eq!(first.dice.counts, second.dice.counts);
    assert!(first.store.latest() == second.store.latest());
}

#[test]
fn a_store_that_lies_is_noticed() {
    for (lie, rules) in [
        (
            Lie::AcknowledgesAndDrops,
            &[Rule::NothingIsLost, Rule::OnlyWhatIsStoredIsShown][..],
        ),
        (Lie::WritesTwice, &[Rule::NothingIsDoubled]),
        (Lie::HidesEntries, &[Rule::ViewsConverge]),
        (Lie::NeverAnswers, &[Rule::EachCallHasOneReply]),
    ] {
        let broken = run(2, Durability::Replicated, Some(lie)).checker.broken;
        for rule in rules {
            assert!(broken.contains_key(rule), "{lie:?} broke only {broken:#?}");
        }
    }
}

/// A random run seldom shows this, since any later bell or read would end the spinning.
#[test]
fn a_room_closes_although_a_bell_rang_as_it_retried_an_erasure() {
    let World {
        mut now,
        mut dice,
        mut store,
        nodes: [mut node, ..],
        mut network,
        mut calls,
        ..
    } = World::new(Setup {
        seed: 1,
        durability: Durability::Replicated,
        lie: None,
    });
    let room = &mut node.room;
    calls.add(Request::new(calls.owner, "", Action::Erase(NOTHING)));
    calls.send_due(&mut network, &mut dice, now.instant);
    let call = (0..NODES).find_map(|node| network.take_messages(node).pop()).unwrap();
    for (message, loses_reply) in [(call, true), (Message::Bell, false)] {
        room.receive(message, now);
        let mut next = room.start_turn(now);
        while let Some(request) = next {
            let is_erasure = matches!(request, StoreRequest::Erase { .. });
            let mut response = store.perform(0, request, &mut dice, now.instant);
            if is_erasure && loses_reply {
                response = Err(StoreError::Unknown("no answer".into()));
            }
            next = room.resume(response, now);
        }
        now.instant += Duration::from_secs(1);
    }
    assert_eq!(network.take_downstream().len(), 1);
    assert_eq!(room.next_wake(now), None);
    assert!(room.may_close(now.instant));
}
