//! A session on a bench, with no room or store around it.

mod random;

use clap::Parser;
use plenum_api::{Cursor, ErrorCode, Problem, Role, SessionId, Status};
use plenum_ops::Keyring;
use plenum_proto::command::Action;
use plenum_proto::join::Credential;
use plenum_proto::log::Entry;
use plenum_proto::log::event::Kind;
use plenum_proto::{Ask, Caller, Create, Join, Moderate, Nothing};
use rand::SeedableRng;
use rand::rngs::StdRng;

pub(crate) use self::random::{RandomCommands, members, texts};
use super::decide::Decision;
use super::{Change, Context, Limits, Request, Session};

pub(crate) const NOTHING: Nothing = Nothing {};

pub(crate) struct Bench {
    pub(crate) session: Session,
    pub(crate) limits: Limits,
    pub(crate) screening: bool,
    pub(crate) now_ms: i64,
    pub(crate) owner: Caller,
    pub(crate) log: Vec<(Cursor, Entry)>,
    keyring: Keyring,
    rng: StdRng,
}

pub(crate) fn participant(number: u64) -> Caller {
    Caller::new(Role::Participant, 43_266_200_000 + number)
}

pub(crate) fn ask(text: &str) -> Action {
    Action::Ask(Ask {
        text: text.into(),
        name: None,
    })
}

pub(crate) fn set_status(status: Status) -> Action {
    Action::Moderate(Moderate {
        status: Some(status.into()),
        ..Moderate::default()
    })
}

pub(crate) fn join(session: &Session, passcode: &str) -> Action {
    Action::Join(Join {
        credential: Some(Credential::Code(session.code.0)),
        passcode: passcode.into(),
        returning: false,
    })
}

pub(crate) fn keyring() -> Keyring {
    Keyring::new("a secret that only tests use", [])
}

impl Bench {
    /// A session with `participants` in it, under these limit flags.
    pub(crate) fn new(participants: u64, flags: &[&str]) -> Self {
        #[derive(Parser)]
        struct Flags {
            #[command(flatten)]
            limits: Limits,
        }
        let mut bench = Self {
            session: Session::new(SessionId(1)),
            limits: Flags::parse_from(["test"].iter().chain(flags)).limits,
            screening: false,
            now_ms: 1_800_000_000_000,
            owner: Caller::new(Role::Creator, 0),
            log: Vec::new(),
            keyring: keyring(),
            rng: StdRng::seed_from_u64(0),
        };
        let create = Action::Create(Create {
            title: "Talk".into(),
            ..Create::default()
        });
        bench.owner = Caller::new(Role::Owner, bench.staff("", create));
        for number in 0..participants {
            bench.join(participant(number), "").unwrap();
        }
        bench.pause();
        bench
    }

    /// Puts all that has happened out of the reach of a random purge.
    pub(crate) fn pause(&mut self) {
        self.now_ms += random::LONGEST_PURGE_MS + 1;
    }

    pub(crate) fn join(&mut self, caller: Caller, passcode: &str) -> Result<u64, ErrorCode> {
        self.run(caller, "", join(&self.session, passcode))
    }

    pub(crate) fn staff(&mut self, target: &str, action: Action) -> u64 {
        self.run(self.owner, target, action).unwrap()
    }

    pub(crate) fn run(&mut self, caller: Caller, target: &str, action: Action) -> Result<u64, ErrorCode> {
        let decision = self.send(Request::new(caller, target, action))?;
        Ok(decision.result)
    }

    /// Stores each of its parts as an entry, and returns the last.
    pub(crate) fn send(&mut self, mut request: Request) -> Result<Decision, ErrorCode> {
        loop {
            let decision = self.decide(&request).map_err(|problem| problem.code)?;
            self.store(&decision.events);
            request.progress = decision.unfinished;
            if request.progress.is_none() {
                return Ok(decision);
            }
        }
    }

    /// Stores the accepted ones of `requests` as one entry, with all their parts.
    pub(crate) fn commit(&mut self, requests: &[Request]) -> Vec<Change> {
        let mut changes = Vec::new();
        self.begin();
        for mut request in requests.iter().cloned() {
            while let Ok(decision) = self.decide(&request) {
                self.append(&decision.events, &mut changes);
                request.progress = decision.unfinished;
                if request.progress.is_none() {
                    break;
                }
            }
        }
        changes
    }

    pub(crate) fn store(&mut self, events: &[Kind]) {
        self.begin();
        self.append(events, &mut Vec::new());
    }

    pub(crate) fn random_request(&self, may_end: bool, rng: &mut StdRng) -> Request {
        let commands = RandomCommands {
            session: &self.session,
            owner: self.owner,
            now_ms: self.now_ms,
            may_end,
        };
        commands.draw(rng)
    }

    fn decide(&mut self, request: &Request) -> Result<Decision, Problem> {
        let mut context = Context {
            now_us: self.now_ms * 1000,
            limits: &self.limits,
            screening: self.screening,
            keyring: &self.keyring,
            rng: &mut self.rng,
        };
        self.session.decide(request, &mut context)
    }

    fn begin(&mut self) {
        let id = self.session.tail.next(&mut self.rng);
        self.session.begin(id, self.now_ms);
        self.log.push((id, Entry::empty(self.now_ms)));
    }

    fn append(&mut self, events: &[Kind], changes: &mut Vec<Change>) {
        let (_, entry) = self.log.last_mut().unwrap();
        for event in events {
            entry.push(event.clone());
            self.session.apply(event.clone(), &self.limits, changes);
        }
    }
}

/// The seeds that a property test runs; `PLENUM_TEST_SEEDS` asks for more.
pub(crate) fn seeds(quick: u64) -> impl Iterator<Item = (u64, StdRng)> {
    let asked = std::env::var("PLENUM_TEST_SEEDS").map_or(0, |count| count.parse().unwrap());
    (0..quick.max(asked)).map(|seed| (seed, StdRng::seed_from_u64(seed)))
}
