//! The ways in: creating a session and joining one.

use std::net::IpAddr;
use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::Extension;
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, StatusCode};
use plenum_proto::api::{Invitation, JoinRequest, Joined, NewSession};
use plenum_proto::command::Action;
use plenum_proto::join::Proof;
use plenum_proto::link::reply::Answer;
use plenum_proto::link::{Door, Errand, call, errand};
use plenum_proto::{Caller, Code, Invite, Join, Problem, Role, SessionCode, SessionId, Token};

use super::{NOTHING, Outcome, links, respond, unexpected};
use crate::Gateway;
use crate::http::body::Json;
use crate::http::member::{bearer, given_key, hash};
use crate::http::{Member, Visit};
use crate::limits::{Limiter, Priority};

pub(super) async fn create(
    State(gateway): State<Arc<Gateway>>,
    Extension(visit): Extension<Visit>,
    request: Request,
) -> Outcome {
    let headers = request.headers().clone();
    // Hashed first, so that the time taken says nothing of the key's length.
    let [given, expected] =
        [bearer(&headers)?, &gateway.api_key].map(|key| hash(key.as_bytes()).map(u64::to_be_bytes).concat());
    verify_slices_are_equal(&given, &expected)
        .map_err(|_| Code::Unauthorized.because("Creating a session needs the API key."))?;
    let Json(create) = Json::from_request(request, &()).await?;
    // A retry must reach the session that the first attempt made, so the key decides the id.
    let key = given_key(&headers)?;
    let session = key.map_or_else(rand::random, |key| {
        hash(&[&expected[..], &key.high.to_be_bytes(), &key.low.to_be_bytes()].concat())[0]
    });
    let token = Token {
        session: SessionId(session),
        caller: Caller::new(Role::Creator, 0),
    };
    let member = Member {
        gateway,
        token,
        visit,
        target: String::new(),
        key,
    };

    let Answer::Door(door) = member.command(Action::Create(create)).await? else {
        return Err(unexpected().into());
    };
    let (token, url) = links::entrance(
        &member,
        Caller::new(Role::Owner, door.owner),
        &member.gateway.site(visit, &headers),
    );
    let invitation = invitation_for(&member, door, &headers);
    respond(
        StatusCode::CREATED,
        &NewSession {
            id: member.token.session,
            invitation,
            token,
            url,
        },
    )
}

pub(super) async fn invitation(member: Member, headers: HeaderMap) -> Outcome {
    respond(StatusCode::OK, &read_invitation(&member, &headers).await?)
}

pub(super) async fn read_invitation(member: &Member, headers: &HeaderMap) -> Result<Invitation, Problem> {
    let Answer::Door(door) = member.command(Action::ReadInvite(NOTHING)).await? else {
        return Err(unexpected());
    };
    Ok(invitation_for(member, door, headers))
}

fn invitation_for(member: &Member, door: Door, headers: &HeaderMap) -> Invitation {
    let invite = Invite {
        session: member.token.session,
        secret: door.invite.to_vec(),
    };
    let join_url = format!(
        "{}/#invite={invite}",
        member.gateway.site_for_others(member.visit, headers)
    );
    Invitation {
        code: SessionCode(door.code),
        invite,
        join_url,
    }
}

pub(super) async fn join(
    State(gateway): State<Arc<Gateway>>,
    Extension(visit): Extension<Visit>,
    request: Request,
) -> Outcome {
    let (client, joins) = (gateway.client(visit, request.headers()), &gateway.allowances.joins);
    // A phone sends the last token that it had, which may be another session's.
    let held = bearer(request.headers()).and_then(|token| gateway.verify(token)).ok();
    let Json(request) = Json::from_request(request, &()).await?;
    gateway.pressure.admit(Priority::Audience, None)?;
    joins.take(&client)?;
    // Only right joins count, or one guesser could keep out the hall that shares their address.
    let token = admit(&gateway, visit, client, held, request)
        .await
        .inspect_err(|_| joins.give_back(&client))?;
    respond(
        StatusCode::OK,
        &Joined {
            session_id: token.session,
            token: gateway.keyring.sign(token),
        },
    )
}

async fn admit(
    gateway: &Arc<Gateway>,
    visit: Visit,
    client: IpAddr,
    held: Option<Token>,
    JoinRequest { code, invite, passcode }: JoinRequest,
) -> Result<Token, Problem> {
    let allowances = &gateway.allowances;
    let newcomer = Token {
        session: SessionId(rand::random()),
        caller: Caller::new(Role::Participant, rand::random()),
    };
    let mut member = Member {
        gateway: gateway.clone(),
        token: newcomer,
        visit,
        target: String::new(),
        key: None,
    };

    let (session, proof) = match (invite, code) {
        (Some(invite), _) => {
            let invite = Invite::parse(&invite).ok_or_else(Problem::wrong_code)?;
            (invite.session, Proof::Invite(invite.secret))
        }
        (None, Some(code)) => {
            let code = SessionCode::parse(&code)?;
            (
                guess(&allowances.wrong_codes, &client, Code::WrongCode, find(&member, code)).await?,
                Proof::Code(code.0),
            )
        }
        (None, None) => return Err(Code::Invalid.because("Give a `code` or an `invite`.")),
    };
    let returning = held.filter(|token| token.session == session && token.caller.role() == Role::Participant);
    member.token = returning.unwrap_or(Token { session, ..newcomer });
    let guessing = passcode.is_some();
    let joining = member.send(member.call_for(Action::Join(Join {
        proof: Some(proof),
        passcode: passcode.unwrap_or_default(),
    })));
    let joined = if guessing {
        guess(
            &allowances.wrong_passcodes,
            &(client, session),
            Code::WrongPasscode,
            joining,
        )
        .await
    } else {
        joining.await
    };
    joined.map(|_| member.token)
}

pub(super) async fn find(member: &Member, code: SessionCode) -> Result<SessionId, Problem> {
    let errand = Errand {
        queue: String::new(),
        kind: Some(errand::Kind::FindCode(code.0)),
    };
    let (Answer::Found(session), _) = member.send(member.call(call::Request::Errand(errand))).await? else {
        return Err(unexpected());
    };
    Ok(SessionId(session))
}

/// Only a `wrong` answer is charged. The limit is checked again after a right one, so that guesses sent all at once
/// learn no more than guesses sent in turn.
async fn guess<K: std::hash::Hash + Eq + Clone, T>(
    limiter: &Limiter<K>,
    key: &K,
    wrong: Code,
    attempt: impl Future<Output = Result<T, Problem>>,
) -> Result<T, Problem> {
    limiter.check(key)?;
    let outcome = attempt.await;
    if outcome.as_ref().is_err_and(|problem| problem.code == wrong) {
        limiter.take(key)
    } else {
        limiter.check(key)
    }?;
    outcome
}
