//! A room is the task that owns one session on this node.
//!
//! Each turn it takes all that has arrived, catches up with the store if it may be behind, answers the reads, and
//! stores the writes as one entry. It shows nothing that is not stored. Any number of nodes may have a
//! room for the same session: the store orders their entries, and the loser of a race decides again.

mod call;
mod checkpoint;
mod commit;
mod presence;
mod reads;
mod registry;
mod snapshots;
mod streams;
mod sync;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use plenum_proto::api::Audience;
use plenum_proto::{Code, Problem, SessionId, now_ms};
use tokio::sync::mpsc;
use tokio::time::Instant;

pub(crate) use call::{Call, Responder};
pub(crate) use registry::Rooms;
pub(crate) use streams::{StreamKey, StreamRequest};

use self::checkpoint::Checkpoint;
use crate::feed::Feed;
use crate::session::Session;
use crate::store::{Company, FOLLOWING, StoreError};

/// How often each room is asked to look after itself.
const UPKEEP: Duration = Duration::from_secs(5);
/// A room with no stream is let go after this long without a call.
const IDLE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(40);
const MOST_MESSAGES: usize = 4096;

#[allow(clippy::large_enum_variant, reason = "nearly every message is a call")]
pub(crate) enum Message {
    Call(Call),
    Stream(StreamKey, StreamRequest),
    /// Another node may have changed the session.
    Bell,
    Upkeep,
}

struct Room {
    rooms: Arc<Rooms>,
    session: Session,
    checkpoint: Checkpoint,
    feed: Feed,
    streams: streams::Streams,
    presence: presence::Presence,
    snapshots: snapshots::Snapshots,
    reads: Vec<Call>,
    writes: VecDeque<Call>,
    /// When the store last agreed with `session`; never, until it is loaded.
    confirmed: Option<Instant>,
    /// The store may hold entries that `session` lacks.
    behind: bool,
    company: Company,
    /// The store is left alone until then, after a failure or to let a rival write.
    resting_until: Option<Instant>,
    failure: Option<StoreError>,
    last_used: Instant,
}

impl Room {
    fn new(rooms: Arc<Rooms>, id: SessionId) -> Self {
        Self {
            rooms,
            session: Session::new(id),
            checkpoint: Checkpoint::at(&Session::new(id)),
            feed: Feed::default(),
            streams: streams::Streams::default(),
            presence: presence::Presence::default(),
            snapshots: snapshots::Snapshots::default(),
            reads: Vec::new(),
            writes: VecDeque::new(),
            confirmed: None,
            behind: true,
            company: Company::Alone,
            resting_until: None,
            failure: None,
            last_used: Instant::now(),
        }
    }

    async fn run(mut self, mut mailbox: mpsc::Receiver<Box<Message>>) {
        loop {
            let mut inbox = Vec::new();
            match self.next_wake() {
                None => _ = mailbox.recv_many(&mut inbox, MOST_MESSAGES).await,
                Some(wake) if wake > Instant::now() => {
                    _ = tokio::time::timeout_at(wake, mailbox.recv_many(&mut inbox, MOST_MESSAGES)).await;
                }
                // There is work now, and a timer would round the wait up to a millisecond.
                Some(_) => {
                    tokio::task::yield_now().await;
                    inbox.extend(std::iter::from_fn(|| mailbox.try_recv().ok()).take(MOST_MESSAGES));
                }
            }
            self.turn(inbox.into_iter().map(|message| *message)).await;
            let unwanted = !self.session.exists() || self.last_used.elapsed() > IDLE;
            if unwanted && !self.is_needed() && self.rooms.release(self.session.id, &mailbox) {
                return;
            }
        }
    }

