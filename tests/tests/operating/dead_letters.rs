//! When a webhook is given up on, and how an operator learns why it failed.

use std::time::Duration;

use plenum_tests::deployment::Server;
use plenum_tests::receiver::Receiver;
use plenum_tests::redis::Redis;
use plenum_tests::*;

use crate::support::servers::{until_warned, with_webhooks};

async fn posting_to(receiver: &Receiver, store: &str) -> Server {
    let server = Server::spawn("plenum", |command| with_webhooks(command, &receiver.url).arg(store));
    server.ready().await
}

async fn until_status_holds(server: &Server, failure: &str) {
    until("/status has the last failure", async || {
        let status: Value = serde_json::from_str(&server.admin("/status").await.1).unwrap();
        let last_failure = &status["queues"]["webhooks"]["last_failure"];
        last_failure.to_string().contains(failure)
    })
    .await;
}

#[tokio::test]
async fn a_webhook_that_meets_500s_is_still_held_after_six_tries() {
    let receiver = Receiver::answering(500).await;
    // Others get through, so that no outage excuses it.
    receiver.answer(|request| match request.json()["data"]["question"]["text"].as_str() {
        Some("Unlucky") => (500, Duration::ZERO),
        _ => (204, Duration::ZERO),
    });
    let server = posting_to(&receiver, "--in-memory").await;
    let session = server.session().await;
    session.owner.ask("Unlucky").await;
    let tries = || receiver.received().iter().filter(|it| it.status == 500).count();
    let assert_held = async || assert_eq!(server.metric("queue_dead_letters").await, 0.0, "{} tries", tries());
    within(PATIENCE * 5, "it is tried a sixth time", async || {
        session.owner.ask("Lucky").await;
        assert_held().await;
        tries() >= 6
    })
    .await;
    // It takes a moment to be settled.
    pause(1000).await;
    assert_eq!(server.operate(&["queue", "list"]).await, "");
    let shown = server.operate(&["queue"]).await;
    assert_ne!(shown.lines().nth(1).unwrap().split_whitespace().nth(1), Some("0"));
}

#[tokio::test]
async fn a_failure_is_logged_and_shown_with_its_status() {
    let receiver = Receiver::answering(500).await;
    let server = posting_to(&receiver, "--in-memory").await;
    server.session().await.owner.ask("marker-question").await;
    until_status_holds(&server, "500").await;
    until_warned(&server, &["500"]).await;
    assert!(!server.process.log().contains("marker-question"));
}

#[tokio::test]
async fn a_dead_letter_keeps_its_last_failure() {
    let check = async |store: &str| {
        let receiver = Receiver::answering(400).await;
        let server = posting_to(&receiver, store).await;
        server.session().await.owner.ask("Refused").await;
        within(PATIENCE * 5, "it is given up on", async || {
            server.metric("queue_dead_letters").await == 1.0
        })
        .await;
        assert_eq!(receiver.received().len(), 5);
        let letter: Value = serde_json::from_str(&server.operate(&["queue", "list"]).await).unwrap();
        assert!(letter["last_failure"].to_string().contains("400"), "{letter}");
    };
    let redis = Redis::single().await;
    let on_redis = format!("--redis={}", redis.urls());
    tokio::join!(check("--in-memory"), check(&on_redis));
}
