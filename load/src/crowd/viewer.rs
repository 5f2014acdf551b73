//! One simulated screen: it dials, listens, and after any loss redials the next gateway and resumes.

use std::{
    cell::{Cell, RefCell},
    io,
    rc::Rc,
    time::Duration,
};

use tokio::{
    sync::Notify,
    task::{AbortHandle, spawn_local},
    time::{sleep, timeout},
};

use super::{Crowd, Measure, Room};
use crate::{
    check::{Fault, RankOf, Tracker},
    clock::{self, Micros},
    net::{Feed, Opening},
};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The server speaks at least every 20 seconds, so two missed turns mean a dead connection.
const SILENCE: Micros = 45_000_000;

/// The words of one server's protocol. Everything else about a viewer is the same for every server.
pub trait Dialect {
    /// How to subscribe, resuming from what has been heard so far.
    fn opening(&self) -> Opening;

    /// Classifies a message.
    fn hear(&mut self, message: &[u8], crowd: &Crowd) -> Heard;

    /// Whether a subscription stands as soon as the connection does.
    fn subscribed_on_open(&self) -> bool {
        false
    }

    /// How this server states the order of its questions.
    fn rank_of(&self) -> RankOf {
        |_| None
    }
}

/// What a message is.
pub enum Heard {
    /// Any number of events, which also proves that the subscription stands.
    Events,
    /// A state that replaces all that the viewer holds.
    Snapshot,
    /// Something that wants this answer.
    Reply(String),
    /// The end of the subscription.
    Ended {
        reason: String,
        retry: bool,
    },
    Other,
}

/// A member of a [`Crowd`].
pub struct Viewer {
    pub(super) room: Room,
    pub(super) tracker: RefCell<Tracker>,
    dialect: RefCell<Box<dyn Dialect>>,
    /// Nothing can be late for a viewer before this.
    arrived: Micros,
    gateway: Cell<usize>,
    heard_at: Cell<Micros>,
    subscribed: Cell<bool>,
    welcomed: Cell<bool>,
    welcome: Notify,
    /// When the viewer began to redial, and the rank that they must reach to have caught up.
    catching_up: Cell<Option<(Micros, u64)>>,
    task: RefCell<Option<AbortHandle>>,
}

impl Viewer {
    pub(super) fn new(room: Room, dialect: Box<dyn Dialect>, gateway: usize) -> Self {
        Self {
            room,
            tracker: RefCell::default(),
            dialect: RefCell::new(dialect),
            arrived: clock::now(),
            gateway: Cell::new(gateway),
            heard_at: Cell::new(0),
            subscribed: Cell::new(false),
            welcomed: Cell::new(false),
            welcome: Notify::new(),
            catching_up: Cell::new(None),
            task: RefCell::new(None),
        }
    }

    /// Connects, and waits until the subscription stands. From then on the viewer keeps itself connected.
    pub async fn connect(self: &Rc<Self>, crowd: &Rc<Crowd>) -> anyhow::Result<()> {
        self.dial_after(crowd, Duration::ZERO);
        let _ = timeout(crowd.patience, self.welcome.notified()).await;
        if !self.welcomed.get() {
            self.leave();
            anyhow::bail!("a live stream could not be opened: {}", crowd.last_dial_error.borrow());
        }
        Ok(())
    }

    /// Drops the connection without a goodbye, as a network does; the viewer redials within a second.
    pub(crate) fn cut(self: &Rc<Self>, crowd: &Rc<Crowd>) {
        if self.hang_up() {
            self.dial_after(crowd, backoff(0));
        }
    }

    pub(crate) fn leave(&self) {
        self.hang_up();
        self.tracker.borrow_mut().left = true;
    }

    pub(crate) fn has_left(&self) -> bool {
        self.tracker.borrow().left
    }

    pub(super) fn is_connected(&self) -> bool {
        self.subscribed.get()
    }

    pub(super) fn is_redialling(&self) -> bool {
        self.task.borrow().is_some() && !self.subscribed.get()
    }

    pub(super) fn is_silent(&self, now: Micros) -> bool {
        self.subscribed.get() && now > self.heard_at.get() + SILENCE
    }

    fn dial_after(self: &Rc<Self>, crowd: &Rc<Crowd>, pause: Duration) {
        self.task.replace(Some(
            spawn_local(self.clone().watch(crowd.clone(), pause)).abort_handle(),
        ));
    }

    fn hang_up(&self) -> bool {
        self.subscribed.set(false);
        self.task.take().inspect(AbortHandle::abort).is_some()
    }

