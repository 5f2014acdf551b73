//! A node's rooms: opens one when its session is first named, and passes on messages, bells and upkeep.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use plenum_api::{ErrorCode, Problem, SessionId};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Span;

use super::call::interrupted;
use super::task::{self, Mailbox};
use super::{Call, Message, Responder, Shared, UPKEEP};
use crate::session::{Request, Session};
use crate::store::{Bell, Store, Stored};

/// Room for a whole audience to leave at once. Gateways bound the calls long before this.
const MAILBOX: usize = 1 << 18;
const CONCURRENT_SEARCHES: usize = 4;
/// Upkeep visits a slice of the rooms at a time, so that their reads don't come in one burst.
const SLICES: u32 = 50;
const LOCAL_TIMEOUT: Duration = Duration::from_secs(4);

pub(crate) struct Rooms {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) shared: Arc<Shared>,
    pub(super) searches: Semaphore,
    /// Bounds the memory that encoded snapshots take.
    pub(super) snapshotting: tokio::sync::Mutex<()>,
    /// Boxed, since a channel allocates 32 slots at a time, and most rooms are idle.
    mailboxes: Mutex<HashMap<SessionId, mpsc::Sender<Box<Message>>>>,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl Rooms {
    pub(crate) fn new(store: Arc<dyn Store>, shared: Shared) -> Arc<Self> {
        let rooms = Arc::new(Self {
            store,
            shared: Arc::new(shared),
            searches: Semaphore::new(CONCURRENT_SEARCHES),
            snapshotting: tokio::sync::Mutex::default(),
            mailboxes: Mutex::default(),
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
            self.spawn(Box::pin(task::run(self.clone(), id, mailbox)));
            sender
        });
        let sent = mailbox.try_send(Box::new(message));
        sent.map_err(mpsc::error::TrySendError::into_inner)
    }

    pub(crate) fn tell_if_open(&self, id: SessionId, message: Message) {
        if let Some(mailbox) = self.mailboxes.lock().get(&id) {
            let _ = mailbox.try_send(Box::new(message));
        }
    }

    pub(crate) fn call(self: &Arc<Self>, id: SessionId, call: Call) {
        if let Err(message) = self.send(id, Message::Call(call))
            && let Message::Call(call) = *message
        {
            call.refuse(ErrorCode::Overloaded.because("This session is too busy. Try again in a moment."));
        }
    }

    /// Runs a command for a task on this node, and returns the session as it then is.
    pub(crate) async fn run(self: &Arc<Self>, id: SessionId, request: Request) -> Result<Session, Problem> {
        let (waiter, done) = oneshot::channel();
        let received = Instant::now();
        let call = Call {
            request,
            responder: Responder::local(waiter),
            received,
            deadline: received + LOCAL_TIMEOUT,
            span: Span::current(),
        };
        self.call(id, call);
        done.await.unwrap_or_else(|_| Err(interrupted()))
    }

    /// Reads a session from the store, and opens no room for it.
    pub(crate) async fn load(&self, id: SessionId) -> Stored<Option<Session>> {
        task::load(self, id).await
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
    pub(super) fn release(&self, id: SessionId, mailbox: &Mailbox) -> bool {
        let mut mailboxes = self.mailboxes.lock();
        mailbox.is_empty() && mailboxes.remove(&id).is_some()
    }

    async fn tend(self: Arc<Self>) {
        let mut bells = self.store.bells();
        let mut upkeep = tokio::time::interval(UPKEEP / SLICES);
        upkeep.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut slice = 0;
        loop {
            tokio::select! {
                _ = upkeep.tick() => {
                    slice = (slice + 1) % u64::from(SLICES);
                    self.tell_each(|id| (id.0 % u64::from(SLICES) == slice).then_some(Message::Upkeep));
                }
                bell = bells.recv() => match bell {
                    Ok(Bell::Session(id)) => self.tell_if_open(id, Message::Bell),
                    Ok(Bell::Everyone) | Err(RecvError::Lagged(_)) => self.tell_each(|_| Some(Message::MissedBells)),
                    Err(RecvError::Closed) => return,
                },
            }
        }
    }

    fn tell_each(&self, message: impl Fn(SessionId) -> Option<Message>) {
        for (id, mailbox) in self.mailboxes.lock().iter() {
            if let Some(message) = message(*id) {
                let _ = mailbox.try_send(Box::new(message));
            }
        }
    }
}
