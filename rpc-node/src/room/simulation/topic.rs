//! One view on one pretended gateway: its stream from a room, the updates that it keeps, and its clients' screens.

use plenum_api::frames::Event;
use plenum_api::{Cursor, Problem, Role, Screen, View};
use plenum_proto::Caller;
use plenum_proto::link::downstream::Kind;
use plenum_proto::link::{Admit, Subscribe, Update};

use super::checker::{Checker, Rule};
use super::dice::{Dice, Fault};
use super::link::Network;
use super::store::PretendedStore;
use crate::feed::testing::{difference, events, fold};
use crate::room::{Message, ReturnAddress, StreamRequest};
use crate::session::Session;

pub(super) struct Topic {
    pub(super) gateway: usize,
    pub(super) view: View,
    pub(super) clients: Vec<Client>,
    pub(super) home: Option<Home>,
    /// The session is gone.
    pub(super) is_closed: bool,
    /// How many entries have come in this step.
    pub(super) new_entries: usize,
    updates: Vec<Update>,
    /// For each entry, where in `updates` a client that holds its cursor goes on from.
    marks: Vec<(Cursor, usize)>,
    floor: u64,
}

pub(super) struct Home {
    node: usize,
    pub(super) address: ReturnAddress,
}

pub(super) struct Client {
    pub(super) caller: Caller,
    screen: Screen,
    pub(super) phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    Entering,
    AwaitingSnapshot,
    Live,
}

impl Client {
    pub(super) fn new(caller: Caller, screen: Screen) -> Self {
        let phase = Phase::Entering;
        Self { caller, screen, phase }
    }

    pub(super) fn difference(&self, session: &Session) -> Option<String> {
        let caller = self.caller;
        let mine = (caller.role() == Role::Participant).then(|| session.mine(caller.who()));
        if self.screen.mine != mine {
            return Some(format!("`mine` is {:?}, and in the log {mine:?}", self.screen.mine));
        }
        difference(&self.screen, caller.role().view(), session)
    }
}

impl Topic {
    pub(super) fn new(gateway: usize, view: View) -> Self {
        Self {
            gateway,
            view,
            clients: Vec::new(),
            home: None,
            is_closed: false,
            new_entries: 0,
            updates: Vec::new(),
            marks: Vec::new(),
            floor: 0,
        }
    }

    /// Goes on from its cursor, and its clients notice nothing.
    pub(super) fn move_to(&mut self, node: usize, network: &mut Network) {
        self.send(StreamRequest::Unsubscribe, network);
        let address = network.new_address(self.gateway, node);
        let subscribe = Subscribe {
            session: address.session.0,
            view: self.view.into(),
            after: self.cursor().map(Into::into),
            members: self.clients.iter().map(|client| client.caller).collect(),
            insist: false,
        };
        self.home = Some(Home { node, address });
        self.send(StreamRequest::Subscribe(subscribe), network);
        if self
            .clients
            .iter()
            .any(|client| client.phase == Phase::AwaitingSnapshot)
        {
            self.send(StreamRequest::Refresh, network);
        }
    }

    pub(super) fn enter(&mut self, mut client: Client, network: &mut Network) {
        self.send(StreamRequest::Enter(client.caller), network);
        client.phase = Phase::Entering;
        self.clients.push(client);
    }

    pub(super) fn leave(&mut self, caller: Caller, network: &mut Network) -> Option<Client> {
        let index = self.clients.iter().position(|client| client.caller == caller)?;
        self.send(StreamRequest::Leave(caller.who()), network);
        Some(self.clients.remove(index))
    }

    pub(super) fn receive(&mut self, message: Kind, network: &mut Network, dice: &mut Dice) {
        match message {
            Kind::Update(update) => self.push(update),
            Kind::Reset(cursor) => {
                dice.note(Fault::Reset);
                self.updates.clear();
                self.marks = vec![(cursor.into(), 0)];
                self.floor = 0;
                for client in self.clients_in(Phase::Live) {
                    client.phase = Phase::AwaitingSnapshot;
                }
                self.send(StreamRequest::Refresh, network);
            }
            Kind::Snapshot(snapshot) => {
                let screen = self.screen_of(&snapshot.state);
                for client in self.clients_in(Phase::AwaitingSnapshot) {
                    let mine = client.screen.mine.take();
                    client.screen = Screen { mine, ..screen.clone() };
                    client.phase = Phase::Live;
                }
            }
            Kind::Admit(admit) => self.admit(&admit, network, dice),
            Kind::Expel(expel) => {
                dice.note(Fault::Expulsion);
                self.clients.retain(|client| client.caller.subject != expel.subject);
            }
            Kind::Ended(failure) => {
                dice.note(Fault::StreamEnd);
                self.is_closed = !Problem::from(failure).code.is_transient();
                self.home = None;
            }
            Kind::Status(_) | Kind::Reply(_) | Kind::Declined(_) => panic!("a stream was sent {message:?}"),
        }
    }

