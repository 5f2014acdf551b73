//! Steady asking, voting and watching in one session, recorded for the history checker while faults are injected.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plenum_client::SocketError;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::history::{History, Seen};
use crate::viewer::Screen;
use crate::{Client, Member, PATIENCE, Session, Value, json, list, pause, text, until};

/// Votes go to the first few questions, which never leave the top. So no question has cause to arrive twice.
const VOTED_ON: usize = 5;

pub struct Traffic {
    pub session: Session,
    shared: Arc<Shared>,
    senders: JoinSet<()>,
    _viewers: JoinSet<()>,
}

struct Shared {
    gateways: Vec<Client>,
    history: Mutex<History>,
    watches: Mutex<Vec<Watch>>,
    stop: CancellationToken,
}

#[derive(Default)]
struct Watch {
    screen: Screen,
    delivered: Vec<String>,
    last_delivery: Option<Instant>,
    longest_pause: Duration,
    closes: Vec<u16>,
    snapshots: usize,
}

#[derive(Debug)]
pub struct Report {
    pub acknowledged: usize,
    /// Between two questions reaching the same viewer.
    pub longest_pause: Duration,
    /// The code of each close; 0 for a connection that only broke.
    pub closes: Vec<u16>,
    /// Beyond each viewer's first.
    pub snapshots: usize,
}

impl Traffic {
    /// Asks once each `gap`, whatever the answers, through all the gateways; and has two viewers on each.
    pub async fn start(gateways: &[Client], gap: Duration) -> Self {
        Self::in_session(Session::create(gateways, json!({})).await, gateways, gap).await
    }

    pub async fn in_session(session: Session, gateways: &[Client], gap: Duration) -> Self {
        let (history, watches, stop) = Default::default();
        let shared = Arc::new(Shared {
            gateways: gateways.to_vec(),
            history,
            watches,
            stop,
        });
        let (mut senders, mut viewers, member) = (JoinSet::new(), JoinSet::new(), session.join().await);
        for index in 0..gateways.len() * 2 {
            shared.watches.lock().push(Watch::default());
            let watcher = if index == 0 {
                session.owner.clone()
            } else {
                session.join().await
            };
            viewers.spawn(shared.clone().watch(index, watcher));
        }
        until("all watch", async || {
            shared.watches.lock().iter().all(|watch| watch.snapshots > 0)
        })
        .await;
        let mut first = Vec::new();
        for number in 0..VOTED_ON {
            first.push(shared.ask(&member, number).await);
        }
        senders.spawn(shared.clone().vote(session.join().await, first, gap * 2));
        senders.spawn(shared.clone().keep_asking(member, gap));
        Self {
            session,
            shared,
            senders,
            _viewers: viewers,
        }
    }

    pub fn acknowledged(&self) -> usize {
        self.shared.history.lock().acknowledged.len()
    }

    /// Until this many more questions have been acknowledged.
    pub async fn flows(&self, count: usize) {
        let target = self.acknowledged() + count;
        until("questions are acknowledged", async || self.acknowledged() >= target).await;
    }

    pub fn forget_pauses(&self) {
        self.shared
            .watches
            .lock()
            .iter_mut()
            .for_each(|watch| (watch.longest_pause, watch.last_delivery) = (Duration::ZERO, Some(Instant::now())));
    }

    /// Stops sending, lets the viewers settle, and fails if the history shows any fault.
    pub async fn finish(self) -> Report {
        self.shared.stop.cancel();
        self.senders.join_all().await;
        let export = self
            .shared
            .persist(&self.session.owner, 0, "GET /export?format=json", Value::Null, "")
            .await;
        let mut history = self.shared.history.lock().clone();
        history.stored = list(&export["questions"]).iter().map(tally).collect();
        let deadline = Instant::now() + PATIENCE / 2;
        loop {
            let seen = |watch: &Watch| Seen {
                delivered: watch.delivered.clone(),
                screen: watch.screen.questions.values().map(tally).collect(),
            };
            history.viewers = self.shared.watches.lock().iter().map(seen).collect();
            let faults = history.faults();
            if faults.is_empty() {
                break;
            }
            assert!(Instant::now() < deadline, "session {}: {faults:?}", self.session.id);
            pause(100).await;
        }
        let watches = self.shared.watches.lock();
        Report {
            acknowledged: history.acknowledged.len(),
            longest_pause: watches.iter().map(|watch| watch.longest_pause).max().unwrap(),
            closes: watches.iter().flat_map(|watch| watch.closes.clone()).collect(),
            snapshots: watches.iter().map(|watch| watch.snapshots - 1).sum(),
        }
    }
}

