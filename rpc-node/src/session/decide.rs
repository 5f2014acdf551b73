//! Turns a command into events, or refuses it. Deciding changes nothing.

use plenum_api::{ErrorCode, Problem, QuestionId};
use plenum_ops::Keyring;
use plenum_proto::actions::{Effect, Who};
use plenum_proto::command::Action;
use plenum_proto::log::KeyUse;
use plenum_proto::log::event::Kind;
use plenum_proto::{Caller, Key};
use rand::rngs::StdRng;

use super::access::permit;
use super::{Limits, Session};

/// The most votes that one entry moves or drops. A command with more takes several, and others go in between.
pub(super) const VOTES_PER_PART: usize = 4096;

/// A command, and who sent it.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) caller: Caller,
    /// The question, poll or link in the path, as the caller wrote it.
    pub(crate) target: String,
    pub(crate) action: Action,
    pub(crate) key: Option<Key>,
    /// The caller is past their allowance, so only a retry may succeed.
    pub(crate) replay_only: bool,
    /// Set once a first part is stored.
    pub(crate) progress: Option<Progress>,
}

/// How far a command that takes several entries has got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    pub(super) deleted: u32,
    pub(super) removed: u32,
    /// A purge leaves alone what came after it began, or a flood that goes on would keep it from ever ending.
    pub(super) began_us: Option<i64>,
    pub(super) last_question: Option<QuestionId>,
}

/// What a decision depends on, besides the session and the command.
pub(crate) struct Context<'a> {
    pub(crate) now_us: i64,
    pub(crate) limits: &'a Limits,
    /// Whether new questions wait for a classifier.
    pub(crate) screening: bool,
    pub(crate) keyring: &'a Keyring,
    pub(crate) rng: &'a mut StdRng,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Decision {
    pub(crate) events: Vec<Kind>,
    /// The id of the question, poll or link to answer with, or a count. A key keeps it for a retry.
    pub(crate) result: u64,
    pub(crate) replayed: bool,
    /// These events are only a part: once they are stored, decide again with this progress.
    pub(crate) unfinished: Option<Progress>,
}

pub(super) type Decided = Result<Decision, Problem>;

impl Request {
    pub(crate) fn new(caller: Caller, target: impl Into<String>, action: Action) -> Self {
        Self {
            caller,
            target: target.into(),
            action,
            key: None,
            replay_only: false,
            progress: None,
        }
    }

    /// A gateway retries its own key with the same command, so only a caller's key needs one.
    fn fingerprint(&self) -> u64 {
        if self.key.is_none_or(|key| key.made) {
            return 0;
        }
        let mut bytes = self.target.clone().into_bytes();
        self.action.encode(&mut bytes);
        plenum_proto::hash(&bytes)[0]
    }
}

impl Context<'_> {
    pub(crate) fn now_ms(&self) -> i64 {
        self.now_us.div_euclid(1000)
    }
}

impl Decision {
    pub(super) fn new(events: impl IntoIterator<Item = Kind>) -> Self {
        Self {
            events: events.into_iter().collect(),
            ..Self::default()
        }
    }

    pub(super) fn part(events: Vec<Kind>, progress: Progress) -> Self {
        Self {
            events,
            unfinished: Some(progress),
            ..Self::default()
        }
    }

    pub(super) fn with_result(self, result: impl Into<u64>) -> Self {
        Self {
            result: result.into(),
            ..self
        }
    }

    /// A caller who says what they expect to find means to change it, and is told if that would change nothing.
    pub(super) fn must_change(self, has_expectation: bool) -> Decided {
        if has_expectation && self.events.is_empty() {
            return Err(ErrorCode::Conflict.because("That is so already, and nothing was changed."));
        }
        Ok(self)
    }
}

