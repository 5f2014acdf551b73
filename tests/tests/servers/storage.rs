use std::time::Duration;

use futures_util::future::join_all;
use plenum_tests::deployment::{Server, UNLIMITED};
use plenum_tests::redis::Redis;
use plenum_tests::traffic::Traffic;
use plenum_tests::*;

#[tokio::test]
async fn the_all_in_one_loses_and_repeats_nothing_when_it_is_killed_during_writes() {
    let mut plenum = AllInOne::start(UNLIMITED).await;
    // Listed twice, so that every question has a key of the client's own.
    let traffic = Traffic::start(
        &[plenum.server.client(), plenum.server.client()],
        Duration::from_millis(10),
    )
    .await;
    for _ in 0..4 {
        traffic.flows(30).await;
        plenum.server.process.restart();
    }
    traffic.flows(30).await;
    assert!(!traffic.finish().await.closes.is_empty());
}

#[tokio::test]
async fn an_expired_session_leaves_no_key_with_no_node_running() {
    let mut fleet = Fleet::start(Redis::cluster().await, 1, 1, &[]).await;
    let session = Session::create(&fleet.clients(), json!({"ttl_seconds": 5})).await;
    session.join().await.ask("Why?").await;
    until("its presence is stored too", async || {
        fleet.redis.keys().iter().any(|key| key.ends_with("presence"))
    })
    .await;
    fleet.nodes[0].process.kill();
    within(Duration::from_secs(6), "no key is left", async || {
        fleet.redis.keys().is_empty()
    })
    .await;
}

#[tokio::test]
async fn erasing_or_expiring_leaves_no_text_in_the_database_file() {
    let plenum = AllInOne::start(&[]).await;
    let in_file = |text: &str| {
        let files = ["plenum.sqlite", "plenum.sqlite-wal"].map(|name| std::fs::read(plenum.folder.path().join(name)));
        let mut contents = files.into_iter().flatten();
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    };
    let (erased, kept) = (plenum.server.session().await, plenum.server.session().await);
    let expiring = Session::create(&[plenum.server.client()], json!({"ttl_seconds": 3})).await;
    for (session, marker) in [
        (&expiring, "marker-expiring"),
        (&erased, "marker-erased"),
        (&kept, "marker-kept"),
    ] {
        session.owner.ask(marker).await;
        assert!(in_file(marker));
    }
    erased.owner.does("DELETE").await;
    until("both are gone", async || {
        !in_file("marker-erased") && !in_file("marker-expiring")
    })
    .await;
    kept.owner.ask("And after").await;
    assert!(in_file("marker-kept") && kept.exported().await.len() == 2);
}

#[tokio::test]
async fn a_trimmed_session_is_whole_after_its_idle_room_is_let_go() {
    let fleet = Fleet::start(Redis::single().await, 1, 1, &[]).await;
    let (session, node) = (fleet.gateways[0].session().await, &fleet.nodes[0]);
    let member = session.join().await;
    let first = async || {
        member
            .request("POST /questions", json!({"text": "First"}))
            .key("k")
            .send()
            .await
            .unwrap()
    };
    let asked = first().await;
    for _ in 0..60 {
        join_all((0..10).map(async |_| session.owner.ask(&"long ".repeat(99)).await)).await;
    }
    let (before, asleep) = (session.exported().await, member.watch().await.screen);
    let log = fleet
        .redis
        .keys()
        .into_iter()
        .find(|key| key.ends_with(":log"))
        .unwrap();
    let entries = || fleet.redis.servers[0].run::<usize>(&format!("XLEN {log}"));
    let untrimmed = entries();
    within(PATIENCE * 3, "the room is let go", async || {
        node.metric("node_rooms").await == 0.0
    })
    .await;
    assert!(node.metric("node_snapshots_total").await >= 1.0 && entries() < untrimmed / 2);

    assert_eq!(
        Viewer::open(&member, Some(asleep)).await.screen.frames[0]["type"],
        "events"
    );
    assert_eq!((first().await, session.exported().await), (asked, before));
}

#[tokio::test]
async fn durability_is_one_setting() {
    let redis = Redis::single().await;
    let start = async |durability| {
        Server::spawn("plenum", |it| {
            it.args(["--redis", &redis.urls(), "--durability", durability])
        })
        .ready()
        .await
    };
    let (usual, strict, unfenced) = (
        start("listed-replicas").await,
        start("require-replica").await,
        start("primary-only").await,
    );
    let owner = usual.session().await.owner;
    let asks = async |through: &Server| {
        owner
            .through(&through.client())
            .outcome("POST /questions", json!({"text": "Why?"}))
            .await
    };
    assert_eq!([asks(&usual).await, asks(&strict).await], ["ok", "503 unavailable"]);
    assert_eq!(usual.health().await.1["status"], "degraded");
    owner.through(&strict.client()).state().await;

    let primary = &redis.servers[0];
    let _replica = redis::Server::start(&[
        "--replicaof",
        &primary.address.ip().to_string(),
        &redis::PORT.to_string(),
    ])
    .await;
    until("a replica lets it write", async || asks(&strict).await == "ok").await;
    drop((usual, strict));
    primary.run::<()>("ACL SETUSER default -wait");
    assert_eq!(asks(&unfenced).await, "ok");
}

#[tokio::test]
async fn a_full_redis_refuses_writes_and_still_reads_and_erases() {
    let fleet = Fleet::start(Redis::single().await, 1, 1, &[]).await;
    let session = fleet.gateways[0].session().await;
    session.owner.ask("Before").await;
    fleet.redis.servers[0].run::<()>("CONFIG SET maxmemory 1");
    assert_eq!(
        session.owner.outcome("POST /questions", json!({"text": "After"})).await,
        "503 unavailable"
    );
    until("health says so", async || {
        fleet.gateways[0]
            .health()
            .await
            .1
            .to_string()
            .contains("takes no writes")
    })
    .await;
    assert_eq!(session.exported().await.len(), 1);
    session.owner.does("DELETE").await;
}
