use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use plenum_tests::deployment::{API_KEY, SECRET, Server};
use plenum_tests::redis::{self, Redis};
use plenum_tests::*;

/// The program must fail, and end with one line that holds `advice`.
async fn assert_refuses(name: &str, advice: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) {
    let mut server = Server::spawn(name, |command| prepare(command.env("PLENUM_LOG_LEVEL", "warn")));
    assert!(!server.process.exit_within(PATIENCE).await.success());
    let log = server.process.log();
    assert!(
        log.lines().count() == 1 && log.contains(advice) && !log.contains("hunter2"),
        "{log}"
    );
}

#[tokio::test]
async fn a_bad_start_gets_one_line_that_says_what_to_do() {
    let (running, nowhere) = (AllInOne::start(&[]).await, process::own_address());
    let (taken, folder) = (running.server.address.to_string(), running.folder.path());
    let with_password = format!("redis://:hunter2@{nowhere}:1");
    tokio::join!(
        assert_refuses("plenum", "pass another --listen", |it| it.args([
            "--in-memory",
            "--listen",
            &taken
        ])),
        assert_refuses("plenum", "pass another --admin-listen", |it| it.args([
            "--in-memory",
            "--admin-listen",
            &taken
        ])),
        assert_refuses("plenum", "another Plenum is using", |it| it
            .arg("--data-dir")
            .arg(folder)),
        assert_refuses("plenum", "--listen", |it| it.arg("--lissen")),
        assert_refuses("plenum", "--asks-per-minute", |it| it
            .args(["--asks-per-minute", "many"])),
        assert_refuses("plenum", "PLENUM_WEBHOOK_SECRET is not set", |it| it.args([
            "--in-memory",
            "--webhook-url",
            "http://127.0.0.1:1"
        ])),
        assert_refuses("plenum", "--tls-cert must be", |it| it.args([
            "--in-memory",
            "--tls-cert",
            "none",
            "--tls-key",
            "none"
        ])),
        assert_refuses("plenum-gateway", "--nodes", |it| it),
        assert_refuses("plenum-gateway", "dns:NAME:PORT", |it| it
            .args(["--nodes", "somewhere"])),
        assert_refuses("plenum-gateway", "PLENUM_API_KEY is not set", |it| it
            .args(["--nodes", &taken])
            .env_remove("PLENUM_API_KEY")),
        assert_refuses("plenum-gateway", "32 bytes or more", |it| it
            .args(["--nodes", &taken])
            .env("PLENUM_SECRET", "hunter2")),
        assert_refuses("plenum-rpc-node", "PLENUM_SECRET is not set", |it| it
            .env_remove("PLENUM_SECRET")),
        assert_refuses("plenum-rpc-node", "--redis is not set", |it| it),
        assert_refuses("plenum-rpc-node", "start it, or correct --redis", |it| it
            .env("PLENUM_REDIS", &with_password)),
    );
}

#[tokio::test]
async fn a_redis_that_could_lose_sessions_is_refused() {
    let apart = Redis {
        servers: vec![redis::Server::start(&[]).await, redis::Server::start(&[]).await],
    };
    assert_refuses("plenum-rpc-node", "is not a cluster", |it| {
        it.args(["--redis", &apart.urls()])
    })
    .await;
    let server = redis::Server::start(&["--maxmemory-policy", "volatile-lru"]).await;
    assert_refuses("plenum-rpc-node", "set maxmemory-policy noeviction", |it| {
        it.args(["--redis", &server.url()])
    })
    .await;
}

