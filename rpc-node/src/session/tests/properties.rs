//! What holds across every entry, whatever the commands.

use itertools::Itertools;
use plenum_api::Role;
use plenum_proto::command::Action;
use rand::RngExt;

use crate::session::testing::{Bench, members, seeds};
use crate::session::{Change, Visibility};

#[test]
fn everyone_whose_own_part_changes_is_told() {
    for (seed, mut rng) in seeds(30) {
        let mut bench = Bench::new(6, &[]);
        for step in 0..500 {
            bench.now_ms += rng.random_range(0..500);
            let before = bench.session.clone();
            let request = bench.random_request(step > 450, &mut rng);
            let changes = bench.commit(std::slice::from_ref(&request));
            for member in members(&bench.session) {
                if member.role() != Role::Participant {
                    continue;
                }
                let subject = member.who();
                let is_told = changes
                    .iter()
                    .any(|change| matches!(change, Change::Mine(told) if *told == subject));
                if !is_told {
                    let mine = bench.session.mine(subject);
                    assert_eq!(mine, before.mine(subject), "seed {seed}, after {request:?}");
                }
            }
        }
    }
}

#[test]
fn a_withdrawal_takes_nothing_from_other_questions() {
    let mut withdrawals_with_duplicates = 0;
    for (seed, mut rng) in seeds(30) {
        let mut bench = Bench::new(6, &[]);
        for step in 0..500 {
            bench.now_ms += rng.random_range(0..500);
            let before = bench.session.clone();
            let request = bench.random_request(step > 400, &mut rng);
            let is_accepted = bench.send(request.clone()).is_ok();
            let is_deletion = matches!(request.action, Action::DeleteQuestion(_));
            if !is_accepted || !is_deletion || request.caller.role() != Role::Participant {
                continue;
            }
            let withdrawn = before.find_question(request.caller, &request.target).unwrap();
            let others = before.questions.iter().filter(|other| other.id != withdrawn.id);
            let others = others.collect_vec();
            for &other in &others {
                assert_eq!(bench.session.question(other.id), Some(other), "seed {seed}");
            }
            // The votes of a duplicate are on the question that took its place.
            if others
                .iter()
                .any(|other| before.successor(other.id) == Some(withdrawn.id))
            {
                let votes = bench.session.question(withdrawn.id).map(|question| question.votes);
                assert_eq!(votes, Some(withdrawn.votes), "seed {seed}");
                withdrawals_with_duplicates += 1;
            }
            let mine = bench.session.mine(request.caller.who());
            assert!(!mine.asked.contains(&withdrawn.id), "seed {seed}");
        }
    }
    assert!(withdrawals_with_duplicates > 0);
}

#[test]
fn only_a_question_that_the_audience_sees_is_highlighted() {
    for (seed, mut rng) in seeds(30) {
        let mut bench = Bench::new(6, &[]);
        for _ in 0..500 {
            bench.now_ms += rng.random_range(0..500);
            let request = bench.random_request(false, &mut rng);
            bench.commit(std::slice::from_ref(&request));
            if let Some(id) = bench.session.view().highlighted {
                let question = bench.session.question(id);
                let is_seen = question.is_some_and(|question| Visibility::Audience.sees(question));
                assert!(is_seen, "seed {seed}, after {request:?}");
            }
        }
    }
}
