use std::time::{Duration, Instant};

use futures_util::future::join_all;
use plenum_tests::deployment::UNLIMITED;
use plenum_tests::redis::Redis;
use plenum_tests::traffic::Traffic;
use plenum_tests::*;

use crate::{GAP, Load, alone, assert_unnoticed};

const SECOND: Duration = Duration::from_secs(1);
/// The first shard's primary and replica, and a member of another.
const PRIMARY: usize = 0;
const REPLICA: usize = 3;
const WITNESS: usize = 1;

async fn session_on(fleet: &Fleet, primary: usize) -> Session {
    loop {
        let session = Session::create(&fleet.clients(), json!({})).await;
        if fleet.redis.holders(fleet.redis.slot_of(&session.id), WITNESS)[0] == primary {
            return session;
        }
    }
}

/// A fleet with traffic in one session on each shard, in order.
async fn loaded() -> (Fleet, Load) {
    let (fleet, mut load) = (
        Fleet::start(Redis::cluster().await, 2, 2, UNLIMITED).await,
        Load(Vec::new()),
    );
    for primary in 0..3 {
        load.0
            .push(Traffic::in_session(session_on(&fleet, primary).await, &fleet.clients(), GAP).await);
    }
    (fleet, load.warmed().await)
}

async fn until_promoted(fleet: &Fleet) {
    until("the replica is promoted", async || {
        fleet.redis.holders(0, WITNESS)[0] == REPLICA
    })
    .await;
}

async fn assert_only_its_shard_paused(load: Load, failover: Duration) {
    let reports = load.finish().await;
    println!("Redis's own failover: {failover:?}");
    assert_unnoticed(&reports[..1], failover + SECOND);
    assert_unnoticed(&reports[1..], SECOND / 2);
}

#[tokio::test]
async fn a_killed_primary_pauses_only_its_shard_which_is_then_degraded() {
    let (_alone, (mut fleet, load)) = (alone().await, loaded().await);
    assert_eq!(fleet.nodes[0].health().await, (200, json!({"status": "ok"})));
    let started = Instant::now();
    fleet.redis.servers[PRIMARY].process.kill();
    until_promoted(&fleet).await;
    assert_only_its_shard_paused(load, started.elapsed()).await;
    until("the node says so", async || {
        fleet.nodes[0].metric("node_degraded_shards").await == 1.0
    })
    .await;
    for server in [&fleet.nodes[0], &fleet.gateways[0]] {
        let (status, health) = server.health().await;
        assert_eq!((status, &health["status"]), (200, &json!("degraded")));
    }
    fleet.redis.servers[PRIMARY].process.restart();
    until("it is whole again", async || {
        fleet.nodes[0].health().await.1["status"] == "ok"
    })
    .await;
}

#[tokio::test]
async fn a_frozen_primary_does_no_harm_when_it_wakes() {
    let (_alone, (fleet, load)) = (alone().await, loaded().await);
    let started = Instant::now();
    fleet.redis.servers[PRIMARY].process.signal("STOP");
    until_promoted(&fleet).await;
    let failover = started.elapsed();
    load.flows().await;
    fleet.redis.servers[PRIMARY].process.signal("CONT");
    fleet.redis.until_whole().await;
    assert_only_its_shard_paused(load, failover).await;
}

#[tokio::test]
async fn a_primary_is_failed_over_by_hand() {
    let (_alone, (fleet, load)) = (alone().await, loaded().await);
    let started = Instant::now();
    fleet.redis.servers[REPLICA].run::<()>("CLUSTER FAILOVER");
    until_promoted(&fleet).await;
    assert_only_its_shard_paused(load, started.elapsed()).await;
}

#[tokio::test]
async fn nothing_is_acknowledged_or_shown_while_replication_is_cut() {
    let (_alone, (fleet, load)) = (alone().await, loaded().await);
    let (primary, replica) = (&fleet.redis.servers[PRIMARY], &fleet.redis.servers[REPLICA]);
    replica.run::<()>("CONFIG SET masteruser nobody masterauth wrong");
    primary.run::<()>("CLIENT KILL TYPE replica");
    pause(200).await;
    let acknowledged = load.0[0].acknowledged();
    tokio::time::sleep(GAP * 60).await;
    assert_eq!(load.0[0].acknowledged(), acknowledged);
    replica.run::<()>("CLUSTER FAILOVER TAKEOVER");
    load.0[0].flows(160).await;
    assert_unnoticed(&load.finish().await, SECOND * 5);
}

#[tokio::test]
async fn live_sessions_move_to_a_new_shard() {
    let (_alone, (mut fleet, load)) = (alone().await, loaded().await);
    let new = fleet.redis.add_shard().await;
    load.0.iter().for_each(Traffic::forget_pauses);
    // The first stays half moved for longer than a pause may last.
    for (traffic, halfway) in load.0.iter().zip([SECOND * 2, Duration::ZERO, Duration::ZERO]) {
        fleet
            .redis
            .move_slot(fleet.redis.slot_of(&traffic.session.id), new, halfway)
            .await;
    }
    assert_unnoticed(&load.finish().await, SECOND);
    assert!(fleet.redis.servers[new].run::<usize>("DBSIZE") >= 12);
}

#[tokio::test]
async fn clients_are_told_when_redis_comes_back_empty() {
    let (_alone, mut fleet) = (
        alone().await,
        Fleet::start(Redis::single().await, 1, 1, &["--request-timeout", "1"]).await,
    );
    let session = fleet.gateways[0].session().await;
    let member = session.join().await;
    let mut viewer = member.watch().await;
    let server = &mut fleet.redis.servers[0];
    server.process.kill();
    until("all are unready", async || {
        join_all([fleet.nodes[0].health(), fleet.gateways[0].health()])
            .await
            .iter()
            .all(|it| it.0 == 503)
    })
    .await;
    assert!(text(&fleet.gateways[0].health().await.1["reason"]).contains("Redis"));
    // More than the allowance, of which a 503 spends none.
    for _ in 0..2 {
        let refusals = join_all((0..12).map(|_| member.outcome("POST /questions", json!({"text": "Why?"})))).await;
        assert_eq!(refusals, ["503 unavailable"; 12]);
    }
    server
        .process
        .command()
        .args(["--appendonly", "no", "--dbfilename", "none.rdb"]);
    server.process.restart();
    viewer
        .until("the stream ends", |screen| screen.error["code"] == "session_not_found")
        .await;
    assert_eq!(member.outcome("GET", Value::Null).await, "404 session_not_found");
    fleet.gateways[0].session().await;
}
