use plenum_tests::deployment::API_KEY;
use plenum_tests::*;

use crate::Site;

crate::on_both!(
    only_the_api_key_creates_and_it_does_nothing_else,
    a_code_joins_however_it_is_typed,
    a_passcode_and_a_lock_keep_out_only_newcomers,
    each_role_may_do_only_its_part,
    a_revoked_link_loses_its_streams,
    an_ended_session_is_read_moderated_and_exported,
    an_erased_session_is_gone_for_everyone,
    a_session_expires_after_its_last_change,
    the_audience_counts_each_participant_once,
);

async fn only_the_api_key_creates_and_it_does_nothing_else(site: &Site) {
    let (session, gateway) = (site.session(json!({})).await, &site.gateways[0]);
    for caller in [
        gateway.clone(),
        gateway.as_bearer("wrong"),
        session.owner.client.clone(),
    ] {
        let created = caller
            .request(Method::POST, "/v1/sessions")
            .json(&json!({"title": "T"}))
            .send()
            .await;
        assert_eq!(outcome(&created), "401 unauthorized");
    }
    assert_eq!(
        Member::new(gateway, &session.id, &json!(API_KEY))
            .outcome("GET", Value::Null)
            .await,
        "401 unauthorized"
    );
    let elsewhere = Member {
        session: site.session(json!({})).await.id,
        ..session.owner
    };
    assert_eq!(elsewhere.outcome("GET", Value::Null).await, "403 forbidden");
    for bad in [
        json!({"title": " "}),
        json!({"title": "x".repeat(201)}),
        json!({"title": "T", "ttl_seconds": 0}),
        json!({}),
    ] {
        assert_eq!(
            outcome(
                &gateway
                    .as_bearer(API_KEY)
                    .request(Method::POST, "/v1/sessions")
                    .json(&bad)
                    .send()
                    .await
            ),
            "422 invalid"
        );
    }
}

async fn a_code_joins_however_it_is_typed(site: &Site) {
    let session = site.session(json!({})).await;
    let code = text(&session.made["code"]);
    let arabic: String = code
        .chars()
        .map(|digit| char::from_u32(0x660 + digit.to_digit(10).unwrap()).unwrap())
        .collect();
    for typed in [
        code.clone(),
        format!(" {} {}-{}\u{200e} ", &code[..3], &code[3..6], &code[6..]),
        arabic,
    ] {
        assert_eq!(
            session.join_with(json!({"code": typed})).await.unwrap().session,
            session.id
        );
    }
    let other_code = format!("{:09}", (code.parse::<u32>().unwrap() + 1) % 1_000_000_000);
    let invite = text(&session.made["invite"]);
    assert!(text(&session.made["join_url"]).ends_with(&invite));
    for (body, expected) in [
        (json!({"code": other_code}), "404 wrong_code"),
        (
            json!({"invite": format!("{}AAAAAAAA", &invite[..24])}),
            "404 wrong_code",
        ),
        (json!({"code": &code[1..]}), "422 invalid"),
        (json!({}), "422 invalid"),
    ] {
        assert_eq!(outcome(&session.join_with(body).await), expected);
    }
    assert_eq!(session.owner.state().await["audience"]["joined"], 3);
}

async fn a_passcode_and_a_lock_keep_out_only_newcomers(site: &Site) {
    let session = site.session(json!({"passcode": "open sesame"})).await;
    let with = |passcode: Value| json!({"code": session.made["code"], "passcode": passcode});
    assert_eq!(
        outcome(&session.join_with(with(Value::Null)).await),
        "403 passcode_required"
    );
    assert_eq!(
        outcome(&session.join_with(with(json!("open barley"))).await),
        "403 wrong_passcode"
    );
    let member = session.join_with(with(json!("open sesame "))).await.unwrap();
    session.owner.ok("PATCH", json!({"locked": true})).await;
    assert_eq!(
        outcome(&session.join_with(with(json!("open sesame"))).await),
        "403 joining_locked"
    );
    let again = member
        .client
        .request(Method::POST, "/v1/join")
        .json(&with(Value::Null))
        .send()
        .await
        .unwrap();
    assert_eq!(again["token"], member.token);
    assert!(!session.owner.get("/export").await.to_string().contains("sesame"));
}

async fn each_role_may_do_only_its_part(site: &Site) {
    let session = site.session(json!({})).await;
    session.join().await.ask("Why?").await;
    let callers = [
        ('a', session.join().await),
        ('p', session.link("projector").await.0),
        ('m', session.link("moderator").await.0),
        ('o', session.owner.clone()),
    ];
    for (line, body, allowed) in [
        ("GET /questions", Value::Null, "apmo"),
        ("GET /invite", Value::Null, "pmo"),
        ("GET /qr", Value::Null, "pmo"),
        ("POST /heartbeat", Value::Null, "a"),
        ("POST /questions", json!({"text": "How?"}), "amo"),
        ("PUT /questions/1/vote", Value::Null, "a"),
        ("POST /reactions", json!({"kind": "clap"}), "a"),
        ("PATCH /questions/1", json!({"status": "answered"}), "mo"),
        ("PUT /questions/1/highlight", Value::Null, "mo"),
        ("PUT /questions/1/mute", Value::Null, "mo"),
        ("POST /bulk", json!({"ids": [], "action": "delete"}), "mo"),
        ("POST /purge", json!({"since": "2999-01-01T00:00:00Z"}), "mo"),
        ("POST /polls", json!({"prompt": "?", "options": ["a", "b"]}), "mo"),
        ("GET /audience", Value::Null, "mo"),
        ("GET /export?format=csv", Value::Null, "mo"),
        ("PATCH", json!({"title": "New"}), "mo"),
        ("PATCH", json!({"ttl_seconds": 600}), "o"),
        ("GET /links", Value::Null, "o"),
        ("POST /links", json!({"role": "moderator"}), "o"),
        ("POST /links", json!({"role": "owner"}), ""),
        ("POST /end", Value::Null, "o"),
        ("DELETE", Value::Null, "o"),
    ] {
        for (role, caller) in &callers {
            let expected = if allowed.contains(*role) { "ok" } else { "403 forbidden" };
            assert_eq!(caller.outcome(line, body.clone()).await, expected, "{line} by {role}");
        }
    }
    assert_eq!(
        outcome(
            &session
                .owner
                .client
                .request(Method::GET, "/v1/operator/queues")
                .send()
                .await
        ),
        "403 forbidden"
    );
}

