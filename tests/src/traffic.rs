//! Steady asking, voting and watching in one session, recorded for the history checker while faults are injected.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plenum_api::QuestionId;
use plenum_api::check::marker::{self, Marker};
use plenum_api::check::store::Asked;
use plenum_api::check::{History, Seen};
use plenum_api::frames::{Event, ServerFrame};
use plenum_api::views::Question;
use plenum_client::SocketError;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{Client, Member, PATIENCE, Session, Value, json, pause, text, until};

/// Votes go to the first few questions, which never leave the top. So no question has cause to arrive twice.
const VOTED_ON: usize = 5;
const TEXT_LENGTH: usize = 12;

pub struct Traffic {
    pub session: Session,
    shared: Arc<Shared>,
    senders: JoinSet<()>,
    _viewers: JoinSet<()>,
}

struct Shared {
    gateways: Vec<Client>,
    /// Indexed by marker.
    asked: Mutex<Vec<Asked>>,
    watches: Mutex<Vec<Watch>>,
    stop: CancellationToken,
}

#[derive(Default)]
struct Watch {
    seen: Seen,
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
        let shared = Arc::new(Shared {
            gateways: gateways.to_vec(),
            asked: Mutex::default(),
            watches: Mutex::default(),
            stop: CancellationToken::new(),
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
        for _ in 0..VOTED_ON {
            first.push(shared.ask(&member).await);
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
        self.shared
            .asked
            .lock()
            .iter()
            .filter(|asked| asked.id.is_some())
            .count()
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
        let mut history = History {
            asked: self.shared.asked.lock().clone(),
            stored: serde_json::from_value(export["questions"].clone()).unwrap(),
            viewers: Vec::new(),
        };
        let deadline = Instant::now() + PATIENCE / 2;
        loop {
            history.viewers = self
                .shared
                .watches
                .lock()
                .iter()
                .map(|watch| watch.seen.clone())
                .collect();
            let faults = history.faults();
            if faults.is_clean() {
                break;
            }
            assert!(Instant::now() < deadline, "session {}: {faults:?}", self.session.id);
            pause(100).await;
        }
        let watches = self.shared.watches.lock();
        Report {
            acknowledged: history.asked.iter().filter(|asked| asked.id.is_some()).count(),
            longest_pause: watches.iter().map(|watch| watch.longest_pause).max().unwrap(),
            closes: watches.iter().flat_map(|watch| watch.closes.clone()).collect(),
            snapshots: watches.iter().map(|watch| watch.snapshots - 1).sum(),
        }
    }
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

    async fn ask(&self, member: &Member) -> Marker {
        let marker = {
            let mut asked = self.asked.lock();
            asked.push(Asked {
                length: TEXT_LENGTH,
                ..Asked::default()
            });
            asked.len() - 1
        };
        let question = marker::text(marker, TEXT_LENGTH);
        // Half go without a key while the gateways all stand, to try the keys that a gateway makes.
        let is_keyed = self.gateways.len() > 1 || marker % 2 == 0;
        let key = if is_keyed { question.as_str() } else { "" };
        let answer = self
            .persist(member, marker, "POST /questions", json!({"text": question}), key)
            .await;
        let id = QuestionId::parse(&text(&answer["id"])).unwrap();
        self.asked.lock()[marker].id = Some(id);
        marker
    }

    async fn keep_asking(self: Arc<Self>, member: Member, gap: Duration) {
        let mut ticks = tokio::time::interval(gap);
        let mut asks = JoinSet::new();
        while self.stop.run_until_cancelled(ticks.tick()).await.is_some() {
            // A session keeps only a caller's last 1,000 keys, so fewer than that may be unanswered.
            if asks.len() < 400 {
                let (shared, member) = (self.clone(), member.clone());
                asks.spawn(async move { shared.ask(&member).await });
            }
            std::iter::from_fn(|| asks.try_join_next()).for_each(|asked| _ = asked.unwrap());
        }
        asks.join_all().await;
    }

    async fn vote(self: Arc<Self>, member: Member, questions: Vec<Marker>, gap: Duration) {
        for (turn, &marker) in questions.iter().cycle().enumerate() {
            let id = self.asked.lock()[marker].id.unwrap();
            let cast = (turn / questions.len()).is_multiple_of(2);
            let line = format!("{} /questions/{id}/vote", if cast { "PUT" } else { "DELETE" });
            self.persist(&member, turn, &line, Value::Null, "").await;
            self.note_votes(marker, cast.into());
            if self.stop.run_until_cancelled(tokio::time::sleep(gap)).await.is_none() {
                return;
            }
        }
    }

    /// Every vote is acknowledged before the next, so the count is exact.
    fn note_votes(&self, marker: Marker, standing: usize) {
        let asked = &mut self.asked.lock()[marker];
        asked.votes_sent = standing;
        asked.votes_accepted = standing;
    }

    async fn watch(self: Arc<Self>, index: usize, member: Member) {
        for gateway in self.gateways.iter().cycle().skip(index) {
            let Ok(mut socket) = gateway.socket().await else {
                pause(50).await;
                continue;
            };
            let cursor = self.watches.lock()[index].seen.screen.cursor;
            let cursor = cursor.map(|cursor| cursor.to_string());
            let _ = socket.subscribe(&member.token, cursor.as_deref()).await;
            let code = loop {
                match socket.next_frame().await {
                    Ok(ServerFrame::Error { .. }) => break 0,
                    Ok(frame) => self.watches.lock()[index].take(frame),
                    Err(error) => break if let SocketError::Closed(code) = error { code } else { 0 },
                }
            };
            self.watches.lock()[index].closes.push(code);
        }
    }
}

impl Watch {
    fn take(&mut self, frame: ServerFrame<'static>) {
        let delivered = &mut self.seen.delivered;
        let before = delivered.len();
        match &frame {
            ServerFrame::Snapshot { state, .. } => {
                self.snapshots += 1;
                let held = state.questions.iter().map(marker_of);
                let new: Vec<_> = held.filter(|marker| !delivered.contains(marker)).collect();
                delivered.extend(new);
            }
            ServerFrame::Events { events, .. } => {
                for event in events {
                    if let Event::Question { question } = event {
                        delivered.push(marker_of(question));
                    }
                }
            }
            _ => {}
        }
        if delivered.len() > before
            && let Some(last) = self.last_delivery.replace(Instant::now())
        {
            self.longest_pause = self.longest_pause.max(last.elapsed());
        }
        self.seen.screen.take(frame);
    }
}

/// A text with no marker gets one that was never sent, which the checker reports.
fn marker_of(question: &Question) -> Marker {
    marker::parse(question.text.as_bytes()).unwrap_or(Marker::MAX)
}
