//! Redis's passwords and access rules.

use std::collections::HashMap;

use futures_util::future::join_all;
use plenum_tests::deployment::Server;
use plenum_tests::receiver::Receiver;
use plenum_tests::redis::Redis;
use plenum_tests::*;

use crate::support::commands::{backup, restore};
use crate::support::servers::{restart, until_reason_holds, with_webhooks};
use crate::support::sessions::enlarge;

/// The user that the docs make, whose password is their placeholder.
fn url_as_user(server: &redis::Server) -> String {
    format!("redis://plenum:PASSWORD@{}", server.address)
}

fn documented_rule() -> String {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/deploying.md")).unwrap();
    let start = page.find("ACL SETUSER plenum ").expect("the docs give a rule");
    let block = page[start..].split("```").next().unwrap();
    let words = block.split_whitespace().filter(|word| *word != "\\");
    words.map(|word| word.trim_matches('\'')).collect::<Vec<_>>().join(" ")
}

fn refusals(server: &redis::Server) -> Vec<String> {
    let log: Vec<HashMap<String, ::redis::Value>> = server.run("ACL LOG");
    let objects = log
        .iter()
        .map(|entry| ::redis::from_redis_value_ref(&entry["object"]).unwrap());
    // The client library offers its name, and does not mind a refusal.
    objects.filter(|object| object != "client|setinfo").collect()
}

#[tokio::test]
async fn the_documented_rule_allows_all_that_a_node_does() {
    let (redis, receiver) = (Redis::cluster().await, Receiver::answering(204).await);
    for server in &redis.servers {
        server.run::<()>(&documented_rule());
    }
    let url = url_as_user(&redis.servers[0]);
    let start = || {
        Server::spawn("plenum", |it| {
            with_webhooks(it, &receiver.url).env("PLENUM_REDIS", &url)
        })
        .ready()
    };
    let (mut first, second) = tokio::join!(start(), start());
    let session = Session::create(&[first.client(), second.client()], json!({})).await;
    let member = session.join_with(json!({"code": session.made["code"]})).await.unwrap();
    let mut viewer = member.watch().await;
    viewer.until_shown(&session.owner.ask("Why?").await).await;
    until("a webhook is delivered", async || !receiver.accepted().is_empty()).await;
    // Later ones are retried, and so are still queued when the session is erased.
    receiver.answer(|_| (500, Default::default()));
    enlarge(&session.owner, "Large").await;
    until("a snapshot is stored", async || {
        first.metric("node_snapshots_total").await + second.metric("node_snapshots_total").await > 0.0
    })
    .await;
    restart(&mut first).await;
    assert_eq!(session.exported().await.len(), 121);
    first.operate(&["queue", "list"]).await;
    let assert_none_refused = || {
        for server in &redis.servers {
            assert_eq!(refusals(server), [""; 0]);
        }
    };
    assert_none_refused();

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("backup");
    backup(&file, &first.url()).await.assert_code(0);
    session.owner.does("DELETE").await;
    restore(&file, &first.url()).await.assert_code(0);
    assert_eq!(session.exported().await.len(), 121);
    assert_none_refused();
    until("it is healthy", async || first.health().await.1["status"] == "ok").await;
}

/// A node whose user may do all but what `lack` takes away, on a primary with a replica.
async fn node_lacking(lack: &str) -> (Server, [redis::Server; 2]) {
    let primary = redis::Server::start(&[]).await;
    let host = primary.address.ip().to_string();
    let replica = redis::Server::start(&["--replicaof", &host, &redis::PORT.to_string()]).await;
    until("the replica has synced", async || {
        primary.run::<String>("INFO replication").contains("state=online")
    })
    .await;
    primary.run::<()>(&format!("ACL SETUSER plenum on >PASSWORD ~* &* +@all {lack}"));
    let node = Server::spawn("plenum-rpc-node", |it| it.env("PLENUM_REDIS", url_as_user(&primary)));
    (node, [primary, replica])
}

#[tokio::test]
async fn a_user_without_channels_is_named_in_the_health() {
    let (node, _redis) = node_lacking("resetchannels").await;
    assert_eq!(until_reason_holds(&node, "channel").await["status"], "degraded");
}

#[tokio::test]
async fn a_user_without_wait_is_named_in_the_health() {
    let (node, _redis) = node_lacking("-wait").await;
    until_reason_holds(&node, "WAIT").await;
}

#[tokio::test]
async fn a_password_needs_no_escaping() {
    let check = async |password: &str| {
        let store = redis::Server::start(&["--requirepass", password]).await;
        let url = format!("redis://:{password}@{}", store.address);
        let server = Server::spawn("plenum", |it| it.env("PLENUM_REDIS", url)).ready().await;
        server.session().await.owner.ask("Why?").await;
        let shown = server.process.log() + &server.admin("/status").await.1;
        assert!(!shown.contains("hunter"));
    };
    join_all(["hunter#2", "hunter/2", "hunter?2", "12/hunter+3#4?5=="].map(check)).await;
}