async fn a_revoked_link_loses_its_streams(site: &Site) {
    let session = site.session(json!({})).await;
    let ((moderator, link), (other, _)) = (session.link("moderator").await, session.link("moderator").await);
    let (revoked, mut kept) = (
        [moderator.watch().await, Viewer::open_sse(&moderator, None).await],
        other.watch().await,
    );
    session.owner.does(&format!("DELETE /links/{link}")).await;
    kept.until_shown(&session.owner.ask("After the revocation").await).await;
    for mut viewer in revoked {
        viewer
            .until("the stream ends", |screen| screen.error["code"] == "link_revoked")
            .await;
        assert!(viewer.screen.error["retry"] == false && !viewer.screen.was_sent("After"));
    }
    assert_eq!(moderator.watch().await.screen.error["code"], "link_revoked");
    for line in ["GET", "GET /events", "GET /export"] {
        assert_eq!(moderator.outcome(line, Value::Null).await, "401 link_revoked");
    }
    assert_eq!(list(&session.owner.get("/links").await["links"]).len(), 1);
}

async fn an_ended_session_is_read_moderated_and_exported(site: &Site) {
    let session = site.session(json!({})).await;
    let member = session.join().await;
    let (id, mut viewer) = (member.ask("Why?").await, member.watch().await);
    session.owner.does("POST /end").await;
    viewer
        .until("it has ended", |screen| screen.session["ended"] == true)
        .await;
    assert_eq!(
        member.outcome("POST /questions", json!({"text": "Late"})).await,
        "409 session_ended"
    );
    assert_eq!(
        member.outcome(&format!("PUT /questions/{id}/vote"), Value::Null).await,
        "409 session_ended"
    );
    session.owner.set_status(&id, "answered").await;
    assert_eq!(session.exported().await[0]["status"], "answered");
}

async fn assert_gone(session: &Session, member: &Member, mut viewer: Viewer) {
    viewer
        .until("the stream ends", |screen| screen.error["code"] == "session_not_found")
        .await;
    assert_eq!(member.outcome("GET", Value::Null).await, "404 session_not_found");
    assert_eq!(
        session.owner.outcome("POST /questions", json!({"text": "Late"})).await,
        "404 session_not_found"
    );
    assert_eq!(
        outcome(&session.join_with(json!({"code": session.made["code"]})).await),
        "404 wrong_code"
    );
}

async fn an_erased_session_is_gone_for_everyone(site: &Site) {
    let session = site.session(json!({})).await;
    let member = session.join().await;
    let viewer = member.watch().await;
    session.owner.does("DELETE").await;
    assert_gone(&session, &member, viewer).await;
}

async fn a_session_expires_after_its_last_change(site: &Site) {
    let session = site.session(json!({"ttl_seconds": 4})).await;
    let member = session.join().await;
    let (viewer, expiry) = (member.watch().await, async || {
        member.state().await["session"]["expires_at"].take()
    });
    let first = expiry().await;
    pause(1100).await;
    member.does("POST /heartbeat").await;
    assert_eq!(expiry().await, first);
    member.ask("Why?").await;
    assert!(text(&expiry().await) > text(&first));
    assert_gone(&session, &member, viewer).await;
}

async fn the_audience_counts_each_participant_once(site: &Site) {
    let session = site.session(json!({})).await;
    let (mut staff, _projector) = (
        session.owner.watch().await,
        session.link("projector").await.0.watch().await,
    );
    let (streaming, polling, _leaving) = (session.join().await, session.join().await, session.join().await);
    let mut streams = vec![Viewer::open_sse(&streaming, None).await];
    for gateway in &site.gateways {
        streams.push(streaming.through(gateway).watch().await);
    }
    staff.until_active(3).await;
    let beating = async {
        loop {
            polling.does("POST /heartbeat").await;
            pause(2000).await;
        }
    };
    let counting = async {
        staff.until_active(2).await;
        streams.pop();
        pause(500).await;
        assert_eq!(
            session.owner.state().await["audience"],
            json!({"active": 2, "joined": 3})
        );
        streams.clear();
        staff.until_active(1).await;
    };
    tokio::select! {
        () = beating => {}
        () = counting => {}
    }
    assert_eq!(
        list(&session.owner.get("/audience").await["samples"]).last().unwrap()["joined"],
        3
    );
}
