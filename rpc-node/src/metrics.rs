//! What a node's rooms count.

use plenum_ops::{Admin, latency_histogram};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::Histogram;

pub(crate) struct Metrics {
    pub(crate) calls: Counter,
    pub(crate) entries: Counter,
    pub(crate) commit_seconds: Histogram,
    pub(crate) conflicts: Counter,
    pub(crate) store_reads: Counter,
    pub(crate) store_errors: Counter,
    pub(crate) snapshots: Counter,
}

impl Metrics {
    pub(crate) fn new(admin: &Admin) -> Self {
        let counter = |name, help| admin.metric(name, help, Counter::default());
        Self {
            calls: counter("node_calls", "Commands received from gateways"),
            entries: counter("node_entries", "Entries stored, each holding one or more commands"),
            commit_seconds: admin.metric(
                "node_commit_seconds",
                "Time to decide and store an entry",
                latency_histogram(),
            ),
            conflicts: counter(
                "node_conflicts",
                "Batches decided again because another node wrote first",
            ),
            store_reads: counter("node_store_reads", "Reads of a session's log"),
            store_errors: counter("node_store_errors", "Times that a room lost touch with the store"),
            snapshots: counter("node_snapshots", "Snapshots stored"),
        }
    }
}
