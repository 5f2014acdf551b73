use plenum_tests::*;

use crate::Site;

crate::on_both!(
    each_kind_of_write_is_undone_once,
    an_undo_does_not_overwrite_a_later_change,
    an_undo_takes_back_only_the_callers_write_of_that_key,
    an_undone_mute_lets_its_author_ask,
);

async fn write(staff: &Member, key: &str, line: &str, body: Value) {
    let answer = staff.request(line, body).key(key).send().await;
    assert_eq!(outcome(&answer), "ok", "{line}");
}

async fn undo(staff: &Member, key: &str) -> String {
    staff.outcome("POST /undo", json!({"key": key})).await
}

/// All that an undo may change.
async fn board(session: &Session) -> Value {
    json!({"questions": session.exported().await, "highlighted": session.owner.highlighted().await})
}

async fn each_kind_of_write_is_undone_once(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let author = session.join().await;
    let staged = author.ask("When?").await;
    let other = author.ask("Where?").await;
    let hidden = author.ask("Why?").await;
    owner.highlight(&staged).await;
    owner.set_reply(&other, "Here.").await;
    owner.set_status(&hidden, "hidden").await;
    let before = board(&session).await;

    for (line, body) in [
        (format!("PATCH /questions/{other}"), json!({"status": "hidden"})),
        (format!("PATCH /questions/{staged}"), json!({"status": "answered"})),
        (format!("PATCH /questions/{staged}"), json!({"reply": "At noon."})),
        (format!("PATCH /questions/{other}"), json!({"reply": "There."})),
        (format!("PUT /questions/{other}/highlight"), Value::Null),
        (format!("DELETE /questions/{staged}/highlight"), Value::Null),
        (format!("PUT /questions/{other}/mute"), Value::Null),
        (
            "POST /bulk".into(),
            json!({"ids": [staged, other, hidden], "action": "answered"}),
        ),
        ("POST /bulk".into(), json!({"ids": [hidden], "action": "restore"})),
        ("POST /next".into(), json!({"expect": {"highlighted": staged}})),
    ] {
        let key = format!("{line} {body}");
        write(owner, &key, &line, body).await;
        assert_ne!(board(&session).await, before, "{key}");
        assert_eq!(undo(owner, &key).await, "ok", "{key}");
        assert_eq!(board(&session).await, before, "{key}");
        assert_eq!(undo(owner, &key).await, "409 conflict", "{key}");
    }
}

async fn an_undo_does_not_overwrite_a_later_change(site: &Site) {
    let session = site.session(json!({})).await;
    let first = &session.owner;
    let second = session.link("moderator").await.0;
    let mut ids = Vec::new();
    for _ in 0..5 {
        ids.push(first.ask("Why?").await);
    }
    write(
        first,
        "status",
        &format!("PATCH /questions/{}", ids[0]),
        json!({"status": "answered"}),
    )
    .await;
    second.set_status(&ids[0], "hidden").await;
    write(
        first,
        "reply",
        &format!("PATCH /questions/{}", ids[1]),
        json!({"reply": "At noon."}),
    )
    .await;
    second.set_reply(&ids[1], "At one.").await;
    write(
        first,
        "bulk",
        "POST /bulk",
        json!({"ids": [ids[2], ids[3]], "action": "answered"}),
    )
    .await;
    second.does(&format!("DELETE /questions/{}", ids[3])).await;
    write(
        first,
        "highlight",
        &format!("PUT /questions/{}/highlight", ids[4]),
        Value::Null,
    )
    .await;
    second.highlight(&ids[1]).await;

    let before = board(&session).await;
    for key in ["status", "reply", "bulk", "highlight"] {
        assert_eq!(undo(first, key).await, "409 conflict", "{key}");
        assert_eq!(board(&session).await, before, "{key}");
    }
}

async fn an_undo_takes_back_only_the_callers_write_of_that_key(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let moderator = session.link("moderator").await.0;
    let member = session.join().await;
    let ids = [owner.ask("When?").await, owner.ask("Where?").await];
    let deleted = owner.ask("Why?").await;
    write(owner, "answer", "POST /bulk", json!({"ids": ids, "action": "answered"})).await;
    write(
        owner,
        "delete",
        "POST /bulk",
        json!({"ids": [deleted], "action": "delete"}),
    )
    .await;
    member.vote(&ids[0]).await;

    let before = board(&session).await;
    assert_eq!(undo(&member, "answer").await, "403 forbidden");
    for (staff, key) in [(&moderator, "answer"), (owner, "delete"), (owner, "unused")] {
        let refusal = undo(staff, key).await;
        assert!(refusal.starts_with('4'), "{key}: {refusal}");
    }
    assert_eq!(board(&session).await, before);

    let elsewhere = owner.through(session.next_gateway());
    assert_eq!(elsewhere.ok("POST /undo", json!({"key": "answer"})).await["changed"], 2);
    let question = member.question(&ids[0]).await;
    assert_eq!(question["status"], "visible");
    assert_eq!(question["votes"], 1);
}

async fn an_undone_mute_lets_its_author_ask(site: &Site) {
    let session = site.session(json!({})).await;
    let author = session.join().await;
    let line = format!("PUT /questions/{}/mute", author.ask("When?").await);
    write(&session.owner, "mute", &line, Value::Null).await;
    assert_eq!(undo(&session.owner, "mute").await, "ok");
    author.ask("Where?").await;
    assert_eq!(session.owner.get("/mutes").await["mutes"], 0);
}
