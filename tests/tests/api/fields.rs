use plenum_client::Request;
use plenum_tests::deployment::API_KEY;
use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_misspelt_setting_creates_no_session,
    every_body_refuses_an_unknown_field_by_name,
);

async fn assert_names(request: Request, field: &str, case: &str) {
    let answer = request.send().await;
    assert_eq!(outcome(&answer), "422 invalid", "{case}");
    let detail = answer.unwrap_err().to_string();
    assert!(detail.contains(field), "{case}: {detail}");
}

async fn a_misspelt_setting_creates_no_session(site: &Site) {
    let creator = site.gateways[0].as_bearer(API_KEY);
    for (body, field) in [
        (json!({"title": "t", "moderated": true, "pascode": "x"}), "moderated"),
        (json!({"title": "t", "pascode": "x"}), "pascode"),
        (json!({"title": "t", "Moderation": true}), "Moderation"),
        (json!({"title": "t", "lifetime": null}), "lifetime"),
    ] {
        let request = creator.request(Method::POST, "/v1/sessions").json(&body);
        assert_names(request, field, &body.to_string()).await;
    }
}

async fn every_body_refuses_an_unknown_field_by_name(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let member = &session.join().await;
    let id = member.ask("When?").await;
    let duplicate = member.ask("At what time?").await;
    let poll = owner.open_poll().await;
    let before = owner.get("/export?format=json").await;
    let question = format!("PATCH /questions/{id}");

    for (caller, line, mut body) in [
        (member, "POST /questions", json!({"text": "Why?"})),
        (member, "POST /reactions", json!({"kind": "clap"})),
        (member, &format!("PUT /polls/{poll}/answer"), json!({"choices": [0]})),
        (owner, "PATCH", json!({"paused": true})),
        (owner, &question, json!({"status": "hidden"})),
        (
            owner,
            &format!("POST /questions/{id}/merge"),
            json!({"from": [duplicate]}),
        ),
        (owner, "POST /bulk", json!({"ids": [id], "action": "delete"})),
        (owner, "POST /purge", json!({"since": "2000-01-01T00:00:00Z"})),
        (owner, "POST /next", json!({"expect": {"highlighted": null}})),
        (owner, "POST /undo", json!({"key": "k"})),
        (owner, "POST /polls", json!({"prompt": "Which?", "options": ["a", "b"]})),
        (owner, &format!("PATCH /polls/{poll}"), json!({"status": "closed"})),
        (owner, "POST /links", json!({"role": "moderator"})),
    ] {
        body["surplus"] = json!(true);
        assert_names(caller.request(line, body), "surplus", line).await;
    }
    let nested = json!({"status": "hidden", "expect": {"surplus": true}});
    assert_names(owner.request(&question, nested), "surplus", "within expect").await;
    let join = json!({"invite": session.made["invite"], "surplus": true});
    let request = site.gateways[0].request(Method::POST, "/v1/join").json(&join);
    assert_names(request, "surplus", "a join").await;

    let after = owner.get("/export?format=json").await;
    assert_eq!(after["questions"], before["questions"]);
    assert_eq!(after["polls"], before["polls"]);
    assert_eq!(after["session"]["paused"], false);
}
