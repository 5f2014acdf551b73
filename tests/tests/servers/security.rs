use plenum_client::Socket;
use plenum_tests::certificates::Authority;
use plenum_tests::deployment::{SECRET, Server, UNLIMITED, addresses, is_ready};
use plenum_tests::redis::Redis;
use plenum_tests::traffic::Traffic;
use plenum_tests::*;

const NEW_SECRET: &str = "another-secret-for-tests-of-32-bytes";

#[tokio::test]
async fn a_new_certificate_is_taken_up_and_no_socket_drops() {
    let (old, new, host) = (
        Authority::default(),
        Authority::default(),
        process::own_address().to_string(),
    );
    let ([chain, key], url) = (old.issue(&host), format!("https://{host}:17443"));
    let flags = [
        "--listen",
        &url[8..],
        "--tls-cert",
        &chain,
        "--tls-key",
        &key,
        "--read-timeout",
        "2",
    ];
    let _plenum = AllInOne::start(&flags).await;
    let session = Session::create(&[old.client(&url)], json!({})).await;
    assert!(text(&session.made["join_url"]).starts_with(&url) && !is_ready(&new.client(&url)).await);
    let mut viewers = [
        session.owner.watch().await,
        Viewer::open_sse(&session.owner, None).await,
    ];

    for (from, to) in new.issue(&host).into_iter().zip([&chain, &key]) {
        std::fs::copy(from, to).unwrap();
    }
    until("the new one is served", async || is_ready(&new.client(&url)).await).await;
    // More than TLS buffers at once.
    let owner = session.owner.through(&new.client(&url));
    for id in futures_util::future::join_all((0..50).map(async |_| owner.ask(&"👨‍👩‍👧‍👦".repeat(500)).await)).await
    {
        for viewer in &mut viewers {
            viewer.until_shown(&id).await;
        }
    }
    let mut silent = tokio::net::TcpStream::connect(&url[8..]).await.unwrap();
    assert_eq!(
        tokio::time::timeout(PATIENCE, tokio::io::AsyncReadExt::read(&mut silent, &mut [0]))
            .await
            .unwrap()
            .unwrap(),
        0
    );
}

async fn assert_unlinked(gateway: Server, reason: &str) {
    until("the gateway gives up", async || {
        gateway.process.log().contains("no link to a node")
    })
    .await;
    let (status, health) = gateway.health().await;
    assert!(status == 503 && text(&health["reason"]).contains(reason), "{health}");
}

#[tokio::test]
async fn a_node_serves_only_the_fleets_secret_and_certificates() {
    let (redis, ours, theirs) = (Redis::single().await, Authority::default(), Authority::default());
    let flags = |issuer: &Authority, name| {
        let [certificate, key] = issuer.issue(name);
        [
            format!("--link-cert={certificate}"),
            format!("--link-key={key}"),
            format!("--link-ca={}", ours.file()),
        ]
    };
    let node = Server::node(&redis, &flags(&ours, "plenum-rpc-node").each_ref().map(String::as_str)).await;
    let gateway = |flags: &[String], secret: &str| {
        Server::spawn("plenum-gateway", |it| {
            it.args(["--nodes", &node.address.to_string()])
                .args(flags)
                .env("PLENUM_SECRET", secret)
        })
    };
    let trusted = flags(&ours, "gateway");
    gateway(&trusted, SECRET)
        .ready()
        .await
        .session()
        .await
        .owner
        .ask("Why?")
        .await;
    assert_unlinked(gateway(&trusted, NEW_SECRET), "PLENUM_SECRET").await;
    assert_unlinked(gateway(&flags(&theirs, "gateway"), SECRET), "").await;
    assert_unlinked(gateway(&[], SECRET), "").await;
}

#[tokio::test]
async fn redis_is_reached_over_tls_with_a_password() {
    let (authority, host) = (Authority::default(), process::own_address().to_string());
    let [certificate, key] = authority.issue(&host);
    let tls = [
        "--tls-port",
        "16380",
        "--tls-cert-file",
        &certificate,
        "--tls-key-file",
        &key,
        "--tls-auth-clients",
        "no",
    ];
    let _server = redis::Server::start_at(
        host.parse().unwrap(),
        &[&tls[..], &["--requirepass", "p@ss/word"]].concat(),
    )
    .await;
    let plenum = |password: &str, trusted: &Authority| {
        let url = format!("rediss://:{password}@{host}:16380");
        Server::spawn("plenum", |it| {
            it.env("PLENUM_REDIS", url).env("SSL_CERT_FILE", trusted.file())
        })
    };
    let stranger = Authority::default();
    let refused = [plenum("wrong", &authority), plenum("p%40ss%2Fword", &stranger)];
    let served = plenum("p%40ss%2Fword", &authority).ready().await;
    served.session().await.owner.ask("Why?").await;
    assert!(!(served.process.log() + &served.admin("/status").await.1).contains("word"));
    for mut server in refused {
        assert!(
            !server.process.exit_within(PATIENCE).await.success()
                && server.process.log().contains("cannot reach Redis")
        );
    }
}

