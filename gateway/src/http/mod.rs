//! HTTP: what every request and answer goes through, around the routes.

mod address;
mod assets;
mod authorized;
mod body;
mod network;
mod openapi;
mod origin;
mod refusal;
mod routes;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use plenum_api::ErrorCode;
use plenum_ops::{Admin, trace};
use tower::Service;
use tracing::Instrument;

use self::authorized::Authorized;
pub use self::network::lan_addresses;
use self::refusal::Refusal;
pub(crate) use self::refusal::problem_json;
use crate::calls::Gateway;
use crate::limits::Connection;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// What is known of a request before it is routed.
#[derive(Clone)]
pub(crate) struct Visit {
    request_id: u64,
    peer: IpAddr,
    connection: Arc<Connection>,
}

impl Visit {
    pub(crate) fn new(peer: IpAddr, connection: Arc<Connection>) -> Self {
        Self {
            request_id: rand::random(),
            peer: peer.to_canonical(),
            connection,
        }
    }
}

pub(crate) fn router(gateway: &Arc<Gateway>, admin: &Admin) -> Router {
    let site = routes::api()
        .into_router()
        .merge(assets::router())
        .merge(admin.public_probes())
        .method_not_allowed_fallback(async || {
            Refusal(ErrorCode::MethodNotAllowed.because("This route does not take that method."))
        })
        .fallback(async || Refusal(ErrorCode::NotFound.because("There is no such route.")))
        .with_state(gateway.clone());
    // A proxy may pass the public URL's path on, or strip it.
    match gateway
        .options
        .public_url
        .as_ref()
        .map(|url| url.path().trim_end_matches('/'))
    {
        None | Some("") => site,
        Some(prefix) => {
            let with_slash = format!("{prefix}/");
            let redirect = axum::response::Redirect::permanent(&with_slash);
            site.clone()
                .route(prefix, axum::routing::get(async move || redirect))
                .nest_service(&with_slash, site)
        }
    }
}

pub(crate) async fn handle(gateway: &Gateway, router: &Router, visit: Visit, request: Request<Incoming>) -> Response {
    let started = Instant::now();
    let request_id = format!("{:016x}", visit.request_id);
    let method = request.method().clone();
    let span = tracing::info_span!(target: trace::TARGET, "request", otel.kind = "server", request_id, %method);
    let traceparent = request
        .headers()
        .get(trace::HEADER)
        .and_then(|value| value.to_str().ok());
    let span = trace::follow(span, traceparent.unwrap_or_default());
    let mut response = route(gateway, router, visit, request).instrument(span).await;

    // Paths are not logged, since a client may put anything in one.
    let status = response.status().as_u16();
    let code = response.extensions().get::<ErrorCode>().copied();
    gateway.metrics.answered(code, started.elapsed());
    tracing::debug!(request_id, %method, status, code = code.map(tracing::field::display), "request");
    if code == Some(ErrorCode::Unavailable) && gateway.warnings.is_due() {
        tracing::warn!(request_id, %method, status, "could not reach a node or its store");
    }
    let headers = response.headers_mut();
    headers.insert(
        REQUEST_ID,
        HeaderValue::try_from(request_id).expect("hex digits make a header"),
    );
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers
        .entry(header::CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("no-store"));
    if gateway.options.tls_cert.is_some() {
        headers.insert(
            header::STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=15552000"),
        );
    }
    response
}

async fn route(gateway: &Gateway, router: &Router, visit: Visit, request: Request<Incoming>) -> Response {
    let (mut head, body) = request.into_parts();
    let body = body::read(body, &head, gateway).await;
    let cors = origin::check(gateway, &visit, &head.headers);
    let response = match (body, &cors) {
        (Err(problem), _) => ([(header::CONNECTION, "close")], Refusal(problem)).into_response(),
        (_, Err(problem)) => Refusal(problem.clone()).into_response(),
        (_, Ok(Some(_))) if origin::is_preflight(&head) => origin::preflight(),
        (Ok(body), Ok(_)) => {
            let _in_use = visit.connection.start_use();
            head.extensions.insert(visit);
            let Ok(response) = router.clone().call(Request::from_parts(head, body)).await;
            response
        }
    };
    match cors {
        Ok(Some(cors)) => cors.allow(response),
        Ok(None) | Err(_) => response,
    }
}

fn json_response(status: StatusCode, json: impl Into<Body>) -> Response {
    (
        status,
        [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))],
        json.into(),
    )
        .into_response()
}
