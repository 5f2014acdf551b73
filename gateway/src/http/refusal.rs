//! A problem as an HTTP answer.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use plenum_proto::api::{ProblemDetails, to_json};
use plenum_proto::{Code, Problem};

pub(super) const CONTENT_TYPE: &str = "application/problem+json";

pub(crate) struct Refusal(pub(crate) Problem);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

fn status_of(code: Code) -> StatusCode {
    StatusCode::from_u16(code.http_status()).expect("the table of errors holds real statuses")
}

pub(crate) fn problem_json(Problem { code, detail, .. }: &Problem) -> Vec<u8> {
    let title = status_of(*code).canonical_reason().unwrap_or_default();
    to_json(&ProblemDetails {
        status: code.http_status(),
        title,
        code: *code,
        detail,
    })
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (Problem { code, retry_after, .. }, body) = (&self.0, problem_json(&self.0));
        let (code, status) = (*code, status_of(*code));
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
