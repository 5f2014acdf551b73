use std::time::Duration;

use futures_util::future::join_all;
use hickory_resolver::proto::op::ResponseCode;
use plenum_tests::deployment::{PORT, Server, UNLIMITED, addresses};
use plenum_tests::dns::{Dns, Zone};
use plenum_tests::redis::Redis;
use plenum_tests::*;

use crate::{Load, alone, assert_unnoticed};

fn zone(nodes: &[Server]) -> Zone {
    Zone::Nodes(nodes.iter().map(|node| node.address).collect())
}

async fn gateway(nodes: &str, dns: &Dns) -> Server {
    Server::gateway(nodes, &[&["--dns-server", &dns.address], UNLIMITED].concat()).await
}

/// Creates sessions and watches each as staff, a hundred to a socket.
async fn watched_sessions(gateway: &Server, hundreds: usize) -> Vec<plenum_client::Socket> {
    let clients = [gateway.client()];
    let fill = async |_| {
        let mut socket = clients[0].socket().await.unwrap();
        for _ in 0..100 {
            socket
                .subscribe(&Session::create(&clients, json!({})).await.owner.token, None)
                .await
                .unwrap();
            while socket.next().await.unwrap()["type"] != "snapshot" {}
        }
        socket
    };
    join_all((0..hundreds).map(fill)).await
}

async fn streams(nodes: &[Server]) -> Vec<f64> {
    join_all(nodes.iter().map(|node| node.metric("node_streams"))).await
}

#[tokio::test]
async fn links_outlast_every_way_in_which_dns_fails() {
    let (_alone, redis) = (alone().await, Redis::single().await);
    let nodes = [Server::node(&redis, &[]).await, Server::node(&redis, &[]).await];
    let failures = [ResponseCode::ServFail, ResponseCode::NXDomain, ResponseCode::NoError].map(Zone::Failing);
    let cases = failures
        .into_iter()
        .chain([Zone::Silent])
        .flat_map(|failure| [(failure.clone(), true), (failure, false)]);
    join_all(cases.map(async |(failure, by_service)| {
        let dns = Dns::start(zone(&nodes)).await;
        let gateway = gateway(
            &if by_service {
                "srv:_plenum._tcp.test".into()
            } else {
                format!("dns:nodes.test:{PORT}")
            },
            &dns,
        )
        .await;
        gateway.until_linked(2).await;
        let load = Load::start(&[gateway.client()], 1).await;
        dns.serve(failure);
        until("the staleness shows", async || {
            gateway.metric("gateway_discovery_age_seconds").await >= 6.0
        })
        .await;
        assert_eq!(gateway.metric("gateway_ready_nodes").await, 2.0);
        dns.serve(zone(&nodes[..1]));
        within(Duration::from_secs(5), "a change is seen", async || {
            gateway.metric("gateway_listed_nodes").await == 1.0
        })
        .await;
        gateway.until_linked(1).await;
        assert_unnoticed(&load.finish().await, Duration::from_secs(1));
    }))
    .await;
}

#[tokio::test]
async fn a_name_that_does_not_resolve_holds_up_no_other() {
    let (_alone, redis) = (alone().await, Redis::single().await);
    let nodes = [
        Server::node(&redis, &[]).await,
        Server::node(&redis, &["--listen", &format!("127.0.0.1:{PORT}")]).await,
    ];
    let dns = Dns::start(zone(&nodes[..1])).await;
    let gateway = gateway(&format!("nodes.test:{PORT},missing.test:{PORT},localhost:{PORT}"), &dns).await;
    gateway.until_linked(2).await;
    dns.serve(Zone::Nodes(vec![(process::own_address(), PORT).into()]));
    until("the old address is dropped", async || {
        gateway.metric("gateway_ready_nodes").await == 1.0
    })
    .await;
    assert_eq!(gateway.metric("gateway_listed_nodes").await, 2.0);
}

#[tokio::test]
async fn a_node_with_only_an_ipv6_address_is_found() {
    let (_alone, redis) = (alone().await, Redis::single().await);
    let address = std::net::TcpListener::bind("[::1]:0").unwrap().local_addr().unwrap();
    let _node = Server::node(&redis, &["--listen", &address.to_string()]).await;
    let dns = Dns::start(Zone::Nodes(vec![address])).await;
    gateway(&format!("dns:nodes.test:{}", address.port()), &dns)
        .await
        .session()
        .await
        .owner
        .ask("Why?")
        .await;
}

#[tokio::test]
async fn new_nodes_take_their_share_gradually() {
    let (_alone, redis) = (alone().await, Redis::single().await);
    let nodes = join_all((0..4).map(|_| Server::node(&redis, &[]))).await;
    let dns = Dns::start(zone(&nodes[..2])).await;
    let gateway = gateway(&format!("dns:nodes.test:{PORT}"), &dns).await;
    gateway.until_linked(2).await;
    let (_sockets, load) = (
        watched_sessions(&gateway, 4).await,
        Load::start(&[gateway.client()], 6).await,
    );
    dns.serve(zone(&nodes));
    gateway.until_linked(4).await;
    pause(1000).await;
    assert!(
        streams(&nodes[2..]).await.iter().sum::<f64>() < 80.0,
        "they moved all at once"
    );
    pause(10_000).await;
    let shares = streams(&nodes).await;
    assert!(shares.iter().all(|share| (60.0..150.0).contains(share)), "{shares:?}");
    assert_unnoticed(&load.finish().await, Duration::from_secs(1));
    assert!(gateway.metric("gateway_sockets").await >= 4.0);
}

#[tokio::test]
async fn a_small_node_is_never_overfilled() {
    let (_alone, redis) = (alone().await, Redis::single().await);
    let nodes = join_all(
        ["100", "400", "400", "400"].map(async |capacity| Server::node(&redis, &["--max-streams", capacity]).await),
    )
    .await;
    let gateway = Server::gateway(&addresses(&nodes), &[]).await;
    gateway.until_linked(4).await;
    let watching = async {
        loop {
            assert!(nodes[0].metric("node_streams").await <= 100.0);
        }
    };
    let _sockets = tokio::select! {
        sockets = watched_sessions(&gateway, 10) => sockets,
        never = watching => never,
    };
    let shares = streams(&nodes).await;
    println!("streams on each node: {shares:?}");
    let mean = shares[1..].iter().sum::<f64>() / 3.0;
    assert!(shares[0] <= 100.0 && shares[1..].iter().all(|share| *share <= mean * 1.25) && mean >= 295.0);

    // With no room anywhere, sessions are still served.
    let _more = watched_sessions(&gateway, 4).await;
}
