//! Lanes and subscribers, with no socket, node or runtime: a test plays the node, and takes frames from the outlets.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use plenum_api::{Cursor, ErrorCode, Role, SessionId, View};
use plenum_proto::Caller;
use plenum_proto::link::downstream::Kind;
use plenum_proto::link::{Admit, Expel, Snapshot, Update};
use serde_json::Value;

use super::lane::WRITES_PER_TURN;
use super::subscriber::Key;
use super::sweeper::Sweeper;
use super::topic::Topic;
use super::{Outlet, Request};
use crate::limits::Connections;

struct Bench {
    topic: Arc<Topic>,
    sweepers: Arc<[Sweeper]>,
}

struct Client {
    outlet: Arc<Outlet>,
    key: Key,
}

fn cursor(sequence: u64) -> Cursor {
    Cursor { sequence, nonce: 7 }
}

impl Bench {
    fn new() -> Self {
        let sweepers: Arc<[_]> = Arc::new([Sweeper::new(0, Arc::default(), plenum_ops::latency_histogram())]);
        let topic = Topic::new(SessionId(1), View::Participant, sweepers.clone());
        let bench = Self { topic, sweepers };
        bench.send(Kind::Reset(cursor(0).into()));
        bench
    }

    fn note(&self, message: Kind) {
        self.topic.take(&mut self.topic.home(), message, Instant::now());
    }

    fn send(&self, message: Kind) {
        self.note(message);
        self.sweep();
    }

    fn sweep(&self) {
        while self.sweepers[0].sweep() {}
    }

    fn enter(&self, subject: u64, after: Option<Cursor>) -> Client {
        let outlet = Outlet::new(Connections::new(1).try_open().unwrap(), None);
        let request = Request {
            after,
            ..Request::default()
        };
        self.topic.reserve();
        let key = self
            .topic
            .enter(Caller::new(Role::Participant, subject), outlet.clone(), request);
        Client { outlet, key }
    }

    /// A client that is admitted and up to date at cursor 0.
    fn watcher(&self, subject: u64) -> Client {
        let client = self.enter(subject, Some(cursor(0)));
        self.send(admit(subject, "mine"));
        assert_eq!(self.read(&client), ["0: mine"]);
        client
    }

    /// Each frame that the client is owed, as its cursor and the words in it.
    fn read(&self, client: &Client) -> Vec<String> {
        let mut frames = Vec::new();
        while let Poll::Ready(Some((frame, missed))) = client.outlet.poll_take(&mut Context::from_waker(Waker::noop()))
        {
            frames.push(brief(&frame));
            if missed {
                self.topic.wake(client.key);
                self.sweep();
            }
        }
        frames
    }
}

fn brief(frame: &[u8]) -> String {
    let (_, json) = std::str::from_utf8(frame).unwrap().split_once("data: ").unwrap();
    let frame: Value = serde_json::from_str(json).unwrap();
    let text = |value: &Value| value.as_str().unwrap().chars().take(12).collect::<String>();
    let content = match frame["type"].as_str().unwrap() {
        "events" => Vec::from_iter(frame["events"].as_array().unwrap().iter().map(text)).join(" "),
        "snapshot" => text(&frame["state"]),
        _ => return text(&frame["code"]),
    };
    format!(
        "{}: {content}",
        Cursor::parse(&text(&frame["cursor"])).unwrap().sequence
    )
}

fn update(sequence: u64, word: &str) -> Kind {
    Kind::Update(Update {
        cursor: Some(cursor(sequence).into()),
        events: format!("{word:?}").into(),
        ..Update::default()
    })
}

fn admit(subject: u64, word: &str) -> Kind {
    let mine = format!("{word:?}").into();
    Kind::Admit(Admit { subject, mine })
}

fn snapshot() -> Kind {
    Kind::Snapshot(Snapshot {
        state: r#""state""#.into(),
    })
}

