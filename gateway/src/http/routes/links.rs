//! Links for moderators and projectors. The session keeps their ids; their tokens are signed here each time.

use axum::http::{HeaderMap, StatusCode};
use plenum_proto::api::{Link, LinkList, Time};
use plenum_proto::command::Action;
use plenum_proto::link::reply::Answer;
use plenum_proto::{Caller, CreateLink, LinkId, Problem, Role, Token};

use super::{NOTHING, Outcome, respond, unexpected};
use crate::http::Member;
use crate::http::body::Json;

pub(super) async fn create(member: Member, headers: HeaderMap, Json(link): Json<CreateLink>) -> Outcome {
    let links = links(&member, &headers, Action::CreateLink(link)).await?;
    respond(StatusCode::CREATED, links.first().ok_or_else(unexpected)?)
}

pub(super) async fn list(member: Member, headers: HeaderMap) -> Outcome {
    respond(
        StatusCode::OK,
        &LinkList {
            links: links(&member, &headers, Action::ListLinks(NOTHING)).await?,
        },
    )
}

async fn links(member: &Member, headers: &HeaderMap, action: Action) -> Result<Vec<Link>, Problem> {
    let Answer::Links(stored) = member.command(action).await? else {
        return Err(unexpected());
    };
    let site = member.gateway.site_for_others(member.visit, headers);
    let links = stored.links.iter().map(|link| {
        let (token, url) = entrance(member, Caller::new(link.role().into(), link.id), &site);
        Link {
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
pub(super) fn entrance(member: &Member, caller: Caller, site: &str) -> (String, String) {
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
