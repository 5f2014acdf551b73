//! A node's rooms: opens one when its session is first named, and holds what they all share.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use plenum_ops::Occasionally;
use plenum_proto::{Code, Problem, SessionId};
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Span;

use super::{Call, Message, Responder, Room, UPKEEP};
use crate::jobs::Planner;
use crate::metrics::Metrics;
use crate::session::{Circumstances, Limits, Request, Session};
use crate::store::{Bell, Store};

/// Room for a whole audience to leave at once. Gateways bound the calls long before this.
const MAILBOX: usize = 1 << 18;
const CONCURRENT_SEARCHES: usize = 16;
/// Upkeep visits a slice of the rooms at a time, so that their reads don't come in one burst.
const SLICES: u32 = 50;
const LOCAL_TIMEOUT: Duration = Duration::from_secs(4);

pub(crate) struct Rooms {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) metrics: Metrics,
    pub(crate) planner: Planner,
    pub(super) limits: Limits,
    /// For the audience, and for staff.
    pub(super) searches: [Arc<Semaphore>; 2],
    /// Bounds the memory that encoded snapshots take.
    pub(super) snapshotting: tokio::sync::Mutex<()>,
    /// Boxed, since a channel allocates 32 slots at a time, and most rooms are idle.
    mailboxes: Mutex<HashMap<SessionId, mpsc::Sender<Box<Message>>>>,
    pub(super) warnings: Occasionally,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl Rooms {
    pub(crate) fn new(store: Arc<dyn Store>, limits: Limits, planner: Planner, metrics: Metrics) -> Arc<Self> {
        let rooms = Arc::new(Self {
            store,
            metrics,
            planner,
            limits,
            searches: [(); 2].map(|()| Arc::new(Semaphore::new(CONCURRENT_SEARCHES))),
            snapshotting: tokio::sync::Mutex::default(),
            mailboxes: Mutex::default(),
            warnings: Occasionally::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        });
        rooms.spawn(rooms.clone().tend());
        rooms
    }

    /// Hands the message back if the room is too far behind to take it.
    pub(crate) fn send(self: &Arc<Self>, id: SessionId, message: Message) -> Result<(), Box<Message>> {
        let mut mailboxes = self.mailboxes.lock();
        let mailbox = mailboxes.entry(id).or_insert_with(|| {
            let (sender, mailbox) = mpsc::channel(MAILBOX);
            self.spawn(Box::pin(Room::new(self.clone(), id).run(mailbox)));
            sender
        });
        mailbox
            .try_send(Box::new(message))
            .map_err(mpsc::error::TrySendError::into_inner)
    }

    pub(crate) fn call(self: &Arc<Self>, id: SessionId, call: Call) {
        if let Err(message) = self.send(id, Message::Call(call))
            && let Message::Call(call) = *message
        {
            call.refuse(Code::Overloaded.because("This session is too busy. Try again in a moment."));
        }
    }

    /// Runs a command for a task on this node, and returns the session as it then is.
    pub(crate) async fn run(self: &Arc<Self>, id: SessionId, request: Request) -> Result<Session, Problem> {
        let ((waiter, done), received) = (oneshot::channel(), Instant::now());
        let responder = Responder::Local(waiter);
        self.call(
            id,
            Call {
                request,
                responder,
                received,
                deadline: received + LOCAL_TIMEOUT,
                span: Span::current(),
            },
        );
        done.await
            .unwrap_or_else(|_| Err(Code::Unavailable.because("The node is stopping.")))
    }

    pub(crate) fn len(&self) -> usize {
        self.mailboxes.lock().len()
    }

    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.closing.clone().run_until_cancelled_owned(task));
    }

    /// Lets a room go, unless a message has just come for it. Senders hold the same lock, so none is lost.
    pub(super) fn release(&self, id: SessionId, mailbox: &mpsc::Receiver<Box<Message>>) -> bool {
        let mut mailboxes = self.mailboxes.lock();
        mailbox.is_empty() && mailboxes.remove(&id).is_some()
    }

    pub(super) fn circumstances(&self, now_ms: i64) -> Circumstances<'_> {
        let entropy = &|| StdRng::from_rng(&mut rand::rng());
        Circumstances {
            now_ms,
            limits: &self.limits,
            screening: self.planner.screens(),
            entropy,
        }
    }

    async fn tend(self: Arc<Self>) {
        let (mut bells, mut upkeep, mut slice) = (self.store.bells(), tokio::time::interval(UPKEEP / SLICES), 0);
        upkeep.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = upkeep.tick() => {
                    slice = (slice + 1) % u64::from(SLICES);
                    self.tell(|id| (id.0 % u64::from(SLICES) == slice).then_some(Message::Upkeep));
                }
                bell = bells.recv() => match bell {
                    Ok(Bell::Session(id)) => _ = self.mailboxes.lock().get(&id).map(|room| room.try_send(Box::new(Message::Bell))),
                    Ok(Bell::Everyone) | Err(RecvError::Lagged(_)) => self.tell(|_| Some(Message::Bell)),
                    Err(RecvError::Closed) => return,
                },
            }
        }
    }

    fn tell(&self, message: impl Fn(SessionId) -> Option<Message>) {
        for (id, mailbox) in self.mailboxes.lock().iter() {
            if let Some(message) = message(*id) {
                let _ = mailbox.try_send(Box::new(message));
            }
        }
    }
}
