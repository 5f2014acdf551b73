//! The gateways' calls: each is sent to either room, again and again under one key, until its outcome is known.

use std::collections::BTreeMap;
use std::time::Duration;

use plenum_api::views::Reading;
use plenum_api::{ErrorCode, Problem, Reaction, Screen};
use plenum_proto::command::Action;
use plenum_proto::link::Reply;
use plenum_proto::link::reply::Content;
use plenum_proto::{Caller, Key, ListQuestions, React};
use rand::RngExt;
use rand::seq::IndexedRandom;
use tokio::time::Instant;
use tracing::Span;

use super::checker::{Checker, Rule};
use super::dice::{Dice, Fault};
use super::link::Network;
use super::store::PretendedStore;
use super::topic::Client;
use super::{GATEWAYS, NODES};
use crate::room::io::Now;
use crate::room::{Call, Message, Responder};
use crate::session::testing::{NOTHING, RandomCommands, members};
use crate::session::{Request, Session};

const TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Calls {
    pub(super) owner: Caller,
    pub(super) may_end: bool,
    pub(super) acknowledged: u32,
    pub(super) replayed: u32,
    /// Those to send, for the first time or again.
    due: Vec<Request>,
    /// By the number that each was sent under.
    unanswered: BTreeMap<u64, Attempt>,
}

struct Attempt {
    request: Request,
    /// Whether a later attempt has taken over.
    is_superseded: bool,
}

impl Calls {
    pub(super) fn new(owner: Caller) -> Self {
        Self {
            owner,
            may_end: false,
            acknowledged: 0,
            replayed: 0,
            due: Vec::new(),
            unanswered: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, request: Request) {
        self.due.push(request);
    }

    pub(super) fn invent(&mut self, session: &Session, dice: &mut Dice, now: Now) {
        if dice.chance(0.15) {
            let commands = RandomCommands {
                session,
                owner: self.owner,
                now_ms: now.unix_ms(),
                may_end: self.may_end,
            };
            let mut request = commands.draw(&mut dice.rng);
            request.key = key_for(&request.action, dice);
            self.add(request);
        }
        if dice.chance(0.03) {
            let caller = *members(session).choose(&mut dice.rng).unwrap();
            self.add(Request::new(caller, "", random_read(dice)));
        }
    }

    pub(super) fn send_due(&mut self, network: &mut Network, dice: &mut Dice, now: Instant) {
        for attempt in self.unanswered.values_mut() {
            if !attempt.is_superseded && dice.strikes(Fault::Impatience, 0.003) {
                attempt.is_superseded = true;
                self.due.push(attempt.request.clone());
            }
        }
        for request in self.due.drain(..) {
            let node = dice.below(NODES);
            let address = network.new_address(dice.below(GATEWAYS), node);
            let attempt = Attempt {
                request: request.clone(),
                is_superseded: false,
            };
            self.unanswered.insert(address.id, attempt);
            let call = Call {
                request,
                responder: Responder::gateway(address),
                received: now,
                deadline: now + TIMEOUT,
                span: Span::none(),
            };
            network.send(node, Message::Call(call));
        }
    }

    /// Returns a client that has read the whole state, and may now resume from it.
    pub(super) fn receive(
        &mut self,
        id: u64,
        reply: Reply,
        store: &PretendedStore,
        checker: &mut Checker,
    ) -> Option<Client> {
        let Some(Attempt { request, is_superseded }) = self.unanswered.remove(&id) else {
            checker.report(Rule::EachCallHasOneReply, format!("call {id} has a second reply"));
            return None;
        };
        let body = match reply.content.unwrap() {
            Content::Failure(failure) => {
                let code = Problem::from(failure).code;
                if code.is_transient() && !is_superseded {
                    self.add(request);
                } else if code == ErrorCode::Gone {
                    checker.check_acknowledged(&request, &store.log);
                }
                return None;
            }
            Content::Body(body) => body,
            _ => Default::default(),
        };
        self.acknowledged += u32::from(request.key.is_some());
        self.replayed += u32::from(reply.replayed);
        checker.check_acknowledged(&request, &store.log);
        checker.check_texts(&body, &store.log);
        let is_reading = matches!(request.action, Action::Read(_));
        is_reading.then(|| check_reading(request.caller, &body, store, checker))
    }

    /// After a quiet spell.
    pub(super) fn check_finished(&self, checker: &mut Checker) {
        let unanswered = self.unanswered.values().map(|attempt| &attempt.request);
        if let Some(request) = unanswered.chain(&self.due).next() {
            checker.report(Rule::EachCallHasOneReply, format!("{request:?} has no outcome"));
        }
    }
}

/// Every write but a join has a key, which shows in the log whether it took effect.
fn key_for(action: &Action, dice: &mut Dice) -> Option<Key> {
    if matches!(action, Action::Join(_)) {
        return None;
    }
    // A gateway's own key is stored only with a change, and an ask always is one.
    let made = matches!(action, Action::Ask(_)) && dice.chance(0.5);
    let high = dice.rng.random();
    Some(Key { high, low: 0, made })
}

fn random_read(dice: &mut Dice) -> Action {
    match dice.below(6) {
        0 => Action::React(React {
            kind: Reaction::Clap.into(),
        }),
        1 | 2 => Action::ListQuestions(ListQuestions {
            search: dice.chance(0.5).then(|| "text".into()),
            ..ListQuestions::default()
        }),
        _ => Action::Read(NOTHING),
    }
}

fn check_reading(caller: Caller, body: &[u8], store: &PretendedStore, checker: &mut Checker) -> Client {
    let reading: Reading = serde_json::from_slice(body).unwrap();
    let mut screen = Screen {
        cursor: Some(reading.cursor),
        mine: reading.mine,
        ..Screen::default()
    };
    screen.show(reading.state);
    // A page takes these from `mine`, since no stream tells of them.
    for pending in screen.mine.iter().flat_map(|mine| &mine.pending) {
        screen.questions.remove(&pending.id);
    }
    let client = Client::new(caller, screen);
    if let Some(session) = checker.shown(reading.cursor, &store.log)
        && let Some(difference) = client.difference(session)
    {
        checker.report(Rule::OnlyWhatIsStoredIsShown, format!("in a reading, {difference}"));
    }
    client
}
