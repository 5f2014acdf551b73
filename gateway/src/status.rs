//! A gateway's health, its gauges and its status page.

use std::sync::Arc;

use plenum_ops::{Admin, Health};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::{Value, json};

use crate::calls::Gateway;
use crate::fleet::{Link, Readiness};
use crate::metrics::Labels;

pub(crate) fn report(admin: &Admin, gateway: &Arc<Gateway>) {
    let gauge = |name, help| admin.metric(name, help, Gauge::<i64>::default());
    let sockets = gauge("gateway_sockets", "Open WebSockets and event streams");
    let socket_limit = gauge("gateway_socket_limit", "The most sockets that this gateway takes");
    let pressure = gauge(
        "gateway_pressure_percent",
        "How far behind the gateway is; at 100 it refuses the audience's requests",
    );
    let ready = gauge("gateway_ready_nodes", "Nodes with a link that can serve");
    let listed = gauge("gateway_listed_nodes", "Nodes that discovery lists");
    let staleness = gauge(
        "gateway_discovery_age_seconds",
        "Time since DNS last gave a whole answer",
    );
    let streams = Family::<Labels, Gauge>::default();
    let streams = admin.metric("gateway_virtual_streams", "Virtual streams to each node", streams);
    let gateway = Arc::downgrade(gateway);
    admin.report("gateway", move || {
        let Some(gateway) = gateway.upgrade() else {
            return (Health::Unready("stopped".into()), json!(null));
        };
        let links = gateway.fleet.links();
        let discovered = gateway.fleet.listed.borrow().clone();
        sockets.set(gateway.sockets.len() as i64);
        socket_limit.set(gateway.sockets.limit as i64);
        pressure.set(gateway.pressure.percent() as i64);
        ready.set(links.iter().filter(|link| link.readiness() == Readiness::Ready).count() as i64);
        listed.set(discovered.nodes.len() as i64);
        staleness.set(discovered.confirmed.elapsed().as_secs() as i64);
        streams.clear();
        let mut nodes = Vec::new();
        for link in &links {
            let gauge = streams.get_or_create(&[("node", link.node.to_string())]);
            gauge.set(link.load().streams as i64);
            nodes.push(describe(link));
        }
        for (node, reason) in gateway.fleet.failures() {
            nodes.push(json!({"address": node, "standing": "unlinked", "reason": reason}));
        }
        let details = json!({
            "sockets": sockets.get(),
            "topics": gateway.hub.topic_count(),
            "pressure_percent": pressure.get(),
            "nodes": nodes,
            "discovery": {"age_seconds": staleness.get(), "error": discovered.error},
        });
        if gateway.sockets.is_draining() {
            return (Health::Unready("draining".into()), details);
        }
        (gateway.fleet.health(), details)
    });
}

fn describe(link: &Link) -> Value {
    let status = link.status();
    let load = link.load();
    json!({
        "address": link.node,
        "standing": link.readiness(),
        "calls": load.calls,
        "streams": load.streams,
        "load": status.streams,
        "capacity": status.capacity,
        "full": status.full,
        "reason": Some(status.unready + &status.degraded).filter(|reason| !reason.is_empty()),
    })
}
