//! Random sessions, watched by clients that know only the protocol.

use std::collections::HashSet;

use plenum_api::views::Audience;
use plenum_api::{Cursor, PollStatus, QuestionId, Role, Screen, Status, View, json};
use plenum_proto::command::Action;
use plenum_proto::link::Update;
use rand::RngExt;

use super::testing::{difference, fold};
use super::{Feed, Recorder};
use crate::session::testing::{Bench, ask, members, participant, seeds, texts};
use crate::session::{Change, Question, Request, Session, Visibility};

fn audience(session: &Session) -> Audience {
    Audience {
        active: 3,
        joined: session.joined(),
    }
}

fn snapshot(feed: &mut Feed, view: View, session: &Session) -> Screen {
    let mut screen = Screen {
        cursor: Some(session.tail),
        ..Screen::default()
    };
    screen.show(serde_json::from_slice(&feed.state(view, session, audience(session))).unwrap());
    screen
}

/// Stores `requests` as one entry, and says what it did.
fn commit(bench: &mut Bench, requests: &[Request]) -> Recorder {
    let mut before = bench.session.clone();
    bench.commit(requests);
    let (id, entry) = bench.log.last().unwrap().clone();
    Recorder::apply_entry(&mut before, id, entry, &bench.limits)
}

fn questions(session: &Session) -> impl Iterator<Item = &Question> {
    (1..2000).filter_map(|id| session.question(QuestionId(id)))
}

/// The texts that the audience may be shown because of one entry, worked out from what staff see.
fn public_texts(session: &Session, changes: &[Change]) -> HashSet<String> {
    let changed = changes.iter().filter_map(|change| match change {
        Change::Question { after, .. } => after.as_ref(),
        _ => None,
    });
    let mut public = HashSet::new();
    for question in questions(session).chain(changed) {
        let question = question.view(Visibility::Staff);
        if matches!(question.status, Status::Visible | Status::Answered) {
            public.insert(question.text.into_owned());
            public.extend(question.reply.map(String::from));
        }
    }
    for poll in session.poll_views(Visibility::Staff) {
        if poll.status != PollStatus::Draft {
            public.insert(poll.prompt.into_owned());
        }
    }
    public
}

fn assert_fit_for_the_audience(bytes: &[u8], allowed: &HashSet<String>, seed: u64) {
    assert_eq!(texts(bytes).difference(allowed).next(), None, "seed {seed}");
    let text = String::from_utf8_lossy(bytes);
    for secret in [
        r#""pending""#,
        r#""hidden""#,
        r#""draft""#,
        "muted",
        "merged_into",
        r#""show_results":false,"results":{"#,
    ] {
        assert!(!text.contains(secret), "seed {seed}: {secret} in {text}");
    }
}

fn assert_leaks_nothing(update: &Update, view: View, allowed: &HashSet<String>, seed: u64) {
    let start_of_an_author = (participant(0).subject / 100).to_string();
    assert!(!String::from_utf8_lossy(&update.events).contains(&start_of_an_author));
    if view != View::Staff {
        assert_fit_for_the_audience(&update.events, allowed, seed);
    }
}

fn assert_own_parts_leak_nothing(feed: &mut Feed, session: &Session, seed: u64) {
    for caller in members(session) {
        if caller.role() != Role::Participant {
            continue;
        }
        let mut allowed = public_texts(session, &[]);
        for question in questions(session) {
            if question.author() == caller.who() && question.status == Status::Pending {
                allowed.insert(question.view(Visibility::Staff).text.into_owned());
            }
        }
        let mut shown = feed.reading(caller, session, audience(session));
        shown.extend(json::to_bytes(&session.mine(caller.who())));
        assert!(texts(&shown).is_subset(&allowed), "seed {seed}");
    }
}

