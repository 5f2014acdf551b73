//! One view of one session: who subscribes to it, and what its node has sent.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard, RwLock};
use plenum_api::{ErrorCode, Problem, SessionId, View};
use plenum_proto::link::{Subscribe, upstream};
use plenum_proto::{Caller, Subject};
use tokio::sync::Notify;

use super::Outlet;
use super::buffer::Buffer;
use super::lane::{Agenda, Lane, Notice, Stamp, Turn, keys_of};
use super::renderer::Renderer;
use super::subscriber::{Key, Request, Subscriber};
use super::sweeper::Sweeper;
use crate::fleet::Link;

pub(super) struct Topic {
    pub(super) session: SessionId,
    pub(super) view: View,
    pub(super) name: String,
    pub(super) buffer: RwLock<Buffer>,
    home: Mutex<Home>,
    /// Wakes the task that keeps the subscription, to look at `home`.
    pub(super) attention: Notify,
    /// Subscribers, with those who are about to enter.
    count: AtomicUsize,
    pub(super) lanes: Box<[Lane]>,
    sweepers: Arc<[Sweeper]>,
}

/// The topic's subscription to a node.
#[derive(Default)]
pub(super) struct Home {
    pub(super) stream: Option<(Arc<Link>, u64)>,
    pub(super) dismissal: Option<Dismissal>,
    pub(super) wants_snapshot: bool,
    pub(super) awaits_snapshot: bool,
    pub(super) next_snapshot: Option<Instant>,
    /// Why the topic is over, for whoever was entering just then.
    ended: Option<Problem>,
    serial: u64,
}

pub(super) enum Dismissal {
    Declined,
    Ended(Problem),
}

impl Home {
    pub(super) fn send(&self, kind: upstream::Kind) {
        if let Some((link, id)) = &self.stream {
            link.send(*id, kind);
        }
    }
}

impl Topic {
    pub(super) fn new(session: SessionId, view: View, sweepers: Arc<[Sweeper]>) -> Arc<Self> {
        Arc::new(Self {
            session,
            view,
            name: session.stream_name(view),
            buffer: RwLock::default(),
            home: Mutex::default(),
            attention: Notify::new(),
            count: AtomicUsize::new(0),
            lanes: sweepers.iter().map(|_| Lane::default()).collect(),
            sweepers,
        })
    }

