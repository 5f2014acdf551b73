//! A real worker, on Redis, against receivers that are short of capacity or down.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use plenum_tests::deployment::{Server, UNLIMITED, WEBHOOK_SECRET};
use plenum_tests::receiver::Receiver;
use plenum_tests::redis::Redis;
use plenum_tests::*;

const BACKLOG: usize = 6000;
const LATENCY: Duration = Duration::from_millis(20);

async fn worker(redis: &Redis, url: &str) -> Server {
    let flags = [
        "--redis",
        &redis.urls(),
        "--webhook-url",
        url,
        "--webhook-concurrency",
        "64",
    ];
    Server::spawn("plenum", |it| {
        it.args(flags)
            .args(UNLIMITED)
            .env("PLENUM_WEBHOOK_SECRET", WEBHOOK_SECRET)
    })
    .ready()
    .await
}

/// A Redis with a backlog across eight sessions, left by a server whose receiver never answered.
async fn backlogged() -> Redis {
    let (redis, silent) = (Redis::single().await, Receiver::answering(503).await);
    silent.answer(|_| (503, Duration::from_secs(60)));
    let filler = worker(&redis, &silent.url).await;
    for _ in 0..8 {
        let member = filler.session().await.join().await;
        stream::iter(0..BACKLOG / 8)
            .for_each_concurrent(50, async |_| drop(member.ask("Why?").await))
            .await;
    }
    redis
}

async fn until_delivered(receiver: &Receiver) -> Instant {
    within(Duration::from_secs(90), "all are delivered", async || {
        receiver.accepted().len() == BACKLOG
    })
    .await;
    receiver
        .received()
        .iter()
        .rfind(|request| request.status == 204)
        .unwrap()
        .at
}

#[tokio::test(flavor = "multi_thread")]
async fn a_quota_is_used_and_not_overrun() {
    const QUOTA: f64 = 200.0;
    let (redis, receiver) = (backlogged().await, Receiver::answering(204).await);
    let (mut tokens, mut filled) = (20.0_f64, Instant::now());
    receiver.answer(move |request| {
        tokens = (tokens + QUOTA * (request.at - filled).as_secs_f64()).min(20.0);
        filled = filled.max(request.at);
        if tokens < 1.0 {
            return (429, LATENCY);
        }
        tokens -= 1.0;
        (204, LATENCY)
    });
    let _worker = worker(&redis, &receiver.url).await;
    let (end, requests) = (until_delivered(&receiver).await, receiver.received());

    let (start, needed) = (requests[0].at, BACKLOG as f64 / QUOTA);
    let settled: Vec<_> = requests
        .iter()
        .filter(|it| (8.0..needed).contains(&(it.at - start).as_secs_f64()))
        .collect();
    let failures = settled.iter().filter(|request| request.status == 429).count() as f64;
    let (failed, used) = (
        failures / settled.len() as f64,
        (settled.len() as f64 - failures) / (needed - 8.0) / QUOTA,
    );
    let took = (end - start).as_secs_f64();
    println!(
        "{:.2}% failures at {:.1}% of the quota; done in {took:.1} s of {needed} s",
        failed * 100.0,
        used * 100.0
    );
    assert!(failed < 0.0276 && used >= 0.9 && took <= needed + 10.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_is_only_probed() {
    let (redis, receiver, mut first) = (backlogged().await, Receiver::answering(204).await, None);
    let outage = Duration::from_secs(15);
    receiver.answer(move |request| {
        (
            if request.at - *first.get_or_insert(request.at) < outage {
                503
            } else {
                204
            },
            LATENCY,
        )
    });
    let _worker = worker(&redis, &receiver.url).await;
    let (end, requests) = (until_delivered(&receiver).await, receiver.received());

    let start = requests[0].at;
    let in_second = |second| {
        requests
            .iter()
            .filter(|request| (request.at - start).as_secs() == second)
            .count()
    };
    let (busiest, after) = ((5..15).map(in_second).max().unwrap(), end - (start + outage));
    println!("at most {busiest} requests a second; done {after:.1?} after the recovery");
    assert!(busiest <= 5 && after <= Duration::from_secs(25));
}
