//! `State` and `Reading` of the API, written around questions that are encoded already and shared by every reader.

use std::sync::Arc;

use plenum_api::views::{self, Audience, Mine, Poll};
use plenum_api::{Cursor, QuestionId, Role};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::session::{Session, Visibility};

#[derive(Serialize)]
pub(super) struct State<'a> {
    session: views::Session<'a>,
    questions: Arc<RawValue>,
    polls: Vec<Poll<'a>>,
    audience: Audience,
}

#[derive(Serialize)]
pub(super) struct Reading<'a> {
    pub(super) cursor: Cursor,
    pub(super) role: Role,
    pub(super) state: State<'a>,
    pub(super) mine: Option<Mine<'a>>,
}

impl<'a> State<'a> {
    pub(super) fn new(
        session: &'a Session,
        visibility: Visibility,
        questions: Arc<RawValue>,
        audience: Audience,
    ) -> Self {
        Self {
            session: session.view(),
            questions,
            polls: session.poll_views(visibility),
            audience,
        }
    }
}

pub(super) fn encode_questions(
    ids: impl Iterator<Item = QuestionId>,
    visibility: Visibility,
    session: &Session,
) -> Arc<RawValue> {
    let questions = ids.filter_map(|id| session.question(id));
    let views: Vec<_> = questions.map(|question| question.view(visibility)).collect();
    to_raw_value(&views).expect("questions have only string keys").into()
}