#[tokio::test]
async fn the_all_in_one_makes_and_keeps_its_own_secrets() {
    let without_secrets = |command: &mut Command| _ = command.env_remove("PLENUM_SECRET").env_remove("PLENUM_API_KEY");
    let mut plenum = AllInOne::start_in(tempfile::tempdir().unwrap(), |command| {
        (without_secrets(command), command).1
    })
    .await;
    until("it prints its link", async || {
        plenum.server.process.log().contains("Phones join at")
    })
    .await;
    let key = plenum
        .server
        .process
        .log()
        .split("/create#key=")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .to_owned();
    let creator = plenum.server.client().as_bearer(&key);
    let create = async || {
        creator
            .request(Method::POST, "/v1/sessions")
            .json(&json!({"title": "T"}))
            .send()
            .await
            .unwrap()
    };
    let made = create().await;
    for file in ["secret", "api-key"] {
        assert_eq!(
            plenum.folder.path().join(file).metadata().unwrap().permissions().mode() & 0o077,
            0
        );
    }
    plenum.server.process.signal("INT");
    assert!(plenum.server.process.exit_within(PATIENCE).await.success());
    plenum.server.process.restart();
    plenum.server.until_ready().await;
    create().await;
    Member::new(&creator, &text(&made["id"]), &made["token"]).state().await;
}

#[tokio::test]
async fn secrets_are_read_from_files_as_editors_save_them_and_never_printed() {
    let folder = tempfile::tempdir().unwrap();
    let plenum = Server::spawn("plenum", |command| {
        for (name, secret) in [("PLENUM_SECRET", SECRET), ("PLENUM_API_KEY", API_KEY)] {
            std::fs::write(folder.path().join(name), format!("\u{feff}{secret}\r\n")).unwrap();
            command
                .env_remove(name)
                .env(format!("{name}_FILE"), folder.path().join(name));
        }
        command.arg("--in-memory")
    });
    until("it prints its link", async || plenum.process.log().contains("/create")).await;
    let session = plenum.session().await;
    assert!(
        plenum
            .operate(&["session", "export", &session.id])
            .await
            .contains("created_at")
    );
    assert!(!plenum.process.log().contains(SECRET) && !plenum.process.log().contains(API_KEY));
}

#[tokio::test]
async fn an_operator_creates_exports_reissues_and_erases() {
    let fleet = Fleet::start(Redis::single().await, 1, 1, &[]).await;
    let gateway = &fleet.gateways[0];
    let made: Value = serde_json::from_str(&gateway.operate(&["session", "create", "A talk", "--json"]).await).unwrap();
    let (id, code) = (text(&made["id"]), text(&made["code"]));
    let lost = Member::new(&gateway.client(), &id, &made["token"]);
    lost.ask("Why?").await;
    assert!(
        gateway
            .operate(&["session", "export", &code[..3], &code[3..6], &code[6..]])
            .await
            .contains("1,Why?,")
    );

    let link = gateway.operate(&["session", "reissue", &code]).await;
    let owner = Member::new(
        &gateway.client(),
        &id,
        &json!(link.trim().rsplit_once("token=").unwrap().1),
    );
    assert_eq!(owner.get("").await["role"], "owner");
    assert_eq!(lost.outcome("GET", Value::Null).await, "401 link_revoked");
    gateway.operate(&["session", "erase", &id]).await;
    assert_eq!(owner.outcome("GET", Value::Null).await, "404 session_not_found");
    assert_eq!(fleet.redis.keys(), [""; 0]);
}

#[tokio::test]
async fn a_gateway_with_no_node_is_alive_and_says_why_it_is_unready() {
    let gateway = Server::spawn("plenum-gateway", |it| {
        it.args(["--nodes", &format!("{}:1", process::own_address())])
    });
    until("it gives the reason", async || {
        gateway.health().await.1.to_string().contains("refused")
    })
    .await;
    assert_eq!(
        (gateway.health().await.0, gateway.admin("/healthz").await.0),
        (503, 200)
    );
    assert!(
        gateway.client().request(Method::GET, "/healthz").send().await.is_ok()
            && !deployment::is_ready(&gateway.client()).await
    );
    assert_eq!(
        outcome(&gateway.client().request(Method::GET, "/metrics").send().await),
        "404 not_found"
    );
}