fn tally(question: &Value) -> (String, u64) {
    (text(&question["text"]), question["votes"].as_u64().unwrap())
}

impl Shared {
    /// Retries under one key, on each gateway in turn, as a client should.
    async fn persist(&self, member: &Member, first_gateway: usize, line: &str, body: Value, key: &str) -> Value {
        let started = Instant::now();
        for gateway in self.gateways.iter().cycle().skip(first_gateway % self.gateways.len()) {
            match member
                .through(gateway)
                .request(line, body.clone())
                .key(key)
                .send()
                .await
            {
                Ok(answer) => return answer,
                Err(error) => assert!(
                    error.is_transient() && started.elapsed() < PATIENCE * 3,
                    "{line}: {error:?}"
                ),
            }
            pause(50).await;
        }
        unreachable!("there is a gateway")
    }

    async fn ask(&self, member: &Member, number: usize) -> (String, String) {
        let question = format!("Question {number}");
        self.history.lock().sent.insert(question.clone());
        // Half go without a key while the gateways all stand, to try the keys that a gateway makes.
        let key = if self.gateways.len() == 1 && number % 2 == 1 {
            String::new()
        } else {
            question.clone()
        };
        let answer = self
            .persist(member, number, "POST /questions", json!({"text": question}), &key)
            .await;
        self.history.lock().acknowledged.insert(question.clone());
        (text(&answer["id"]), question)
    }

    async fn keep_asking(self: Arc<Self>, member: Member, gap: Duration) {
        let (mut ticks, mut asks, mut number) = (tokio::time::interval(gap), JoinSet::new(), VOTED_ON);
        while self.stop.run_until_cancelled(ticks.tick()).await.is_some() {
            // A session keeps only a caller's last 1,000 keys, so fewer than that may be unanswered.
            if asks.len() < 400 {
                let (shared, member) = (self.clone(), member.clone());
                asks.spawn(async move { shared.ask(&member, number).await });
                number += 1;
            }
            std::iter::from_fn(|| asks.try_join_next()).for_each(|asked| _ = asked.unwrap());
        }
        asks.join_all().await;
    }

    async fn vote(self: Arc<Self>, member: Member, questions: Vec<(String, String)>, gap: Duration) {
        for (turn, (id, question)) in questions.iter().cycle().enumerate() {
            let cast = (turn / questions.len()).is_multiple_of(2);
            let line = format!("{} /questions/{id}/vote", if cast { "PUT" } else { "DELETE" });
            self.persist(&member, turn, &line, Value::Null, "").await;
            self.history.lock().votes.insert(question.clone(), cast.into());
            if self.stop.run_until_cancelled(tokio::time::sleep(gap)).await.is_none() {
                return;
            }
        }
    }

    async fn watch(self: Arc<Self>, index: usize, member: Member) {
        for gateway in self.gateways.iter().cycle().skip(index) {
            let Ok(mut socket) = gateway.socket().await else {
                pause(50).await;
                continue;
            };
            let cursor = self.watches.lock()[index].screen.cursor.clone();
            let _ = socket.subscribe(&member.token, cursor.as_deref()).await;
            let code = loop {
                match socket.next().await {
                    Ok(frame) if frame["type"] == "error" => break 0,
                    Ok(frame) => self.watches.lock()[index].take(frame),
                    Err(error) => break if let SocketError::Closed(code) = error { code } else { 0 },
                }
            };
            self.watches.lock()[index].closes.push(code);
        }
    }
}

impl Watch {
    fn take(&mut self, frame: Value) {
        let before = self.delivered.len();
        if frame["type"] == "snapshot" {
            self.snapshots += 1;
            let held = list(&frame["state"]["questions"])
                .iter()
                .map(|question| text(&question["text"]));
            let new: Vec<_> = held.filter(|question| !self.delivered.contains(question)).collect();
            self.delivered.extend(new);
        } else {
            let asked = list(&frame["events"])
                .iter()
                .filter(|event| event["type"] == "question");
            self.delivered
                .extend(asked.map(|event| text(&event["question"]["text"])));
        }
        if self.delivered.len() > before
            && let Some(last) = self.last_delivery.replace(Instant::now())
        {
            self.longest_pause = self.longest_pause.max(last.elapsed());
        }
        self.screen.take(frame);
        self.screen.frames.clear();
    }
}
