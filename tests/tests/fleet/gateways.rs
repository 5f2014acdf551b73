use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream;
use plenum_tests::deployment::{PORT, UNLIMITED, is_ready};
use plenum_tests::redis::Redis;
use plenum_tests::traffic::Traffic;
use plenum_tests::*;

use crate::{GAP, Load, alone, assert_unnoticed};

async fn crowd(session: &Session, size: usize) -> Vec<(Member, Viewer)> {
    let enter = async |_| {
        let member = session.join().await;
        (member.clone(), member.watch().await)
    };
    stream::iter(0..size).map(enter).buffer_unordered(100).collect().await
}

/// The established connections to a node's link, from the kernel's table.
fn connections_to(node: &deployment::Server) -> usize {
    let std::net::IpAddr::V4(ip) = node.address.ip() else {
        unreachable!("tests use IPv4")
    };
    let (local, table) = (
        format!("{:08X}:{PORT:04X}", u32::from_ne_bytes(ip.octets())),
        node.process.inspect("net/tcp"),
    );
    table
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .filter(|row| row[1] == local && row[3] == "01")
        .count()
}

#[tokio::test]
async fn five_hundred_sockets_share_one_connection_to_each_node() {
    let (_alone, fleet) = (alone().await, Fleet::start(Redis::cluster().await, 2, 2, &[]).await);
    let mut crowds = Vec::new();
    for _ in 0..10 {
        let session = Session::create(&fleet.clients(), json!({})).await;
        crowds.push(crowd(&session, 50).await);
        session.exported().await;
    }
    assert_eq!(fleet.nodes.iter().map(connections_to).collect::<Vec<_>>(), [2, 2]);
    for gateway in &fleet.gateways {
        assert_eq!(
            (
                gateway.metric("gateway_sockets").await,
                gateway.metric("gateway_virtual_streams").await
            ),
            (250.0, 10.0)
        );
    }
}

#[tokio::test]
async fn a_stopping_gateway_sends_its_clients_to_another_in_batches() {
    let (_alone, mut fleet) = (
        alone().await,
        Fleet::start(Redis::single().await, 2, 1, UNLIMITED).await,
    );
    let (crowd, leaving) = (
        crowd(&fleet.gateways[0].session().await, 600).await,
        fleet.gateways[0].client(),
    );
    let load = Load::start(&fleet.clients(), 2).await;
    fleet.gateways[0].process.signal("TERM");
    within(Duration::from_millis(500), "it is unready", async || {
        !is_ready(&leaving).await
    })
    .await;
    let closes = join_all(crowd.into_iter().map(async |(_, mut viewer)| {
        loop {
            if let Err(code) = viewer.read().await {
                assert_eq!(code, 1012);
                return Instant::now();
            }
        }
    }));
    let closes = closes.await;
    assert!(*closes.iter().max().unwrap() - *closes.iter().min().unwrap() > Duration::from_millis(250));
    assert!(
        fleet.gateways[0]
            .process
            .exit_within(Duration::from_secs(30))
            .await
            .success()
    );
    assert!(
        load.finish()
            .await
            .iter()
            .all(|report| report.closes == [1012; 2] && report.snapshots == 0)
    );
}

#[tokio::test]
async fn the_count_recovers_from_a_gateway_that_is_killed_or_frozen() {
    let (_alone, fleet) = (alone().await, Fleet::start(Redis::single().await, 3, 1, &[]).await);
    let session = Session::create(&fleet.clients(), json!({})).await;
    let (mut staff, _crowd) = (session.owner.watch().await, crowd(&session, 30).await);
    staff.until_active(30).await;
    let started = Instant::now();
    fleet.gateways[1].process.signal("KILL");
    fleet.gateways[2].process.signal("STOP");
    staff.until_active(10).await;
    assert!(started.elapsed() < Duration::from_secs(15));
}

#[tokio::test]
async fn five_thousand_leave_and_come_back_at_once() {
    let (_alone, fleet) = (
        alone().await,
        Fleet::start(Redis::single().await, 1, 1, UNLIMITED).await,
    );
    let (session, node) = (fleet.gateways[0].session().await, &fleet.nodes[0]);
    let crowd = crowd(&session, 5000).await;
    let others = Load::start(&fleet.clients(), 1).await;
    let gone: Vec<_> = crowd
        .into_iter()
        .map(|(member, viewer)| (member, viewer.screen))
        .collect();
    until("all have left", async || {
        fleet.gateways[0].metric("gateway_sockets").await == 2.0
    })
    .await;
    assert_unnoticed(&others.finish().await, Duration::from_secs(2));

    let (id, reads) = (
        session.owner.ask("While you were out").await,
        node.metric("node_store_reads_total").await,
    );
    let back = stream::iter(gone).map(async |(member, screen)| Viewer::open(&member, Some(screen)).await);
    let back: Vec<_> = back.buffer_unordered(1000).collect().await;
    assert!(back.iter().all(|viewer| viewer.screen.questions.contains_key(&id)));
    assert!(node.metric("node_store_reads_total").await - reads < 20.0);
    assert!(!fleet.gateways[0].process.log().contains("no link"));
}

#[tokio::test]
async fn stalled_readers_cost_bounded_memory_and_then_get_a_snapshot() {
    let (_alone, fleet) = (
        alone().await,
        Fleet::start(Redis::single().await, 1, 1, UNLIMITED).await,
    );
    let (session, gateway) = (fleet.gateways[0].session().await, &fleet.gateways[0]);
    let (mut stalled, mut healthy) = (crowd(&session, 100).await, crowd(&session, 1).await);
    let (others, before) = (
        Traffic::start(&fleet.clients(), GAP).await,
        gateway.process.memory_megabytes(),
    );
    // 25 MB for each reader, which is more than the kernel and the topic's buffer hold between them.
    let longest = "👨‍👩‍👧‍👦".repeat(500);
    for _ in 0..200 {
        for id in join_all((0..10).map(|_| session.owner.ask(&longest))).await {
            healthy[0].1.until_shown(&id).await;
        }
        healthy[0].1.screen.frames.retain(|frame| frame["type"] == "snapshot");
    }
    let grown = gateway.process.memory_megabytes() - before;
    println!("grown by {grown:.0} MB");
    assert!(grown < 100.0 && healthy[0].1.screen.frames.len() == 1);
    assert_unnoticed(&[others.finish().await], Duration::from_secs(1));

    let (member, viewer) = &mut stalled[0];
    let state = member.state().await;
    viewer
        .until("it has caught up", |screen| {
            screen.frames[1..].iter().any(|frame| frame["type"] == "snapshot")
        })
        .await;
    assert!(viewer.screen.shows(&state));
}
