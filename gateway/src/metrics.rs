//! What a gateway counts. The only label is an error code, so it is bounded.

use std::time::Duration;

use plenum_api::ErrorCode;
use plenum_ops::{Admin, latency_histogram};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;

pub(crate) type Labels = [(&'static str, String); 1];

pub(crate) struct Metrics {
    pub(crate) delivery_seconds: Histogram,
    request_seconds: Histogram,
    refusals: Family<Labels, Counter>,
}

impl Metrics {
    pub(crate) fn new(admin: &Admin) -> Self {
        let refusals = Family::<Labels, Counter>::default();
        // From the start, or a rate would miss the first of each.
        for code in [ErrorCode::RateLimited, ErrorCode::Overloaded, ErrorCode::Unavailable] {
            drop(refusals.get_or_create(&[("code", code.to_string())]));
        }
        let histogram = |name, help| admin.metric(name, help, latency_histogram());
        Self {
            refusals: admin.metric("gateway_refusals", "Requests and frames refused, by cause", refusals),
            delivery_seconds: histogram(
                "gateway_delivery_seconds",
                "From a question reaching its node until the last socket that watches has been sent it",
            ),
            request_seconds: histogram("gateway_request_seconds", "Time to answer an HTTP request"),
        }
    }

    pub(crate) fn answered(&self, refusal: Option<ErrorCode>, took: Duration) {
        self.request_seconds.observe(took.as_secs_f64());
        if let Some(code) = refusal {
            self.refused(code);
        }
    }

    pub(crate) fn refused(&self, code: ErrorCode) {
        self.refusals.get_or_create(&[("code", code.to_string())]).inc();
    }
}
