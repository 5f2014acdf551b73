//! How the node is, for gateways and for the admin listener.

use std::sync::Arc;

use itertools::Itertools;
use plenum_ops::{Admin, Health};
use plenum_proto::link::NodeStatus;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::json;

use super::Links;

impl Links {
    pub(super) fn health(&self) -> Health {
        if self.draining.is_cancelled() {
            return Health::Unready("draining".into());
        }
        self.store_health()
    }

    /// A node serves while any shard does: every node would fail the sessions of a dead shard alike.
    fn store_health(&self) -> Health {
        let shards = self.rooms.store.shards();
        let mut reasons = shards.iter().filter_map(|shard| match &shard.health {
            Health::Ok => None,
            Health::Degraded(reason) | Health::Unready(reason) => Some(reason),
        });
        let reasons = reasons.join("; ");
        if shards.iter().all(|shard| matches!(shard.health, Health::Unready(_))) {
            Health::Unready(reasons)
        } else if reasons.is_empty() {
            Health::Ok
        } else {
            Health::Degraded(reasons)
        }
    }

    pub(super) fn status(&self) -> NodeStatus {
        let mut status = self.capacity.status();
        status.draining = self.draining.is_cancelled();
        match self.store_health() {
            Health::Ok => {}
            Health::Degraded(reason) => status.degraded = reason,
            Health::Unready(reason) => status.unready = reason,
        }
        status
    }

    pub(crate) fn report(self: &Arc<Self>, admin: &Admin) {
        let gauge = |name, help| admin.metric(name, help, Gauge::<i64>::default());
        let rooms = gauge("node_rooms", "Sessions held in memory");
        let streams = gauge("node_streams", "Virtual streams open on this node");
        let capacity = gauge("node_stream_capacity", "The most virtual streams that this node takes");
        let degraded = gauge("node_degraded_shards", "Shards that have no replica, or are full");
        let failing = gauge("node_failing_shards", "Shards that do not take or confirm writes");
        // The admin listener outlives the node, and must not keep its store open.
        let links = Arc::downgrade(self);
        admin.report("node", move || {
            let Some(links) = links.upgrade() else {
                return (Health::Unready("stopped".into()), json!(null));
            };
            let shards = links.rooms.store.shards();
            let count = |is_so: fn(&Health) -> bool| shards.iter().filter(|shard| is_so(&shard.health)).count() as i64;
            let load = links.capacity.status();
            rooms.set(links.rooms.len() as i64);
            streams.set(load.streams.into());
            capacity.set(load.capacity.into());
            degraded.set(count(|health| matches!(health, Health::Degraded(_))));
            failing.set(count(|health| matches!(health, Health::Unready(_))));
            let shards = shards
                .iter()
                .map(|shard| json!({"name": shard.name, "replicas": shard.replicas, "health": shard.health}));
            let details = json!({
                "rooms": rooms.get(),
                "streams": load.streams,
                "capacity": load.capacity,
                "full": load.full,
                "links": links.readers.len(),
                "shards": shards.collect_vec(),
            });
            (links.health(), details)
        });
    }
}
