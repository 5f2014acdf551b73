use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use plenum_tests::deployment::{Server, WEBHOOK_SECRET};
use plenum_tests::process::Process;
use plenum_tests::receiver::Receiver;
use plenum_tests::redis::Redis;
use plenum_tests::*;

/// The all-in-one with webhooks, on `redis` or else in memory.
async fn posting_to(receiver: &Receiver, redis: Option<&Redis>, flags: &[&str]) -> Server {
    let store = redis.map_or("--in-memory".into(), |redis| format!("--redis={}", redis.urls()));
    let flags = [&["--webhook-url", &receiver.url, &store], flags].concat();
    Server::spawn("plenum", |command| {
        command.args(flags).env("PLENUM_WEBHOOK_SECRET", WEBHOOK_SECRET)
    })
    .ready()
    .await
}

#[tokio::test]
async fn each_event_is_posted_signed_until_it_is_accepted() {
    let redis = Redis::cluster().await;
    for store in [None, Some(&redis)] {
        let (receiver, mut tried) = (Receiver::answering(204).await, std::collections::HashSet::new());
        // A redirect is a failure, and is not followed.
        receiver.answer(move |request| (if tried.insert(request.id()) { 307 } else { 204 }, Duration::ZERO));
        let plenum = posting_to(&receiver, store, &[]).await;
        let session = plenum.session().await;
        let (member, kept) = (session.join().await, session.owner.ask("Kept").await);
        let id = member.ask("Why?").await;
        member.does(&format!("PUT /questions/{kept}/vote")).await;
        session.owner.set_status(&id, "answered").await;
        session.owner.does(&format!("DELETE /questions/{id}")).await;
        session.owner.does("POST /end").await;
        within(PATIENCE * 3, "all are accepted", async || {
            receiver.accepted().len() == 5
        })
        .await;

        let (verifier, received) = (
            standardwebhooks::Webhook::new(WEBHOOK_SECRET).unwrap(),
            receiver.received(),
        );
        received
            .iter()
            .for_each(|request| verifier.verify(&request.body, &request.headers).unwrap());
        let mut events: Vec<_> = received
            .iter()
            .filter(|request| request.status == 204)
            .map(|request| request.json())
            .collect();
        events.sort_by_key(|event| text(&event["type"]));
        let types: Vec<_> = events.iter().map(|event| &event["type"]).collect();
        assert_eq!(
            types,
            [
                "question.asked",
                "question.asked",
                "question.deleted",
                "question.updated",
                "session.ended"
            ]
        );
        assert!(received.len() == 10 && events.iter().all(|event| event["data"]["session_id"] == session.id));
        assert_eq!(events[3]["data"]["question"].as_object().unwrap().len(), 6);

        assert_eq!(
            events[4]["data"]["counts"],
            json!({"questions": 1, "votes": 1, "participants": 1})
        );
        let exporter = Member::new(&plenum.client(), &session.id, &events[4]["data"]["token"]);
        assert_eq!(exporter.get("/export").await["questions"][0]["text"], "Kept");
        for line in ["GET", "GET /events", "DELETE"] {
            assert_eq!(exporter.outcome(line, Value::Null).await, "403 forbidden");
        }
        session.owner.does("DELETE").await;
    }
    until("nothing is left", async || redis.keys().is_empty()).await;
}

