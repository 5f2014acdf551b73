use std::process::Command;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use plenum_client::SocketError;
use plenum_tests::deployment::{Server, client};
use plenum_tests::process::program;
use plenum_tests::relay::Relay;
use plenum_tests::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

async fn join_from(gateway: &Client, forwarded_for: &str, body: Value) -> String {
    outcome(
        &gateway
            .request(Method::POST, "/v1/join")
            .header("x-forwarded-for", forwarded_for)
            .json(&body)
            .send()
            .await,
    )
}

fn mistyped(session: &Session) -> Value {
    json!({"code": format!("{:09}", text(&session.made["code"]).parse::<u32>().unwrap() ^ 1)})
}

#[tokio::test]
async fn five_thousand_join_from_one_address_though_some_mistype() {
    let plenum = AllInOne::start(&[]).await;
    let session = plenum.server.session().await;
    let join = async |number: usize| {
        if number.is_multiple_of(20) {
            assert_eq!(outcome(&session.join_with(mistyped(&session)).await), "404 wrong_code");
        }
        session.join_with(json!({"code": session.made["code"]})).await.unwrap();
    };
    stream::iter(0..5000).for_each_concurrent(200, join).await;
    assert_eq!(session.owner.state().await["audience"]["joined"], 5000);
}

#[tokio::test]
async fn guessing_gains_nothing_and_only_a_trusted_proxy_names_the_client() {
    for (proxies, believed) in [("127.0.0.0/8, 10.0.0.1", true), ("192.0.2.0/24", false)] {
        let plenum = AllInOne::start(&[
            "--trusted-proxies",
            proxies,
            "--wrong-guesses",
            "5",
            "--wrong-guesses-per-minute",
            "1",
        ])
        .await;
        let (session, gateway) = (plenum.server.session().await, plenum.server.client());
        for number in 0..5 {
            // What a client puts before its own address counts for nothing, and a /64 is one client.
            let chain = format!("198.51.100.{number}, 2001:db8::{number}, 10.0.0.1");
            assert_eq!(join_from(&gateway, &chain, mistyped(&session)).await, "404 wrong_code");
        }
        let (code, invite) = (
            json!({"code": session.made["code"]}),
            json!({"invite": session.made["invite"]}),
        );
        assert_eq!(
            join_from(&gateway, "2001:db8::99", code.clone()).await,
            "429 rate_limited"
        );
        assert_eq!(join_from(&gateway, "2001:db8::99", invite).await, "ok");
        assert_eq!(
            join_from(&gateway, "2001:db8:1::1", code).await,
            if believed { "ok" } else { "429 rate_limited" }
        );
    }
}

#[tokio::test]
async fn wrong_joins_spend_none_of_the_right_ones() {
    let plenum = AllInOne::start(&["--joins-per-second", "1"]).await;
    let session = plenum.server.session().await;
    for _ in 0..30 {
        assert_eq!(outcome(&session.join_with(mistyped(&session)).await), "404 wrong_code");
    }
    let right = (0..30).map(async |_| outcome(&session.join_with(json!({"invite": session.made["invite"]})).await));
    let admitted = futures_util::future::join_all(right)
        .await
        .iter()
        .filter(|outcome| *outcome == "ok")
        .count();
    assert!((10..20).contains(&admitted));
}

#[tokio::test]
async fn wrong_passcodes_slow_only_their_session() {
    let plenum = AllInOne::start(&["--wrong-guesses", "3", "--wrong-guesses-per-minute", "1"]).await;
    let clients = [plenum.server.client()];
    let sessions = [
        Session::create(&clients, json!({"passcode": "right"})).await,
        Session::create(&clients, json!({"passcode": "right"})).await,
    ];
    let attempt = async |index: usize, passcode| {
        outcome(
            &sessions[index]
                .join_with(json!({"invite": sessions[index].made["invite"], "passcode": passcode}))
                .await,
        )
    };
    for _ in 0..3 {
        assert_eq!(attempt(0, "wrong").await, "403 wrong_passcode");
    }
    assert_eq!(
        [attempt(0, "right").await, attempt(1, "right").await],
        ["429 rate_limited", "ok"]
    );
}

