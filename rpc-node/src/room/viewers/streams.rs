//! The gateways' subscriptions to a room: one for each gateway and view, however many sockets are behind it.

use bytes::Bytes;
use foldhash::HashMap;
use plenum_api::frames::Event;
use plenum_api::{Cursor, Problem, Role, View, json};
use plenum_proto::link::downstream::Kind;
use plenum_proto::link::{Admit, Expel, Snapshot, Subscribe};
use plenum_proto::{Caller, Subject};

use super::Viewers;
use super::large::{LargeSend, LargeSends};
use crate::feed::Feed;
use crate::room::ReturnAddress;
use crate::session::Session;

pub(crate) enum StreamRequest {
    Subscribe(Subscribe),
    Enter(Caller),
    Leave(Subject),
    Refresh,
    Unsubscribe,
}

pub(super) struct Stream {
    pub(super) address: ReturnAddress,
    pub(super) view: View,
    phase: Phase,
    wants_snapshot: bool,
    members: HashMap<Subject, Member>,
}

enum Phase {
    /// It waits for its replay from this cursor.
    Starting(Option<Cursor>),
    Live,
}

struct Member {
    role: Role,
    /// Whether their admission is in the queue already.
    is_queued: bool,
}

impl Stream {
    pub(super) fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Live)
    }

    /// Does nothing for someone who is no member. One who waits for the replay is admitted after it.
    pub(super) fn queue_admission(&mut self, subject: Subject, large: &mut LargeSends) {
        if self.is_live()
            && let Some(member) = self.members.get_mut(&subject)
            && !std::mem::replace(&mut member.is_queued, true)
        {
            let caller = Caller::new(member.role, subject.0);
            large.push(
                &self.address.peer,
                caller,
                LargeSend::Admission(self.address.clone(), subject),
            );
        }
    }
}

impl Viewers {
    /// Whether the request names something that the room could only know by catching up.
    pub(in crate::room) fn is_unfamiliar(&self, request: &StreamRequest, session: &Session) -> bool {
        let is_stranger = |caller: &Caller| session.recognize(*caller).is_err();
        match request {
            StreamRequest::Subscribe(subscribe) => {
                let is_unknown = |after| !self.feed.can_continue(Cursor::from(after));
                subscribe.after.is_some_and(is_unknown) || subscribe.members.iter().any(is_stranger)
            }
            StreamRequest::Enter(caller) => is_stranger(caller),
            StreamRequest::Leave(_) | StreamRequest::Refresh | StreamRequest::Unsubscribe => false,
        }
    }

    pub(in crate::room) fn serve_stream(&mut self, address: ReturnAddress, request: StreamRequest, session: &Session) {
        match (request, self.position(&address)) {
            (StreamRequest::Subscribe(_), None) if !session.exists() => {
                self.end_stream(&address, Problem::session_not_found());
            }
            (StreamRequest::Subscribe(subscribe), None) => self.open(address, subscribe, session),
            (StreamRequest::Enter(caller), Some(index)) => self.admit(index, caller, session),
            (StreamRequest::Leave(subject), Some(index)) => self.dismiss(index, subject),
            (StreamRequest::Refresh, Some(index)) => {
                let stream = &mut self.streams[index];
                if !std::mem::replace(&mut stream.wants_snapshot, true) && stream.is_live() {
                    self.large.push_for_stream(&address, LargeSend::Snapshot);
                }
            }
            (StreamRequest::Unsubscribe, Some(index)) => self.remove(index),
            // The stream has ended, and the gateway is about to hear of it.
            _ => {}
        }
    }

    fn open(&mut self, address: ReturnAddress, subscribe: Subscribe, session: &Session) {
        self.large.push_for_stream(&address, LargeSend::Start);
        self.streams.push(Stream {
            address,
            view: subscribe.view(),
            phase: Phase::Starting(subscribe.after.map(Cursor::from)),
            wants_snapshot: false,
            members: HashMap::default(),
        });
        for member in subscribe.members {
            self.admit(self.streams.len() - 1, member, session);
        }
    }

    /// After the session was loaded afresh, its streams may have been shown a history that is no longer the true one.
    pub(in crate::room) fn start_again(&mut self, feed: Feed, session: &Session) {
        self.feed = feed;
        for index in 0..self.streams.len() {
            let stream = &mut self.streams[index];
            stream.phase = Phase::Starting(None);
            self.large.push_for_stream(&stream.address, LargeSend::Start);
            let subjects: Vec<_> = stream.members.keys().copied().collect();
            for subject in subjects {
                self.check_again(index, subject, session);
            }
        }
    }

