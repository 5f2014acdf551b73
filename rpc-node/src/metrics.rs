//! A node's metrics and its status page.

use std::sync::Arc;

use plenum_ops::{Admin, Health, latency_histogram};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use serde_json::json;

use crate::link::Links;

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

pub(crate) fn report(admin: &Admin, links: &Arc<Links>) {
    let gauge = |name, help| admin.metric(name, help, Gauge::<i64>::default());
    let rooms = gauge("node_rooms", "Sessions held in memory");
    let streams = gauge("node_streams", "Virtual streams open on this node");
    let capacity = gauge("node_stream_capacity", "The most virtual streams that this node takes");
    let degraded = gauge("node_degraded_shards", "Shards that have no replica, or are full");
    let failing = gauge("node_failing_shards", "Shards that do not take or confirm writes");
    // The admin listener outlives the node, and must not keep its store open.
    let links = Arc::downgrade(links);
    admin.report("node", move || {
        let Some(links) = links.upgrade() else {
            return (Health::Unready("stopped".into()), json!(null));
        };
        let (shards, (open, limit, full)) = (links.rooms.store.shards(), links.capacity.load());
        rooms.set(links.rooms.len() as i64);
        streams.set(open.into());
        capacity.set(limit.into());
        degraded.set(
            shards
                .iter()
                .filter(|shard| matches!(shard.health, Health::Degraded(_)))
                .count() as i64,
        );
        failing.set(
            shards
                .iter()
                .filter(|shard| matches!(shard.health, Health::Unready(_)))
                .count() as i64,
        );
        let shards = shards
            .iter()
            .map(|shard| json!({"name": shard.name, "replicas": shard.replicas, "health": shard.health}));
        let details = json!({
            "rooms": rooms.get(), "streams": open, "capacity": limit, "full": full, "links": links.readers.len(),
            "shards": shards.collect::<Vec<_>>(),
        });
        (links.health(), details)
    });
}
