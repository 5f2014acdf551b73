//! The rules, one behavior at a time.

use plenum_proto::command::Action;
use plenum_proto::log::{Entry, Key};
use plenum_proto::*;
use prost::Message;
use rand::RngExt;

use super::testing::{Bench, NOTHING, ask, participant, seeds, set_status};
use super::{Request, Session, Sight};

fn with_questions(count: u64) -> Bench {
    let mut bench = Bench::new(4, &[]);
    (0..count).for_each(|number| {
        _ = bench
            .run(participant(number % 4), "", ask(&format!("Question {number}")))
            .unwrap()
    });
    bench
}

fn configure(change: Configure) -> Action {
    Action::Configure(change)
}

fn keyed(caller: Caller, key: u64, made: bool, action: Action) -> Request {
    Request {
        key: Some(Key {
            high: key,
            low: 0,
            made,
        }),
        ..Request::new(caller, "", action)
    }
}

fn votes(bench: &Bench, id: u32) -> u32 {
    bench.session.question(id).unwrap().votes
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
        assert_eq!(
            bench.run(participant(0), "", ask(&text)),
            if accepted { Ok(1) } else { Err(Code::Invalid) }
        );
        assert_eq!(
            bench.session.question(1).map(|stored| &*stored.record.text),
            accepted.then(|| text.trim())
        );
    }
}

