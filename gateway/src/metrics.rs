//! A gateway's metrics and its status page. Labels are error codes and node addresses, so they are bounded.

use std::sync::Arc;
use std::time::Duration;

use plenum_ops::{Admin, Health, latency_histogram};
use plenum_proto::Code;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use serde_json::json;

use crate::Gateway;

type Labels = [(&'static str, String); 1];

pub(crate) struct Metrics {
    pub(crate) delivery_seconds: Histogram,
    request_seconds: Histogram,
    refusals: Family<Labels, Counter>,
}

impl Metrics {
    pub(crate) fn new(admin: &Admin) -> Self {
        let refusals: Family<Labels, Counter> = admin.metric(
            "gateway_refusals",
            "Requests and frames refused, by cause",
            Family::default(),
        );
        // From the start, or a rate would miss the first of each.
        for code in [Code::RateLimited, Code::Overloaded, Code::Unavailable] {
            drop(refusals.get_or_create(&[("code", code.to_string())]));
        }
        let delivery = "From a question reaching its node until the last socket that watches has been sent it";
        Self {
            delivery_seconds: admin.metric("gateway_delivery_seconds", delivery, latency_histogram()),
            request_seconds: admin.metric(
                "gateway_request_seconds",
                "Time to answer an HTTP request",
                latency_histogram(),
            ),
            refusals,
        }
    }

    pub(crate) fn answered(&self, refusal: Option<Code>, took: Duration) {
        self.request_seconds.observe(took.as_secs_f64());
        refusal.into_iter().for_each(|code| self.refused(code));
    }

    pub(crate) fn refused(&self, code: Code) {
        self.refusals.get_or_create(&[("code", code.to_string())]).inc();
    }
}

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
    let streams = admin.metric(
        "gateway_virtual_streams",
        "Virtual streams to each node",
        Family::<Labels, Gauge>::default(),
    );
    let gateway = Arc::downgrade(gateway);
    admin.report("gateway", move || {
        let Some(gateway) = gateway.upgrade() else {
            return (Health::Unready("stopped".into()), json!(null));
        };
        let (links, discovered) = (gateway.fleet.links(), gateway.fleet.listed.borrow().clone());
        sockets.set(gateway.sockets.len() as i64);
        socket_limit.set(gateway.sockets.limit as i64);
        pressure.set(gateway.pressure.percent() as i64);
        ready.set(
            links
                .iter()
                .filter(|link| link.standing() == crate::fleet::Standing::Ready)
                .count() as i64,
        );
        listed.set(discovered.nodes.len() as i64);
        staleness.set(discovered.confirmed.elapsed().as_secs() as i64);
        streams.clear();
        let linked = links.iter().map(|link| {
            let (status, (calls, ours)) = (link.status(), link.load());
            streams
                .get_or_create(&[("node", link.node.to_string())])
                .set(ours as i64);
            json!({
                "address": link.node, "standing": link.standing(), "calls": calls, "streams": ours,
                "load": status.streams, "capacity": status.capacity, "full": status.full,
                "reason": Some(status.unready + &status.degraded).filter(|reason| !reason.is_empty()),
            })
        });
        let unlinked = gateway
            .fleet
            .failures()
            .into_iter()
            .map(|(node, reason)| json!({"address": node, "standing": "unlinked", "reason": reason}));
        let details = json!({
            "sockets": sockets.get(), "topics": gateway.hub.topic_count(), "pressure_percent": pressure.get(),
            "nodes": linked.chain(unlinked).collect::<Vec<_>>(),
            "discovery": {"age_seconds": staleness.get(), "error": discovered.error},
        });
        (
            if gateway.sockets.is_draining() {
                Health::Unready("draining".into())
            } else {
                gateway.fleet.health()
            },
            details,
        )
    });
}
