//! Asks the operator's classifier about a new question, and leaves its verdict in the store for the session's room.

use std::sync::Arc;

use backpressure::{Cause, Outcome};
use plenum_api::{QuestionId, SessionId, Verdict, json};
use plenum_proto::log::Job;
use serde::Deserialize;

use super::endpoint::{Endpoint, Failure};
use super::webhooks::QuestionData;
use crate::room::{Message, Rooms};
use crate::session::{Change, Question, Session};
use crate::store::{OtherNodes, StoreError};

#[derive(Deserialize)]
struct Answer {
    verdict: Verdict,
}

pub(super) fn plan(change: &Change, session: &Session) -> Option<Job> {
    let Change::Question {
        before: None,
        after: Some(question),
    } = change
    else {
        return None;
    };
    Some(Job {
        question_json: request_body(session, question)?,
        body: question.id.to_string(),
        ..Job::default()
    })
}

pub(super) async fn run(job: &Job, endpoint: &Endpoint, rooms: &Arc<Rooms>) -> Result<(), Failure> {
    let session = SessionId(job.session);
    let question = QuestionId::parse(&job.body).unwrap_or_default();
    let body = if job.question_json.is_empty() {
        // A job that release 0.1 stored holds only the id.
        let loaded = rooms.load(session).await.map_err(store_failure)?;
        loaded.and_then(|session| request_body(&session, session.question(question)?))
    } else {
        Some(job.question_json.clone())
    };
    let Some(body) = body else { return Ok(()) };
    let answer = endpoint.post(&job.id, body).await?;
    let Answer { verdict } = serde_json::from_slice(&answer).map_err(|_| Failure {
        outcome: Outcome::failure(Cause::Error),
        reason: "the answer has no verdict of allow, hold or hide".into(),
    })?;
    let left = rooms.store.leave_verdict(session, question, verdict).await;
    // A room opens here only if no other node holds the session, so that it never gains a second writer.
    match left.map_err(store_failure)? {
        OtherNodes::None => _ = rooms.send(session, Message::Bell),
        OtherNodes::Following | OtherNodes::Contending => rooms.tell_if_open(session, Message::Bell),
    }
    Ok(())
}

fn request_body(session: &Session, question: &Question) -> Option<String> {
    let data = question
        .awaits_verdict()
        .then(|| QuestionData::new(session, question))?;
    Some(json::to_text(&data))
}

/// It is no fault of the job's.
fn store_failure(error: StoreError) -> Failure {
    Failure {
        outcome: Outcome::failure(Cause::Throttled),
        reason: format!("the store failed: {error}"),
    }
}
