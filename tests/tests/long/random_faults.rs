//! One fault after another, in an order that `PLENUM_SOAK_SEED` decides, with the history checked at the end.

use std::time::Duration;

use futures_util::future::join_all;
use plenum_tests::deployment::{Server, UNLIMITED};
use plenum_tests::redis::Redis;
use plenum_tests::traffic::Traffic;
use plenum_tests::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::setting;

async fn upset(server: &mut Server, rng: &mut StdRng) {
    match rng.random_range(0..3) {
        0 => {
            server.process.signal("TERM");
            assert!(server.process.exit_within(Duration::from_secs(30)).await.success());
            server.process.restart();
        }
        1 => server.process.restart(),
        _ => {
            server.process.signal("STOP");
            pause(rng.random_range(100..5000)).await;
            server.process.signal("CONT");
        }
    }
}

async fn upset_shard(redis: &mut Redis, slot: u16, rng: &mut StdRng) {
    let [primary, replica] = redis.holders(slot, 0)[..] else {
        unreachable!("the cluster is whole")
    };
    let victim = if rng.random_bool(0.75) { primary } else { replica };
    match rng.random_range(0..4) {
        0 => {
            redis.servers[victim].process.kill();
            pause(rng.random_range(0..5000)).await;
            redis.servers[victim].process.restart();
        }
        1 => {
            redis.servers[victim].process.signal("STOP");
            pause(rng.random_range(100..5000)).await;
            redis.servers[victim].process.signal("CONT");
        }
        2 => redis.servers[replica].run("CLUSTER FAILOVER"),
        _ => {
            redis
                .move_slot(slot, redis.holders((slot + 8192) % 16384, 0)[0], Duration::ZERO)
                .await
        }
    }
    // The promise is for a shard that is healthy when its primary is lost.
    pause(3000).await;
    redis.until_whole().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_lost_through_random_faults() {
    let seed = setting("PLENUM_SOAK_SEED", 1);
    let (mut rng, mut fleet) = (
        StdRng::seed_from_u64(seed),
        Fleet::start(Redis::cluster().await, 2, 3, UNLIMITED).await,
    );
    let clients = fleet.clients();
    let load = join_all((0..4).map(|_| Traffic::start(&clients, Duration::from_millis(50)))).await;
    let faults = setting("PLENUM_SOAK_FAULTS", 60);
    for _ in 0..faults {
        match rng.random_range(0..6) {
            0 => upset(&mut fleet.gateways[rng.random_range(0..2)], &mut rng).await,
            1..4 => upset(&mut fleet.nodes[rng.random_range(0..3)], &mut rng).await,
            _ => {
                let slot = fleet.redis.slot_of(&load[rng.random_range(0..load.len())].session.id);
                upset_shard(&mut fleet.redis, slot, &mut rng).await;
            }
        }
        join_all(fleet.gateways.iter().map(|gateway| gateway.until_linked(3))).await;
        for node in &fleet.nodes {
            until("the node sees every replica", async || {
                node.health().await.1["status"] == "ok"
            })
            .await;
        }
        join_all(load.iter().map(|traffic| traffic.flows(10))).await;
    }
    let acknowledged: usize = join_all(load.into_iter().map(Traffic::finish))
        .await
        .iter()
        .map(|it| it.acknowledged)
        .sum();
    println!("seed {seed}: {faults} faults, {acknowledged} questions acknowledged");
}
