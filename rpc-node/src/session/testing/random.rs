//! Any command, likely or not, from a participant or the owner. Each text is unique.

use std::collections::HashSet;

use plenum_api::{BulkAction, PollId, QuestionId, Role};
use plenum_proto::command::Action;
use plenum_proto::log::event::Kind;
use plenum_proto::{
    AnswerPoll, Bulk, Caller, Configure, CreateLink, CreatePoll, ExpectedPoll, ExpectedQuestion, ExpectedSession, Key,
    Merge, Moderate, NextQuestion, Purge, Undo, UpdatePoll,
};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::{NOTHING, ask, join, participant};
use crate::session::{Request, Session};

/// How far back a purge reaches.
pub(super) const LONGEST_PURGE_MS: i64 = 3000;

pub(crate) struct RandomCommands<'a> {
    pub(crate) session: &'a Session,
    pub(crate) owner: Caller,
    pub(crate) now_ms: i64,
    /// Little is accepted after the end, so it is best left until late.
    pub(crate) may_end: bool,
}

impl RandomCommands<'_> {
    pub(crate) fn draw(&self, rng: &mut StdRng) -> Request {
        let request = match rng.random_range(0..100) {
            0..60 => self.by_participant(rng),
            60..92 => self.moderation(rng),
            _ => self.management(rng),
        };
        let is_keyed = rng.random_bool(0.6);
        let key = is_keyed.then(|| Key {
            high: rng.random(),
            low: 0,
            made: rng.random_bool(0.3),
        });
        Request { key, ..request }
    }

    fn by_participant(&self, rng: &mut StdRng) -> Request {
        let everyone = participants(self.session);
        // Half of the time it is the newest, so that those whom a purge removes have something to lose.
        let newest = everyone.last().filter(|_| rng.random_bool(0.5));
        let someone = newest.or(everyone.choose(rng)).copied().unwrap_or(participant(0));
        match rng.random_range(0..100) {
            0..45 => Request::new(someone, "", ask(&text(rng))),
            45..80 => Request::new(someone, self.question(rng), Action::Vote(rng.random_bool(0.8))),
            80..90 => {
                let choices = (0..3).filter(|_| rng.random_bool(0.4)).collect();
                Request::new(someone, self.poll(rng), Action::AnswerPoll(AnswerPoll { choices }))
            }
            90..97 => {
                let target = self.question(rng);
                let question = QuestionId::parse(&target).and_then(|id| self.session.question(id));
                let author = question.map(|question| Caller::new(Role::Participant, question.author().0));
                let caller = author.filter(|_| rng.random_bool(0.8)).unwrap_or(someone);
                Request::new(caller, target, Action::DeleteQuestion(NOTHING))
            }
            _ => {
                let newcomer = participant(self.session.tail.sequence * 1000 + rng.random_range(0..1000));
                Request::new(newcomer, "", join(self.session, ""))
            }
        }
    }

    fn moderation(&self, rng: &mut StdRng) -> Request {
        let mut target = self.question(rng);
        let action = match rng.random_range(0..100) {
            0..28 => Action::Moderate(Moderate {
                status: Some(rng.random_range(0..4)),
                reply: None,
                expect: expected_question(rng),
            }),
            28..36 => Action::Moderate(Moderate {
                status: None,
                reply: Some(text(rng)),
                expect: expected_question(rng),
            }),
            36..42 => Action::DeleteQuestion(NOTHING),
            42..49 => Action::Highlight(rng.random_bool(0.8)),
            49..55 => Action::NextQuestion(NextQuestion {
                expect: Some(self.expected_highlight(rng)),
            }),
            55..67 => Action::Merge(Merge {
                from: self.questions(rng),
            }),
            67..76 => Action::Bulk(Bulk {
                ids: self.questions(rng),
                action: rng.random_range(0..=7).min(BulkAction::Restore.into()),
                expect: expected_question(rng),
            }),
            76..81 => Action::Mute(true),
            81..87 => {
                let marked = self.session.questions.iter().map(|question| question.id);
                let marked: Vec<_> = marked.filter(|id| self.session.mutes.is_marked(*id)).collect();
                target = marked.choose(rng).map_or(target, QuestionId::to_string);
                Action::Mute(false)
            }
            87..90 => Action::UnmuteAll(NOTHING),
            90..97 => Action::Undo(Undo {
                key: self.undoable_key(rng),
            }),
            _ => Action::Purge(self.purge(rng)),
        };
        Request::new(self.owner, target, action)
    }

    fn management(&self, rng: &mut StdRng) -> Request {
        let action = match rng.random_range(0..100) {
            0..10 if self.may_end => Action::End(NOTHING),
            0..25 => Action::Configure(Configure {
                moderation: maybe(rng, 0.3),
                expect: rng.random_bool(0.2).then(|| self.expected_highlight(rng)),
                ..Configure::default()
            }),
            25..50 => Action::CreatePoll(CreatePoll {
                prompt: text(rng),
                options: vec!["a".into(), "b".into(), "c".into()],
                multiple: maybe(rng, 0.9),
                open: maybe(rng, 0.9),
                show_results: maybe(rng, 0.5),
            }),
            50..85 => Action::UpdatePoll(UpdatePoll {
                status: Some(rng.random_range(0..3)),
                show_results: maybe(rng, 0.5),
                expect: rng.random_bool(0.2).then(|| ExpectedPoll {
                    status: Some(rng.random_range(0..3)),
                    show_results: maybe(rng, 0.5),
                }),
            }),
            85..92 => Action::DeletePoll(NOTHING),
            _ => Action::CreateLink(CreateLink {
                role: rng.random_range(0..2),
            }),
        };
        Request::new(self.owner, self.poll(rng), action)
    }

    fn purge(&self, rng: &mut StdRng) -> Purge {
        let joined = rng.random_bool(0.7);
        let last = self.session.questions.last_id.0;
        if rng.random_bool(0.5) {
            let first = QuestionId(last.saturating_sub(rng.random_range(0..4)));
            return Purge {
                from: Some(first.to_string()),
                joined,
                ..Purge::default()
            };
        }
        Purge {
            since_ms: Some(self.now_ms - rng.random_range(0..LONGEST_PURGE_MS)),
            joined,
            ..Purge::default()
        }
    }

    /// Half of the time it is a recent one, so that several commands meet on it.
    fn question(&self, rng: &mut StdRng) -> String {
        let next = self.session.questions.last_id.next().0;
        let first = if rng.random_bool(0.5) {
            next.saturating_sub(8)
        } else {
            0
        };
        QuestionId(rng.random_range(first.max(1)..=next)).to_string()
    }

    fn questions(&self, rng: &mut StdRng) -> Vec<String> {
        (0..rng.random_range(1..4)).map(|_| self.question(rng)).collect()
    }

    fn poll(&self, rng: &mut StdRng) -> String {
        let next = self.session.polls.last_id.next().0;
        PollId(rng.random_range(next.saturating_sub(4).max(1)..=next)).to_string()
    }

    fn expected_highlight(&self, rng: &mut StdRng) -> ExpectedSession {
        let highlighted = self.session.settings.highlighted.filter(|_| rng.random_bool(0.8));
        ExpectedSession {
            highlighted: Some(highlighted.map(|id| id.to_string()).unwrap_or_default()),
            ..ExpectedSession::default()
        }
    }

    fn undoable_key(&self, rng: &mut StdRng) -> Option<Key> {
        let steps: Vec<_> = self.session.undo_steps.as_events().collect();
        match steps[steps.len().saturating_sub(4)..].choose(rng)? {
            Kind::UndoSaved(step) => step.key,
            _ => None,
        }
    }
}

