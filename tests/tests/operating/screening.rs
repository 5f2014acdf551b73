//! What the classifier is sent, and which node acts on its verdict.

use std::time::Duration;

use futures_util::future::join_all;
use plenum_tests::deployment::{Server, WEBHOOK_SECRET, addresses};
use plenum_tests::receiver::Receiver;
use plenum_tests::redis::Redis;
use plenum_tests::*;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

#[tokio::test]
async fn requests_are_signed_when_a_secret_is_set() {
    let classifier = Receiver::answering(200).await;
    let server = Server::spawn("plenum", |command| {
        command.args(["--in-memory", "--screening-url", &classifier.url]);
        command.env("PLENUM_WEBHOOK_SECRET", WEBHOOK_SECRET)
    });
    let server = server.ready().await;
    server.session().await.join().await.ask("Why?").await;
    until("the classifier is asked", async || !classifier.received().is_empty()).await;

    let request = &classifier.received()[0];
    assert_eq!(request.json()["question"]["text"], "Why?");
    let verifier = standardwebhooks::Webhook::new(WEBHOOK_SECRET).unwrap();
    verifier.verify(&request.body, &request.headers).unwrap();
}

/// Hides spam and allows the rest, so slowly that one node leaves jobs for the others.
async fn slow_classifier() -> (String, AbortOnDropHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let app = axum::Router::new().fallback(async |axum::Json(body): axum::Json<Value>| {
        tokio::time::sleep(Duration::from_millis(400)).await;
        let is_spam = body["question"]["text"] == "Spam";
        axum::Json(json!({"verdict": if is_spam { "hide" } else { "allow" }}))
    });
    let task = tokio::spawn(async move { axum::serve(listener, app).await.unwrap() });
    (url, AbortOnDropHandle::new(task))
}

#[tokio::test]
async fn only_a_sessions_home_holds_it_and_verdicts_take_effect() {
    let redis = Redis::single().await;
    let (url, _classifier) = slow_classifier().await;
    let flags = ["--screening-url", &url, "--screening-concurrency", "1"];
    let nodes = join_all((0..3).map(|_| Server::node(&redis, &flags))).await;
    let gateway = Server::gateway(&addresses(&nodes), &[]).await;
    gateway.until_linked(nodes.len()).await;
    let session = gateway.session().await;
    for _ in 0..10 {
        let member = session.join().await;
        member.ask("Why?").await;
        member.ask("Spam").await;
    }

    within(PATIENCE * 2, "all are judged", async || {
        let questions = session.exported().await;
        questions.iter().all(|question| question["status"] != "pending")
    })
    .await;
    for question in session.exported().await {
        let expected = if question["text"] == "Spam" {
            "hidden"
        } else {
            "visible"
        };
        assert_eq!(question["status"], expected);
    }
    let rooms = join_all(nodes.iter().map(|node| node.metric("node_rooms"))).await;
    assert_eq!(rooms.iter().sum::<f64>(), 1.0, "{rooms:?}");
}
