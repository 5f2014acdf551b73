//! Links for moderators and projectors. The session keeps their ids; their tokens are signed here each time.

use axum::http::{HeaderMap, StatusCode};
use plenum_api::answers::{AccessLink, LinkList};
use plenum_api::{LinkId, Problem, Role, Time, requests};
use plenum_ops::Token;
use plenum_proto::Caller;
use plenum_proto::command::Action;
use plenum_proto::link::reply::Content;

use super::{NOTHING, Outcome, respond};
use crate::calls::{Member, unexpected_answer};
use crate::http::Authorized;
use crate::http::body::Json;

pub(super) async fn create(request: Authorized, headers: HeaderMap, Json(link): Json<requests::CreateLink>) -> Outcome {
    let links = links(&request, &headers, link.into()).await?;
    respond(StatusCode::CREATED, links.first().ok_or_else(unexpected_answer)?)
}

pub(super) async fn list(request: Authorized, headers: HeaderMap) -> Outcome {
    let links = links(&request, &headers, Action::ListLinks(NOTHING)).await?;
    respond(StatusCode::OK, &LinkList { links })
}

async fn links(request: &Authorized, headers: &HeaderMap, action: Action) -> Result<Vec<AccessLink>, Problem> {
    let member = &request.member;
    let Content::Links(stored) = member.command(action).await? else {
        return Err(unexpected_answer());
    };
    let site = member.gateway.site_for_others(&request.visit, headers);
    let links = stored.links.iter().map(|link| {
        let (token, url) = token_and_page(member, Caller::new(link.role().into(), link.id), &site);
        AccessLink {
            id: LinkId(link.id),
            role: link.role(),
            created_at: Time::to_the_second(link.created_ms),
            token,
            url,
        }
    });
    Ok(links.collect())
}

/// A token for `caller` in the member's session, and the page that opens with it.
pub(super) fn token_and_page(member: &Member, caller: Caller, site: &str) -> (String, String) {
    let session = member.token.session;
    let token = member.gateway.keyring.sign(Token { session, caller });
    let page = if caller.role() == Role::Projector {
        "projector"
    } else {
        "present"
    };
    let url = format!("{site}/{page}#session={session}&token={token}");
    (token, url)
}
