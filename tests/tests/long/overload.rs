//! `plenum load` asks far more than one core can deliver, while staff go on working.

use std::process::Command;
use std::time::{Duration, Instant};

use plenum_tests::deployment::{API_KEY, Server, UNLIMITED};
use plenum_tests::process::program;
use plenum_tests::redis::Redis;
use plenum_tests::*;

fn on_core(core: &str, name: &str) -> Command {
    let mut pinned = Command::new("taskset");
    pinned.args(["-c", core]).arg(program(name).get_program());
    pinned
}

#[tokio::test]
async fn the_audience_is_refused_quickly_and_staff_are_served() {
    let redis = Redis::single().await;
    let node = Server::spawn_with(on_core("0", "plenum-rpc-node"), |it| {
        it.args(["--redis", &redis.urls()])
    })
    .ready()
    .await;
    let gateway = Server::spawn_with(on_core("0", "plenum-gateway"), |it| {
        it.args(["--nodes", &node.address.to_string()]).args(UNLIMITED)
    });
    gateway.until_ready().await;
    let session = gateway.session().await;
    let (member, question) = (session.join().await, session.owner.ask("First").await);

    let mut load = tokio::process::Command::from(on_core("1", "plenum"));
    load.args([
        "load",
        "--url",
        &gateway.url(),
        "--audience",
        "10000",
        "--rate",
        "5000",
        "--seconds",
        "4",
    ]);
    let load = load.env("PLENUM_API_KEY", API_KEY).kill_on_drop(true).output();
    let (mut refusals, mut slowest_staff, mut most_memory) = (Vec::new(), Duration::ZERO, 0.0_f64);
    let probing = async {
        for status in ["answered", "visible"].into_iter().cycle() {
            let sent = Instant::now();
            session.owner.set_status(&question, status).await;
            slowest_staff = slowest_staff.max(sent.elapsed());
            most_memory = most_memory.max(gateway.process.memory_megabytes() + node.process.memory_megabytes());
            let sent = Instant::now();
            if member.outcome("POST /questions", json!({"text": "Why?"})).await == "503 overloaded" {
                refusals.push(sent.elapsed());
            }
            pause(20).await;
        }
    };
    let load = tokio::select! {
        load = load => load.unwrap(),
        () = probing => unreachable!("it goes on for ever"),
    };
    assert!(load.status.success(), "{}", String::from_utf8_lossy(&load.stdout));
    let is_normal = async || gateway.metric("gateway_pressure_percent").await < 25.0;
    let recovered = within(Duration::from_secs(5), "it is normal", is_normal).await;
    member.watch().await.until_shown(&member.ask("And now?").await).await;

    let slowest_refusal = *refusals.iter().max().expect("the load was too light to be refused");
    println!(
        "refused within {slowest_refusal:.0?}; staff within {slowest_staff:.0?}; {most_memory:.0} MB; normal in {recovered:.1?}"
    );
    assert!(slowest_refusal < Duration::from_secs(1) && slowest_staff < Duration::from_secs(2) && most_memory < 500.0);
}
