//! Which other sites' pages may call the API. Tokens are never sent by a browser of its own accord, so this is a second
//! line: it keeps a hostile page from using its visitors to guess codes or hold sockets.

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use plenum_api::{ErrorCode, Problem};
use url::Url;

use super::Visit;
use crate::calls::Gateway;

/// Leave for a named origin to read the answer.
pub(super) struct Cors(HeaderValue);

/// `None` for our own pages and for callers that are no browser.
pub(super) fn check(gateway: &Gateway, visit: &Visit, headers: &HeaderMap) -> Result<Option<Cors>, Problem> {
    let Some(value) = headers.get(header::ORIGIN) else {
        return Ok(None);
    };
    let origin = value.to_str().ok().and_then(|origin| Url::parse(origin).ok());
    if let Some(origin) = &origin {
        if gateway
            .options
            .allowed_origins
            .iter()
            .any(|allowed| allowed.origin() == origin.origin())
        {
            return Ok(Some(Cors(value.clone())));
        }
        // A proxy may end TLS, and nginx's `$host` drops the port, so only what is known is compared.
        let same_host = gateway.host(visit, headers).is_some_and(|host| {
            origin
                .host_str()
                .is_some_and(|name| name.eq_ignore_ascii_case(host.host()))
                && host
                    .port_u16()
                    .is_none_or(|port| origin.port_or_known_default() == Some(port))
        });
        if same_host
            || gateway
                .options
                .public_url
                .as_ref()
                .is_some_and(|url| url.origin() == origin.origin())
        {
            return Ok(None);
        }
    }
    // The browser's own word, which holds behind a proxy that rewrites the host.
    if headers.get("sec-fetch-site").is_some_and(|site| site == "same-origin") {
        return Ok(None);
    }
    Err(ErrorCode::OriginRefused.because(
        "Pages from this origin may not call Plenum. Its operator can name it in --allowed-origins or --public-url.",
    ))
}

pub(super) fn is_preflight(head: &Parts) -> bool {
    head.method == Method::OPTIONS && head.headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

pub(super) fn preflight() -> Response {
    let allowed = "authorization, content-type, idempotency-key, last-event-id, plenum-proof, traceparent";
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, PATCH, DELETE"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, allowed),
        (header::ACCESS_CONTROL_MAX_AGE, "7200"),
    ];
    (StatusCode::NO_CONTENT, headers).into_response()
}

impl Cors {
    pub(super) fn allow(self, mut response: Response) -> Response {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, self.0);
        headers.insert(
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("retry-after, x-request-id, content-disposition"),
        );
        headers.append(header::VARY, HeaderValue::from_static("origin"));
        response
    }
}
