//! With no certificates given, the link is still private, and the public learns nothing of what is behind a gateway.

use std::time::Duration;

use plenum_tests::deployment::{Server, http};
use plenum_tests::redis::Redis;
use plenum_tests::*;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::files::places_of;
use crate::support::servers::until_reason_holds;
use crate::support::tap::Tap;

#[tokio::test]
async fn no_text_crosses_in_the_clear() {
    let redis = Redis::single().await;
    let node = Server::node(&redis, &[]).await;
    let tap = Tap::to(node.address).await;
    let gateway = Server::gateway(&tap.address.to_string(), &[]).await;
    let session = Session::create(&[gateway.client()], json!({"title": "marker-title"})).await;
    let mut viewer = session.join().await.watch().await;
    viewer.until_shown(&session.owner.ask("marker-question").await).await;
    session.exported().await;

    let recordings = tap.recordings();
    assert!(!recordings.is_empty());
    for recording in recordings {
        assert_eq!(places_of("marker-", &recording.sent).len(), 0);
        assert_eq!(places_of("marker-", &recording.answered).len(), 0);
    }
}

#[tokio::test]
async fn recorded_bytes_do_nothing_when_they_are_sent_again() {
    let fleet = Fleet::start(Redis::single().await, 1, 1, &[]).await;
    let node = &fleet.nodes[0];
    let tap = Tap::to(node.address).await;
    let tapped = Server::gateway(&tap.address.to_string(), &[]).await;
    let session = tapped.session().await;
    session.owner.ask("Why?").await;
    let recordings = tap.recordings();
    drop(tapped);
    let owner = session.owner.through(&fleet.gateways[0].client());
    owner.does("DELETE").await;

    let calls = node.metric("node_calls_total").await;
    for recording in recordings {
        let (mut answers, mut sender) = TcpStream::connect(node.address).await.unwrap().into_split();
        // The node may hang up at any point.
        let _ = sender.write_all(&recording.sent).await;
        let mut ignored = tokio::io::sink();
        let _ = tokio::time::timeout(Duration::from_secs(2), tokio::io::copy(&mut answers, &mut ignored)).await;
    }
    assert_eq!(node.metric("node_calls_total").await, calls);
    assert_eq!(owner.outcome("GET", Value::Null).await, "404 session_not_found");
}

#[tokio::test]
async fn a_gateway_with_another_secret_is_refused_and_told_why() {
    let redis = Redis::single().await;
    let node = Server::node(&redis, &[]).await;
    let gateway = Server::spawn("plenum-gateway", |command| {
        command.args(["--nodes", &node.address.to_string()]);
        command.env("PLENUM_SECRET", "another-secret-for-tests-of-32-bytes")
    });
    assert_eq!(until_reason_holds(&gateway, "PLENUM_SECRET").await["status"], "unready");
}

async fn public_readiness(gateway: &Server) -> (u16, Value) {
    let request = http().build().unwrap().get(format!("{}/readyz", gateway.url()));
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

#[tokio::test]
async fn the_public_readyz_holds_only_the_status() {
    let mut fleet = Fleet::start(Redis::single().await, 1, 1, &[]).await;
    let gateway = &fleet.gateways[0];
    until_reason_holds(gateway, "has no replica").await;
    assert_eq!(public_readiness(gateway).await, (200, json!({"status": "degraded"})));

    fleet.nodes[0].process.kill();
    until("the gateway is unready", async || gateway.health().await.0 == 503).await;
    assert!(gateway.health().await.1["reason"].is_string());
    assert_eq!(public_readiness(gateway).await, (503, json!({"status": "unready"})));
}
