//! What each change announces to the operator's webhook.

use plenum_api::{SessionId, Time, json, views};
use plenum_ops::{Keyring, Token};
use plenum_proto::log::Job;
use serde::Serialize;

use crate::session::{Change, Question, Session, Visibility};

#[derive(Serialize)]
struct Webhook<Data> {
    r#type: &'static str,
    timestamp: Time,
    data: Data,
}

#[derive(Serialize)]
pub(super) struct QuestionData<'a> {
    session_id: SessionId,
    question: views::Question<'a>,
}

#[derive(Serialize)]
struct EndedData {
    session_id: SessionId,
    counts: Counts,
    token: String,
}

#[derive(Serialize)]
struct Counts {
    questions: usize,
    votes: usize,
    participants: u32,
}

impl<'a> QuestionData<'a> {
    pub(super) fn new(session: &Session, question: &'a Question) -> Self {
        Self {
            session_id: session.id,
            question: question.view(Visibility::Staff),
        }
    }
}

pub(super) fn plan(change: &Change, session: &Session, keyring: &Keyring) -> Option<Job> {
    match change {
        Change::Question { before, after } => {
            let (name, question) = match (before, after) {
                (None, Some(after)) => ("question.asked", after),
                (Some(before), None) => ("question.deleted", before),
                (Some(before), Some(after)) if before.view(Visibility::Staff) != after.view(Visibility::Staff) => {
                    ("question.updated", after)
                }
                _ => return None,
            };
            Some(job(name, session, QuestionData::new(session, question)))
        }
        Change::Ended => Some(job("session.ended", session, ended(session, keyring))),
        _ => None,
    }
}

fn ended(session: &Session, keyring: &Keyring) -> EndedData {
    let token = Token {
        session: session.id,
        caller: session.exporter(),
    };
    EndedData {
        session_id: session.id,
        counts: Counts {
            questions: session.question_count(),
            votes: session.vote_count(),
            participants: session.joined(),
        },
        token: keyring.sign(token),
    }
}

fn job(name: &'static str, session: &Session, data: impl Serialize) -> Job {
    let webhook = Webhook {
        r#type: name,
        timestamp: Time::from_ms(session.changed_ms()),
        data,
    };
    Job {
        body: json::to_text(&webhook),
        ..Job::default()
    }
}
