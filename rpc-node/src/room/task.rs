//! The thin task around a room: it reads the clock, waits, and does the I/O that the room asks for.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use plenum_api::SessionId;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::io::{Chore, Message, Now, Response, StoreRequest, StoreResponse};
use super::loader::{Loader, Step};
use super::{Call, Freshness, Room, Rooms};
use crate::session::{Session, Visibility};
use crate::store::{Appended, Snapshot, Stored};

const MOST_MESSAGES: usize = 4096;

pub(super) type Mailbox = mpsc::Receiver<Box<Message>>;

/// A panic ends the room, and a new one takes over its mailbox and loads the session again if anyone asks.
pub(super) async fn run(rooms: Arc<Rooms>, id: SessionId, mut mailbox: Mailbox) {
    let mut freshness = Freshness::Doubtful;
    loop {
        let rng = StdRng::from_rng(&mut rand::rng());
        let mut room = Room::new(id, rooms.shared.clone(), rng, Instant::now());
        room.freshness = freshness;
        let turns = AssertUnwindSafe(take_turns(&mut room, &rooms, &mut mailbox));
        if turns.catch_unwind().await.is_ok() {
            return;
        }
        tracing::error!(session = %id, "a room panicked, and was closed");
        room.abandon();
        freshness = Freshness::after_panic(Instant::now());
    }
}

async fn take_turns(room: &mut Room, rooms: &Arc<Rooms>, mailbox: &mut Mailbox) {
    let id = room.session.id;
    let mut wake = None;
    loop {
        let inbox = wait(mailbox, wake).await;
        let mut now = read_clock();
        for message in inbox {
            room.receive(*message, now);
        }
        let mut next = room.start_turn(now);
        while let Some(request) = next {
            start_chores(room, rooms);
            let response = perform(rooms, id, request).await;
            now = read_clock();
            next = room.resume(response, now);
        }
        start_chores(room, rooms);
        if room.may_close(now.instant) && rooms.release(id, mailbox) {
            return;
        }
        wake = room.next_wake(now);
    }
}

#[allow(clippy::vec_box, reason = "the mailbox holds them so")]
async fn wait(mailbox: &mut Mailbox, wake: Option<Instant>) -> Vec<Box<Message>> {
    let mut inbox = Vec::new();
    match wake {
        None => _ = mailbox.recv_many(&mut inbox, MOST_MESSAGES).await,
        Some(wake) if wake > Instant::now() => {
            let _ = tokio::time::timeout_at(wake, mailbox.recv_many(&mut inbox, MOST_MESSAGES)).await;
        }
        // There is work now, and a timer would round the wait up to a millisecond.
        Some(_) => {
            tokio::task::yield_now().await;
            inbox.extend(std::iter::from_fn(|| mailbox.try_recv().ok()).take(MOST_MESSAGES));
        }
    }
    inbox
}

fn read_clock() -> Now {
    Now {
        instant: Instant::now(),
        unix_us: jiff::Timestamp::now().as_microsecond(),
    }
}

async fn perform(rooms: &Rooms, id: SessionId, request: StoreRequest) -> Response {
    let store = &rooms.store;
    let planner = &rooms.shared.planner;
    Ok(match request {
        StoreRequest::Read { after } => {
            rooms.shared.metrics.store_reads.inc();
            StoreResponse::Read(store.read(id, after).await?)
        }
        StoreRequest::Snapshot => StoreResponse::Snapshot(store.snapshot(id).await?),
        StoreRequest::Presence => StoreResponse::Presence(store.present(id).await?),
        StoreRequest::Append(append) => {
            let has_jobs = !append.jobs.is_empty();
            let appended = store.append(append).await?;
            if has_jobs && let Appended::Stored { dropped, .. } = appended {
                planner.note_stored(dropped);
            }
            StoreResponse::Appended(appended)
        }
        StoreRequest::Erase { code } => {
            store.erase(id, code, &planner.queues()).await?;
            StoreResponse::Done
        }
        StoreRequest::Pause => {
            tokio::task::yield_now().await;
            StoreResponse::Done
        }
    })
}

/// Reads a session from the store, and opens no room for it.
pub(super) async fn load(rooms: &Rooms, id: SessionId) -> Stored<Option<Session>> {
    let mut loader = Loader::new(id, 0);
    let mut request = loader.first_request();
    loop {
        let response = perform(rooms, id, request).await?;
        match loader.take(response, &rooms.shared.limits, Instant::now())? {
            Step::Needs(next) => request = next,
            Step::Missing => return Ok(None),
            Step::Done => return Ok(Some(loader.loaded.session)),
        }
    }
}

fn start_chores(room: &mut Room, rooms: &Arc<Rooms>) {
    for chore in room.chores.drain(..) {
        rooms.spawn(do_chore(rooms.clone(), room.session.id, chore));
    }
}

/// None is retried. A lost one leaves the log longer, a verdict to be seen again, or a count a little off.
async fn do_chore(rooms: Arc<Rooms>, id: SessionId, chore: Chore) {
    match chore {
        Chore::SaveSnapshot(session) => save_snapshot(&rooms, session).await,
        Chore::ClearVerdicts(questions) => _ = rooms.store.clear_verdicts(id, questions).await,
        Chore::SharePresence {
            participants,
            session_left,
            wants_others,
        } => {
            if !participants.is_empty() {
                let _ = rooms.store.mark_present(id, participants, session_left).await;
            }
            if wants_others && let Ok(present) = rooms.store.present(id).await {
                rooms.tell_if_open(id, Message::Present(present));
            }
        }
        Chore::Search(call, session) => search(&rooms, *call, session).await,
    }
}

async fn save_snapshot(rooms: &Rooms, session: Session) {
    let id = session.id;
    let marker = session.tail;
    let _one_at_a_time = rooms.snapshotting.lock().await;
    let Ok(chunks) = tokio::task::spawn_blocking(move || session.snapshot().collect()).await else {
        return;
    };
    match rooms.store.save_snapshot(id, Snapshot { marker, chunks }).await {
        Ok(()) => _ = rooms.shared.metrics.snapshots.inc(),
        Err(error) => tracing::warn!(session = %id, %error, "could not store a snapshot"),
    }
}

async fn search(rooms: &Rooms, call: Call, session: Session) {
    let id = session.id;
    let visibility = Visibility::of_caller(call.request.caller);
    let _permit = rooms.searches.acquire().await;
    let answering = tokio::task::spawn_blocking(move || {
        let answer = session.answer(&call.request, 0);
        call.respond(answer, false, &session);
    });
    let _ = answering.await;
    rooms.tell_if_open(id, Message::Searched(visibility));
}
