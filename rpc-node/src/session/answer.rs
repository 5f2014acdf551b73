//! The answer to a command that was accepted, from the state that it left.

use plenum_api::answers::{AudienceHistory, Changed, Mutes};
use plenum_api::{ErrorCode, LinkId, PollId, Problem, QuestionId};
use plenum_proto::command::Action;
use plenum_proto::link::reply::Content;
use plenum_proto::link::{AccessLinks, JoinCredentials};
use serde::Serialize;

use super::questions::purged;
use super::{Request, Session, Visibility};

impl Session {
    /// `result` is that of the command's decision, which for a retry was made long ago.
    pub(crate) fn answer(&self, request: &Request, result: u64) -> Result<Content, Problem> {
        let visibility = Visibility::of_caller(request.caller);
        let link = || self.links.record(LinkId(result)).ok_or_else(gone);
        Ok(match &request.action {
            Action::Create(_) => self.credentials(link()?.id),
            Action::ReadInvite(_) => self.credentials(0),
            Action::Configure(_) | Action::NextQuestion(_) => json(&self.view()),
            Action::ReadAudience(_) => json(&AudienceHistory {
                samples: self.samples.views(),
                surge: self.participants.last_surge(),
            }),
            Action::CreateLink(_) => Content::Links(AccessLinks { links: vec![link()?] }),
            Action::ListLinks(_) => Content::Links(AccessLinks {
                links: self.links.listed(),
            }),

            Action::Ask(_) | Action::ReadQuestion(_) | Action::Moderate(_) | Action::Vote(_) | Action::Merge(_) => {
                let question = self.question(QuestionId(result as u32));
                let seen = question.filter(|question| question.is_seen_by(request.caller));
                json(&seen.ok_or_else(gone)?.view(visibility))
            }
            Action::ListQuestions(query) => json(&self.list(request.caller, query)?),
            Action::Bulk(_) | Action::Undo(_) => json(&Changed { changed: result }),
            Action::Purge(purge) => json(&purged(purge, result)),
            Action::ReadMutes(_) => json(&Mutes {
                mutes: self.mutes.len() as u32,
            }),

            Action::CreatePoll(_) | Action::UpdatePoll(_) => {
                json(&self.poll_view(PollId(result as u32), visibility).ok_or_else(gone)?)
            }

            // The room answers these two itself, with more than the session holds.
            Action::Read(_) | Action::Export(_) => no_content(),
            Action::Join(_)
            | Action::Heartbeat(_)
            | Action::End(_)
            | Action::Erase(_)
            | Action::RevokeLink(_)
            | Action::DeleteQuestion(_)
            | Action::Highlight(_)
            | Action::Mute(_)
            | Action::UnmuteAll(_)
            | Action::React(_)
            | Action::DeletePoll(_)
            | Action::AnswerPoll(_) => no_content(),
        })
    }

    fn credentials(&self, owner: u64) -> Content {
        Content::Credentials(JoinCredentials {
            code: self.code.0,
            invite: self.invite.to_vec().into(),
            owner,
        })
    }
}

fn json(value: &impl Serialize) -> Content {
    Content::Body(plenum_api::json::to_bytes(value).into())
}

fn no_content() -> Content {
    Content::Body(Default::default())
}

fn gone() -> Problem {
    ErrorCode::Gone.because("This request took effect earlier, and what it made has since been removed.")
}