    pub(super) fn home(&self) -> MutexGuard<'_, Home> {
        self.home.lock()
    }

    pub(super) fn link(&self) -> Option<Arc<Link>> {
        self.home().stream.as_ref().map(|(link, _)| link.clone())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count.load(SeqCst) == 0
    }

    /// Keeps the topic alive for an `enter` that follows.
    pub(super) fn reserve(&self) {
        self.count.fetch_add(1, SeqCst);
    }

    pub(super) fn enter(&self, caller: Caller, outlet: Arc<Outlet>, request: Request) -> Key {
        let subscriber = Subscriber::new(outlet, caller, request);
        let mut home = self.home();
        home.serial += 1;
        let key = Key {
            subject: caller.who(),
            serial: home.serial,
        };
        if let Some(problem) = &home.ended {
            subscriber.end(problem, &self.name);
        } else {
            self.lane(key.subject)
                .members
                .lock()
                .subscribers
                .insert(key, subscriber);
            home.send(upstream::Kind::Enter(caller));
        }
        key
    }

    pub(super) fn remove(&self, key: Key) -> Option<Subscriber> {
        self.remove_from(&self.home(), key)
    }

    fn remove_from(&self, home: &Home, key: Key) -> Option<Subscriber> {
        let mut members = self.lane(key.subject).members.lock();
        let removed = members.subscribers.remove(&key)?;
        if members.subscribers.range(keys_of(key.subject)).next().is_none() {
            home.send(upstream::Kind::Leave(key.subject.0));
        }
        if self.count.fetch_sub(1, SeqCst) == 1 {
            self.attention.notify_one();
        }
        Some(removed)
    }

    pub(super) fn holds(&self, key: Key) -> bool {
        self.lane(key.subject).members.lock().subscribers.contains_key(&key)
    }

    /// Ends the streams of those whom `chosen` picks.
    pub(super) fn expel(&self, home: &Home, problem: &Problem, chosen: impl Fn(&Subscriber) -> bool) {
        for lane in &self.lanes {
            let members = lane.members.lock();
            let picked = members.subscribers.iter().filter(|(_, subscriber)| chosen(subscriber));
            let keys: Vec<_> = picked.map(|(key, _)| *key).collect();
            drop(members);
            self.end_each(home, keys, problem);
        }
    }

    /// At once rather than by a notice, so that nothing which follows on the link can reach them.
    pub(super) fn expel_subject(&self, home: &Home, subject: Subject, problem: &Problem) {
        let lane = self.lane(subject);
        let is_theirs = |notice: &Notice| matches!(notice, Notice::Admit(admitted, _) if *admitted == subject);
        lane.agenda.lock().notices.retain(|notice| !is_theirs(notice));
        let members = lane.members.lock();
        let keys: Vec<_> = members
            .subscribers
            .range(keys_of(subject))
            .map(|(key, _)| *key)
            .collect();
        drop(members);
        self.end_each(home, keys, problem);
    }

    /// After a panic in its turn, a lane's subscribers are told to subscribe again.
    pub(super) fn abandon_lane(&self, lane: usize) {
        let home = self.home();
        let lane = &self.lanes[lane];
        *lane.agenda.lock() = Agenda::default();
        let keys: Vec<_> = lane.members.lock().subscribers.keys().copied().collect();
        let problem = ErrorCode::Unavailable.because("The server was interrupted. Subscribe again.");
        self.end_each(&home, keys, &problem);
    }

    fn end_each(&self, home: &Home, keys: Vec<Key>, problem: &Problem) {
        for key in keys {
            if let Some(subscriber) = self.remove_from(home, key) {
                subscriber.end(problem, &self.name);
            }
        }
    }

    pub(super) fn end(&self, problem: Problem) {
        let mut home = self.home();
        self.expel(&home, &problem, |_| true);
        home.ended = Some(problem);
        *self.buffer.write() = Buffer::default();
    }

    /// Subscribes on `link`, from where the buffer has got to and for all who are here.
    pub(super) fn attach(self: &Arc<Self>, link: &Arc<Link>, id: u64, insist: bool) {
        let mut home = self.home();
        let mut members = Vec::new();
        for lane in &self.lanes {
            let subscribers = &lane.members.lock().subscribers;
            members.extend(subscribers.values().map(|subscriber| subscriber.caller));
        }
        members.dedup();
        link.open_stream(id, self.clone());
        home.stream = Some((link.clone(), id));
        home.dismissal = None;
        home.wants_snapshot |= std::mem::take(&mut home.awaits_snapshot);
        let after = self.buffer.read().cursor().map(Into::into);
        home.send(upstream::Kind::Subscribe(Subscribe {
            session: self.session.0,
            view: self.view.into(),
            after,
            members,
            insist,
        }));
    }

    pub(super) fn detach(&self) {
        if let Some((link, id)) = self.home().stream.take() {
            link.close_stream(id);
        }
    }

    pub(super) fn wake(self: &Arc<Self>, key: Key) {
        self.notify(self.lane_index(key.subject), Notice::Wake(key));
    }

    pub(super) fn notify(self: &Arc<Self>, lane: usize, notice: Notice) {
        self.schedule(lane, |agenda| agenda.notices.push_back(notice));
    }

    pub(super) fn take_turn(&self, lane: usize) -> Turn {
        let turn = self.lanes[lane].take_turn(|| Renderer::new(&self.buffer, self.session, &self.name));
        if turn.needs_snapshot {
            let mut home = self.home();
            // One that is on its way will be newer than anything that the turn saw.
            if !home.awaits_snapshot && !std::mem::replace(&mut home.wants_snapshot, true) {
                self.attention.notify_one();
            }
        }
        turn
    }

    fn schedule(self: &Arc<Self>, lane: usize, add: impl FnOnce(&mut Agenda)) {
        let mut agenda = self.lanes[lane].agenda.lock();
        add(&mut agenda);
        if !std::mem::replace(&mut agenda.scheduled, true) {
            self.sweepers[lane].schedule(self.clone());
        }
    }

    pub(super) fn schedule_pass(self: &Arc<Self>, stamp: Stamp) {
        for lane in 0..self.lanes.len() {
            self.schedule(lane, |agenda| {
                let pass = agenda.pass.get_or_insert(stamp);
                pass.asked = pass.asked.or(stamp.asked);
            });
        }
    }

    /// Subjects are random, so this spreads them evenly.
    pub(super) fn lane_index(&self, subject: Subject) -> usize {
        (subject.0 % self.lanes.len() as u64) as usize
    }

    fn lane(&self, subject: Subject) -> &Lane {
        &self.lanes[self.lane_index(subject)]
    }
}