#[test]
fn a_newcomer_gets_nothing_until_admitted_and_then_a_snapshot_and_its_own_part() {
    let bench = Bench::new();
    let client = bench.enter(1, None);
    bench.send(update(1, "early"));
    assert!(!bench.topic.home().wants_snapshot);
    bench.send(admit(1, "mine"));
    assert!(bench.topic.home().wants_snapshot && bench.read(&client).is_empty());
    bench.send(snapshot());
    bench.send(update(2, "later"));
    assert_eq!(bench.read(&client), ["1: state", "1: mine", "2: later"]);
}

#[test]
fn a_resuming_client_gets_only_what_it_missed() {
    let bench = Bench::new();
    bench.send(update(1, "seen"));
    bench.send(update(2, "missed"));
    let client = bench.enter(1, Some(cursor(1)));
    bench.send(admit(1, "mine"));
    assert_eq!(bench.read(&client), ["2: missed", "2: mine"]);
}

#[test]
fn a_blocked_client_holds_one_delivery_and_then_gets_the_rest_as_one_frame() {
    let bench = Bench::new();
    let (slow, quick) = (bench.watcher(1), bench.watcher(2));
    for (sequence, word) in [(1, "a"), (2, "b"), (3, "c")] {
        bench.send(update(sequence, word));
        assert_eq!(bench.read(&quick), [format!("{sequence}: {word}")]);
    }
    assert_eq!(slow.outlet.backlog_len(), 1);
    assert_eq!(bench.read(&slow), ["1: a", "3: b c"]);
}

#[test]
fn a_client_that_the_buffer_has_left_behind_starts_again_from_a_snapshot() {
    let bench = Bench::new();
    let slow = bench.watcher(1);
    bench.send(update(1, "a"));
    for sequence in 2..10 {
        bench.send(update(sequence, &"x".repeat(1 << 20)));
    }
    assert_eq!(bench.read(&slow), ["1: a"]);
    bench.send(snapshot());
    assert_eq!(bench.read(&slow), ["9: state", "9: mine"]);
}

#[test]
fn a_rewritten_history_gives_everyone_a_snapshot() {
    let bench = Bench::new();
    let client = bench.watcher(1);
    bench.send(Kind::Reset(cursor(5).into()));
    bench.send(snapshot());
    assert_eq!(bench.read(&client), ["5: state", "5: mine"]);
}

#[test]
fn a_changed_own_part_reaches_each_of_its_owners_sockets_and_nobody_elses() {
    let bench = Bench::new();
    let clients = [bench.watcher(1), bench.watcher(1), bench.watcher(2)];
    bench.send(admit(1, "changed"));
    assert_eq!(
        clients.map(|client| bench.read(&client).join(",")),
        ["0: changed", "0: changed", ""]
    );
}

#[test]
fn nothing_reaches_someone_after_their_expulsion() {
    let bench = Bench::new();
    let (expelled, other) = (bench.watcher(1), bench.watcher(2));
    bench.note(admit(1, "late"));
    bench.note(Kind::Expel(Expel {
        subject: 1,
        failure: Some(ErrorCode::LinkRevoked.because("").into()),
    }));
    bench.send(update(1, "secret"));
    assert_eq!(bench.read(&expelled), ["link_revoked"]);
    assert_eq!(bench.read(&other), ["1: secret"]);
}

#[test]
fn a_pass_takes_turns_and_those_behind_it_get_what_came_meanwhile() {
    let bench = Bench::new();
    let hall: Vec<_> = (0..WRITES_PER_TURN as u64 + 1)
        .map(|subject| bench.watcher(subject))
        .collect();
    bench.note(update(1, "a"));
    let turn = bench.topic.take_turn(0);
    assert!(turn.writes == WRITES_PER_TURN && turn.more && !turn.completed_pass);
    bench.send(update(2, "b"));
    assert_eq!(bench.read(&hall[0]), ["1: a", "2: b"]);
    assert_eq!(bench.read(&hall[WRITES_PER_TURN]), ["2: a b"]);
}

#[test]
fn an_abandoned_lane_tells_its_subscribers_and_serves_new_ones() {
    let bench = Bench::new();
    let client = bench.watcher(1);
    bench.topic.abandon_lane(0);
    assert_eq!(bench.read(&client), ["unavailable"]);
    bench.watcher(1);
}
