//! The gateways' subscriptions to a room: one for each gateway and view, however many sockets are behind it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use plenum_proto::api::to_json;
use plenum_proto::frames::Event;
use plenum_proto::link::downstream::Kind;
use plenum_proto::link::{Admit, Expel, Snapshot, Subscribe, Update};
use plenum_proto::{Caller, Cursor, Problem, Role, View};
use tokio::time::Instant;

use super::Room;
use crate::link::Peer;
use crate::session::{Change, Session};

/// Tallies go out at once after a quiet spell, and otherwise this far apart. Each tick costs a write to every socket,
/// so a larger audience gets fewer.
const TICK: Duration = Duration::from_millis(100);
const TICK_PER_PARTICIPANT: Duration = Duration::from_micros(15);
const LONGEST_TICK: Duration = Duration::from_millis(700);

/// A gateway, and its number for a virtual stream.
#[derive(Clone)]
pub(crate) struct StreamKey(pub(crate) Arc<Peer>, pub(crate) u64);

pub(crate) enum StreamRequest {
    Subscribe(Subscribe),
    Enter(Caller),
    Leave(u64),
    Refresh,
    Unsubscribe,
}

#[derive(Default)]
pub(super) struct Streams {
    open: Vec<Stream>,
    /// Participants with a stream whose own part has changed since the last tick.
    changed_mine: HashSet<u64>,
    ticked: Option<Instant>,
}

struct Stream {
    key: StreamKey,
    view: View,
    members: HashMap<u64, Role>,
}

impl StreamKey {
    fn send(&self, kind: Kind) {
        self.0.send(self.1, kind);
    }
}

impl Streams {
    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Encodes once for each view that is watched. Staff and projectors go first, being few.
    fn broadcast(&self, encode: impl Fn(View) -> Option<Update>) {
        for view in View::ALL.into_iter().rev() {
            let mut watchers = self.open.iter().filter(|stream| stream.view == view).peekable();
            if let Some(update) = watchers.peek().and_then(|_| encode(view)) {
                watchers.for_each(|stream| stream.key.send(Kind::Update(update.clone())));
            }
        }
    }
}

impl Room {
    /// Whether the request names something that the room could only know by catching up.
    pub(super) fn is_unfamiliar(&self, request: &StreamRequest) -> bool {
        match request {
            StreamRequest::Subscribe(subscribe) => {
                subscribe.after.is_some_and(|after| !self.feed.can_continue(after))
                    || subscribe
                        .members
                        .iter()
                        .any(|member| self.session.recognize(*member).is_err())
            }
            StreamRequest::Enter(caller) => self.session.recognize(*caller).is_err(),
            _ => false,
        }
    }

    pub(super) fn serve_stream(&mut self, key: StreamKey, request: StreamRequest) {
        let found = self
            .streams
            .open
            .iter()
            .position(|open| Arc::ptr_eq(&open.key.0, &key.0) && open.key.1 == key.1);
        // Rather than refuse someone wrongly, have the gateway ask again.
        if self.behind && (!self.session.exists() || self.is_unfamiliar(&request)) {
            found.into_iter().for_each(|index| self.close(index));
            return key.send(Kind::Ended(self.unavailable().into()));
        }
        match (request, found) {
            (StreamRequest::Subscribe(_), None) if !self.session.exists() => {
                key.send(Kind::Ended(Problem::session_not_found().into()));
            }
            (StreamRequest::Subscribe(subscribe), None) => {
                self.streams.open.push(Stream {
                    key,
                    view: subscribe.view(),
                    members: HashMap::default(),
                });
                self.start(self.streams.open.len() - 1, subscribe.after, subscribe.members);
            }
            (StreamRequest::Enter(caller), Some(index)) => self.admit(index, caller),
            (StreamRequest::Leave(subject), Some(index)) => self.dismiss(index, subject),
            (StreamRequest::Refresh, Some(index)) => {
                self.presence.lapse(Instant::now());
                let state = self
                    .feed
                    .state(self.streams.open[index].view, &self.session, self.audience());
                key.send(Kind::Snapshot(Snapshot { state: state.into() }));
            }
            (StreamRequest::Unsubscribe, Some(index)) => self.close(index),
            // The stream has ended, and the gateway is about to hear of it.
            _ => {}
        }
    }

    fn start(&mut self, index: usize, after: Option<Cursor>, members: Vec<Caller>) {
        // First, so that the replay's count includes them.
        let admissions = members.into_iter().map(|member| self.admission(index, member));
        let (expulsions, admissions): (Vec<_>, Vec<_>) = admissions.partition(|kind| matches!(kind, Kind::Expel(_)));
        self.presence.lapse(Instant::now());
        let stream = &self.streams.open[index];
        let replay = self.feed.replay(stream.view, after, &self.session, self.audience());
        let replay = replay
            .reset
            .map(Kind::Reset)
            .into_iter()
            .chain(replay.updates.into_iter().map(Kind::Update));
        expulsions
            .into_iter()
            .chain(replay)
            .chain(admissions)
            .for_each(|kind| stream.key.send(kind));
    }

