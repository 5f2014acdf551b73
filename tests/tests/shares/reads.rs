//! A big session's costly reads take only its share.

use futures_util::future::join_all;
use plenum_tests::deployment::{Server, UNLIMITED};
use plenum_tests::redis::Redis;
use plenum_tests::*;

use crate::alone;
use crate::scene::{Scene, ask_at_length};
use crate::stalled::Stalled;
use crate::wire::Wire;

async fn assert_reads(member: &Member, line: &str, times: usize) {
    for _ in 0..times {
        assert_eq!(member.outcome(line, Value::Null).await, "ok", "{line}");
        pause(50).await;
    }
}

#[tokio::test]
async fn one_callers_searches_leave_room_for_everyone_elses() {
    const SEARCH: &str = "GET /questions?search=absent";
    let _alone = alone().await;
    let scene = Scene::start(UNLIMITED).await;
    ask_at_length(&scene.troubled.owner, 600).await;
    ask_at_length(&scene.other.owner, 5).await;
    let mut bystanders = scene.bystanders().await;
    let unruly = scene.troubled.join().await;

    let flood = join_all((0..32).map(async |_| {
        for _ in 0..1000 {
            let outcome = unruly.outcome(SEARCH, Value::Null).await;
            assert!(
                ["ok", "429 rate_limited", "503 overloaded"].contains(&&*outcome),
                "{outcome}"
            );
            pause(50).await;
        }
    }));
    let others = async {
        assert_reads(&bystanders.outsider.member, SEARCH, 15).await;
        assert_reads(&bystanders.neighbour.member, SEARCH, 3).await;
        assert_reads(&scene.troubled.owner, SEARCH, 1).await;
        bystanders.assert_served().await;
    };
    tokio::select! {
        _ = flood => panic!("the bystanders are still waiting"),
        () = others => {}
    }
}

#[tokio::test]
async fn resubscribing_in_a_loop_does_not_fill_the_link() {
    let _alone = alone().await;
    let redis = Redis::single().await;
    let node = Server::node(&redis, &[]).await;
    let wire = Wire::to(node.address).await;
    let scene = Scene::on(Server::gateway(&wire.address.to_string(), UNLIMITED).await).await;
    let mut bystanders = scene.bystanders().await;
    let authors = scene.authors_of_much(6).await;
    let mut sockets = Vec::new();
    for author in &authors {
        sockets.push(author.client.socket().await.unwrap());
    }

    let connections = wire.connections_so_far();
    let flood = join_all(sockets.iter_mut().zip(&authors).map(async |(socket, author)| {
        // A participant's default burst. The server may close a socket that reads none of its answers.
        for _ in 0..100 {
            if socket.subscribe(&author.token, None).await.is_err() {
                break;
            }
        }
    }));
    tokio::join!(
        flood,
        assert_reads(&bystanders.outsider.member, "GET", 40),
        assert_reads(&bystanders.neighbour.member, "GET", 5),
    );
    bystanders.assert_served().await;
    assert_eq!(wire.connections_so_far(), connections, "the link was dropped");
}

#[tokio::test]
async fn large_answers_that_are_not_read_leave_room_for_others() {
    let _alone = alone().await;
    let scene = Scene::start(UNLIMITED).await;
    ask_at_length(&scene.troubled.owner, 200).await;
    ask_at_length(&scene.other.owner, 200).await;
    let mut bystanders = scene.bystanders().await;
    let unruly = scene.troubled.join().await;

    // 350 MB in all, which is more than the gateway's whole budget.
    let mut stalled = Stalled::at(scene.server.address);
    for _ in 0..140 {
        stalled.read_state(&unruly).await;
    }
    for bystander in [&bystanders.outsider, &bystanders.neighbour] {
        for _ in 0..3 {
            assert_eq!(list(&bystander.member.state().await["questions"]).len(), 200);
        }
    }
    bystanders.assert_served().await;
}

#[tokio::test]
async fn exports_that_are_not_read_leave_the_link_and_the_owners_export_free() {
    let _alone = alone().await;
    let scene = Scene::start(UNLIMITED).await;
    ask_at_length(&scene.troubled.owner, 280).await;
    let mut bystanders = scene.bystanders().await;
    let unruly = scene.troubled.link("moderator").await.0;
    let before = scene.server.process.memory_megabytes();

    // Each fits a stream's window, so the node is done with it at once. They come to 350 MB.
    let mut stalled = Stalled::at(scene.server.address);
    for _ in 0..100 {
        stalled.export(&unruly).await;
    }
    assert_eq!(scene.troubled.exported().await.len(), 280);
    assert_eq!(unruly.outcome("GET /export", Value::Null).await, "503 overloaded");
    bystanders.assert_served().await;
    let growth = scene.server.process.memory_megabytes() - before;
    assert!(growth < 100.0, "the server grew by {growth:.0} MB");
}