#[test]
fn a_second_vote_changes_nothing() {
    let mut bench = with_questions(1);
    for (cast, events, total) in [(true, 1, 1), (true, 0, 1), (false, 1, 0), (false, 0, 0)] {
        let decision = bench
            .send(Request::new(participant(1), "1", Action::Vote(cast)))
            .unwrap();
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
    assert_eq!(
        bench.session.mine(participant(2).subject).merged,
        [(Ordinal(3), Ordinal(1))].into()
    );
    for (into, from) in [("1", "1"), ("2", "1")] {
        assert_eq!(bench.run(bench.owner, into, merge(from)), Err(Code::Invalid));
    }
}

#[test]
fn a_mute_outlives_its_question_and_marks_no_other() {
    let mut bench = with_questions(5);
    bench.staff("1", Action::Mute(true));
    assert!(!bench.session.question(5).unwrap().view(Sight::Staff).muted);
    bench.staff("5", Action::Mute(false));
    bench.staff("1", Action::DeleteQuestion(NOTHING));
    assert_eq!(bench.run(participant(0), "", ask("Again")), Err(Code::Muted));
    bench.staff("", Action::UnmuteAll(NOTHING));
    assert_eq!(bench.run(participant(0), "", ask("Again")), Ok(6));
}

#[test]
fn a_passcode_is_the_same_however_a_keyboard_spells_it() {
    let mut bench = Bench::new(1, &[]);
    bench.staff(
        "",
        configure(Configure {
            passcode: Some("Café 12".into()),
            ..Configure::default()
        }),
    );
    let attempts = [
        ("", Err(Code::PasscodeRequired)),
        ("cafe 12", Err(Code::WrongPasscode)),
        (" Cafe\u{301}\u{a0}１２\u{200e}", Ok(0)),
    ];
    for (typed, outcome) in attempts {
        assert_eq!(bench.run(participant(1), "", bench.join(typed)), outcome);
    }
    bench.staff(
        "",
        configure(Configure {
            locked: Some(true),
            ..Configure::default()
        }),
    );
    assert_eq!(bench.run(participant(0), "", bench.join("")), Ok(0));
    assert_eq!(
        bench.run(participant(2), "", bench.join("Café 12")),
        Err(Code::JoiningLocked)
    );
}

#[test]
fn a_full_session_refuses_until_a_deletion_frees_it() {
    for flags in [["--max-questions", "2"], ["--max-session-bytes", "10"]] {
        let mut bench = Bench::new(1, &flags);
        let outcomes = [(); 3].map(|()| bench.run(participant(0), "", ask("Why?")));
        assert_eq!(outcomes, [Ok(1), Ok(2), Err(Code::SessionFull)]);
        bench.staff("2", Action::DeleteQuestion(NOTHING));
        assert_eq!(bench.run(participant(0), "", ask("Why?")), Ok(3));
    }
    let mut bench = Bench::new(2, &["--max-participants", "2", "--max-votes", "1"]);
    bench.staff("", ask("Why?"));
    let votes = [0, 0, 1].map(|voter| bench.run(participant(voter), "1", Action::Vote(true)));
    assert_eq!(votes, [Ok(1), Ok(1), Err(Code::SessionFull)]);
    assert_eq!(bench.run(participant(2), "", bench.join("")), Err(Code::SessionFull));
}

#[test]
fn a_callers_last_keys_are_kept_whatever_others_send() {
    let mut bench = Bench::new(2, &["--max-idempotency-keys", "3"]);
    let mut replayed = |caller, key, made| {
        bench
            .send(keyed(participant(caller), key, made, ask("Why?")))
            .unwrap()
            .replayed
    };
    for key in 0..4 {
        assert!(!replayed(0, key, false) && !replayed(0, key, true) && !replayed(1, key, false));
    }
    assert_eq!(
        [3, 2, 1, 0].map(|key| replayed(0, key, false)),
        [true, true, true, false]
    );
    assert_eq!(
        bench.send(keyed(participant(1), 3, false, ask("How?"))),
        Err(Code::KeyReused)
    );
}

#[test]
fn a_gateways_key_is_kept_for_a_minute() {
    let mut bench = Bench::new(1, &[]);
    for (later_ms, replayed) in [(0, false), (59_000, true), (2_000, false)] {
        bench.now_ms += later_ms;
        bench.commit(&[]);
        assert_eq!(
            bench
                .send(keyed(participant(0), 1, true, ask("Why?")))
                .unwrap()
                .replayed,
            replayed
        );
    }
}

#[test]
fn a_verdict_overrules_neither_a_moderator_nor_moderation() {
    let mut bench = Bench {
        screening: true,
        ..Bench::new(1, &[])
    };
    (0..5).for_each(|_| _ = bench.run(participant(0), "", ask("Why?")).unwrap());
    let judge = |bench: &mut Bench, id: u32, verdict: Verdict| {
        bench
            .run(
                Caller::new(Role::Operator, 0),
                &id.to_string(),
                Action::Screen(Screen {
                    verdict: verdict.into(),
                }),
            )
            .unwrap();
        bench.session.question(id).unwrap().status
    };
    assert_eq!(judge(&mut bench, 1, Verdict::Allow), Status::Visible);
    assert_eq!(judge(&mut bench, 2, Verdict::Hide), Status::Hidden);
    assert_eq!(
        [Verdict::Hold, Verdict::Allow].map(|verdict| judge(&mut bench, 3, verdict)),
        [Status::Pending; 2]
    );
    bench.staff("4", set_status(Status::Visible));
    assert_eq!(judge(&mut bench, 4, Verdict::Hide), Status::Visible);
    bench.staff(
        "",
        configure(Configure {
            moderation: Some(true),
            ..Configure::default()
        }),
    );
    assert_eq!(judge(&mut bench, 5, Verdict::Allow), Status::Pending);
}

#[test]
fn a_window_is_the_top_the_newest_and_the_highlighted() {
    let mut bench = with_questions(400);
    bench
        .run(participant(0), &Ordinal(150).to_string(), Action::Vote(true))
        .unwrap();
    bench.staff(&Ordinal(200).to_string(), Action::Highlight(true));
    let expected: Vec<_> = (1..100).chain([150, 200]).chain(301..=400).collect();
    assert_eq!(bench.session.window(Sight::Audience), expected);
    bench.staff(&Ordinal(200).to_string(), set_status(Status::Hidden));
    assert_eq!(bench.session.view().highlighted, None);
}

#[test]
fn search_ignores_case_and_accents() {
    let mut bench = Bench::new(1, &[]);
    for text in ["Zgłoszenia na CAFÉ?", "请问什么时候发布？", "Is the cafeteria open?"] {
        bench.run(participant(0), "", ask(text)).unwrap();
    }
    for (search, expected) in [
        ("cafe", vec![1, 3]),
        (" café  zgloszenia", vec![1]),
        ("发布", vec![2]),
        ("tea", vec![]),
    ] {
        let page = bench.session.list(
            participant(0),
            &ListQuestions {
                search: Some(search.into()),
                ..Default::default()
            },
        );
        assert_eq!(
            page.unwrap()
                .questions
                .iter()
                .map(|question| question.id.0)
                .collect::<Vec<_>>(),
            expected
        );
    }
}

fn after_random_commands(count: usize, rng: &mut rand::rngs::StdRng) -> Bench {
    let mut bench = Bench::new(6, &["--max-idempotency-keys", "20"]);
    for _ in 0..count {
        bench.now_ms += rng.random_range(0..500);
        bench.commit(&[bench.random_request(6, rng)]);
    }
    let events = bench.log.iter().flat_map(|entry| &entry.events);
    let kinds: std::collections::HashSet<_> = events
        .flat_map(|event| &event.kind)
        .map(std::mem::discriminant)
        .collect();
    assert!(kinds.len() >= 10, "the commands were nearly all refused");
    bench
}

#[test]
fn pages_hold_each_question_that_the_caller_may_see_once_and_in_order() {
    for (seed, mut rng) in seeds(5) {
        let bench = after_random_commands(1500, &mut rng);
        for (caller, sort) in
            itertools::iproduct!([bench.owner, participant(0)], [Sort::Top, Sort::Newest, Sort::Oldest])
        {
            let mut expected: Vec<_> = bench
                .session
                .questions
                .iter()
                .filter(|question| question.is_seen_by(caller))
                .collect();
            match sort {
                Sort::Top => expected.sort_by_key(|question| question.rank()),
                Sort::Newest => expected.reverse(),
                Sort::Oldest => {}
            }
            let (mut listed, mut page) = (Vec::new(), Some(String::new()));
            while page.is_some() {
                let found = bench
                    .session
                    .list(
                        caller,
                        &ListQuestions {
                            sort: Some(sort.into()),
                            page,
                            ..Default::default()
                        },
                    )
                    .unwrap();
                listed.extend(found.questions.iter().map(|question| question.id.0));
                page = found.next_page;
            }
            assert!(listed.len() > 100);
            assert_eq!(
                listed,
                expected.iter().map(|question| question.id()).collect::<Vec<_>>(),
                "seed {seed}"
            );
        }
    }
}

fn rebuilt(bench: &Bench, entries: impl IntoIterator<Item = Vec<u8>>) -> Session {
    let mut session = Session::new(bench.session.id);
    for entry in entries.into_iter().filter_map(|bytes| Entry::decode(&bytes[..]).ok()) {
        session.apply_entry(session.tail.next(), entry, &bench.limits);
    }
    session
}

#[test]
fn a_stored_snapshot_and_the_later_entries_build_what_the_whole_log_does() {
    // Comparing snapshots compares everything but the numbering of each caller's keys.
    let everything = |session: &Session| (session.snapshot(), session.questions.clone(), session.polls.clone());
    for (seed, mut rng) in seeds(20) {
        let bench = after_random_commands(600, &mut rng);
        let log: Vec<_> = bench.log.iter().map(Message::encode_to_vec).collect();
        let (earlier, later) = log.split_at(rng.random_range(1..log.len()));
        let snapshot = rebuilt(&bench, earlier.to_vec()).snapshot();
        let restored = rebuilt(&bench, [snapshot, later.to_vec()].concat());
        assert!(everything(&restored) == everything(&bench.session), "seed {seed}");
    }
}

#[test]
fn fuzzed_entries_can_be_applied_and_shown() {
    for (_, mut rng) in seeds(60) {
        let mut bench = after_random_commands(300, &mut rng);
        let mut log: Vec<_> = bench.log.iter().map(Message::encode_to_vec).collect();
        for _ in 0..200 {
            let (a, b) = (rng.random_range(0..log.len()), rng.random_range(0..log.len()));
            let at = rng.random_range(0..log[a].len());
            match rng.random_range(0..4) {
                0 => log[a][at] = rng.random(),
                1 => log[a][at] = rng.random_range(0..8),
                2 => log.swap(a, b),
                _ => log[a] = log[b].clone(),
            }
        }
        bench.session = rebuilt(&bench, log);
        for _ in 0..50 {
            bench.commit(&[bench.random_request(6, &mut rng)]);
        }
        let mut exported = Vec::new();
        bench.session.export(&Export::default(), &mut exported).unwrap();
        (0..6).for_each(|number| drop(bench.session.mine(participant(number).subject)));
        let exported: serde_json::Value = serde_json::from_slice(&exported).unwrap();
        assert_eq!(
            exported["questions"].as_array().unwrap().len(),
            bench.session.question_count()
        );
    }
}
