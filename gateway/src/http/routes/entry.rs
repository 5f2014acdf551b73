//! The ways in: creating a session and joining one.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use plenum_api::answers::{Invitation, Joined, NewSession};
use plenum_api::{Invite, Problem, Role, SessionCode, requests};
use plenum_proto::Caller;
use plenum_proto::command::Action;
use plenum_proto::link::JoinCredentials;
use plenum_proto::link::reply::Content;

use super::{NOTHING, Outcome, links, respond};
use crate::calls::{Gateway, Member, unexpected_answer};
use crate::http::authorized::{bearer, idempotency_key};
use crate::http::body::Json;
use crate::http::{Authorized, Refusal, Visit};

pub(super) async fn create(
    State(gateway): State<Arc<Gateway>>,
    Extension(visit): Extension<Visit>,
    headers: HeaderMap,
    body: Result<Json<requests::Create>, Refusal>,
) -> Outcome {
    gateway
        .check_api_key(bearer(&headers)?, &gateway.guesser(&visit, &headers))
        .await?;
    visit.connection.mark_known();
    let Json(create) = body?;
    let member = Member::creator(&gateway, idempotency_key(&headers)?, visit.request_id);
    let credentials = credentials(&member, create.into()).await?;
    let owner = Caller::new(Role::Owner, credentials.owner);
    let (token, url) = links::token_and_page(&member, owner, &gateway.site(&visit, &headers));
    let session = NewSession {
        id: member.token.session,
        invitation: invitation_for(&member, credentials, &gateway.site_for_others(&visit, &headers)),
        token,
        url,
    };
    respond(StatusCode::CREATED, &session)
}

pub(super) async fn join(
    State(gateway): State<Arc<Gateway>>,
    Extension(visit): Extension<Visit>,
    headers: HeaderMap,
    Json(request): Json<requests::JoinRequest>,
) -> Outcome {
    let held = bearer(&headers).and_then(|token| gateway.verify(token)).ok();
    let guesser = gateway.guesser(&visit, &headers);
    let token = gateway.join(request, held, guesser, visit.request_id).await?;
    visit.connection.mark_known();
    let joined = Joined {
        session_id: token.session,
        token: gateway.keyring.sign(token),
    };
    respond(StatusCode::OK, &joined)
}

pub(super) async fn invitation(request: Authorized, headers: HeaderMap) -> Outcome {
    respond(StatusCode::OK, &read_invitation(&request, &headers).await?)
}

pub(super) async fn read_invitation(request: &Authorized, headers: &HeaderMap) -> Result<Invitation, Problem> {
    let member = &request.member;
    let credentials = credentials(member, Action::ReadInvite(NOTHING)).await?;
    let site = member.gateway.site_for_others(&request.visit, headers);
    Ok(invitation_for(member, credentials, &site))
}

async fn credentials(member: &Member, action: Action) -> Result<JoinCredentials, Problem> {
    match member.command(action).await? {
        Content::Credentials(credentials) => Ok(credentials),
        _ => Err(unexpected_answer()),
    }
}

fn invitation_for(member: &Member, credentials: JoinCredentials, site: &str) -> Invitation {
    let invite = Invite {
        session: member.token.session,
        secret: credentials.invite.to_vec(),
    };
    Invitation {
        code: SessionCode(credentials.code),
        join_url: format!("{site}/#invite={invite}"),
        invite,
    }
}
