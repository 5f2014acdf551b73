//! Sessions and sockets come and go for 20 minutes, and nothing may be left behind.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use plenum_tests::deployment::Server;
use plenum_tests::redis::Redis;
use plenum_tests::*;

use crate::setting;

const ROUNDS: u32 = 5;

/// A short session, which is then erased or left to expire.
async fn one_session(gateways: &[Client], number: usize) {
    let session = Session::create(gateways, json!({"ttl_seconds": 20})).await;
    let mut staff = session.owner.watch().await;
    let attend = async |seat: usize| {
        let member = session.join().await;
        let mut viewer = if seat.is_multiple_of(3) {
            Viewer::open_sse(&member, None).await
        } else {
            member.watch().await
        };
        let id = member.ask("Why?").await;
        member.does(&format!("PUT /questions/{id}/vote")).await;
        viewer.until_shown(&id).await;
        Viewer::open(&member, Some(viewer.screen)).await
    };
    let _audience = join_all((0..10).map(attend)).await;
    staff.until_active(10).await;
    session.exported().await;
    if number.is_multiple_of(2) {
        session.owner.does("DELETE").await;
    }
}

/// Megabytes, tasks and open files.
async fn footprint(server: &Server) -> [f64; 3] {
    [
        server.process.memory_megabytes(),
        server.metric("tasks").await,
        server.process.open_files() as f64,
    ]
}

#[tokio::test]
async fn memory_tasks_and_files_stay_flat() {
    let fleet = Fleet::start(Redis::single().await, 1, 1, &[]).await;
    let (round, servers) = (
        Duration::from_secs(setting("PLENUM_SOAK_MINUTES", 20) * 60) / ROUNDS,
        [&fleet.gateways[0], &fleet.nodes[0]],
    );
    let (mut sessions, mut footprints) = (0, Vec::new());
    for _ in 0..ROUNDS {
        let (started, clients) = (Instant::now(), fleet.clients());
        while started.elapsed() < round {
            tokio::join!(one_session(&clients, sessions), pause(200));
            sessions += 1;
        }
        drop(clients);
        pause(500).await;
        footprints.push(join_all(servers.map(footprint)).await);
        println!(
            "after {sessions} sessions, [MB, tasks, files] of the gateway and node: {:.0?}",
            footprints.last().unwrap()
        );
    }
    // The first round fills caches and the rooms that are waiting to be let go.
    for (early, late) in footprints[1]
        .iter()
        .flatten()
        .zip(footprints.last().unwrap().iter().flatten())
    {
        assert!(*late <= early * 1.2 + 4.0, "{early} grew to {late}");
    }
    within(Duration::from_secs(60), "every room is let go", async || {
        fleet.nodes[0].metric("node_rooms").await == 0.0
    })
    .await;
    assert_eq!(fleet.redis.keys(), [""; 0]);
}