fn expected_question(rng: &mut StdRng) -> Option<ExpectedQuestion> {
    rng.random_bool(0.2).then(|| ExpectedQuestion {
        status: Some(rng.random_range(0..4)),
        reply: rng.random_bool(0.5).then(String::new),
    })
}

fn maybe(rng: &mut StdRng, chance: f64) -> Option<bool> {
    rng.random_bool(0.5).then(|| rng.random_bool(chance))
}

fn text(rng: &mut StdRng) -> String {
    format!("text-{:012x}.", rng.random::<u64>() >> 16)
}

/// Every random text in `bytes`.
pub(crate) fn texts(bytes: &[u8]) -> HashSet<String> {
    let whole = String::from_utf8_lossy(bytes);
    let rests = whole.split("text-").skip(1);
    rests.map(|rest| format!("text-{}", &rest[..13])).collect()
}

/// Everyone whose token the session honours.
pub(crate) fn members(session: &Session) -> Vec<Caller> {
    let links = session.links.as_events().filter_map(|event| match event {
        Kind::Linked(link) => Some(Caller::new(link.role().into(), link.id)),
        _ => None,
    });
    participants(session).into_iter().chain(links).collect()
}

fn participants(session: &Session) -> Vec<Caller> {
    let ids = session.participants.as_events().flat_map(|event| match event {
        Kind::Joined(joined) => joined.ids,
        _ => Vec::new(),
    });
    ids.map(|id| Caller::new(Role::Participant, id)).collect()
}
