//! A problem as an HTTP answer.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use plenum_api::{ErrorCode, Problem, ProblemDetails, json};

pub(super) const CONTENT_TYPE: &str = "application/problem+json";

pub(super) struct Refusal(pub(super) Problem);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

fn status_of(code: ErrorCode) -> StatusCode {
    StatusCode::from_u16(code.http_status()).expect("the table of errors holds real statuses")
}

pub(crate) fn problem_json(problem: &Problem) -> Vec<u8> {
    json::to_bytes(&ProblemDetails {
        status: problem.code.http_status(),
        title: status_of(problem.code).canonical_reason().unwrap_or_default().into(),
        code: problem.code,
        detail: problem.detail.clone(),
        challenge: problem.challenge.as_deref().cloned(),
    })
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Problem { code, retry_after, .. } = self.0;
        let status = status_of(code);
        let body = problem_json(&self.0);
        let mut response = (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], body).into_response();
        let headers = response.headers_mut();
        match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(
                    header::RETRY_AFTER,
                    (retry_after.unwrap_or_default().as_secs() + 1).into(),
                );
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