    async fn watch(self: Rc<Self>, crowd: Rc<Crowd>, mut pause: Duration) {
        let mut failures = 0;
        loop {
            if !pause.is_zero() {
                sleep(pause).await;
            }
            if self.welcomed.get() && self.catching_up.get().is_none() {
                crowd.meter().counts.reconnects += 1;
                self.catching_up
                    .set(Some((clock::now(), self.room.borrow().newest_standing())));
            }
            if let Err(error) = self.listen(&crowd).await {
                crowd.last_dial_error.replace(error.to_string());
                if error.kind() == io::ErrorKind::PermissionDenied {
                    crowd.fault(Fault::Failed, || format!("a live stream was refused: {error}"));
                    self.hang_up();
                    return self.welcome.notify_one();
                }
            }
            failures = if self.subscribed.take() { 0 } else { failures + 1 };
            // Another gateway is worth trying at once; all of them failing is not.
            let untried = failures % crowd.endpoints.len() != 0;
            pause = if untried {
                Duration::ZERO
            } else {
                backoff(failures / crowd.endpoints.len())
            };
        }
    }

    async fn listen(&self, crowd: &Crowd) -> io::Result<()> {
        let feed = {
            let _turn = crowd.dials.acquire().await.map_err(io::Error::other)?;
            let endpoint = &crowd.endpoints[self.gateway.replace(self.gateway.get() + 1) % crowd.endpoints.len()];
            let opening = self.dialect.borrow().opening();
            Box::pin(timeout(HANDSHAKE_TIMEOUT, Feed::open(endpoint, opening))).await??
        };
        if self.dialect.borrow().subscribed_on_open() {
            self.stands();
        }
        feed.listen(|bytes| self.receive(crowd, bytes), |message| self.hear(crowd, message))
            .await
    }

    /// Takes the answer to a request for the session's state, which a viewer with no live stream lives on.
    pub(crate) fn refresh(&self, crowd: &Crowd, state: &[u8]) {
        self.receive(crowd, state.len());
        self.dialect.borrow_mut().hear(state, crowd);
        self.track(crowd, state, true);
    }

    fn receive(&self, crowd: &Crowd, bytes: usize) {
        self.heard_at.set(clock::now());
        crowd.meter().counts.bytes_received += bytes as u64;
    }

    fn hear(&self, crowd: &Crowd, message: &[u8]) -> io::Result<Option<String>> {
        let heard = self.dialect.borrow_mut().hear(message, crowd);
        match heard {
            Heard::Events => self.track(crowd, message, false),
            Heard::Snapshot => {
                crowd.meter().counts.snapshots_instead += u64::from(self.welcomed.get());
                self.track(crowd, message, true);
            }
            Heard::Reply(text) => return Ok(Some(text)),
            Heard::Ended { reason, retry: true } => return Err(io::Error::other(reason)),
            Heard::Ended { reason, .. } => return Err(io::Error::new(io::ErrorKind::PermissionDenied, reason)),
            Heard::Other => return Ok(None),
        }
        self.stands();
        if let Some((redialled, goal)) = self.catching_up.get()
            && self.tracker.borrow().reached() >= goal
        {
            self.catching_up.set(None);
            crowd.record(Measure::CatchUp, redialled);
        }
        Ok(None)
    }

    fn track(&self, crowd: &Crowd, message: &[u8], is_snapshot: bool) {
        let (mut tracker, mut meter, now) = (self.tracker.borrow_mut(), crowd.meter(), self.heard_at.get());
        let (mut ledger, rank_of) = (self.room.borrow_mut(), self.dialect.borrow().rank_of());
        if !is_snapshot
            && let Some(batch) = ledger.batch(message, rank_of)
            && batch.earliest_due >= self.arrived
            && tracker.batch(&batch)
        {
            return meter.deliver_batch(batch, now);
        }
        let session = (&mut *ledger, rank_of);
        let (faults, mut delivery) = meter.deliveries();
        let delivered = |due: Micros| delivery(now.saturating_sub(due.max(self.arrived)));
        if is_snapshot {
            tracker.snapshot(message, session, faults, delivered);
        } else {
            tracker.events(message, session, faults, delivered);
        }
    }

    fn stands(&self) {
        if !self.subscribed.replace(true) && !self.welcomed.replace(true) {
            self.welcome.notify_one();
        }
    }
}

/// Full jitter over one second, then two, as a browser client spreads its reconnects.
fn backoff(failed_rounds: usize) -> Duration {
    Duration::from_millis(rand::random_range(1..=if failed_rounds == 0 { 1000 } else { 2000 }))
}
