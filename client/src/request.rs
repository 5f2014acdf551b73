//! One HTTP request, and its answer or refusal.

use std::time::Duration;

use plenum_api::{Challenge, PROOF_HEADER};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

/// A guesser at the same address can use up the allowance that a proof buys, so one may not be enough.
const MOST_PROOFS: usize = 5;
/// Far more than Plenum asks for, and few enough that no server can keep this client busy for long.
const MOST_HASHES: u64 = 1 << 26;

#[must_use]
pub struct Request {
    http: RequestBuilder,
    proofs: usize,
}

struct Failure {
    error: Error,
    challenge: Option<Challenge>,
}

impl Request {
    pub(crate) fn new(http: RequestBuilder) -> Self {
        Self { http, proofs: 0 }
    }

    pub fn json(mut self, body: &Value) -> Self {
        self.http = self.http.json(body);
        self
    }

    pub fn body(mut self, body: impl Into<reqwest::Body>) -> Self {
        self.http = self.http.body(body);
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.http = self.http.header(name, value);
        self
    }

    pub fn key(self, idempotency_key: &str) -> Self {
        self.header("idempotency-key", idempotency_key)
    }

    /// If a 429 holds a challenge, solves it and sends the request again. A streamed body can't be sent again.
    pub fn solving_challenges(mut self) -> Self {
        self.proofs = MOST_PROOFS;
        self
    }

    /// The answer's JSON, or `null` if it has no body.
    pub async fn send(self) -> Result<Value, Error> {
        let response = self.response().await?;
        if response.status() == StatusCode::NO_CONTENT {
            return Ok(Value::Null);
        }
        Ok(response.json().await?)
    }

    /// The answer, as one of `plenum-api`'s types.
    pub async fn parse<T: DeserializeOwned>(self) -> Result<T, Error> {
        Ok(self.response().await?.json().await?)
    }

    /// The answer with its body still unread, for files and streams.
    pub async fn response(self) -> Result<Response, Error> {
        let mut proof = None;
        for _ in 0..self.proofs {
            let Some(copy) = self.http.try_clone() else {
                break;
            };
            let failure = match attempt(copy, proof).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let Some(challenge) = failure.challenge.filter(is_affordable) else {
                return Err(failure.error);
            };
            let solved = tokio::task::spawn_blocking(move || challenge.solve()).await;
            proof = Some(solved.map_err(|_| failure.error)?);
        }
        attempt(self.http, proof).await.map_err(|failure| failure.error)
    }
}

async fn attempt(mut http: RequestBuilder, proof: Option<String>) -> Result<Response, Failure> {
    if let Some(proof) = proof {
        http = http.header(PROOF_HEADER, proof);
    }
    let response = http.send().await.map_err(|error| Failure {
        error: error.into(),
        challenge: None,
    })?;
    let status = response.status();
    if status.is_client_error() || status.is_server_error() {
        return Err(refusal(response).await);
    }
    Ok(response)
}

async fn refusal(response: Response) -> Failure {
    let status = response.status();
    let retry_after = response.headers().get("retry-after");
    let seconds = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
    // A proxy's error has no such body.
    let problem: Value = response.json().await.unwrap_or_default();
    let detail = match problem["detail"].as_str() {
        Some(detail) => detail.to_owned(),
        None => format!("the server answered {status}"),
    };
    let challenge = Challenge::deserialize(&problem["challenge"]).ok();
    Failure {
        error: Error::Refused {
            status: status.as_u16(),
            code: problem["code"].as_str().unwrap_or_default().to_owned(),
            detail,
            retry_after: seconds.map(Duration::from_secs),
        },
        challenge: challenge.filter(|_| status == StatusCode::TOO_MANY_REQUESTS),
    }
}

fn is_affordable(challenge: &Challenge) -> bool {
    let hashes_each = 2u64.saturating_pow(challenge.bits);
    hashes_each.saturating_mul(challenge.count.into()) <= MOST_HASHES
}
