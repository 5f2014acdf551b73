//! The answer to a command that was accepted, from the state that it left.

use itertools::Itertools;
use plenum_proto::api::{AudienceHistory, AudienceSample, Changed, Time, to_json};
use plenum_proto::command::Action;
use plenum_proto::link::reply::Answer;
use plenum_proto::link::{Door, Links};
use plenum_proto::{Code, LinkRole, Problem};
use serde::Serialize;

use super::{Request, Session, Sight};

impl Session {
    /// `result` is that of the command's decision, which for a retry was made long ago.
    pub(crate) fn answer(&self, request: &Request, result: u64) -> Result<Answer, Problem> {
        let sight = Sight::of(request.caller.role().view());
        let gone = || Code::Gone.because("This request took effect earlier, and what it made has since been removed.");
        let door = |owner| {
            Answer::Door(Door {
                code: self.code.0,
                invite: self.invite.to_vec().into(),
                owner,
            })
        };
        Ok(match &request.action {
            Action::Create(_) => door(self.links.get(&result).ok_or_else(gone)?.id),
            Action::ReadInvite(_) => door(0),
            Action::Configure(_) => json(&self.view()),
            Action::Ask(_) | Action::ReadQuestion(_) | Action::Moderate(_) | Action::Vote(_) | Action::Merge(_) => {
                let question = self
                    .question(result as u32)
                    .filter(|question| question.is_seen_by(request.caller));
                json(&question.ok_or_else(gone)?.view(sight))
            }
            Action::ListQuestions(query) => json(&self.list(request.caller, query)?),
            Action::Bulk(_) | Action::Purge(_) => json(&Changed { changed: result }),
            Action::CreatePoll(_) | Action::UpdatePoll(_) => {
                json(&self.poll_view(result as u32, sight).ok_or_else(gone)?)
            }
            Action::CreateLink(_) => Answer::Links(Links {
                links: vec![*self.links.get(&result).ok_or_else(gone)?],
            }),
            Action::ListLinks(_) => {
                let links = self.links.values().filter(|link| link.role() != LinkRole::Owner);
                Answer::Links(Links {
                    links: links.copied().sorted_by_key(|link| link.created_ms).collect(),
                })
            }
            Action::ReadAudience(_) => {
                let samples = self.samples.values().map(|sample| AudienceSample {
                    at: Time::from_ms(sample.at_ms),
                    active: sample.active,
                    joined: sample.joined,
                });
                json(&AudienceHistory {
                    samples: samples.collect(),
                })
            }
            _ => Answer::Body(Default::default()),
        })
    }
}

fn json(value: &impl Serialize) -> Answer {
    Answer::Body(to_json(value).into())
}
