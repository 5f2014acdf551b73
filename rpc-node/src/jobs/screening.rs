//! Asks the operator's classifier about a new question, and hands its verdict to the session.

use std::sync::Arc;

use backpressure::{Cause, Handler, Outcome};
use plenum_proto::api::to_json_text;
use plenum_proto::command::Action;
use plenum_proto::log::Job;
use plenum_proto::{Caller, Nothing, Ordinal, Role, Screen, SessionId};
use tracing::Instrument;

use super::planner::Data;
use super::{Claimed, Endpoint};
use crate::room::Rooms;
use crate::session::{Request, Session, Sight};

pub(super) struct Screening {
    pub(super) endpoint: Endpoint,
    pub(super) rooms: Arc<Rooms>,
}

impl Handler<Claimed> for Screening {
    async fn handle(&self, Claimed(held): &Claimed) -> Outcome {
        self.screen(&held.job)
            .instrument(super::span("screening", &held.job))
            .await
            .err()
            .unwrap_or(Outcome::Success)
    }
}

impl Screening {
    async fn screen(&self, job: &Job) -> Result<(), Outcome> {
        let session = self.command(job, Action::ReadQuestion(Nothing {})).await?;
        let question = Ordinal::parse(&job.body).and_then(|id| session.question(id.0));
        // A moderator may have been quicker.
        let Some(question) = question.filter(|question| question.standing().screening) else {
            return Ok(());
        };
        let body = to_json_text(&Data::Question {
            session_id: session.id,
            question: question.view(Sight::Staff),
        });
        let answer = self.endpoint.post(body, |request| request).await?;
        let verdict: Screen = serde_json::from_slice(&answer).map_err(|_| {
            tracing::debug!(job.id, "the classifier's answer has no verdict of allow, hold or hide");
            Outcome::failure(Cause::Error)
        })?;
        self.command(job, Action::Screen(verdict)).await.map(drop)
    }

    /// The job is done if its question or session is gone.
    async fn command(&self, job: &Job, action: Action) -> Result<Session, Outcome> {
        let request = Request::new(Caller::new(Role::Operator, 0), &job.body, action);
        let outcome = self.rooms.run(SessionId(job.session), request).await;
        outcome.map_err(|problem| {
            if problem.code.is_transient() {
                Outcome::failure(Cause::Throttled)
            } else {
                Outcome::Success
            }
        })
    }
}