    /// Before it is received.
    pub(super) fn check(&self, message: &Kind, store: &PretendedStore, checker: &mut Checker) {
        let (cursor, bytes) = match message {
            Kind::Update(update) => (update.cursor.map(Into::into), &update.events[..]),
            // The place before the first entry shows nothing.
            Kind::Reset(cursor) if cursor.sequence == 0 => return,
            Kind::Reset(cursor) => (Some((*cursor).into()), &[][..]),
            Kind::Snapshot(snapshot) => (self.cursor(), &snapshot.state[..]),
            Kind::Admit(admit) => (self.cursor(), &admit.mine[..]),
            _ => return,
        };
        checker.check_texts(bytes, &store.log);
        let Some(cursor) = cursor else {
            return checker.report(Rule::ViewsConverge, format!("{message:?} came before any cursor"));
        };
        if let Kind::Update(_) = message
            && self.cursor() != Some(cursor)
            && self.cursor().is_none_or(|last| last.sequence + 1 != cursor.sequence)
        {
            checker.report(Rule::ViewsConverge, format!("{cursor} came after {:?}", self.cursor()));
        }
        if let Some(session) = checker.shown(cursor, &store.log)
            && let Some(untruth) = self.untruth(message, session)
        {
            checker.report(Rule::OnlyWhatIsStoredIsShown, untruth);
        }
    }

    /// How a message differs from the session at the stream's cursor.
    fn untruth(&self, message: &Kind, session: &Session) -> Option<String> {
        let is_untrue = |event: &Event| match (event, message) {
            (Event::Mine(mine), Kind::Admit(admit)) => *mine != session.mine(plenum_proto::Subject(admit.subject)),
            (Event::Votes { votes }, _) => votes
                .iter()
                .any(|(id, count)| session.question(*id).is_none_or(|question| question.votes != *count)),
            _ => false,
        };
        let list = match message {
            Kind::Snapshot(snapshot) => return difference(&self.screen_of(&snapshot.state), self.view, session),
            Kind::Update(update) => &update.events,
            Kind::Admit(admit) => &admit.mine,
            _ => return None,
        };
        let event = events(list).into_iter().find(is_untrue)?;
        Some(format!("{event:?} was shown at {}", session.tail))
    }

    fn push(&mut self, update: Update) {
        for client in self.clients_in(Phase::Live) {
            fold(&mut client.screen, &update);
        }
        let cursor = update.cursor.unwrap().into();
        self.floor = self.floor.max(update.floor);
        self.updates.push(update);
        if self.cursor() != Some(cursor) {
            self.marks.push((cursor, self.updates.len()));
            self.new_entries += 1;
        }
    }

    fn admit(&mut self, admit: &Admit, network: &mut Network, dice: &mut Dice) {
        let mut clients = self.clients.iter_mut();
        let Some(client) = clients.find(|client| client.caller.subject == admit.subject) else {
            return;
        };
        for event in events(&admit.mine) {
            client.screen.apply(event);
        }
        if client.phase != Phase::Entering {
            return;
        }
        let held = client.screen.cursor.filter(|cursor| cursor.sequence >= self.floor);
        if let Some((_, position)) = self.marks.iter().rfind(|(mark, _)| Some(*mark) == held) {
            dice.note(Fault::Resume);
            for update in &self.updates[*position..] {
                fold(&mut client.screen, update);
            }
            client.phase = Phase::Live;
        } else {
            client.phase = Phase::AwaitingSnapshot;
            self.send(StreamRequest::Refresh, network);
        }
    }

    fn cursor(&self) -> Option<Cursor> {
        self.marks.last().map(|(cursor, _)| *cursor)
    }

    fn screen_of(&self, state: &[u8]) -> Screen {
        let mut screen = Screen {
            cursor: self.cursor(),
            ..Screen::default()
        };
        screen.show(serde_json::from_slice(state).unwrap());
        screen
    }

    fn clients_in(&mut self, phase: Phase) -> impl Iterator<Item = &mut Client> {
        self.clients.iter_mut().filter(move |client| client.phase == phase)
    }

    fn send(&self, request: StreamRequest, network: &mut Network) {
        if let Some(home) = &self.home {
            network.send(home.node, Message::Stream(home.address.clone(), request));
        }
    }
}
