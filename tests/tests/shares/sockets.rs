use plenum_tests::deployment::UNLIMITED;
use plenum_tests::*;

use crate::alone;
use crate::scene::Scene;
use crate::stalled::Stalled;

async fn watch_many(member: &Member, sockets: usize) -> Vec<Viewer> {
    let mut viewers = Vec::new();
    for _ in 0..sockets {
        let viewer = member.watch().await;
        assert_eq!(viewer.screen.error, Value::Null);
        viewers.push(viewer);
    }
    viewers
}

#[tokio::test]
async fn a_participant_holds_thirty_two_sockets_and_a_shared_link_more() {
    let scene = Scene::start(&[]).await;
    let mut bystanders = scene.bystanders().await;
    let unruly = scene.troubled.join().await;
    let mut viewers = watch_many(&unruly, 31).await;
    viewers.push(Viewer::open_sse(&unruly, None).await);

    assert_eq!(unruly.watch().await.screen.error["code"], "too_many_streams");
    assert_eq!(unruly.outcome("GET /events", Value::Null).await, "429 too_many_streams");
    let _neighbours = watch_many(&bystanders.neighbour.member, 2).await;
    for role in ["moderator", "projector"] {
        watch_many(&scene.troubled.link(role).await.0, 40).await;
    }
    bystanders.assert_served().await;

    drop(viewers.remove(0));
    until("a closed socket frees its place", async || {
        unruly.watch().await.screen.error.is_null()
    })
    .await;
}

#[tokio::test]
async fn sockets_that_do_not_read_share_one_budget_of_bytes() {
    let _alone = alone().await;
    let scene = Scene::start(UNLIMITED).await;
    let mut bystanders = scene.bystanders().await;
    let authors = scene.authors_of_much(10).await;
    let before = scene.server.process.memory_megabytes();

    // They are owed 375 MB in all, and a session's budget is 32 MiB.
    let mut stalled = Stalled::at(scene.server.address);
    for _ in 0..30 {
        for author in &authors {
            stalled.subscribe(author).await;
        }
    }
    bystanders.assert_served().await;
    let growth = scene.server.process.memory_megabytes() - before;
    assert!(growth < 200.0, "the server grew by {growth:.0} MB");
}
