//! Turns a command into events, or refuses it. Deciding changes nothing.

mod lifecycle;
mod moderation;
mod polls;
mod questions;

use aws_lc_rs::digest;
use plenum_proto::command::Action;
use plenum_proto::log::KeyUse;
use plenum_proto::log::event::Kind;
use plenum_proto::{Code, Problem};
use rand::rngs::StdRng;

use super::permission::permit;
use super::{Limits, Request, Session};

/// What a decision depends on, besides the session and the command.
pub(crate) struct Circumstances<'a> {
    pub(crate) now_ms: i64,
    pub(crate) limits: &'a Limits,
    /// Whether new questions wait for a classifier.
    pub(crate) screening: bool,
    /// Called only for codes, invites and links, so that most decisions seed no generator.
    pub(crate) entropy: &'a dyn Fn() -> StdRng,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Decision {
    pub(crate) events: Vec<Kind>,
    /// The id of the question, poll or link to answer with, or a count.
    pub(crate) result: u64,
    pub(crate) replayed: bool,
    /// These events are a first part: decide again once they are stored, with the result as its progress.
    pub(crate) unfinished: bool,
}

type Decided = Result<Decision, Problem>;

fn decided(result: impl Into<u64>, events: impl IntoIterator<Item = Kind>) -> Decided {
    Ok(Decision {
        events: events.into_iter().collect(),
        result: result.into(),
        ..Decision::default()
    })
}

fn unchanged() -> Decided {
    Ok(Decision::default())
}

impl Session {
    pub(crate) fn decide(&self, request: &Request, given: &Circumstances) -> Decided {
        if !matches!(request.action, Action::Create(_) | Action::Join(_)) {
            self.recognize(request.caller)?;
        }
        permit(request.caller.role(), &request.action)?;
        let caller = request.caller.subject;
        // A gateway retries its own key with the same command, so only a caller's needs a fingerprint.
        let fingerprint = if request.key.is_some_and(|key| !key.made) {
            fingerprint(request)
        } else {
            0
        };
        if let Some(used) = request.key.and_then(|key| self.keys.find(caller, key)) {
            if used.fingerprint != fingerprint {
                return Err(
                    Code::KeyReused.because("This Idempotency-Key was used for another request. Use a new one.")
                );
            }
            return Ok(Decision {
                result: used.result,
                replayed: true,
                ..Decision::default()
            });
        }
        if request.replay_only {
            return Err(Code::RateLimited.because("Too many requests."));
        }
        let mut decision = self.decide_afresh(request, given)?;
        if !decision.unfinished && request.key.is_some_and(|key| !key.made || !decision.events.is_empty()) {
            let used = KeyUse {
                caller,
                key: request.key,
                fingerprint,
                result: decision.result,
                at_ms: given.now_ms,
            };
            decision.events.push(Kind::KeyUsed(used));
        }
        Ok(decision)
    }

    fn decide_afresh(&self, request: &Request, given: &Circumstances) -> Decided {
        let (caller, target) = (request.caller, request.target.as_str());
        let question = || self.find_question(caller, target);
        match &request.action {
            Action::Create(create) => self.create(create, given),
            Action::Join(join) => self.join(caller, join, given.limits),
            Action::Configure(change) => self.configure(change, given.limits),
            Action::End(_) => self.end(),
            Action::CreateLink(link) => self.create_link(link.role(), given),
            Action::RevokeLink(_) => self.revoke_link(target),
            Action::Ask(ask) => self.ask(caller, ask, given),
            Action::ReadQuestion(_) => decided(question()?.id(), []),
            Action::DeleteQuestion(_) => self.delete(caller, question()?),
            Action::Vote(cast) => self.vote(caller, question()?, *cast, given.limits),
            Action::React(_) => self.may_speak(caller).and_then(|()| unchanged()),
            Action::Moderate(change) => self.moderate(question()?, change, given.limits),
            Action::Screen(screen) => self.screen(question()?, screen.verdict()),
            Action::Highlight(on) => self.highlight(question()?, *on),
            Action::Merge(merge) => self.merge(caller, question()?, &merge.from),
            Action::Mute(on) => self.mute(question()?, *on),
            Action::UnmuteAll(_) => self.unmute_all(),
            Action::Bulk(bulk) => self.bulk(bulk),
            Action::Purge(purge) => self.purge(purge.since, request.progress),
            Action::CreatePoll(poll) => self.create_poll(poll, given.limits),
            Action::UpdatePoll(change) => self.update_poll(self.find_poll(caller, target)?, change),
            Action::DeletePoll(_) => decided(0u8, [Kind::PollDeleted(self.find_poll(caller, target)?.definition.id)]),
            Action::AnswerPoll(answer) => self.answer_poll(caller, self.find_poll(caller, target)?, &answer.choices),
            Action::Read(_)
            | Action::Heartbeat(_)
            | Action::ReadInvite(_)
            | Action::ReadAudience(_)
            | Action::ListQuestions(_)
            | Action::ListLinks(_)
            | Action::Export(_)
            | Action::Erase(_) => unchanged(),
        }
    }

    fn ensure_live(&self) -> Result<(), Problem> {
        if self.settings.ended {
            Err(Code::SessionEnded.because("This session has ended."))
        } else {
            Ok(())
        }
    }
}

fn fingerprint(request: &Request) -> u64 {
    let mut bytes = request.target.clone().into_bytes();
    request.action.encode(&mut bytes);
    let digest = digest::digest(&digest::SHA256, &bytes);
    u64::from_be_bytes(*digest.as_ref().first_chunk().expect("a digest has 32 bytes"))
}

fn ensure_room(held: usize, limit: usize, what: &str) -> Result<(), Problem> {
    if held > limit {
        return Err(Code::SessionFull.because(format!("This session has reached its limit of {limit} {what}.")));
    }
    Ok(())
}
