//! One view of one session: who subscribes to it, and what its node has sent.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard, RwLock};
use plenum_proto::link::{Subscribe, downstream, upstream};
use plenum_proto::{Caller, Problem, SessionId, View};
use tokio::sync::Notify;

use super::Outlet;
use super::buffer::Buffer;
use super::lane::{Agenda, Lane, Notice, Stamp, Turn, keys_of};
use super::subscriber::{Key, Renderer, Request, Subscriber};
use super::sweeper::Sweeper;
use crate::fleet::{Link, StreamSink};

/// Snapshots are asked for no faster than this, so a storm of joins shares them.
const SNAPSHOT_BYTES_PER_SECOND: f64 = 10e6;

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
    lanes: Box<[Lane]>,
    sweepers: Arc<[Sweeper]>,
}

/// The topic's subscription to a node.
#[derive(Default)]
pub(super) struct Home {
    stream: Option<(Arc<Link>, u64)>,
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
        let (mut home, subscriber) = (self.home(), Subscriber::new(outlet, caller.role(), request));
        home.serial += 1;
        let key = (caller.subject, home.serial);
        if let Some(problem) = &home.ended {
            subscriber.end(problem, &self.name);
        } else {
            self.lane(key.0).members.lock().subscribers.insert(key, subscriber);
            home.send(upstream::Kind::Enter(caller));
        }
        key
    }

    pub(super) fn remove(&self, key: Key) -> Option<Subscriber> {
        self.remove_from(&self.home(), key)
    }

    fn remove_from(&self, home: &Home, key: Key) -> Option<Subscriber> {
        let mut members = self.lane(key.0).members.lock();
        let removed = members.subscribers.remove(&key)?;
        if members.subscribers.range(keys_of(key.0)).next().is_none() {
            home.send(upstream::Kind::Leave(key.0));
        }
        if self.count.fetch_sub(1, SeqCst) == 1 {
            self.attention.notify_one();
        }
        Some(removed)
    }

    pub(super) fn holds(&self, key: Key) -> bool {
        self.lane(key.0).members.lock().subscribers.contains_key(&key)
    }

    /// Ends the streams of those whom `chosen` picks.
    pub(super) fn expel(&self, home: &Home, problem: &Problem, chosen: impl Fn(Key, &Subscriber) -> bool) {
        for lane in &self.lanes {
            let keys: Vec<_> = lane
                .members
                .lock()
                .subscribers
                .iter()
                .filter(|(key, it)| chosen(**key, it))
                .map(|(key, _)| *key)
                .collect();
            keys.into_iter()
                .filter_map(|key| self.remove_from(home, key))
                .for_each(|it| it.end(problem, &self.name));
        }
    }

    pub(super) fn end(&self, problem: Problem) {
        let mut home = self.home();
        self.expel(&home, &problem, |_, _| true);
        home.ended = Some(problem);
        *self.buffer.write() = Buffer::default();
    }

    /// Subscribes on `link`, from where the buffer has got to and for all who are here.
    pub(super) fn attach(self: &Arc<Self>, link: &Arc<Link>, id: u64, insist: bool) {
        let mut home = self.home();
        let mut members = Vec::new();
        for lane in &self.lanes {
            members.extend(
                lane.members
                    .lock()
                    .subscribers
                    .iter()
                    .map(|((subject, _), it)| Caller::new(it.role, *subject)),
            );
        }
        members.dedup();
        link.open_stream(id, self.clone());
        (home.stream, home.dismissal) = (Some((link.clone(), id)), None);
        home.wants_snapshot |= std::mem::take(&mut home.awaits_snapshot);
        let (session, view, after) = (self.session.0, self.view.into(), self.buffer.read().cursor());
        home.send(upstream::Kind::Subscribe(Subscribe {
            session,
            view,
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
        self.schedule(self.lane_index(key.0), |agenda| {
            agenda.notices.push_back(Notice::Wake(key))
        });
    }

    pub(super) fn take_turn(&self, lane: usize) -> Turn {
        let turn = self.lanes[lane].take_turn(|| Renderer::new(&self.buffer, &self.name));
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

    fn schedule_pass(self: &Arc<Self>, stamp: Stamp) {
        for lane in 0..self.lanes.len() {
            self.schedule(lane, |agenda| {
                let pass = agenda.pass.get_or_insert(stamp);
                pass.asked = pass.asked.or(stamp.asked);
            });
        }
    }

    /// Subjects are random, so this spreads them evenly.
    fn lane_index(&self, subject: u64) -> usize {
        (subject % self.lanes.len() as u64) as usize
    }

    fn lane(&self, subject: u64) -> &Lane {
        &self.lanes[self.lane_index(subject)]
    }

    /// At once rather than by a notice, so that nothing which follows on the link can reach them.
    fn expel_subject(&self, home: &Home, subject: u64, problem: &Problem) {
        let lane = self.lane(subject);
        lane.agenda
            .lock()
            .notices
            .retain(|notice| !matches!(notice, Notice::Admit { subject: admitted, .. } if *admitted == subject));
        let keys: Vec<_> = lane
            .members
            .lock()
            .subscribers
            .range(keys_of(subject))
            .map(|(key, _)| *key)
            .collect();
        keys.into_iter()
            .filter_map(|key| self.remove_from(home, key))
            .for_each(|it| it.end(problem, &self.name));
    }
}

impl StreamSink for Topic {
    fn receive(self: Arc<Self>, id: u64, message: downstream::Kind) {
        use downstream::Kind;
        let (mut home, now) = (self.home(), Instant::now());
        if home.stream.as_ref().is_none_or(|(_, current)| *current != id) {
            return;
        }
        match message {
            Kind::Update(update) => {
                if self.buffer.write().push(&update, now) {
                    let ago = Some(Duration::from_micros(update.asked_us_ago.into())).filter(|ago| !ago.is_zero());
                    self.schedule_pass(Stamp {
                        arrived: now,
                        asked: ago.and_then(|ago| now.checked_sub(ago)),
                    });
                }
            }
            Kind::Reset(cursor) => {
                self.buffer.write().reset(cursor);
                self.schedule_pass(Stamp {
                    arrived: now,
                    asked: None,
                });
            }
            Kind::Snapshot(snapshot) => {
                home.awaits_snapshot = false;
                home.next_snapshot =
                    Some(now + Duration::from_secs_f64(snapshot.state.len() as f64 / SNAPSHOT_BYTES_PER_SECOND));
                self.buffer
                    .write()
                    .set_snapshot(bytes::Bytes::copy_from_slice(&snapshot.state), now);
                (0..self.lanes.len())
                    .for_each(|lane| self.schedule(lane, |agenda| agenda.notices.push_back(Notice::SnapshotArrived)));
            }
            Kind::Admit(admit) => {
                let notice = Notice::Admit {
                    subject: admit.subject,
                    mine: admit.mine,
                };
                self.schedule(self.lane_index(admit.subject), |agenda| {
                    agenda.notices.push_back(notice)
                });
            }
            Kind::Expel(expel) => self.expel_subject(&home, expel.subject, &expel.failure.unwrap_or_default().into()),
            Kind::Declined(_) | Kind::Ended(_) => {
                let ended = if let Kind::Ended(failure) = message {
                    Some(failure.into())
                } else {
                    None
                };
                home.dismissal = Some(ended.map_or(Dismissal::Declined, Dismissal::Ended));
                self.attention.notify_one();
            }
            Kind::Status(_) | Kind::Reply(_) => {}
        }
    }
}
