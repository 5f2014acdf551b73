//! A URL that the operator chose. It is called directly, and a redirect is a failure.
//!
//! With a secret, requests are signed as the Standard Webhooks specification says.

use std::time::Duration;

use anyhow::{Context, ensure};
use aws_lc_rs::hmac;
use backpressure::Outcome;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use plenum_api::now_ms;
use plenum_ops::trace;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Response, Url};

/// Well inside a job's lease, with time left for a verdict to be stored.
const TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The most of an answer that is read.
const ANSWER_BYTES: usize = 64 << 10;
const SHORTEST_SECRET: usize = 24;
const MAKE_A_SECRET: &str = "make one with `echo whsec_$(openssl rand -base64 32)`";

pub(super) struct Endpoint {
    client: reqwest::Client,
    url: Url,
    key: Option<hmac::Key>,
}

/// Why a try at a job failed.
pub(super) struct Failure {
    pub(super) outcome: Outcome,
    /// It is stored and logged, so it holds neither the URL nor the answer.
    pub(super) reason: String,
}

impl Endpoint {
    pub(super) fn new(url: &Url, secret: Option<&str>) -> anyhow::Result<Self> {
        let client = reqwest::Client::builder()
            .user_agent(concat!("Plenum/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT);
        Ok(Self {
            client: client.build()?,
            url: url.clone(),
            key: secret.map(signing_key).transpose()?,
        })
    }

    /// Returns the body of a successful answer.
    pub(super) async fn post(&self, id: &str, body: String) -> Result<Vec<u8>, Failure> {
        let mut request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json");
        if let Some(key) = &self.key {
            let timestamp = now_ms() / 1000;
            let signature = hmac::sign(key, format!("{id}.{timestamp}.{body}").as_bytes());
            request = request
                .header("webhook-id", id)
                .header("webhook-timestamp", timestamp)
                .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        }
        let traceparent = trace::traceparent(&tracing::Span::current());
        if !traceparent.is_empty() {
            request = request.header(trace::HEADER, traceparent);
        }
        let response = request.body(body).send().await.map_err(unreachable)?;
        let status = response.status();
        let retry_after = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok());
        let outcome = Outcome::from_http(status.as_u16(), retry_after);
        // Read even after a failure, so that the connection can be used again.
        let answer = read_some(response).await;
        if outcome != Outcome::Success {
            let reason = format!("HTTP {status}");
            return Err(Failure { outcome, reason });
        }
        Ok(answer)
    }
}

fn signing_key(secret: &str) -> anyhow::Result<hmac::Key> {
    let key = secret
        .strip_prefix("whsec_")
        .and_then(|key| STANDARD_NO_PAD.decode(key.trim_end_matches('=')).ok())
        .with_context(|| format!("PLENUM_WEBHOOK_SECRET must be whsec_ and then base64: {MAKE_A_SECRET}"))?;
    ensure!(
        key.len() >= SHORTEST_SECRET,
        "PLENUM_WEBHOOK_SECRET must hold {SHORTEST_SECRET} bytes or more: {MAKE_A_SECRET}"
    );
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &key))
}

fn unreachable(error: reqwest::Error) -> Failure {
    let mut reason = anyhow::Error::from(error.without_url()).root_cause().to_string();
    if reason.contains("certificate") {
        reason += " (SSL_CERT_FILE replaces the system's authorities; give Redis its own with --redis-ca)";
    }
    Failure {
        outcome: Outcome::UNREACHABLE,
        reason,
    }
}

async fn read_some(mut response: Response) -> Vec<u8> {
    let mut answer = Vec::new();
    while answer.len() < ANSWER_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        answer.extend(chunk);
    }
    answer
}