    /// After the session was loaded afresh, its streams may have been shown a history that is no longer the true one.
    pub(super) fn restart_streams(&mut self) {
        for index in 0..self.streams.open.len() {
            let members = self.streams.open[index].members.iter();
            let members = members.map(|(&subject, &role)| Caller::new(role, subject)).collect();
            self.start(index, None, members);
        }
    }

    pub(super) fn end_streams(&mut self, problem: &Problem) {
        std::mem::take(&mut self.streams)
            .open
            .iter()
            .for_each(|stream| stream.key.send(Kind::Ended(problem.clone().into())));
    }

    fn admit(&mut self, index: usize, caller: Caller) {
        let admission = self.admission(index, caller);
        self.streams.open[index].key.send(admission);
    }

    fn admission(&mut self, index: usize, caller: Caller) -> Kind {
        let (subject, role) = (caller.subject, caller.role());
        if let Err(problem) = self.session.may_watch(caller) {
            self.dismiss(index, subject);
            return Kind::Expel(Expel {
                subject,
                failure: Some(problem.into()),
            });
        }
        let participant = role == Role::Participant;
        if self.streams.open[index].members.insert(subject, role).is_none() && participant {
            self.presence.open_stream(subject);
        }
        Kind::Admit(Admit {
            subject,
            mine: if participant {
                mine(&self.session, subject)
            } else {
                Bytes::new()
            },
        })
    }

    fn dismiss(&mut self, index: usize, subject: u64) {
        if self.streams.open[index].members.remove(&subject) == Some(Role::Participant) {
            self.presence.close_stream(subject);
        }
    }

    fn close(&mut self, index: usize) {
        for (subject, role) in self.streams.open.swap_remove(index).members {
            if role == Role::Participant {
                self.presence.close_stream(subject);
            }
        }
    }

    /// Sends the entry that the feed recorded last.
    pub(super) fn publish(&mut self, changes: &[Change], asked: Option<Instant>) {
        for change in changes {
            match *change {
                Change::Mine(subject) if self.presence.has_stream(subject) => {
                    _ = self.streams.changed_mine.insert(subject)
                }
                Change::LinkRevoked(subject) => {
                    for index in 0..self.streams.open.len() {
                        if let Some(&role) = self.streams.open[index].members.get(&subject) {
                            self.admit(index, Caller::new(role, subject));
                        }
                    }
                }
                _ => {}
            }
        }
        let asked_us_ago = asked.map_or(0, |asked| asked.elapsed().as_micros().max(1) as u32);
        self.streams.broadcast(|view| {
            Some(Update {
                asked_us_ago,
                ..self.feed.latest(view, &self.session)
            })
        });
    }

    pub(super) fn next_tick(&self) -> Option<Instant> {
        let pending = self.feed.has_tallies(self.audience()) || !self.streams.changed_mine.is_empty();
        let due = if pending {
            Some(self.last_used)
        } else {
            self.presence.next_lapse()
        }?;
        let strained = self.streams.open.iter().any(|stream| stream.key.0.is_strained());
        let gap = if strained {
            LONGEST_TICK
        } else {
            LONGEST_TICK.min(TICK + TICK_PER_PARTICIPANT * self.presence.active())
        };
        Some(self.streams.ticked.map_or(due, |ticked| due.max(ticked + gap)))
    }

    pub(super) fn tick(&mut self) {
        let now = Instant::now();
        if self.next_tick().is_none_or(|due| due > now) {
            return;
        }
        self.presence.lapse(now);
        let audience = self.audience();
        let tallies = |view| Some(self.feed.tallies(view, &self.session, audience));
        self.streams
            .broadcast(|view| tallies(view).filter(|update| !update.events.is_empty()));
        self.streams.broadcast(|view| self.feed.reactions(view, &self.session));
        self.feed.clear_tallies(audience);
        for subject in std::mem::take(&mut self.streams.changed_mine) {
            let admit = Admit {
                subject,
                mine: mine(&self.session, subject),
            };
            let theirs = self
                .streams
                .open
                .iter()
                .filter(|stream| stream.members.contains_key(&subject));
            theirs.for_each(|stream| stream.key.send(Kind::Admit(admit.clone())));
        }
        self.streams.ticked = Some(now);
    }
}

fn mine(session: &Session, participant: u64) -> Bytes {
    to_json(&Event::Mine(session.mine(participant))).into()
}
