//! Starting, stopping and questioning servers.

use std::path::Path;
use std::process::Command;

use plenum_tests::deployment::{Server, WEBHOOK_SECRET};
use plenum_tests::*;

/// The all-in-one on a folder that outlives it. It is not waited for.
pub fn spawn_in(folder: &Path, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Server {
    Server::spawn("plenum", |command| prepare(command.arg("--data-dir").arg(folder)))
}

pub fn with_webhooks<'a>(command: &'a mut Command, url: &str) -> &'a mut Command {
    command.args(["--webhook-url", url]);
    command.env("PLENUM_WEBHOOK_SECRET", WEBHOOK_SECRET)
}

/// For a start whose lines are counted.
pub fn quietly(command: &mut Command) -> &mut Command {
    command.env("PLENUM_LOG_LEVEL", "warn")
}

pub async fn stop(server: &mut Server) {
    server.process.signal("TERM");
    assert!(server.process.exit_within(PATIENCE).await.success());
}

pub async fn restart(server: &mut Server) {
    server.process.restart();
    server.until_ready().await;
}

/// It must fail, with one line that holds `advice`.
pub async fn assert_refuses(mut server: Server, advice: &str) {
    assert!(!server.process.exit_within(PATIENCE).await.success());
    let log = server.process.log();
    assert!(log.lines().count() == 1 && log.contains(advice), "{log}");
}

pub async fn until_warned(server: &Server, words: &[&str]) {
    let matches = |line: &str| line.contains("WARN") && words.iter().all(|word| line.contains(word));
    until(&format!("a warning holds {words:?}"), async || {
        server.process.log().lines().any(matches)
    })
    .await;
}

/// Returns the health that gave this reason.
pub async fn until_reason_holds(server: &Server, word: &str) -> Value {
    let mut health = Value::Null;
    until(&format!("the health's reason holds {word:?}"), async || {
        health = server.health().await.1;
        health["reason"].as_str().is_some_and(|reason| reason.contains(word))
    })
    .await;
    health
}
