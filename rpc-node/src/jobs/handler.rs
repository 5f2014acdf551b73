//! One try at a job: runs it, and keeps and logs the reason if it fails.

use std::sync::Arc;

use backpressure::{Handler, Outcome};
use plenum_ops::{Occasionally, trace};
use tracing::Instrument;

use super::JobKind;
use super::endpoint::{Endpoint, Failure};
use super::metrics::Observed;
use super::queue::Claimed;
use crate::room::Rooms;

pub(super) struct JobHandler {
    pub(super) kind: JobKind,
    pub(super) endpoint: Endpoint,
    pub(super) rooms: Arc<Rooms>,
    pub(super) observed: Arc<Observed>,
    pub(super) warnings: Occasionally,
}

impl Handler<Claimed> for JobHandler {
    async fn handle(&self, claimed: &Claimed) -> Outcome {
        let job = &claimed.held.job;
        let span = tracing::info_span!(target: trace::TARGET, "job", otel.name = self.kind.span_name(), job.id);
        let running = self.kind.run(job, &self.endpoint, &self.rooms);
        let Err(Failure { outcome, reason }) = running.instrument(trace::follow(span, &job.trace)).await else {
            return Outcome::Success;
        };
        if self.warnings.is_due() {
            tracing::warn!(queue = self.kind.queue().0, job.id, reason, "a job failed");
        }
        *self.observed.last_failure.lock() = Some(reason.clone());
        *claimed.failure.lock() = reason;
        outcome
    }
}
