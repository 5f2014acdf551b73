//! What is stored: snapshots, formats and damage.

use itertools::Itertools;
use plenum_proto::log::event::Kind;
use plenum_proto::log::{Entry, Event};
use plenum_proto::{Export, Subject};
use prost::Message;
use rand::RngExt;

use super::{after_random_commands, with_questions};
use crate::session::Session;
use crate::session::testing::{Bench, ask, participant, seeds};

fn encoded_log(bench: &Bench) -> Vec<Vec<u8>> {
    bench.log.iter().map(|(_, entry)| entry.encode_to_vec()).collect()
}

fn rebuilt(bench: &Bench, entries: &[Vec<u8>]) -> Session {
    let mut session = Session::new(bench.session.id);
    for entry in entries.iter().filter_map(|bytes| Entry::decode(&bytes[..]).ok()) {
        session.apply_entry(bench.session.tail, entry, &bench.limits);
    }
    session
}

#[test]
fn a_stored_snapshot_and_the_later_entries_build_what_the_whole_log_does() {
    for (seed, mut rng) in seeds(20) {
        let bench = after_random_commands(600, &mut rng);
        let log = encoded_log(&bench);
        let (earlier, later) = log.split_at(rng.random_range(1..log.len()));
        let snapshot = rebuilt(&bench, earlier).snapshot().collect_vec();
        let restored = rebuilt(&bench, &[&snapshot, later].concat());
        assert!(restored == bench.session, "seed {seed}");
    }
}

#[test]
fn fuzzed_entries_can_be_applied_and_shown() {
    for (seed, mut rng) in seeds(60) {
        let mut bench = after_random_commands(300, &mut rng);
        let mut log = encoded_log(&bench);
        for _ in 0..200 {
            let one = rng.random_range(0..log.len());
            let other = rng.random_range(0..log.len());
            let at = rng.random_range(0..log[one].len());
            match rng.random_range(0..4) {
                0 => log[one][at] = rng.random(),
                1 => log[one][at] = rng.random_range(0..8),
                2 => log.swap(one, other),
                _ => log[one] = log[other].clone(),
            }
        }
        bench.session = rebuilt(&bench, &log);
        for _ in 0..50 {
            bench.commit(&[bench.random_request(true, &mut rng)]);
        }
        for number in 0..6 {
            bench.session.mine(participant(number).who());
        }
        let mut exported = Vec::new();
        bench.session.export(&Export::default(), &mut exported).unwrap();
        let exported: serde_json::Value = serde_json::from_slice(&exported).unwrap();
        let count = exported["questions"].as_array().unwrap().len();
        assert_eq!(count, bench.session.question_count(), "seed {seed}");
    }
}

#[test]
fn a_repeated_creation_frees_no_id() {
    let mut bench = with_questions(1);
    let (_, creation) = bench.log[0].clone();
    bench.store(&creation.into_events().collect_vec());
    assert_eq!(bench.run(participant(0), "", ask("Why?")), Ok(2));
}

/// Release 0.1 passes over the fields after its last, and a mute of nobody lifts none there.
fn is_understood_by_the_first_release(event: &Event) -> bool {
    const LAST_FIELD: u32 = 17;
    let (field, _) = prost::encoding::decode_key(&mut &event.encode_to_vec()[..]).unwrap();
    let lifts_a_mute = matches!(event.kind, Some(Kind::Muted(mute)) if Subject(mute.author) == Subject::NOBODY);
    field <= LAST_FIELD && !lifts_a_mute
}

#[test]
fn an_entry_has_format_1_unless_the_first_release_would_misread_it() {
    let mut misread_entries = 0;
    for (seed, mut rng) in seeds(20) {
        let bench = after_random_commands(600, &mut rng);
        let mut session = Session::new(bench.session.id);
        for (id, entry) in &bench.log {
            let mut understood = entry.clone();
            understood.events.retain(is_understood_by_the_first_release);
            let mut as_read = session.clone();
            as_read.apply_entry(*id, understood, &bench.limits);
            session.apply_entry(*id, entry.clone(), &bench.limits);
            // That release has no undo, so it misses nothing without these.
            as_read.undo_steps = session.undo_steps.clone();
            let is_misread = as_read != session;
            assert_eq!(entry.format, if is_misread { 2 } else { 1 }, "seed {seed}: {entry:?}");
            misread_entries += u32::from(is_misread);
        }
    }
    assert!(misread_entries > 0);
}
