//! Reads bodies and queries, and says what is wrong with a bad one.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::Method;
use axum::http::request::Parts;
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use plenum_api::{ErrorCode, Problem, Role, requests};
use serde::de::DeserializeOwned;

use super::Refusal;
use super::authorized::bearer;
use crate::calls::{Gateway, parse_json};

const DISCARD: Duration = Duration::from_secs(2);

/// A JSON body, whatever the request calls its type: `curl -d` says that it is a form.
pub(super) struct Json<T>(pub(super) T);

/// For a route that takes nothing. A field that it would pass over is refused, as on any other.
pub(super) struct NoFields;

pub(super) struct Query<T>(pub(super) T);

/// Reads the whole body before the request is judged. hyper closes a connection on which one is left unread, without
/// saying so, and the client's next request would fail.
pub(super) async fn read(mut body: Incoming, head: &Parts, gateway: &Gateway) -> Result<Body, Problem> {
    if is_restore(head, gateway) {
        return Ok(Body::new(body));
    }
    let limit = gateway.options.limits.max_body_bytes;
    let timeout = gateway.options.limits.read_timeout;
    if body.size_hint().lower() <= limit as u64 {
        match tokio::time::timeout(timeout, Limited::new(&mut body, limit).collect()).await {
            Ok(Ok(whole)) => return Ok(whole.to_bytes().into()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {}
            Ok(Err(_)) => return Err(ErrorCode::Malformed.because("The body was cut short.")),
            Err(_) => {
                return Err(ErrorCode::RequestTimeout.because(format!("The body did not arrive within {timeout:?}.")));
            }
        }
    }
    // A client that is still sending would see a reset connection in place of the refusal.
    tokio::spawn(tokio::time::timeout(DISCARD, async move {
        while let Some(Ok(_)) = body.frame().await {}
    }));
    Err(ErrorCode::TooLarge.because(format!("A request's body may have {limit} bytes.")))
}

/// A session's backup is streamed, and may be of any size.
fn is_restore(head: &Parts, gateway: &Gateway) -> bool {
    let token = || bearer(&head.headers).and_then(|token| gateway.verify(token));
    head.method == Method::PUT
        && head.uri.path().contains("/v1/operator/sessions/")
        && token().is_ok_and(|token| token.caller.role() == Role::Operator)
}

async fn bytes_of(request: Request) -> Bytes {
    let body = request.into_body().collect().await;
    body.map(|body| body.to_bytes()).unwrap_or_default()
}

impl<S: Sync> FromRequest<S> for NoFields {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let body = bytes_of(request).await;
        if !body.is_empty()
            && let Err(problem) = parse_json::<requests::Empty>(&body)
            && problem.code == ErrorCode::Invalid
        {
            return Err(problem.into());
        }
        Ok(Self)
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Json<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        Ok(Self(parse_json(&bytes_of(request).await)?))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        // A form sends a field that was left blank with no value.
        let given = parts
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| pair.split_once('=').is_some_and(|it| !it.1.is_empty()));
        let given = given.collect::<Vec<_>>().join("&");
        let query = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(given.as_bytes()));
        let parsed = serde_path_to_error::deserialize(query);
        Ok(Self(parsed.map_err(|error| {
            ErrorCode::Invalid.because(format!("The query is not valid: {error}."))
        })?))
    }
}
