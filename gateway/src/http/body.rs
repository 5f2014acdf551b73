//! Reads bodies, frames and queries, and says what is wrong with a bad one.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use plenum_proto::{Code, Problem};
use serde::de::DeserializeOwned;

use super::Refusal;
use crate::Gateway;

/// A JSON body, whatever the request calls its type: `curl -d` says that it is a form.
pub(super) struct Json<T>(pub(super) T);

pub(super) struct Query<T>(pub(super) T);

impl<T: DeserializeOwned> FromRequest<Arc<Gateway>> for Json<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        let (limit, timeout) = (gateway.options.limits.max_body_bytes, gateway.options.limits.read_timeout);
        let too_large = || Code::TooLarge.because(format!("A request's body may have {limit} bytes."));
        if hyper::body::Body::size_hint(request.body()).lower() > limit as u64 {
            return Err(too_large().into());
        }
        let body = match tokio::time::timeout(timeout, Limited::new(request.into_body(), limit).collect()).await {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(_)) => Err(Code::Malformed.because("The body was cut short.")),
            Err(_) => Err(Code::RequestTimeout.because(format!("The body did not arrive within {timeout:?}."))),
        };
        Ok(Self(parse_json(&body?)?))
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
        Ok(Self(parsed.map_err(|error| Code::Invalid.because(format!("The query is not valid: {error}.")))?))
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
        Code::Invalid
            .because(format!("A field is not valid: {}.", named.map_or(error.to_string(), |named| named.to_string())))
    })
}