impl Session {
    pub(crate) fn decide(&self, request: &Request, context: &mut Context) -> Decided {
        let traits = request.action.traits();
        if !matches!(traits.who, Who::Creator | Who::Newcomer) {
            self.recognize(request.caller)?;
        }
        permit(request.caller.role(), traits.who)?;

        let caller = request.caller.who();
        let fingerprint = request.fingerprint();
        if let Some(used) = request.key.and_then(|key| self.keys.find(caller, key)) {
            if used.fingerprint != fingerprint {
                let detail = "This Idempotency-Key was used for another request. Use a new one.";
                return Err(ErrorCode::KeyReused.because(detail));
            }
            return Ok(Decision {
                result: used.result,
                replayed: true,
                ..Decision::default()
            });
        }
        if request.replay_only {
            return Err(ErrorCode::RateLimited.because("Too many requests."));
        }

        let mut decision = self.dispatch(request, context)?;
        let Some(key) = request.key.filter(|_| decision.unfinished.is_none()) else {
            return Ok(decision);
        };
        if traits.effect == Effect::Undoable && !key.made {
            let step = self.undo_step(caller, key, &decision.events, context.now_ms());
            decision.events.extend(step);
        }
        // A gateway's retry of a command that changed nothing can simply be decided again.
        if !key.made || !decision.events.is_empty() {
            decision.events.push(Kind::KeyUsed(KeyUse {
                caller: caller.0,
                key: Some(key),
                fingerprint,
                result: decision.result,
                at_ms: context.now_ms(),
            }));
        }
        Ok(decision)
    }

    fn dispatch(&self, request: &Request, context: &mut Context) -> Decided {
        let caller = request.caller;
        let limits = context.limits;
        let question = || self.find_question(caller, &request.target);
        let poll = || self.find_poll(caller, &request.target);
        match &request.action {
            Action::Create(create) => self.create(create, context),
            Action::Configure(change) => self.configure(change, limits),
            Action::End(_) => Ok(self.end()),
            Action::Join(join) => self.join(caller.who(), join, context),
            Action::CreateLink(link) => self.create_link(link.role(), context),
            Action::RevokeLink(_) => self.revoke_link(&request.target),

            Action::Ask(ask) => self.ask(caller, ask, context),
            Action::ReadQuestion(_) => Ok(Decision::default().with_result(question()?.id)),
            Action::DeleteQuestion(_) => self.delete_or_withdraw(caller, question()?),
            Action::Vote(cast) => self.vote(caller.who(), question()?, *cast, limits),
            Action::React(_) => self.may_speak(caller.who()).map(|()| Decision::default()),

            Action::Moderate(change) => self.moderate(question()?, change, limits),
            Action::Bulk(bulk) => self.bulk(bulk),
            Action::Highlight(on) => self.highlight(question()?, *on),
            Action::NextQuestion(next) => self.next_question(next),
            Action::Undo(undo) => self.undo(caller.who(), undo.key.unwrap_or_default()),
            Action::Merge(merge) => self.merge(caller, question()?, &merge.from),
            Action::Mute(true) => self.mute(question()?),
            Action::Mute(false) => Ok(self.unmute(question()?)),
            Action::UnmuteAll(_) => Ok(self.unmute_all()),
            Action::Purge(purge) => self.purge(caller, purge, request.progress.unwrap_or_default(), context),

            Action::CreatePoll(create) => self.create_poll(create, limits),
            Action::UpdatePoll(change) => self.update_poll(poll()?, change),
            Action::DeletePoll(_) => Ok(poll()?.delete()),
            Action::AnswerPoll(answer) => self.answer_poll(caller.who(), poll()?, answer),

            Action::Read(_)
            | Action::Heartbeat(_)
            | Action::ReadInvite(_)
            | Action::ReadAudience(_)
            | Action::ReadMutes(_)
            | Action::ListQuestions(_)
            | Action::ListLinks(_)
            | Action::Export(_)
            | Action::Erase(_) => Ok(Decision::default()),
        }
    }
}

/// Refuses a write whose caller `expected` something else than was `found`. `truth` says what is so now.
pub(super) fn expect<T: PartialEq>(
    expected: Option<T>,
    found: T,
    truth: impl FnOnce() -> String,
) -> Result<(), Problem> {
    match expected {
        Some(expected) if expected != found => Err(ErrorCode::Conflict.because(truth())),
        _ => Ok(()),
    }
}

/// A status or a flag, as the API spells it, for a sentence.
pub(super) fn spelled(word: impl serde::Serialize) -> String {
    plenum_api::json::to_text(&word).trim_matches('"').to_owned()
}
