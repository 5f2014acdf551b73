//! A node finds its way back to Redis, and does not hammer it meanwhile.

use std::time::Instant;

use futures_util::future::join_all;
use plenum_tests::redis::Redis;
use plenum_tests::*;

use crate::support::servers::until_reason_holds;
use crate::support::sessions::{exported_texts, until_writable};
use crate::support::tap::Tap;

#[tokio::test]
async fn a_node_reconnects_when_the_primary_behind_a_name_is_demoted() {
    let (old, new) = (redis::Server::start(&[]).await, redis::Server::start(&[]).await);
    let follow = async |replica: &redis::Server, primary: &redis::Server| {
        replica.run::<()>(&format!("REPLICAOF {} {}", primary.address.ip(), redis::PORT));
        until("the replica has synced", async || {
            let info: String = replica.run("INFO replication");
            info.contains("master_link_status:up")
        })
        .await;
    };
    follow(&new, &old).await;
    let name = Tap::to(old.address).await;
    let plenum = AllInOne::start(&["--redis", &format!("redis://{}", name.address)]).await;
    until("the node knows of the replica", async || {
        plenum.server.health().await.1["status"] == "ok"
    })
    .await;
    let session = plenum.server.session().await;
    session.owner.ask("Before").await;

    new.run::<()>("REPLICAOF NO ONE");
    follow(&old, &new).await;
    name.point_at(new.address);
    until_writable(&session.owner).await;
    assert_eq!(exported_texts(&session.owner).await[0], "Before");
    plenum.server.until_ready().await;
}

#[tokio::test]
async fn watched_sessions_back_off_while_their_shard_is_down() {
    const SESSIONS: usize = 40;
    let mut fleet = Fleet::start(Redis::single().await, 1, 1, &[]).await;
    let node = &fleet.nodes[0];
    let sessions = join_all((0..SESSIONS).map(|_| fleet.gateways[0].session())).await;
    let mut viewers = join_all(sessions.iter().map(|session| session.owner.watch())).await;

    fleet.redis.servers[0].process.kill();
    until_reason_holds(node, "Redis").await;
    // A quiet session looks at the store every five seconds, and its first retries may be quick.
    pause(8000).await;
    let (before, started) = (node.metric("node_store_reads_total").await, Instant::now());
    pause(3000).await;
    let reads = node.metric("node_store_reads_total").await - before;
    let rate = reads / SESSIONS as f64 / started.elapsed().as_secs_f64();
    assert!(rate < 4.0, "each session is read {rate:.1} times a second");

    fleet.redis.servers[0].process.restart();
    for (session, viewer) in sessions.iter().zip(&mut viewers) {
        until_writable(&session.owner).await;
        viewer
            .until("it is delivered", |screen| !screen.questions.is_empty())
            .await;
    }
}
