//! Reads bodies, frames and queries, and says what is wrong with a bad one.

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use plenum_proto::{Code, Problem};
use serde::de::DeserializeOwned;

use super::Refusal;
use crate::options::Limits;

const DISCARD: Duration = Duration::from_secs(2);

/// A JSON body, whatever the request calls its type: `curl -d` says that it is a form.
pub(super) struct Json<T>(pub(super) T);

pub(super) struct Query<T>(pub(super) T);

/// Reads the whole body before the request is judged. hyper closes a connection on which one is left unread, without
/// saying so, and the client's next request would fail.
pub(super) async fn read(mut body: Incoming, limits: &Limits) -> Result<Bytes, Problem> {
    let (limit, timeout) = (limits.max_body_bytes, limits.read_timeout);
    if body.size_hint().lower() <= limit as u64 {
        match tokio::time::timeout(timeout, Limited::new(&mut body, limit).collect()).await {
            Ok(Ok(whole)) => return Ok(whole.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {}
            Ok(Err(_)) => return Err(Code::Malformed.because("The body was cut short.")),
            Err(_) => return Err(Code::RequestTimeout.because(format!("The body did not arrive within {timeout:?}."))),
        }
    }
    // A client that is still sending would see a reset connection in place of the refusal.
    tokio::spawn(tokio::time::timeout(DISCARD, async move {
        while let Some(Ok(_)) = body.frame().await {}
    }));
    Err(Code::TooLarge.because(format!("A request's body may have {limit} bytes.")))
}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Json<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let body = request.into_body().collect().await.map(|body| body.to_bytes());
        Ok(Self(parse_json(&body.unwrap_or_default())?))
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
            Code::Invalid.because(format!("The query is not valid: {error}."))
        })?))
    }
}

pub(crate) fn parse_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Problem> {
    // Windows tools save JSON with a byte-order mark.
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(Code::Malformed.because("Expected a JSON object, in UTF-8."));
    }
    serde_json::from_slice(json).map_err(|error| {
        if !error.is_data() {
            return Code::Malformed.because(format!("This is not valid JSON: {error}."));
        }
        // Again, slowly, to name the field.
        let named = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json)).err();
        Code::Invalid.because(format!(
            "A field is not valid: {}.",
            named.map_or(error.to_string(), |named| named.to_string())
        ))
    })
}
