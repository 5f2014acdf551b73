//! An operator's token goes only where it is meant to, and is good only until it lapses.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use plenum_tests::deployment::SECRET;
use plenum_tests::receiver::Receiver;
use plenum_tests::relay::Relay;
use plenum_tests::*;

use crate::support::commands::{finish, plenum};

const OPERATOR_ROLE: u8 = 4;

/// Signs a token as the commands do, but for the lifetime.
fn operator_token(session: &str, lapses: SystemTime) -> String {
    let session = u64::from_str_radix(session, 16).unwrap();
    let lapses_ms = lapses.duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
    let claims = [&[OPERATOR_ROLE][..], &session.to_be_bytes(), &lapses_ms.to_be_bytes()].concat();
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), &claims);
    URL_SAFE_NO_PAD.encode([&claims, &signature.as_ref()[..16]].concat())
}

#[tokio::test]
async fn a_stream_ends_when_its_token_lapses() {
    let plenum = AllInOne::start(&[]).await;
    let session = plenum.server.session().await;
    let mut bystander = session.owner.watch().await;
    let token = operator_token(&session.id, SystemTime::now() + Duration::from_secs(6));
    let operator = Member::new(&plenum.server.client(), &session.id, &json!(token));
    let mut viewers = [operator.watch().await, Viewer::open_sse(&operator, None).await];
    let before = session.owner.ask("Before").await;

    for viewer in &mut viewers {
        viewer.until_shown(&before).await;
        viewer.until("the stream ends", |screen| !screen.error.is_null()).await;
        assert_eq!(viewer.screen.error["code"], "unauthorized");
    }
    bystander.until_shown(&session.owner.ask("After").await).await;
}

#[tokio::test]
async fn no_proxy_is_used_for_loopback() {
    let (all_in_one, proxy) = (AllInOne::start(&[]).await, Receiver::answering(502).await);
    let session = all_in_one.server.session().await;
    let on_localhost = Relay::to(all_in_one.server.address).await;
    let by_name = format!("http://localhost:{}", on_localhost.address.port());
    for url in [by_name, all_in_one.server.url()] {
        let mut command = plenum(&["session", "export", &session.id], &url);
        for name in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
            command.env(name, &proxy.url);
        }
        command.env_remove("NO_PROXY").env_remove("no_proxy");
        let finished = finish(command).await;
        assert_eq!(proxy.received().len(), 0, "{url} went to the proxy");
        assert!(finished.assert_code(0).stdout.contains("created_at"));
    }
}