#[tokio::test]
async fn a_participants_requests_are_limited_apart_from_others() {
    let plenum = AllInOne::start(&["--requests-per-second", "2"]).await;
    let session = plenum.server.session().await;
    let (eager, other) = (session.join().await, session.join().await);
    let outcomes = futures_util::future::join_all((0..40).map(|_| eager.outcome("GET", Value::Null))).await;
    let served = outcomes.iter().filter(|outcome| *outcome == "ok").count();
    assert!((10..30).contains(&served) && outcomes.contains(&"429 rate_limited".into()));
    other.state().await;
    eager.ask("Questions have their own allowance").await;
    assert_eq!(
        plenum
            .server
            .metric(r#"gateway_refusals_total{code="rate_limited""#)
            .await,
        (40 - served) as f64
    );
}

#[tokio::test]
async fn slow_clients_meet_deadlines() {
    let plenum = AllInOne::start(&["--read-timeout", "1", "--idle-timeout", "2", "--subscribe-timeout", "1"]).await;
    let until_closed = async |sent: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(plenum.server.address).await.unwrap(), String::new());
        stream.write_all(sent.as_bytes()).await.unwrap();
        tokio::time::timeout(PATIENCE, stream.read_to_string(&mut answer))
            .await
            .unwrap()
            .unwrap();
        answer
    };
    let (silent, half_a_header, half_a_body, idle) = tokio::join!(
        until_closed(""),
        until_closed("GET / HTTP/1.1\r\nhost"),
        until_closed("POST /v1/join HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n{"),
        until_closed("GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n"),
    );
    assert!(
        silent.is_empty()
            && half_a_header.is_empty()
            && half_a_body.contains("request_timeout")
            && idle.contains("alive")
    );
    assert!(matches!(
        plenum.server.client().socket().await.unwrap().next().await,
        Err(SocketError::Closed(1008))
    ));
}

#[tokio::test]
async fn a_socket_whose_packets_vanish_is_dropped_and_a_quiet_one_is_not() {
    let plenum = AllInOne::start(&[]).await;
    let (session, relay) = (plenum.server.session().await, Relay::to(plenum.server.address).await);
    let _vanishing = session
        .join()
        .await
        .through(&client(&format!("http://{}", relay.address)))
        .watch()
        .await;
    let mut quiet = [
        session.owner.watch().await,
        Viewer::open_sse(&session.owner, None).await,
    ];
    relay.set_cut(true);
    let [socket, events] = &mut quiet;
    let reading =
        async { while tokio::select! { read = socket.read() => read, read = events.read() => read }.is_ok() {} };
    let dropped = async || plenum.server.metric("gateway_sockets").await == 2.0;
    tokio::select! {
        _ = within(Duration::from_secs(45), "the gateway drops it", dropped) => {}
        () = reading => panic!("a quiet stream was closed"),
    }
    let id = session.owner.ask("Still there?").await;
    for viewer in &mut quiet {
        viewer.until_shown(&id).await;
    }
}

#[tokio::test]
async fn an_event_stream_that_takes_nothing_is_dropped() {
    let plenum = AllInOne::start(&["--in-memory"]).await;
    let session = plenum.server.session().await;
    let _stalled = Viewer::open_sse(&session.owner, None).await;
    for _ in 0..1000 {
        session.owner.ask(&"👨‍👩‍👧‍👦".repeat(500)).await;
    }
    within(Duration::from_secs(45), "it is dropped", async || {
        plenum.server.metric("gateway_sockets").await == 0.0
    })
    .await;
}

#[tokio::test]
async fn the_open_file_limit_is_raised_and_at_the_hard_one_old_sockets_live() {
    let mut limited = Command::new("prlimit");
    limited.arg("--nofile=1024:1500").arg(program("plenum").get_program());
    let plenum = Server::spawn_with(limited, |command| command.arg("--in-memory"))
        .ready()
        .await;
    let (session, mut sockets) = (plenum.session().await, Vec::new());
    let mut first = session.owner.watch().await;
    let refusal = loop {
        match session.owner.client.socket().await {
            Ok(socket) => sockets
                .push_mut(socket)
                .subscribe(&session.owner.token, None)
                .await
                .unwrap(),
            refused => break outcome(&refused),
        }
    };
    assert!(
        refusal == "503 overloaded" && (1100..1500).contains(&sockets.len()),
        "{refusal} after {}",
        sockets.len()
    );
    let mut idle = Vec::new();
    for _ in 0..400 {
        idle.push(TcpStream::connect(plenum.address).await.unwrap());
    }
    first.until_shown(&session.owner.ask("Still there?").await).await;
    assert!(plenum.health().await.0 == 200 && plenum.process.open_files() < 1500);
}
