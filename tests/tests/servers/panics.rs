//! A session that panics on every node costs only itself.

use std::time::Duration;

use futures_util::future::join_all;
use plenum_tests::deployment::{Server, UNLIMITED, addresses};
use plenum_tests::redis::Redis;
use plenum_tests::traffic::Traffic;
use plenum_tests::*;

#[tokio::test]
async fn a_session_that_panics_on_every_node_is_logged_and_counted_and_the_others_go_on() {
    let redis = Redis::single().await;
    let start = |_| {
        Server::spawn("examples/panicking_node", |command| {
            command.args(["--redis", &redis.urls()])
        })
        .ready()
    };
    let nodes = join_all((0..2).map(start)).await;
    // A gateway for each node, so that every session is on both.
    let gateways = join_all(
        nodes
            .chunks(1)
            .map(async |node| Server::gateway(&addresses(node), UNLIMITED).await),
    )
    .await;
    let clients: Vec<_> = gateways.iter().map(Server::client).collect();
    let traffic = Traffic::start(&clients, Duration::from_millis(50)).await;
    let poisoned = gateways[0].session().await;
    let _watching = poisoned.owner.watch().await;

    let asked = poisoned
        .owner
        .outcome("POST /questions", json!({"text": "poison"}))
        .await;
    assert_eq!(asked, "503 unavailable");
    for (node, client) in nodes.iter().zip(&clients) {
        assert_eq!(
            poisoned.owner.through(client).outcome("GET", Value::Null).await,
            "503 unavailable"
        );
        assert!(node.metric("panics_total").await >= 1.0);
        let names_it = |line: &str| line.contains("panicked") && line.contains(&poisoned.id);
        until("the log names the session", async || {
            node.process.log().lines().any(names_it)
        })
        .await;
        assert!(!node.process.log().contains("poison"));
    }
    traffic.flows(20).await;
    let report = traffic.finish().await;
    assert!(report.closes.is_empty() && report.snapshots == 0, "{report:?}");

    gateways[0].operate(&["session", "erase", &poisoned.id]).await;
    assert_eq!(
        poisoned.owner.outcome("GET", Value::Null).await,
        "404 session_not_found"
    );
}
