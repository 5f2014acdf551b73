//! What `plenum session` and `plenum queue` call, with a short-lived token made from the fleet's secret.

use axum::http::StatusCode;
use plenum_proto::api::FoundSession;
use plenum_proto::link::reply::Answer;
use plenum_proto::link::{Errand, call, errand};
use plenum_proto::{Code, Problem, Role, SessionCode};

use super::{Outcome, entry, respond};
use crate::http::Member;

pub(super) async fn find_session(member: Member) -> Outcome {
    ensure_operator(&member)?;
    let session_id = entry::find(&member, SessionCode::parse(&member.target)?).await?;
    respond(StatusCode::OK, &FoundSession { session_id })
}

pub(super) async fn run(member: &Member, kind: errand::Kind) -> Result<Answer, Problem> {
    ensure_operator(member)?;
    let errand = Errand {
        queue: member.target.clone(),
        kind: Some(kind),
    };
    Ok(member.send(member.call(call::Request::Errand(errand))).await?.0)
}

fn ensure_operator(member: &Member) -> Result<(), Problem> {
    match member.token.caller.role() {
        Role::Operator => Ok(()),
        _ => Err(Code::Forbidden.because("Only an operator may do this.")),
    }
}
