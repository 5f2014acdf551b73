use plenum_tests::*;

use crate::Site;

crate::on_both!(
    answering_clears_the_highlight,
    next_walks_the_visible_questions_by_votes,
    next_sent_twice_answers_one_question,
);

fn expecting(highlighted: Value) -> Value {
    json!({"expect": {"highlighted": highlighted}})
}

async fn answering_clears_the_highlight(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let alone = owner.ask("When?").await;
    let in_bulk = owner.ask("Where?").await;
    let mut projector = session.link("projector").await.0.watch().await;
    for (id, line, body) in [
        (
            &alone,
            format!("PATCH /questions/{alone}"),
            json!({"status": "answered"}),
        ),
        (
            &in_bulk,
            "POST /bulk".into(),
            json!({"ids": [in_bulk], "action": "answered"}),
        ),
    ] {
        owner.highlight(id).await;
        owner.set_status(&owner.ask("Another").await, "answered").await;
        assert_eq!(owner.highlighted().await, *id);
        projector
            .until("it is on stage", |screen| screen.session["highlighted"] == *id)
            .await;

        owner.ok(&line, body).await;
        assert_eq!(owner.highlighted().await, Value::Null);
        projector
            .until("it is off the stage", |screen| screen.session["highlighted"].is_null())
            .await;
    }
}

async fn next_walks_the_visible_questions_by_votes(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let member = session.join().await;
    let hidden = owner.ask("Something rude").await;
    let older = owner.ask("When?").await;
    let newer = owner.ask("Where?").await;
    let voted = owner.ask("Why?").await;
    member.vote(&hidden).await;
    member.vote(&voted).await;
    owner.set_status(&hidden, "hidden").await;

    let mut current = Value::Null;
    for expected in [json!(voted), json!(older), json!(newer), Value::Null] {
        current = owner.ok("POST /next", expecting(current)).await["highlighted"].take();
        assert_eq!(current, expected);
    }
    for id in [voted, older, newer] {
        assert_eq!(owner.question(&id).await["status"], "answered");
    }
    assert_eq!(member.outcome("POST /next", expecting(current)).await, "403 forbidden");
}

async fn next_sent_twice_answers_one_question(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let moderator = session.link("moderator").await.0;
    let first = owner.ask("When?").await;
    let second = owner.ask("Where?").await;
    let third = owner.ask("Why?").await;
    owner.highlight(&first).await;

    let presses = [owner, &moderator, owner].map(|staff| staff.outcome("POST /next", expecting(json!(first))));
    let mut outcomes = futures_util::future::join_all(presses).await;
    outcomes.sort();
    assert_eq!(outcomes, ["409 conflict", "409 conflict", "ok"]);
    assert_eq!(owner.highlighted().await, second);

    for _ in 0..2 {
        let retried = owner.request("POST /next", expecting(json!(second))).key("next");
        assert_eq!(retried.send().await.unwrap()["highlighted"], third);
    }
    assert_eq!(owner.question(&third).await["status"], "visible");
}
