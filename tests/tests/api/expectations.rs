use plenum_tests::*;

use crate::Site;

crate::on_both!(
    the_second_of_two_replies_is_told,
    a_status_that_has_changed_is_not_overwritten,
    approving_or_merging_a_deleted_question_says_so,
    settings_and_polls_take_expectations,
);

/// Returns the refusal's `detail`.
async fn assert_conflict(staff: &Member, line: &str, body: Value) -> String {
    let before = staff.get("/export?format=json").await;
    let answer = staff.request(line, body.clone()).send().await;
    assert_eq!(outcome(&answer), "409 conflict", "{line} {body}");
    let after = staff.get("/export?format=json").await;
    for part in ["questions", "polls"] {
        assert_eq!(after[part], before[part], "{line} {body}");
    }
    answer.unwrap_err().to_string()
}

async fn the_second_of_two_replies_is_told(site: &Site) {
    let session = site.session(json!({})).await;
    let first = &session.owner;
    let second = session.link("moderator").await.0;
    let line = format!("PATCH /questions/{}", first.ask("When?").await);
    let replacing = |old: Option<&str>, new: &str| json!({"reply": new, "expect": {"reply": old}});

    first.ok(&line, replacing(None, "At noon.")).await;
    assert_conflict(&second, &line, replacing(None, "At one.")).await;
    assert_eq!(
        second.ok(&line, replacing(Some("At noon."), "At one.")).await["reply"],
        "At one."
    );
    assert_conflict(first, &line, replacing(Some("At noon."), "")).await;
    first.ok(&line, replacing(Some("At one."), "")).await;
    assert_conflict(&second, &line, replacing(Some("At one."), "At two.")).await;
}

async fn a_status_that_has_changed_is_not_overwritten(site: &Site) {
    let session = site.session(json!({"moderation": true})).await;
    let owner = &session.owner;
    let author = session.join().await;
    let waiting = author.ask("When?").await;
    let rejected = author.ask("Something rude").await;
    session.link("moderator").await.0.set_status(&rejected, "hidden").await;
    let line = format!("PATCH /questions/{rejected}");
    let approving = |ids: Value| json!({"ids": ids, "action": "visible", "expect": {"status": "pending"}});

    let approve = json!({"status": "visible", "reply": "Soon.", "expect": {"status": "pending"}});
    let detail = assert_conflict(owner, &line, approve).await;
    assert!(detail.contains("hidden"), "{detail}");
    assert_conflict(owner, "POST /bulk", approving(json!([waiting, rejected]))).await;
    let no_change = json!({"status": "hidden", "expect": {"status": "hidden"}});
    assert_conflict(owner, &line, no_change).await;
    assert_eq!(owner.ok("POST /bulk", approving(json!([waiting]))).await["changed"], 1);
}

async fn approving_or_merging_a_deleted_question_says_so(site: &Site) {
    let session = site.session(json!({"moderation": true})).await;
    let owner = &session.owner;
    let author = session.join().await;
    let waiting = author.ask("When?").await;
    let deleted = author.ask("At what time?").await;
    author.does(&format!("DELETE /questions/{deleted}")).await;

    for ids in [json!([deleted]), json!([waiting, deleted])] {
        let approve = json!({"ids": ids, "action": "visible", "expect": {"status": "pending"}});
        assert_conflict(owner, "POST /bulk", approve).await;
    }
    for (line, body) in [
        (
            format!("PATCH /questions/{deleted}"),
            json!({"status": "visible", "expect": {"status": "pending"}}),
        ),
        (format!("POST /questions/{waiting}/merge"), json!({"from": [deleted]})),
        (format!("POST /questions/{deleted}/merge"), json!({"from": [waiting]})),
    ] {
        let refusal = owner.outcome(&line, body).await;
        assert!(
            ["404 question_not_found", "409 conflict"].contains(&&*refusal),
            "{line}: {refusal}"
        );
    }
}

async fn settings_and_polls_take_expectations(site: &Site) {
    let owner = site.session(json!({})).await.owner;
    let settings = owner.state().await["session"].take();
    for (field, new) in [
        ("title", json!("Another talk")),
        ("moderation", json!(true)),
        ("paused", json!(true)),
        ("locked", json!(true)),
        ("show_count", json!(false)),
    ] {
        let change = json!({field: new, "expect": {field: settings[field]}});
        assert_eq!(owner.ok("PATCH", change.clone()).await[field], new);
        assert_conflict(&owner, "PATCH", change).await;
    }
    owner.highlight(&owner.ask("When?").await).await;
    assert_conflict(
        &owner,
        "PATCH",
        json!({"paused": false, "expect": {"highlighted": null}}),
    )
    .await;
    assert_eq!(owner.state().await["session"]["paused"], true);

    let line = format!("PATCH /polls/{}", owner.open_poll().await);
    for change in [
        json!({"show_results": true, "expect": {"show_results": false}}),
        json!({"status": "closed", "expect": {"status": "open"}}),
    ] {
        owner.ok(&line, change.clone()).await;
        assert_conflict(&owner, &line, change).await;
    }
    assert_conflict(&owner, &line, json!({"status": "open", "expect": {"status": "draft"}})).await;
}
