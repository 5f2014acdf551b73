use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_poll_counts_one_changeable_answer_each_and_hides_its_results,
    reactions_are_counted_and_never_stored
);

async fn a_poll_counts_one_changeable_answer_each_and_hides_its_results(site: &Site) {
    let session = site.session(json!({})).await;
    let (first, second, projector) = (
        session.join().await,
        session.join().await,
        session.link("projector").await.0,
    );
    let (mut staff, mut audience) = (
        session.owner.watch().await,
        [first.watch().await, projector.watch().await],
    );
    let id = text(
        &session
            .owner
            .ok("POST /polls", json!({"prompt": "Which?", "options": ["=a", "b", "c"]}))
            .await["id"],
    );
    let (poll, answer) = (format!("PATCH /polls/{id}"), format!("PUT /polls/{id}/answer"));
    assert_eq!(
        first.outcome(&answer, json!({"choices": [0]})).await,
        "404 poll_not_found"
    );
    session.owner.ok(&poll, json!({"status": "open"})).await;
    for (member, choices, expected) in [
        (&first, json!([0]), "ok"),
        (&first, json!([2]), "ok"),
        (&second, json!([2]), "ok"),
        (&second, json!([0, 1]), "422 invalid"),
        (&second, json!([3]), "422 invalid"),
    ] {
        assert_eq!(member.outcome(&answer, json!({"choices": choices})).await, expected);
    }
    let results = json!({"counts": [0, 0, 2], "voters": 2});
    let shows_results = |screen: &viewer::Screen| screen.polls.get(&id).is_some_and(|poll| poll["results"] == results);
    staff.until("staff see the results", shows_results).await;
    audience[0]
        .until("the answer is theirs", |screen| {
            screen.mine["answers"] == json!({&id: [2]})
        })
        .await;

    session.owner.ok(&poll, json!({"status": "closed"})).await;
    assert_eq!(first.outcome(&answer, json!({"choices": [0]})).await, "409 poll_closed");
    for viewer in &mut audience {
        viewer
            .until("it closes", |screen| {
                screen.polls.get(&id).is_some_and(|poll| poll["status"] == "closed")
            })
            .await;
        assert!(!viewer.screen.was_sent("counts") && !first.get("").await.to_string().contains("counts"));
    }
    session.owner.ok(&poll, json!({"show_results": true})).await;
    audience[1].until("the projector shows them", shows_results).await;
    assert_eq!(
        session.owner.get("/export?format=json").await["polls"][0]["results"],
        results
    );
    let table = session
        .owner
        .request("GET /export?format=csv&table=polls", Value::Null)
        .response()
        .await
        .unwrap();
    assert!(
        table
            .text()
            .await
            .unwrap()
            .ends_with("1,Which?,closed,'=a,0,2\r\n1,Which?,closed,b,0,2\r\n1,Which?,closed,c,2,2\r\n")
    );
}

async fn reactions_are_counted_and_never_stored(site: &Site) {
    let session = site.session(json!({})).await;
    let member = session.join().await;
    let mut projector = session.link("projector").await.0.watch().await;
    for _ in 0..20 {
        member.ok("POST /reactions", json!({"kind": "clap"})).await;
    }
    let claps = |screen: &viewer::Screen| {
        screen
            .events("reactions")
            .iter()
            .filter_map(|it| it["counts"]["clap"].as_u64())
            .sum::<u64>()
    };
    projector.until("all are counted", |screen| claps(screen) == 20).await;
    assert_eq!(member.get("").await["cursor"], projector.screen.frames[0]["cursor"]);
}