#[test]
fn a_snapshot_and_the_later_events_equal_the_logs_state_and_leak_nothing() {
    for (seed, mut rng) in seeds(9) {
        let mut bench = Bench::new(8, &[]);
        // Sessions smaller than either window, larger than the audience's, and larger than staff's.
        let filler = Request::new(participant(0), "", ask("Filler"));
        bench.commit(&vec![filler; [0, 230, 1050][seed as usize % 3]]);
        bench.pause();
        let mut feed = Feed::new(bench.session.tail);
        let mut screens = Vec::new();
        let mut asleep = Vec::new();
        for step in 0..240 {
            if step % 40 == 0 {
                screens.extend(View::ALL.map(|view| (view, snapshot(&mut feed, view, &bench.session))));
            }
            let batch: Vec<_> = (0..rng.random_range(1..6))
                .map(|_| bench.random_request(step > 220, &mut rng))
                .collect();
            bench.now_ms += rng.random_range(100..500);
            let recorder = commit(&mut bench, &batch);
            let session = &bench.session;
            feed.record(&recorder, session);
            let ticks = step % 5 == 4;
            let allowed = public_texts(session, &recorder.changes);
            for view in View::ALL {
                let tallies = feed.tallies(view, session, audience(session)).filter(|_| ticks);
                for update in std::iter::once(feed.latest(view, session)).chain(tallies) {
                    assert_leaks_nothing(&update, view, &allowed, seed);
                    for (_, screen) in screens.iter_mut().filter(|(of, _)| *of == view) {
                        fold(screen, &update);
                    }
                }
            }
            if ticks {
                feed.clear_tallies(session, audience(session));
            }
            // These go away between ticks, and so miss some tallies.
            if step % 50 == 7 || step == 237 {
                asleep.extend_from_slice(&screens[screens.len() - 3..]);
            }
            if step % 40 == 39 {
                for (view, screen) in &screens {
                    assert_eq!(difference(screen, *view, session), None, "seed {seed}");
                }
                let state = feed.state(View::Projector, session, audience(session));
                assert_fit_for_the_audience(&state, &public_texts(session, &[]), seed);
            }
        }

        let session = &bench.session;
        for (view, mut screen) in asleep {
            let replay = feed.replay(view, screen.cursor, session, audience(session));
            assert_eq!(replay.reset, None);
            for update in &replay.updates {
                fold(&mut screen, update);
            }
            assert_eq!(difference(&screen, view, session), None, "seed {seed}");
        }
        // The history that a new stream is given for resuming clients shows nothing that has been withdrawn.
        for update in feed.replay(View::Participant, None, session, audience(session)).updates {
            assert_fit_for_the_audience(&update.events, &public_texts(session, &[]), seed);
        }
        assert_own_parts_leak_nothing(&mut feed, session, seed);
    }
}

/// A vote is followed by questions, and the client leaves each node before its tick, until the last.
#[test]
fn a_client_that_changes_nodes_between_entries_and_their_ticks_misses_no_tally() {
    for gaps_ms in [&[0][..], &[1999], &[2001], &[60_000], &[1500, 600], &[400; 8]] {
        let mut bench = Bench::new(1, &[]);
        bench.staff("", ask("First"));
        let mut feed = Feed::new(bench.session.tail);
        let view = View::Participant;
        let mut screen = snapshot(&mut feed, view, &bench.session);
        let mut tick = None;
        let questions = gaps_ms.iter().map(|gap_ms| (*gap_ms, ask("Another")));
        for (gap_ms, action) in std::iter::once((0, Action::Vote(true))).chain(questions) {
            bench.now_ms += gap_ms;
            let recorder = commit(&mut bench, &[Request::new(participant(0), "1", action)]);
            let session = &bench.session;
            feed.allow_for_other_nodes(session);
            feed.record(&recorder, session);
            fold(&mut screen, &feed.latest(view, session));
            tick = feed.tallies(view, session, audience(session));
            feed.clear_tallies(session, audience(session));
        }
        fold(&mut screen, &tick.unwrap());
        assert_eq!(difference(&screen, view, &bench.session), None, "{gaps_ms:?}");
    }
}

#[test]
fn a_cursor_from_a_rewritten_history_is_not_continued() {
    let session = &Bench::new(1, &[]).session;
    let tail = session.tail;
    let rewritten = Cursor {
        nonce: !tail.nonce,
        ..tail
    };
    let ahead = Cursor {
        sequence: tail.sequence + 1,
        ..tail
    };
    let mut feed = Feed::new(tail);
    let reset = |after| feed.replay(View::Staff, Some(after), session, audience(session)).reset;
    assert_eq!([tail, rewritten, ahead].map(reset), [None, Some(tail), Some(tail)]);
}