#[tokio::test]
async fn the_secret_is_rotated_with_no_downtime() {
    let mut fleet = Fleet::start(Redis::single().await, 2, 2, UNLIMITED).await;
    let traffic = Traffic::start(&fleet.clients(), std::time::Duration::from_millis(50)).await;
    for (signing, accepted) in [(SECRET, NEW_SECRET), (NEW_SECRET, SECRET)] {
        for index in 0..4 {
            let server = if index < 2 {
                &mut fleet.nodes[index]
            } else {
                &mut fleet.gateways[index - 2]
            };
            server.process.signal("TERM");
            assert!(server.process.exit_within(PATIENCE).await.success());
            server
                .process
                .command()
                .env("PLENUM_SECRET", signing)
                .env("PLENUM_ACCEPTED_SECRETS", accepted);
            traffic.flows(3).await;
            server.process.restart();
            for gateway in &fleet.gateways {
                gateway.until_linked(2).await;
            }
        }
    }
    let (old_token, new_token) = (traffic.session.owner.clone(), traffic.session.join().await);
    traffic.finish().await;
    let finished = Server::spawn("plenum-gateway", |it| {
        it.args(["--nodes", &addresses(&fleet.nodes)])
            .env("PLENUM_SECRET", NEW_SECRET)
    });
    let finished = finished.ready().await;
    for (member, expected) in [(old_token, "401 unauthorized"), (new_token, "ok")] {
        assert_eq!(
            member.through(&finished.client()).outcome("GET", Value::Null).await,
            expected
        );
    }
}

#[tokio::test]
async fn only_our_own_and_named_origins_may_call() {
    let flags = [
        "--allowed-origins",
        "https://course.example/",
        "--public-url",
        "https://qa.example/qa/",
        "--trusted-proxies",
        "127.0.0.0/8",
    ];
    let plenum = AllInOne::start(&flags).await;
    let (gateway, own) = (plenum.server.client(), plenum.server.url());
    for (origin, forwarded_host, expected) in [
        (&*own, None, "ok"),
        ("https://qa.example", None, "ok"),
        ("https://course.example", None, "ok"),
        ("https://proxy.example", Some("proxy.example"), "ok"),
        ("https://proxy.example", None, "403 origin_refused"),
        ("http://course.example", None, "403 origin_refused"),
        ("null", None, "403 origin_refused"),
    ] {
        let request = gateway.request(Method::GET, "/v1/ws").header("origin", origin);
        let request = forwarded_host
            .into_iter()
            .fold(request, |request, host| request.header("x-forwarded-host", host));
        assert_eq!(outcome(&Socket::open(request).await), expected, "{origin}");
    }
    let preflight = gateway
        .request(Method::OPTIONS, "/v1/join")
        .header("access-control-request-method", "POST");
    let preflight = preflight
        .header("origin", "https://course.example")
        .response()
        .await
        .unwrap();
    assert_eq!(
        preflight.headers()["access-control-allow-origin"],
        "https://course.example"
    );

    for (path, framers) in [("/", "*"), ("/qa/", "*"), ("/qa/present", "'none'")] {
        let page = gateway.request(Method::GET, path).response().await.unwrap();
        assert!(
            page.headers()["content-security-policy"]
                .to_str()
                .unwrap()
                .ends_with(&format!("frame-ancestors {framers}"))
        );
        assert_eq!(
            [
                &page.headers()["x-content-type-options"],
                &page.headers()["referrer-policy"]
            ],
            ["nosniff", "no-referrer"]
        );
    }
    let behind_the_prefix = Session::create(&[deployment::client(&format!("{own}/qa"))], json!({})).await;
    assert!(text(&behind_the_prefix.made["join_url"]).starts_with("https://qa.example/qa/#invite="));
    behind_the_prefix
        .owner
        .watch()
        .await
        .until_shown(&behind_the_prefix.owner.ask("Why?").await)
        .await;
}
