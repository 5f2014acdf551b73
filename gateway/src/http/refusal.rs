//! A problem as an HTTP answer.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use plenum_proto::Problem;
use plenum_proto::api::{ProblemDetails, to_json};

pub(super) const CONTENT_TYPE: &str = "application/problem+json";

pub(crate) struct Refusal(pub(crate) Problem);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Problem { code, detail, retry_after } = self.0;
        let status = StatusCode::from_u16(code.http_status()).expect("the table of errors holds real statuses");
        let title = status.canonical_reason().unwrap_or_default();
        let body = to_json(&ProblemDetails { status: status.as_u16(), title, code, detail: &detail });
        let mut response = (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], body).into_response();
        let headers = response.headers_mut();
        match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(header::RETRY_AFTER, (retry_after.unwrap_or_default().as_secs() + 1).into());
            }
            StatusCode::UNAUTHORIZED => {
                _ = headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            _ => {}
        }
        // For the metrics and the log.
        response.extensions_mut().insert(code);
        response
    }
}
