//! A session on a bench, with no room or store around it, and random commands to try on it.

use clap::Parser;
use plenum_proto::command::Action;
use plenum_proto::join::Proof;
use plenum_proto::log::{self, Entry, Event, Key};
use plenum_proto::*;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::decide::Decision;
use super::{Change, Circumstances, Limits, Request, Session};

pub(crate) const NOTHING: Nothing = Nothing {};

pub(crate) struct Bench {
    pub(crate) session: Session,
    pub(crate) limits: Limits,
    pub(crate) screening: bool,
    pub(crate) now_ms: i64,
    pub(crate) owner: Caller,
    pub(crate) log: Vec<Entry>,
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
        reply: None,
    })
}

impl Bench {
    /// A session with `participants` in it, under these limit flags.
    pub(crate) fn new(participants: u64, flags: &[&str]) -> Self {
        #[derive(Parser)]
        struct Flags {
            #[command(flatten)]
            limits: Limits,
        }
        let limits = Flags::parse_from(["test"].iter().chain(flags)).limits;
        let (session, owner) = (Session::new(SessionId(1)), Caller::new(Role::Creator, 0));
        let mut bench = Self {
            session,
            limits,
            screening: false,
            now_ms: 1_800_000_000_000,
            owner,
            log: Vec::new(),
        };
        let create = Action::Create(Create {
            title: "Talk".into(),
            ..Create::default()
        });
        bench.owner = Caller::new(Role::Owner, bench.staff("", create));
        (0..participants).for_each(|number| _ = bench.run(participant(number), "", bench.join("")).unwrap());
        bench
    }

    pub(crate) fn join(&self, passcode: &str) -> Action {
        Action::Join(Join {
            proof: Some(Proof::Code(self.session.code.0)),
            passcode: passcode.into(),
        })
    }

    pub(crate) fn decide(&self, request: &Request) -> Result<Decision, Problem> {
        let seed = self.session.links.len() as u64;
        let entropy = &|| StdRng::seed_from_u64(seed);
        self.session.decide(
            request,
            &Circumstances {
                now_ms: self.now_ms,
                limits: &self.limits,
                screening: self.screening,
                entropy,
            },
        )
    }

    /// Stores the accepted ones of `requests` as one entry.
    pub(crate) fn commit(&mut self, requests: &[Request]) -> Vec<Change> {
        let mut changes = Vec::new();
        self.session.begin(
            Cursor {
                sequence: self.session.tail.sequence + 1,
                nonce: 7,
            },
            self.now_ms,
        );
        self.log.push(Entry {
            format: log::FORMAT,
            at_ms: self.now_ms,
            events: Vec::new(),
        });
        for request in requests {
            for event in self.decide(request).unwrap_or_default().events {
                self.log.last_mut().unwrap().events.push(Event {
                    kind: Some(event.clone()),
                });
                self.session.apply(event, &self.limits, &mut changes);
            }
        }
        changes
    }

    pub(crate) fn send(&mut self, request: Request) -> Result<Decision, Code> {
        let decision = self.decide(&request).map_err(|problem| problem.code)?;
        self.commit(&[request]);
        Ok(decision)
    }

    pub(crate) fn run(&mut self, caller: Caller, target: &str, action: Action) -> Result<u64, Code> {
        self.send(Request::new(caller, target, action))
            .map(|decision| decision.result)
    }

    pub(crate) fn staff(&mut self, target: &str, action: Action) -> u64 {
        self.run(self.owner, target, action).unwrap()
    }

    /// Any command, likely or not, from one of the first `participants` or from staff. Each text is unique.
    pub(crate) fn random_request(&self, participants: u64, rng: &mut StdRng) -> Request {
        let someone = participant(rng.random_range(0..participants));
        let question = |rng: &mut StdRng| Ordinal(rng.random_range(1..=self.session.questions.last_id + 1)).to_string();
        let (one, some) = (question(rng), (0..3).map(|_| question(rng)).collect());
        let poll = Ordinal(rng.random_range(1..=self.session.last_poll + 1)).to_string();
        let text = format!("text-{:08x}.", rng.random::<u32>());
        let maybe = |rng: &mut StdRng, chance| rng.random_bool(0.5).then(|| rng.random_bool(chance));
        let (caller, target, action) = match rng.random_range(0..100) {
            0..30 => (someone, one, ask(&text)),
            30..55 => (someone, one, Action::Vote(rng.random_bool(0.8))),
            55..66 => (
                self.owner,
                one,
                Action::Moderate(Moderate {
                    status: Some(rng.random_range(0..4)),
                    reply: None,
                }),
            ),
            66..69 => (
                self.owner,
                one,
                Action::Moderate(Moderate {
                    status: None,
                    reply: Some(text),
                }),
            ),
            69..74 => (
                *[self.owner, someone].choose(rng).unwrap(),
                one,
                Action::DeleteQuestion(NOTHING),
            ),
            74..77 => (self.owner, one, Action::Highlight(rng.random_bool(0.8))),
            77..80 => (self.owner, one, Action::Merge(Merge { from: some })),
            80..82 => (
                self.owner,
                one,
                Action::Bulk(Bulk {
                    ids: some,
                    action: rng.random_range(0..5),
                }),
            ),
            82..83 => (self.owner, one, Action::Mute(true)),
            83..85 => (self.owner, one, Action::UnmuteAll(NOTHING)),
            85..87 => (
                self.owner,
                one,
                Action::Configure(Configure {
                    moderation: maybe(rng, 0.3),
                    ..Configure::default()
                }),
            ),
            87..89 => {
                let options = vec!["a".into(), "b".into(), "c".into()];
                let (multiple, open, show_results) = (maybe(rng, 0.9), maybe(rng, 0.9), maybe(rng, 0.5));
                (
                    self.owner,
                    poll,
                    Action::CreatePoll(CreatePoll {
                        prompt: text,
                        options,
                        multiple,
                        open,
                        show_results,
                    }),
                )
            }
            89..92 => {
                let change = UpdatePoll {
                    status: Some(rng.random_range(0..3)),
                    show_results: maybe(rng, 0.5),
                };
                (self.owner, poll, Action::UpdatePoll(change))
            }
            92..93 => (self.owner, poll, Action::DeletePoll(NOTHING)),
            93..99 => (
                someone,
                poll,
                Action::AnswerPoll(AnswerPoll {
                    choices: (0..3).filter(|_| rng.random_bool(0.4)).collect(),
                }),
            ),
            _ => (
                self.owner,
                one,
                Action::CreateLink(CreateLink {
                    role: rng.random_range(0..2),
                }),
            ),
        };
        let key = rng.random_bool(0.3).then(|| Key {
            high: rng.random(),
            low: 0,
            made: rng.random_bool(0.5),
        });
        Request {
            key,
            ..Request::new(caller, target, action)
        }
    }
}

/// The seeds that a property test runs; `PLENUM_TEST_SEEDS` asks for more.
pub(crate) fn seeds(quick: u64) -> impl Iterator<Item = (u64, StdRng)> {
    let count = std::env::var("PLENUM_TEST_SEEDS").map_or(quick, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, StdRng::seed_from_u64(seed)))
}
