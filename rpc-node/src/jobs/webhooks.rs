//! Delivers webhooks, signed as the Standard Webhooks specification says.

use anyhow::Context;
use aws_lc_rs::hmac;
use backpressure::{Handler, Outcome};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use plenum_proto::now_ms;
use tracing::Instrument;

use super::{Claimed, Endpoint};

pub(super) struct Webhooks {
    endpoint: Endpoint,
    key: hmac::Key,
}

impl Webhooks {
    pub(super) fn new(endpoint: Endpoint, secret: &str) -> anyhow::Result<Self> {
        let key = secret
            .strip_prefix("whsec_")
            .and_then(|key| STANDARD_NO_PAD.decode(key.trim_end_matches('=')).ok());
        let key = key.filter(|key| !key.is_empty()).context(
            "PLENUM_WEBHOOK_SECRET must be whsec_ and then base64: make one with `echo whsec_$(openssl rand -base64 32)`",
        )?;
        Ok(Self {
            endpoint,
            key: hmac::Key::new(hmac::HMAC_SHA256, &key),
        })
    }
}

impl Handler<Claimed> for Webhooks {
    async fn handle(&self, Claimed(held): &Claimed) -> Outcome {
        let (job, timestamp) = (&held.job, now_ms() / 1000);
        let signature = hmac::sign(&self.key, format!("{}.{timestamp}.{}", job.id, job.body).as_bytes());
        let sent = self.endpoint.post(job.body.clone(), |request| {
            request
                .header("webhook-id", &job.id)
                .header("webhook-timestamp", timestamp)
                .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)))
        });
        sent.instrument(super::span("webhook", job))
            .await
            .err()
            .unwrap_or(Outcome::Success)
    }
}