    pub(super) fn check_again(&mut self, index: usize, subject: Subject, session: &Session) {
        if let Some(member) = self.streams[index].members.get(&subject) {
            self.admit(index, Caller::new(member.role, subject.0), session);
        }
    }

    fn admit(&mut self, index: usize, caller: Caller, session: &Session) {
        if let Err(problem) = session.may_watch(caller) {
            self.dismiss(index, caller.who());
            return self.streams[index].address.send(Kind::Expel(Expel {
                subject: caller.subject,
                failure: Some(problem.into()),
            }));
        }
        let stream = &mut self.streams[index];
        stream.members.entry(caller.who()).or_insert_with(|| {
            if caller.role() == Role::Participant {
                self.presence.open_stream(caller.who());
            }
            Member {
                role: caller.role(),
                is_queued: false,
            }
        });
        stream.queue_admission(caller.who(), &mut self.large);
    }

    fn dismiss(&mut self, index: usize, subject: Subject) {
        let member = self.streams[index].members.remove(&subject);
        if member.is_some_and(|member| member.role == Role::Participant) {
            self.presence.close_stream(subject);
        }
    }

    fn remove(&mut self, index: usize) {
        for (subject, member) in self.streams.swap_remove(index).members {
            if member.role == Role::Participant {
                self.presence.close_stream(subject);
            }
        }
    }

    pub(in crate::room) fn end_stream(&mut self, address: &ReturnAddress, problem: Problem) {
        if let Some(index) = self.position(address) {
            self.remove(index);
        }
        address.send(Kind::Ended(problem.into()));
    }

    pub(in crate::room) fn end_streams(&mut self, problem: &Problem) {
        for stream in self.streams.drain(..) {
            stream.address.send(Kind::Ended(problem.clone().into()));
        }
    }

    fn position(&self, address: &ReturnAddress) -> Option<usize> {
        self.streams.iter().position(|stream| stream.address == *address)
    }

    /// This and the next two return the size of what they sent. The stream may have changed while they waited.
    pub(super) fn send_replay(&mut self, address: &ReturnAddress, session: &Session) -> usize {
        let audience = self.audience(session);
        let Some(index) = self.position(address) else { return 0 };
        let stream = &mut self.streams[index];
        let Phase::Starting(after) = std::mem::replace(&mut stream.phase, Phase::Live) else {
            return 0;
        };
        let replay = self.feed.replay(stream.view, after, session, audience);
        let bytes = replay.updates.iter().map(|update| update.events.len()).sum();
        if let Some(cursor) = replay.reset {
            address.send(Kind::Reset(cursor.into()));
        }
        for update in replay.updates {
            address.send(Kind::Update(update));
        }
        let subjects: Vec<_> = stream.members.keys().copied().collect();
        for subject in subjects {
            stream.queue_admission(subject, &mut self.large);
        }
        if stream.wants_snapshot {
            self.large.push_for_stream(address, LargeSend::Snapshot);
        }
        bytes
    }

    pub(super) fn send_snapshot(&mut self, address: &ReturnAddress, session: &Session) -> usize {
        let audience = self.audience(session);
        let Some(index) = self.position(address) else { return 0 };
        let stream = &mut self.streams[index];
        if !stream.is_live() || !std::mem::take(&mut stream.wants_snapshot) {
            return 0;
        }
        let state = Bytes::from(self.feed.state(stream.view, session, audience));
        let bytes = state.len();
        address.send(Kind::Snapshot(Snapshot { state }));
        bytes
    }

    pub(super) fn send_admission(&mut self, address: &ReturnAddress, subject: Subject, session: &Session) -> usize {
        let Some(index) = self.position(address) else { return 0 };
        let stream = &mut self.streams[index];
        let is_live = stream.is_live();
        let Some(member) = stream.members.get_mut(&subject) else {
            return 0;
        };
        if !std::mem::take(&mut member.is_queued) || !is_live {
            return 0;
        }
        let mut admit = Admit {
            subject: subject.0,
            mine: Bytes::new(),
        };
        if member.role == Role::Participant {
            admit.mine = json::to_bytes(&Event::Mine(session.mine(subject))).into();
        }
        let bytes = admit.mine.len();
        address.send(Kind::Admit(admit));
        bytes
    }
}
