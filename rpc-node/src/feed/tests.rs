//! Random sessions, watched by clients that know only the protocol.

use std::collections::{BTreeMap, HashSet};

use plenum_proto::api::{Audience, to_json_text};
use plenum_proto::link::Update;
use plenum_proto::{Cursor, PollStatus, Status, View};
use rand::RngExt;
use serde_json::Value;

use super::{Before, Feed};
use crate::session::testing::{Bench, ask, participant, seeds};
use crate::session::{Change, Request, Session};

const PARTICIPANTS: u64 = 8;
const AUDIENCE: Audience = Audience { active: 3, joined: 8 };

#[derive(Clone, Debug, PartialEq)]
struct Screen {
    session: Value,
    questions: BTreeMap<String, Value>,
    polls: BTreeMap<String, Value>,
    cursor: Cursor,
}

fn by_id(list: &Value) -> BTreeMap<String, Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| (id(item), item.clone()))
        .collect()
}

fn id(item: &Value) -> String {
    item["id"].as_str().unwrap().to_owned()
}

impl Screen {
    fn new(feed: &mut Feed, view: View, session: &Session) -> Self {
        let state: Value = serde_json::from_slice(&feed.state(view, session, AUDIENCE)).unwrap();
        let (questions, polls) = (by_id(&state["questions"]), by_id(&state["polls"]));
        Self {
            session: state["session"].clone(),
            questions,
            polls,
            cursor: session.tail,
        }
    }

    fn take(&mut self, update: &Update) {
        self.cursor = update.cursor.unwrap();
        for event in serde_json::from_slice::<Vec<Value>>(&[b"[", &update.events[..], b"]"].concat()).unwrap() {
            match event["type"].as_str().unwrap() {
                "question" => _ = self.questions.insert(id(&event["question"]), event["question"].clone()),
                "removed" => _ = self.questions.remove(&id(&event)),
                "poll" => _ = self.polls.insert(id(&event["poll"]), event["poll"].clone()),
                "poll_removed" => _ = self.polls.remove(&id(&event)),
                "session" => self.session = event["session"].clone(),
                "votes" => {
                    for (id, votes) in event["votes"].as_object().unwrap() {
                        self.questions
                            .entry(id.clone())
                            .and_modify(|question| question["votes"] = votes.clone());
                    }
                }
                _ => {}
            }
        }
    }

    /// It holds all that a new snapshot would, and whatever else it holds is true.
    fn assert_current(&self, view: View, session: &Session, seed: u64) {
        let fresh = Screen::new(&mut Feed::default(), view, session);
        let minute = |screen: &Self| {
            let mut session = screen.session.clone();
            session["expires_at"] = session["expires_at"].as_str().unwrap()[..16].into();
            session
        };
        assert_eq!(
            (minute(self), &self.polls),
            (minute(&fresh), &fresh.polls),
            "seed {seed}"
        );
        assert!(
            fresh.questions.keys().all(|id| self.questions.contains_key(id)),
            "seed {seed}: a question is missing"
        );
        for (id, held) in &self.questions {
            let sight = crate::session::Sight::of(view);
            let truth = session
                .question(plenum_proto::Ordinal::parse(id).unwrap().0)
                .filter(|question| sight.sees(question));
            assert_eq!(
                Some(held.clone()),
                truth.map(|it| serde_json::to_value(it.view(sight)).unwrap()),
                "seed {seed}"
            );
        }
    }
}

/// Every text in `bytes`. The bench makes each one unique.
fn texts(bytes: &[u8]) -> HashSet<String> {
    String::from_utf8_lossy(bytes)
        .split("text-")
        .skip(1)
        .map(|rest| format!("text-{}", &rest[..9]))
        .collect()
}

