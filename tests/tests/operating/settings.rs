//! Settings that are empty, or that would fail later.

use std::path::Path;
use std::process::Command;

use plenum_tests::deployment::Server;
use plenum_tests::receiver::Receiver;
use plenum_tests::redis::Redis;
use tempfile::TempDir;

use crate::support::commands::{finish, plenum};
use crate::support::servers::{assert_refuses, quietly};

const SECRETS: [&str; 4] = [
    "PLENUM_SECRET",
    "PLENUM_ACCEPTED_SECRETS",
    "PLENUM_API_KEY",
    "PLENUM_WEBHOOK_SECRET",
];

/// Empties each variable that its help names, and each secret, unless the test has set it. It runs in `folder`.
fn empty_the_rest<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    let mut asking = Command::new(command.get_program());
    let help = asking.args(command.get_args()).arg("--help").output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    let words = help.split(|letter: char| !letter.is_ascii_uppercase() && letter != '_');
    let mut names: Vec<_> = words
        .filter(|word| word.starts_with("PLENUM_"))
        .map(String::from)
        .collect();
    assert!(!names.is_empty(), "{help}");
    names.extend(SECRETS.map(String::from));
    names.extend(SECRETS.map(|name| format!("{name}_FILE")));
    for name in names {
        if !command.get_envs().any(|(set, value)| *set == *name && value.is_some()) {
            command.env(name, "");
        }
    }
    command.current_dir(folder)
}

#[tokio::test]
async fn empty_variables_are_unset_for_every_server() {
    let (redis, folder) = (Redis::single().await, TempDir::new().unwrap());
    let start = |name, flags: &[&str]| {
        Server::spawn(name, |command| empty_the_rest(command.args(flags), folder.path())).ready()
    };
    let all_in_one = start("plenum", &[]).await;
    all_in_one.session().await.owner.ask("Why?").await;
    assert!(folder.path().join("plenum-data").is_dir());
    let node = start("plenum-rpc-node", &["--redis", &redis.urls()]).await;
    let gateway = start("plenum-gateway", &["--nodes", &node.address.to_string()]).await;
    gateway.session().await.owner.ask("Why?").await;
}

#[tokio::test]
async fn empty_variables_are_unset_for_every_command() {
    let folder = TempDir::new().unwrap();
    let server = Server::spawn("plenum", |command| command.arg("--in-memory"));
    server.until_ready().await;
    for arguments in [
        &["session", "create", "A talk"][..],
        &["queue"],
        &["load", "--audience", "2", "--seconds", "1"],
    ] {
        let mut command = plenum(arguments, &server.url());
        empty_the_rest(&mut command, folder.path());
        finish(command).await.assert_code(0);
    }
}

#[tokio::test]
async fn an_api_key_that_no_browser_can_send_is_refused() {
    let nowhere = format!("{}:1", plenum_tests::process::own_address());
    for (name, flags) in [
        ("plenum", &["--in-memory"][..]),
        ("plenum-gateway", &["--nodes", &nowhere]),
    ] {
        let server = Server::spawn(name, |command| {
            quietly(command)
                .args(flags)
                .env("PLENUM_API_KEY", "ein-schlüssel-für-die-tests")
        });
        assert_refuses(server, "ASCII").await;
    }
}

#[tokio::test]
async fn a_webhook_secret_needs_24_bytes() {
    let receiver = Receiver::answering(204).await;
    let with_secret = |base64: &str| {
        Server::spawn("plenum", |command| {
            quietly(command).args(["--in-memory", "--webhook-url", &receiver.url]);
            command.env("PLENUM_WEBHOOK_SECRET", format!("whsec_{base64}"))
        })
    };
    let (one_byte, twenty_three) = ("AA==", "A".repeat(31) + "=");
    assert_refuses(with_secret(one_byte), "24 bytes").await;
    assert_refuses(with_secret(&twenty_three), "24 bytes").await;
    with_secret(&"A".repeat(32)).ready().await;
}