#[tokio::test]
async fn dead_letters_are_listed_redriven_and_purged() {
    let redis = Redis::single().await;
    join_all([None, Some(&redis)].map(async |store| {
        let receiver = Receiver::answering(400).await;
        let plenum = posting_to(&receiver, store, &[]).await;
        let session = plenum.session().await;
        let until_dead = async |count| {
            within(PATIENCE * 5, "it is given up on", async || {
                plenum.metric("queue_dead_letters").await == count
            })
            .await;
        };
        session.owner.ask("Refused").await;
        until_dead(1.0).await;
        assert_eq!(receiver.received().len(), 5);
        let shown = plenum.operate(&["queue"]).await;
        assert_eq!(
            shown.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>(),
            ["webhooks", "0", "0", "1"]
        );
        assert!(plenum.operate(&["queue", "list"]).await.contains("Refused"));
        if store.is_some() {
            receiver.answer(|_| (204, Duration::ZERO));
            assert_eq!(plenum.operate(&["queue", "redrive", "webhooks"]).await, "Redrove 1.\n");
            until("it is delivered under its id", async || {
                receiver.accepted().contains(&receiver.received()[0].id())
            })
            .await;
        } else {
            assert_eq!(plenum.operate(&["queue", "purge"]).await, "Purged 1.\n");
        }
        until_dead(0.0).await;
    }))
    .await;
}

#[tokio::test]
async fn a_killed_workers_ten_jobs_all_complete() {
    let (redis, receiver) = (Redis::single().await, Receiver::answering(503).await);
    receiver.answer(|_| (503, Duration::from_secs(60)));
    let mut first = posting_to(&receiver, Some(&redis), &[]).await;
    let session = first.session().await;
    join_all((0..10).map(|_| session.owner.ask("Why?"))).await;
    until("it holds all ten", async || receiver.received().len() == 10).await;
    first.process.kill();
    receiver.answer(|_| (204, Duration::ZERO));
    let _second = posting_to(&receiver, Some(&redis), &[]).await;
    within(PATIENCE * 2, "another completes them", async || {
        receiver.accepted().len() == 10
    })
    .await;
}

#[tokio::test]
async fn a_dead_receiver_stops_no_session_and_every_job_is_counted() {
    let (redis, receiver) = (Redis::single().await, Receiver::answering(503).await);
    let plenum = posting_to(&receiver, Some(&redis), &["--max-backlog", "30"]).await;
    let session = plenum.session().await;
    join_all((0..50).map(|_| session.owner.ask("Why?"))).await;
    until("the worker holds back", async || {
        plenum.metric("queue_backoff_factor").await > 0.5
    })
    .await;
    until("the backlog shows", async || {
        plenum.metric("queue_backlog").await == 30.0
    })
    .await;
    assert_eq!(plenum.metric("queue_dropped_jobs_total").await, 20.0);
    assert_eq!(plenum.health().await.0, 200);
    receiver.answer(|_| (204, Duration::ZERO));
    within(PATIENCE * 3, "the rest are delivered", async || {
        receiver.accepted().len() == 30
    })
    .await;
}

#[tokio::test]
async fn questions_wait_for_the_classifier_or_a_moderator() {
    let mut example = Command::new("python3");
    example.args([concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/classifier.py"), "0"]);
    let classifier = Process::start(example);
    until("it prints its port", async || classifier.log().contains('\n')).await;
    let port = classifier.log().trim().to_owned();
    let plenum = AllInOne::start(&["--screening-url", &format!("http://127.0.0.1:{port}")]).await;
    let session = plenum.server.session().await;
    let (member, mut audience) = (session.join().await, session.join().await.watch().await);

    for question in ["See https://example.org", "Buy now!", "When is lunch?"] {
        assert_eq!(
            member.ok("POST /questions", json!({"text": question})).await["status"],
            "pending"
        );
    }
    until("all are judged", async || {
        plenum.server.metric("queue_outcomes_total").await == 3.0
    })
    .await;
    let statuses: Vec<_> = session
        .exported()
        .await
        .iter()
        .map(|question| text(&question["status"]))
        .collect();
    assert_eq!(statuses, ["pending", "hidden", "visible"]);

    drop(classifier);
    let unjudged = member.ask("Is anyone there?").await;
    until("the classifier is missed", async || {
        plenum.server.metric("queue_outcomes_total").await > 3.0
    })
    .await;
    session.owner.set_status(&unjudged, "visible").await;
    audience.until_shown(&unjudged).await;
    assert_eq!(audience.screen.events("question").len(), 2);
}
