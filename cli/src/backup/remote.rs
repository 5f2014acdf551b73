//! The deployment's routes for backups. Each request is tried again for about as long as a failover takes.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, bail};
use plenum_api::operator::{RestoreOutcome, Restored, SessionPage};
use plenum_api::{ErrorCode, SessionId};
use plenum_client::{Error, Method};

use super::spool::Spool;
use crate::operator::Operator;

const MOST_TRIES: u32 = 10;
const PAUSES: RangeInclusive<Duration> = Duration::from_millis(250)..=Duration::from_secs(4);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);
const SESSIONS: &str = "/v1/operator/sessions";

#[derive(Clone)]
pub(super) struct Remote {
    operator: Operator,
    /// Until a connection has been made, a failure to make one means a wrong address, which no retry mends.
    was_reached: Arc<AtomicBool>,
}

impl Remote {
    pub(super) fn new(operator: Operator) -> Self {
        Self {
            operator,
            was_reached: Arc::default(),
        }
    }

    pub(super) async fn list(&self, page: Option<&str>) -> anyhow::Result<SessionPage> {
        let mut path = SESSIONS.to_owned();
        if let Some(page) = page {
            path.push_str("?page=");
            path.extend(form_urlencoded::byte_serialize(page.as_bytes()));
        }
        let attempt = || {
            let request = self.operator.for_deployment().request(Method::GET, &path);
            async { Ok(request.parse().await?) }
        };
        self.retry(attempt).await.context("cannot list the sessions")
    }

    pub(super) async fn download(&self, session: SessionId, spool_folder: &Path) -> anyhow::Result<Spool> {
        let path = format!("{SESSIONS}/{session}/backup");
        let attempt = || async {
            let request = self.operator.for_session(session).request(Method::GET, &path);
            let mut response = request.response().await?;
            let mut spool = Spool::new(spool_folder);
            while let Some(piece) = response.chunk().await.map_err(Error::from)? {
                spool.write_all(&piece)?;
            }
            Ok(spool)
        };
        let downloaded = self.retry(attempt).await;
        downloaded.with_context(|| format!("cannot back up session {session}"))
    }

    pub(super) async fn upload(&self, session: SessionId, body: &Spool) -> anyhow::Result<RestoreOutcome> {
        let path = format!("{SESSIONS}/{session}");
        let attempt = || async {
            let request = self.operator.for_session(session).request(Method::PUT, &path);
            let request = request.header("content-type", "application/octet-stream");
            let request = request.header("content-length", &body.length().to_string());
            let restored: Restored = request.body(body.body()).parse().await?;
            Ok(restored.outcome)
        };
        let uploaded = self.retry(attempt).await;
        uploaded.with_context(|| format!("cannot restore session {session}"))
    }

    async fn retry<T, F>(&self, attempt: impl Fn() -> F) -> anyhow::Result<T>
    where
        F: Future<Output = anyhow::Result<T>>,
    {
        let mut tries = 0;
        loop {
            tries += 1;
            let error = match attempt().await {
                Ok(answer) => {
                    self.was_reached.store(true, Relaxed);
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let Some(least_pause) = error.downcast_ref().and_then(|error| self.least_pause(error)) else {
                return Err(error);
            };
            if tries == MOST_TRIES {
                bail!("gave up after {tries} tries: {}", error.root_cause());
            }
            let pause = plenum_ops::backoff(tries, PAUSES, &mut rand::rng());
            tokio::time::sleep(pause.max(least_pause)).await;
        }
    }

    /// Gives none if another try would not help.
    fn least_pause(&self, error: &Error) -> Option<Duration> {
        match error {
            Error::Unanswered(error) if error.is_builder() => None,
            Error::Unanswered(error) if error.is_connect() => self.was_reached.load(Relaxed).then_some(Duration::ZERO),
            Error::Unanswered(_) => {
                self.was_reached.store(true, Relaxed);
                Some(Duration::ZERO)
            }
            Error::Refused { retry_after, .. } => {
                self.was_reached.store(true, Relaxed);
                let pause = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
                error.is_transient().then_some(pause)
            }
        }
    }
}

/// The code with which the server refused, if it did.
pub(super) fn refusal(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref().and_then(Error::code)
}
