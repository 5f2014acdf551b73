//! Erasing a session leaves none of its text, on the disk or in a queue.

use std::time::Duration;

use plenum_tests::deployment::{Server, UNLIMITED};
use plenum_tests::receiver::{Received, Receiver};
use plenum_tests::redis::Redis;
use plenum_tests::traffic::Traffic;
use plenum_tests::*;
use tempfile::TempDir;

use crate::support::files::{files_holding, places_of};
use crate::support::servers::with_webhooks;
use crate::support::sessions::enlarge;

#[tokio::test]
async fn erased_text_leaves_the_folder_while_others_keep_writing() {
    let plenum = AllInOne::start(UNLIMITED).await;
    let is_stored = || !files_holding("marker-erased", plenum.folder.path()).is_empty();
    let traffic = Traffic::start(&[plenum.server.client()], Duration::from_millis(200)).await;
    let session = plenum.server.session().await;
    enlarge(&session.owner, "marker-erased").await;
    assert!(is_stored());

    session.owner.does("DELETE").await;
    until("no file holds its text", async || !is_stored()).await;
    traffic.flows(3).await;
    assert!(traffic.finish().await.closes.is_empty());
}

fn holds(request: &Received, text: &str) -> bool {
    !places_of(text, &request.body).is_empty()
}

/// Erases a session that has a dead letter, a job that waits for its retry, and one in flight.
async fn check_jobs(server: &Server, receiver: &Receiver) {
    let (erased, kept) = (server.session().await, server.session().await);
    receiver.answer(|request| match request {
        _ if holds(request, "in-flight") => (500, Duration::from_secs(2)),
        _ if holds(request, "waiting") => (500, Duration::ZERO),
        _ => (400, Duration::ZERO),
    });
    erased.owner.ask("marker-erased dead").await;
    kept.owner.ask("marker-kept").await;
    within(PATIENCE * 5, "both are given up on", async || {
        server.metric("queue_dead_letters").await == 2.0
    })
    .await;
    for question in ["marker-erased waiting", "marker-erased in-flight"] {
        erased.owner.ask(question).await;
        until("it is tried", async || {
            receiver.received().iter().any(|request| holds(request, question))
        })
        .await;
    }

    erased.owner.does("DELETE").await;
    let listed = server.operate(&["queue", "list"]).await;
    assert!(
        listed.contains("marker-kept") && !listed.contains("marker-erased"),
        "{listed}"
    );
    // By then the one in flight has failed, and must not have been queued again.
    pause(3000).await;
    let shown = server.operate(&["queue"]).await;
    let webhooks: Vec<_> = shown.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(webhooks[..4], ["webhooks", "0", "0", "1"]);

    receiver.answer(|_| (204, Duration::ZERO));
    let earlier = receiver.received().len();
    assert_eq!(server.operate(&["queue", "redrive"]).await, "Redrove 1.\n");
    until("the other's is delivered", async || !receiver.accepted().is_empty()).await;
    let later = &receiver.received()[earlier..];
    assert!(later.iter().all(|request| holds(request, "marker-kept")));
}

#[tokio::test]
async fn jobs_and_dead_letters_go_with_their_session_in_the_folder() {
    let receiver = Receiver::answering(400).await;
    let plenum = AllInOne::start_in(TempDir::new().unwrap(), |command| with_webhooks(command, &receiver.url)).await;
    check_jobs(&plenum.server, &receiver).await;
    until("no file holds their text", async || {
        files_holding("marker-erased", plenum.folder.path()).is_empty()
    })
    .await;
}

#[tokio::test]
async fn jobs_and_dead_letters_go_with_their_session_in_redis() {
    let (redis, receiver) = (Redis::single().await, Receiver::answering(400).await);
    let plenum = AllInOne::start_in(TempDir::new().unwrap(), |command| {
        with_webhooks(command, &receiver.url).args(["--redis", &redis.urls()])
    })
    .await;
    check_jobs(&plenum.server, &receiver).await;

    let store = &redis.servers[0];
    store.run::<()>("CONFIG SET rdbcompression no");
    store.run::<()>("SAVE");
    let dump = std::fs::read(store.folder.path().join("dump.rdb")).unwrap();
    assert!(places_of("marker-erased", &dump).is_empty());
    assert!(!places_of("marker-kept", &dump).is_empty());
}
