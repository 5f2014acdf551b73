//! Who a request is from, by its headers and its path.

use std::sync::Arc;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use plenum_api::{ErrorCode, PROOF_HEADER, Problem, SessionId};
use plenum_proto::Key;

use super::{Refusal, Visit};
use crate::calls::{Gateway, Member, given_key};
use crate::limits::Guesser;

/// A request with a valid token.
pub(super) struct Authorized {
    pub(super) member: Member,
    pub(super) visit: Visit,
}

impl FromRequestParts<Arc<Gateway>> for Authorized {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        let token = gateway.verify(bearer(&parts.headers)?)?;
        let visit: Visit = parts.extensions.remove().expect("every request is given its visit");
        visit.connection.mark_known();
        let mut member = Member::new(gateway, token, visit.request_id);
        member.key = idempotency_key(&parts.headers)?;
        let path = RawPathParams::from_request_parts(parts, gateway).await;
        for (name, value) in &path.map_err(|_| ErrorCode::NotFound.because("The path is not UTF-8."))? {
            if name != "id" {
                value.clone_into(&mut member.target);
            } else if SessionId::parse(value) != Some(token.session) {
                return Err(ErrorCode::Forbidden
                    .because("This token is for another session.")
                    .into());
            }
        }
        Ok(Self { member, visit })
    }
}

impl Gateway {
    pub(super) fn guesser(&self, visit: &Visit, headers: &HeaderMap) -> Guesser {
        let proof = headers.get(PROOF_HEADER).and_then(|proof| proof.to_str().ok());
        self.allowances.guesses.guesser(self.client(visit, headers), proof)
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let value = headers
        .get(header::AUTHORIZATION)
        .map_or(&[][..], |value| value.as_bytes());
    match std::str::from_utf8(value).unwrap_or_default().split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(ErrorCode::Unauthorized.because("This route needs the header `Authorization: Bearer TOKEN`.")),
    }
}

pub(super) fn idempotency_key(headers: &HeaderMap) -> Result<Option<Key>, Problem> {
    given_key(headers.get("idempotency-key").map_or(&[], |key| key.as_bytes()))
}
