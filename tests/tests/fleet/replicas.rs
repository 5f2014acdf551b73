//! A replica that has stopped can't be promoted, so writes need not wait until the cluster gives up on it.

use std::time::Duration;

use plenum_tests::deployment::UNLIMITED;
use plenum_tests::redis::{Redis, Server};
use plenum_tests::traffic::Traffic;
use plenum_tests::*;

use crate::{GAP, Load, alone, assert_unnoticed};

/// The second that a WAIT already under way may take, and as long again to notice.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The first shard's primary and replica, and a member of another.
const PRIMARY: usize = 0;
const REPLICA: usize = 3;
const WITNESS: usize = 1;

/// Traffic on the first shard of a cluster that is slow to notice a missing member.
async fn loaded() -> (Fleet, Load) {
    let fleet = Fleet::start(Redis::cluster().await, 2, 2, UNLIMITED).await;
    for server in &fleet.redis.servers {
        server.run::<()>("CONFIG SET cluster-node-timeout 8000");
    }
    let session = loop {
        let session = Session::create(&fleet.clients(), json!({})).await;
        if fleet.redis.holders(fleet.redis.slot_of(&session.id), WITNESS)[0] == PRIMARY {
            break session;
        }
    };
    let traffic = Traffic::in_session(session, &fleet.clients(), GAP).await;
    (fleet, Load(vec![traffic]).warmed().await)
}

async fn stop(server: &mut Server) {
    // Redis turns a stop down while it writes its first append-only file.
    until("it may stop", async || {
        let info: String = server.run("INFO persistence");
        info.contains("aof_rewrite_in_progress:0") && info.contains("aof_rewrite_scheduled:0")
    })
    .await;
    server.process.signal("TERM");
    server.process.exit_within(PATIENCE).await;
}

#[tokio::test]
async fn a_stopped_replica_is_not_waited_for() {
    let _alone = alone().await;
    let (mut fleet, load) = loaded().await;
    stop(&mut fleet.redis.servers[REPLICA]).await;
    load.flows().await;
    until("the node says so", async || {
        fleet.nodes[0].health().await.1["status"] == "degraded"
    })
    .await;
    assert_unnoticed(&load.finish().await, LONGEST_PAUSE);
}

#[tokio::test]
async fn a_primary_that_hands_over_and_stops_is_not_waited_for() {
    let _alone = alone().await;
    let (mut fleet, load) = loaded().await;
    fleet.redis.servers[REPLICA].run::<()>("CLUSTER FAILOVER");
    until("the two have changed places", async || {
        fleet.redis.holders(0, WITNESS) == [REPLICA, PRIMARY]
    })
    .await;
    load.flows().await;
    stop(&mut fleet.redis.servers[PRIMARY]).await;
    load.flows().await;
    assert_unnoticed(&load.finish().await, LONGEST_PAUSE);
}
