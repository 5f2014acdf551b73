use plenum_api::{ErrorCode, QuestionId, Status, Verdict};
use plenum_proto::command::Action;
use plenum_proto::{Configure, Merge};

use super::with_questions;
use crate::session::testing::{Bench, NOTHING, ask, participant, set_status};
use crate::session::{Change, Request, Visibility};

fn votes(bench: &Bench, id: u32) -> u32 {
    bench.session.question(QuestionId(id)).unwrap().votes
}

#[test]
fn text_is_counted_as_a_person_counts_it() {
    let family = "👨‍👩‍👧‍👦";
    for (text, accepted) in [
        ("Why?".to_owned(), true),
        ("请问什么时候发布？".to_owned(), true),
        (family.repeat(500), true),
        (family.repeat(501), false),
        (format!(" {} \n", "e\u{301}".repeat(500)), true),
        ("x".repeat(501), false),
        (format!("z{}", "\u{301}".repeat(9000)), false),
        (" \u{200b}\u{feff}\t".to_owned(), false),
    ] {
        let mut bench = Bench::new(1, &[]);
        let outcome = bench.run(participant(0), "", ask(&text));
        assert_eq!(outcome, if accepted { Ok(1) } else { Err(ErrorCode::Invalid) });
        let stored = bench.session.question(QuestionId(1));
        let stored = stored.map(|question| question.view(Visibility::Staff).text);
        assert_eq!(stored.as_deref(), accepted.then(|| text.trim()));
    }
}

#[test]
fn a_second_vote_changes_nothing() {
    let mut bench = with_questions(1);
    for (cast, events, total) in [(true, 1, 1), (true, 0, 1), (false, 1, 0), (false, 0, 0)] {
        let vote = Request::new(participant(1), "1", Action::Vote(cast));
        let decision = bench.send(vote).unwrap();
        assert_eq!((decision.events.len(), votes(&bench, 1)), (events, total));
    }
}

#[test]
fn merging_counts_each_voter_once_and_tells_the_author() {
    let mut bench = with_questions(3);
    for (voter, question) in [(0, "1"), (1, "1"), (1, "2"), (2, "2"), (2, "3"), (3, "3")] {
        bench.run(participant(voter), question, Action::Vote(true)).unwrap();
    }
    let merge = |from: &str| {
        Action::Merge(Merge {
            from: vec![from.into()],
        })
    };
    bench.staff("2", merge("3"));
    bench.staff("1", merge("2"));
    assert_eq!([1, 2, 3].map(|id| votes(&bench, id)), [4, 0, 0]);
    let merged = bench.session.mine(participant(2).who()).merged;
    assert_eq!(merged, [(QuestionId(3), QuestionId(1))].into());
    for (into, from) in [("1", "1"), ("2", "1")] {
        assert_eq!(bench.run(bench.owner, into, merge(from)), Err(ErrorCode::Invalid));
    }
}

#[test]
fn the_author_of_a_pending_question_is_told_of_votes_merged_into_it() {
    let mut bench = with_questions(2);
    bench.run(participant(2), "2", Action::Vote(true)).unwrap();
    for question in ["1", "2"] {
        bench.staff(question, set_status(Status::Pending));
    }
    let merge = Action::Merge(Merge { from: vec!["2".into()] });
    let changes = bench.commit(&[Request::new(bench.owner, "1", merge)]);
    let author = participant(0).who();
    assert_eq!(bench.session.mine(author).pending[0].votes, 1);
    assert!(
        changes
            .iter()
            .any(|change| matches!(change, Change::Mine(told) if *told == author))
    );
}

#[test]
fn a_mute_outlives_its_question_and_marks_no_other() {
    let mut bench = with_questions(5);
    bench.staff("1", Action::Mute(true));
    let by_the_same_author = bench.session.question(QuestionId(5)).unwrap();
    assert!(!by_the_same_author.view(Visibility::Staff).muted);
    bench.staff("5", Action::Mute(false));
    bench.staff("1", Action::DeleteQuestion(NOTHING));
    assert_eq!(bench.run(participant(0), "", ask("Again")), Err(ErrorCode::Muted));
    bench.staff("", Action::UnmuteAll(NOTHING));
    assert_eq!(bench.run(participant(0), "", ask("Again")), Ok(6));
}

#[test]
fn a_full_session_refuses_until_a_deletion_frees_it() {
    for flags in [["--max-questions", "2"], ["--max-session-bytes", "10"]] {
        let mut bench = Bench::new(1, &flags);
        let outcomes = [(); 3].map(|()| bench.run(participant(0), "", ask("Why?")));
        assert_eq!(outcomes, [Ok(1), Ok(2), Err(ErrorCode::SessionFull)]);
        bench.staff("2", Action::DeleteQuestion(NOTHING));
        assert_eq!(bench.run(participant(0), "", ask("Why?")), Ok(3));
    }
    let mut bench = Bench::new(2, &["--max-participants", "2", "--max-votes", "1"]);
    bench.staff("", ask("Why?"));
    let votes = [0, 0, 1].map(|voter| bench.run(participant(voter), "1", Action::Vote(true)));
    assert_eq!(votes, [Ok(1), Ok(1), Err(ErrorCode::SessionFull)]);
    assert_eq!(bench.join(participant(2), ""), Err(ErrorCode::SessionFull));
}

#[test]
fn a_verdict_overrules_neither_a_moderator_nor_moderation() {
    let mut bench = Bench::new(1, &[]);
    bench.screening = true;
    for _ in 0..5 {
        bench.run(participant(0), "", ask("Why?")).unwrap();
    }
    let judge = |bench: &mut Bench, id, verdict| {
        bench.store(&bench.session.screened(QuestionId(id), verdict));
        bench.session.question(QuestionId(id)).unwrap().status
    };
    assert_eq!(judge(&mut bench, 1, Verdict::Allow), Status::Visible);
    assert_eq!(judge(&mut bench, 2, Verdict::Hide), Status::Hidden);
    let held_then_allowed = [Verdict::Hold, Verdict::Allow].map(|verdict| judge(&mut bench, 3, verdict));
    assert_eq!(held_then_allowed, [Status::Pending; 2]);
    bench.staff("4", set_status(Status::Visible));
    assert_eq!(judge(&mut bench, 4, Verdict::Hide), Status::Visible);
    let moderate = Configure {
        moderation: Some(true),
        ..Configure::default()
    };
    bench.staff("", Action::Configure(moderate));
    assert_eq!(judge(&mut bench, 5, Verdict::Allow), Status::Pending);
}
