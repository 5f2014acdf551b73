use std::time::Duration;

use plenum_tests::deployment::{Server, UNLIMITED};
use plenum_tests::redis::Redis;
use plenum_tests::relay::Relay;
use plenum_tests::*;

use crate::{Load, alone, assert_unnoticed};

async fn busier(nodes: &[Server]) -> usize {
    usize::from(nodes[1].metric("node_streams").await > nodes[0].metric("node_streams").await)
}

/// A loaded fleet on a cluster, and its busier node.
async fn loaded() -> (Fleet, Load, usize) {
    let fleet = Fleet::start(Redis::cluster().await, 2, 2, UNLIMITED).await;
    let load = Load::start(&fleet.clients(), 4).await;
    let busier = busier(&fleet.nodes).await;
    (fleet, load, busier)
}

#[tokio::test]
async fn a_node_that_is_told_to_stop_hands_its_sessions_over() {
    let (_alone, (mut fleet, load, node)) = (alone().await, loaded().await);
    fleet.nodes[node].process.signal("TERM");
    assert!(
        fleet.nodes[node]
            .process
            .exit_within(Duration::from_secs(5))
            .await
            .success()
    );
    assert_unnoticed(&load.finish().await, Duration::from_millis(200));
}

#[tokio::test]
async fn a_killed_node_is_replaced() {
    let (_alone, (mut fleet, load, node)) = (alone().await, loaded().await);
    fleet.nodes[node].process.kill();
    assert_unnoticed(&load.finish().await, Duration::from_secs(1));
}

#[tokio::test]
async fn a_frozen_node_is_left_and_does_no_harm_when_it_wakes() {
    let (_alone, (fleet, load, node)) = (alone().await, loaded().await);
    fleet.nodes[node].process.signal("STOP");
    pause(3500).await;
    load.flows().await;
    fleet.nodes[node].process.signal("CONT");
    fleet.gateways[0].until_linked(2).await;
    assert_unnoticed(&load.finish().await, Duration::from_secs(4));
}

/// With one gateway, half the questions have only the key that the gateway makes for them.
#[tokio::test]
async fn a_node_that_is_cut_off_is_left() {
    let (_alone, redis) = (alone().await, Redis::single().await);
    let nodes = [Server::node(&redis, &[]).await, Server::node(&redis, &[]).await];
    let relays = [Relay::to(nodes[0].address).await, Relay::to(nodes[1].address).await];
    let gateway = Server::gateway(&format!("{},{}", relays[0].address, relays[1].address), UNLIMITED).await;
    gateway.until_linked(2).await;
    let load = Load::start(&[gateway.client()], 4).await;
    let busier = busier(&nodes).await;
    relays[busier].set_cut(true);
    until("the node lets its streams go", async || {
        nodes[busier].metric("node_streams").await == 0.0
    })
    .await;
    assert_unnoticed(&load.finish().await, Duration::from_secs(4));
}

#[tokio::test]
async fn a_node_that_loses_redis_gives_up_its_calls_and_no_request_fails() {
    let (_alone, redis) = (alone().await, Redis::single().await);
    let relays = [
        Relay::to(redis.servers[0].address).await,
        Relay::to(redis.servers[0].address).await,
    ];
    let nodes = relays
        .each_ref()
        .map(|relay| Server::spawn("plenum-rpc-node", |it| it.args(["--redis", &relay.address.to_string()])));
    let gateway = Server::gateway(&deployment::addresses(&nodes), UNLIMITED).await;
    gateway.until_linked(2).await;
    let load = Load::start(&[gateway.client()], 4).await;
    relays[busier(&nodes).await].set_cut(true);
    assert_unnoticed(&load.finish().await, Duration::from_secs(6));
    assert_eq!(gateway.metric("gateway_refusals_total").await, 0.0);
}

#[tokio::test]
async fn the_only_node_restarts_and_no_request_fails() {
    let (_alone, mut fleet) = (
        alone().await,
        Fleet::start(Redis::single().await, 1, 1, UNLIMITED).await,
    );
    let load = Load::start(&fleet.clients(), 2).await;
    for _ in 0..3 {
        fleet.nodes[0].process.restart();
        load.flows().await;
    }
    assert_unnoticed(&load.finish().await, Duration::from_secs(3));
    assert_eq!(fleet.gateways[0].metric("gateway_refusals_total").await, 0.0);
}

#[tokio::test]
async fn gateways_that_disagree_about_the_nodes_show_one_order() {
    let (_alone, redis) = (alone().await, Redis::cluster().await);
    let nodes = [Server::node(&redis, &[]).await, Server::node(&redis, &[]).await];
    let mut gateways = Vec::new();
    for node in &nodes {
        gateways.push(Server::gateway(&node.address.to_string(), UNLIMITED).await);
    }
    let clients: Vec<_> = gateways.iter().map(Server::client).collect();
    let load = Load(vec![traffic::Traffic::start(&clients, Duration::from_millis(3)).await])
        .warmed()
        .await;
    until("the nodes have raced", async || {
        nodes[0].metric("node_conflicts_total").await + nodes[1].metric("node_conflicts_total").await > 20.0
    })
    .await;
    for gateway in &clients {
        let owner = load.0[0].session.owner.through(gateway);
        until("both count everyone once", async || {
            owner.state().await["audience"] == json!({"active": 5, "joined": 5})
        })
        .await;
    }
    assert_unnoticed(&load.finish().await, Duration::from_secs(1));
}