    async fn turn(&mut self, inbox: impl Iterator<Item = Message>) {
        let now = Instant::now();
        let mut requests = Vec::new();
        for message in inbox {
            match message {
                Message::Call(call) => {
                    self.last_used = now;
                    // A stranger may have joined through another node. Exports and jobs must not trust to a bell.
                    let doubtful = matches!(call.responder, Responder::Local(_))
                        || self.session.recognize(call.request.caller).is_err();
                    self.behind |= call.request.action.is_read() && doubtful;
                    if call.request.action.is_read() {
                        self.reads.push(call)
                    } else {
                        self.writes.push_back(call)
                    }
                }
                Message::Stream(key, request) => {
                    self.last_used = now;
                    self.behind |= self.is_unfamiliar(&request);
                    requests.push((key, request));
                }
                Message::Bell => self.behind = true,
                Message::Upkeep => {
                    self.behind |= !self.streams.is_empty() && self.unconfirmed_for(UPKEEP / 2, now);
                    self.snapshots.save_if_ripe(&self.rooms, now);
                    self.checkpoint = Checkpoint::at(&self.session);
                }
            }
        }
        let reading = !self.reads.is_empty() || !requests.is_empty();
        // Bells are not to be relied on once the store has stopped sending them, nor to outrun another node's answer.
        self.behind |= reading && (self.company != Company::Alone || self.unconfirmed_for(FOLLOWING - UPKEEP, now));
        self.behind |= self.session.exists() && self.session.expires_ms() <= now_ms();

        self.resting_until.take_if(|until| *until <= now);
        let recovering = self.failure.is_some() && self.resting_until.is_some();
        if self.behind && !recovering && (reading || self.is_needed()) {
            self.catch_up().await;
        }
        for (key, request) in requests {
            self.serve_stream(key, request);
        }
        self.serve_reads();
        if !self.behind && self.resting_until.is_none() && !self.writes.is_empty() {
            self.commit().await;
        }
        self.drop_overdue_calls(Instant::now());
        self.tick();
        self.share_presence().await;
    }

    fn is_needed(&self) -> bool {
        !self.streams.is_empty() || !self.reads.is_empty() || !self.writes.is_empty()
    }

    fn unconfirmed_for(&self, span: Duration, now: Instant) -> bool {
        self.confirmed.is_none_or(|confirmed| now - confirmed > span)
    }

    fn next_wake(&self) -> Option<Instant> {
        let now = Instant::now();
        let work =
            (!self.writes.is_empty() || self.behind && self.is_needed()).then(|| self.resting_until.unwrap_or(now));
        let watched = !self.streams.is_empty();
        // The store's clock decides, and it may run a little later than ours.
        let expiry = Some(self.session_left().max(RETRY * 5)).filter(|left| watched && *left < UPKEEP * 2);
        let tick = self.next_tick().filter(|_| watched);
        [work, expiry.map(|left| now + left), tick, self.presence.next_share()]
            .into_iter()
            .flatten()
            .min()
    }

    fn session_left(&self) -> Duration {
        Duration::from_millis((self.session.expires_ms() - now_ms()).max(0) as u64)
    }

    fn audience(&self) -> Audience {
        Audience {
            active: self.presence.active().min(self.session.joined()),
            joined: self.session.joined(),
        }
    }

    fn confirm(&mut self, company: Company) {
        (self.confirmed, self.behind, self.company, self.failure) = (Some(Instant::now()), false, company, None);
    }

    /// After an unknown outcome the calls wait: catching up will show whether their entry landed, and their keys make
    /// deciding again harmless.
    fn fail(&mut self, error: StoreError) {
        if self.failure.is_none() {
            self.rooms.metrics.store_errors.inc();
        }
        let refused = matches!(error, StoreError::Refused(_));
        if self.rooms.warnings.is_due() {
            tracing::warn!(session = %self.session.id, %error, "the store failed");
        }
        (self.behind, self.failure, self.resting_until) = (true, Some(error), Some(Instant::now() + RETRY));
        if refused {
            let problem = self.unavailable();
            self.writes.drain(..).for_each(|call| call.refuse(problem.clone()));
        }
    }

    fn unavailable(&self) -> Problem {
        Code::Unavailable.because(match self.failure {
            Some(StoreError::Refused(_)) => "The store is refusing this session's changes. Try again later.",
            _ => "The store did not answer in time. Try again with the same Idempotency-Key.",
        })
    }

    fn drop_overdue_calls(&mut self, now: Instant) {
        if self.reads.iter().chain(&self.writes).any(|call| call.is_overdue(now)) {
            let (problem, mut writes) = (self.unavailable(), Vec::from(std::mem::take(&mut self.writes)));
            for calls in [&mut self.reads, &mut writes] {
                calls
                    .extract_if(.., |call| call.is_overdue(now))
                    .for_each(|call| call.refuse(problem.clone()));
            }
            self.writes = writes.into();
        }
    }
}