/// The texts that the audience may be shown because of one entry, worked out without the views.
fn public_texts(session: &Session, changes: &[Change]) -> HashSet<String> {
    let changed = changes.iter().filter_map(|change| match change {
        Change::Question { after, .. } => after.as_ref(),
        _ => None,
    });
    let questions = (1..2000).filter_map(|id| session.question(id)).chain(changed);
    let questions = questions.filter(|question| matches!(question.status, Status::Visible | Status::Answered));
    let polls = (1..100)
        .filter_map(|id| session.poll_definition(id))
        .filter(|poll| poll.status() != PollStatus::Draft);
    let texts = questions.flat_map(|question| [question.record.text.clone(), question.standing().reply().to_owned()]);
    texts.chain(polls.map(|poll| poll.prompt.clone())).collect()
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

#[test]
fn a_snapshot_and_the_later_events_equal_the_logs_state_and_leak_nothing() {
    for (seed, mut rng) in seeds(9) {
        let mut bench = Bench::new(PARTICIPANTS, &[]);
        // Sessions smaller than either window, larger than the audience's, and larger than staff's.
        let filler = Request::new(participant(0), "", ask("Filler"));
        bench.commit(&vec![filler; [0, 230, 1050][seed as usize % 3]]);
        let (mut feed, mut screens, mut asleep) = (Feed::new(bench.session.tail), Vec::new(), Vec::new());
        for step in 0..240 {
            if step % 40 == 0 {
                screens.extend(View::ALL.map(|view| (view, Screen::new(&mut feed, view, &bench.session))));
            }
            let before = Before::of(&bench.session, false);
            let batch: Vec<_> = (0..rng.random_range(1..6))
                .map(|_| bench.random_request(PARTICIPANTS, &mut rng))
                .collect();
            bench.now_ms += rng.random_range(100..500);
            let changes = bench.commit(&batch);
            let session = &bench.session;
            feed.record(&before, session, &changes);
            let (ticks, allowed) = (step % 5 == 4, public_texts(session, &changes));
            for view in View::ALL {
                for update in [
                    Some(feed.latest(view, session)),
                    ticks.then(|| feed.tallies(view, session, AUDIENCE)),
                ]
                .iter()
                .flatten()
                {
                    screens
                        .iter_mut()
                        .filter(|(of, _)| *of == view)
                        .for_each(|(_, screen)| screen.take(update));
                    let author = participant(0).subject;
                    assert!(!String::from_utf8_lossy(&update.events).contains(&(author / 100).to_string()));
                    if view != View::Staff {
                        assert_fit_for_the_audience(&update.events, &allowed, seed);
                    }
                }
            }
            if ticks {
                feed.clear_tallies(AUDIENCE);
            }
            // These go away between ticks, and so miss some tallies.
            if step % 50 == 7 || step == 237 {
                asleep.extend(screens[screens.len() - 3..].to_vec());
            }
            if step % 40 == 39 {
                screens
                    .iter()
                    .for_each(|(view, screen)| screen.assert_current(*view, session, seed));
                assert_fit_for_the_audience(
                    &feed.state(View::Projector, session, AUDIENCE),
                    &public_texts(session, &[]),
                    seed,
                );
            }
        }

        let session = &bench.session;
        for (view, mut screen) in asleep {
            let replay = feed.replay(view, Some(screen.cursor), session, AUDIENCE);
            assert_eq!(replay.reset, None);
            replay.updates.iter().for_each(|update| screen.take(update));
            screen.assert_current(view, session, seed);
        }
        // The history that a new stream is given for resuming clients shows nothing that has been withdrawn.
        for update in feed.replay(View::Participant, None, session, AUDIENCE).updates {
            assert_fit_for_the_audience(&update.events, &public_texts(session, &[]), seed);
        }
        for caller in (0..PARTICIPANTS).map(participant) {
            let own = (1..2000).filter_map(|id| session.question(id));
            let own =
                own.filter(|question| question.record.author == caller.subject && question.status == Status::Pending);
            let allowed: HashSet<_> = own
                .map(|question| question.record.text.clone())
                .chain(public_texts(session, &[]))
                .collect();
            let shown = [
                feed.reading(caller, session, AUDIENCE),
                to_json_text(&session.mine(caller.subject)).into(),
            ]
            .concat();
            assert!(texts(&shown).is_subset(&allowed), "seed {seed}");
        }
    }
}

#[test]
fn a_cursor_from_a_rewritten_history_is_not_continued() {
    let bench = Bench::new(1, &[]);
    let (tail, mut feed) = (bench.session.tail, Feed::new(bench.session.tail));
    let mut reset = |after| feed.replay(View::Staff, Some(after), &bench.session, AUDIENCE).reset;
    assert_eq!(
        [tail, Cursor { nonce: 8, ..tail }, tail.next()].map(&mut reset),
        [None, Some(tail), Some(tail)]
    );
}
