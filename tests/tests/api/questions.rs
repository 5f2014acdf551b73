use futures_util::future::join_all;
use plenum_tests::*;

use crate::Site;

crate::on_both!(
    asking_voting_and_deleting_reach_every_screen,
    bad_input_is_told_why_and_changes_nothing,
    a_state_is_bounded_and_pages_hold_the_rest,
    a_csv_file_keeps_text_as_text,
    an_anonymous_question_carries_nothing_of_its_author,
);

async fn asking_voting_and_deleting_reach_every_screen(site: &Site) {
    let session = site.session(json!({})).await;
    let (author, voter, projector) = (
        session.join().await,
        session.join().await,
        session.link("projector").await.0,
    );
    let mut viewers = [
        session.owner.watch().await,
        voter.watch().await,
        Viewer::open_sse(&projector, None).await,
    ];
    let asked = author
        .ok(
            "POST /questions",
            json!({"text": " 请问什么时候发布？\n", "name": " Ana "}),
        )
        .await;
    assert_eq!(
        [&asked["text"], &asked["name"], &asked["status"]],
        ["请问什么时候发布？", "Ana", "visible"]
    );
    let id = text(&asked["id"]);
    for (member, method, votes) in [
        (&voter, "PUT", 1),
        (&voter, "PUT", 1),
        (&author, "PUT", 2),
        (&author, "DELETE", 1),
        (&author, "DELETE", 1),
    ] {
        assert_eq!(
            member.does(&format!("{method} /questions/{id}/vote")).await["votes"],
            votes
        );
    }
    for viewer in &mut viewers {
        viewer
            .until("the vote shows", |screen| {
                screen.questions.get(&id).is_some_and(|shown| shown["votes"] == 1)
            })
            .await;
    }
    viewers[1]
        .until("the voter is told", |screen| screen.mine["voted"] == json!([id]))
        .await;
    assert_eq!(
        voter.outcome(&format!("DELETE /questions/{id}"), Value::Null).await,
        "403 forbidden"
    );
    author.does(&format!("DELETE /questions/{id}")).await;
    for viewer in &mut viewers {
        viewer
            .until("it is removed", |screen| screen.questions.is_empty())
            .await;
        assert_eq!(
            (
                viewer.screen.events("question").len(),
                viewer.screen.events("removed").len()
            ),
            (1, 1)
        );
    }
    assert!(!viewers[0].screen.was_sent("mine"));
}

async fn bad_input_is_told_why_and_changes_nothing(site: &Site) {
    let session = site.session(json!({})).await;
    let member = session.join().await;
    let before = member.get("").await["cursor"].take();
    let of = |value: Value| value.to_string().into_bytes();
    for (body, expected, cause) in [
        (of(json!({"text": ""})), "422 invalid", "empty"),
        (
            of(json!({"text": "🎉".repeat(501)})),
            "422 invalid",
            "500 characters, and has 501",
        ),
        (
            of(json!({"text": "Why?", "name": "n".repeat(81)})),
            "422 invalid",
            "name",
        ),
        (of(json!({"text": 7})), "422 invalid", "text"),
        (of(json!({"name": "Ana"})), "422 invalid", "missing field `text`"),
        (of(json!(["Why?"])), "400 malformed", "object"),
        (of(json!({"text": "x".repeat(70_000)})), "413 too_large", "65536"),
        (br#"{"text": "Why?""#.to_vec(), "400 malformed", "JSON"),
        (b"{\"text\": \"caf\xe9\"}".to_vec(), "400 malformed", "JSON"),
        (Vec::new(), "400 malformed", "object"),
    ] {
        let answer = member.request("POST /questions", Value::Null).body(body).send().await;
        assert_eq!(outcome(&answer), expected, "{cause}");
        assert!(answer.as_ref().unwrap_err().to_string().contains(cause), "{answer:?}");
    }
    for (line, expected) in [
        ("PUT /questions/zz/vote", "404 question_not_found"),
        ("GET /questions?sort=best", "422 invalid"),
        ("GET /questions?page=2", "422 invalid"),
        ("GET /nothing", "404 not_found"),
        ("PUT /questions", "405 method_not_allowed"),
    ] {
        assert_eq!(member.outcome(line, Value::Null).await, expected);
    }
    assert_eq!(member.get("").await["cursor"], before);
    // None of those spent any of the twelve questions.
    let with_mark = "\u{feff}{\"text\": \"Saved on Windows\"}\r\n";
    join_all((0..12).map(async |_| {
        member
            .request("POST /questions", Value::Null)
            .body(with_mark)
            .send()
            .await
            .unwrap()
    }))
    .await;
}

async fn a_state_is_bounded_and_pages_hold_the_rest(site: &Site) {
    let session = site.session(json!({})).await;
    for batch in 0..10 {
        join_all((0..25).map(async |number| session.owner.ask(&format!("Batch {batch}, question {number}")).await))
            .await;
    }
    let member = session.join().await;
    let (mut viewer, all) = (member.watch().await, session.exported().await);
    assert_eq!(
        (
            viewer.screen.questions.len(),
            list(&session.owner.state().await["questions"]).len()
        ),
        (200, 250)
    );

    let (mut listed, mut page) = (Vec::new(), json!(""));
    while let Some(next) = page.as_str() {
        let mut found = member
            .get(&format!("/questions?status=&sort=oldest&search=&page={next}"))
            .await;
        listed.extend_from_slice(list(&found["questions"]));
        page = found["next_page"].take();
    }
    assert_eq!(listed, all);
    assert_eq!(
        list(&member.get("/questions?search=QUESTION+batch+7%2C").await["questions"]).len(),
        25
    );

    let climber = text(&all[125]["id"]);
    assert!(!viewer.screen.questions.contains_key(&climber));
    member.does(&format!("PUT /questions/{climber}/vote")).await;
    viewer.until_shown(&climber).await;
}

async fn a_csv_file_keeps_text_as_text(site: &Site) {
    let session = site.session(json!({})).await;
    let cases = [
        ("zgłoszenia, \"x\"", "zgłoszenia, \"x\""),
        ("two\nlines", "two\nlines"),
        ("=A1", "'=A1"),
        ("\t+1", "'+1"),
        ("\u{200b}@SUM(1)", "'\u{200b}@SUM(1)"),
        ("-2+3", "'-2+3"),
    ];
    for (typed, _) in cases {
        session
            .owner
            .ok("POST /questions", json!({"text": typed, "name": typed}))
            .await;
    }
    let file = session
        .owner
        .request("GET /export?format=csv", Value::Null)
        .response()
        .await
        .unwrap()
        .bytes()
        .await
        .unwrap();
    let rows = csv::Reader::from_reader(file.strip_prefix(b"\xef\xbb\xbf").unwrap())
        .into_records()
        .map(Result::unwrap);
    let rows: Vec<_> = rows.collect();
    assert_eq!(
        rows.iter().map(|row| [&row[1], &row[2]]).collect::<Vec<_>>(),
        cases.map(|(_, cell)| [cell, cell])
    );
    assert!(rows[0][5].ends_with("+00:00"));
}

async fn an_anonymous_question_carries_nothing_of_its_author(site: &Site) {
    let session = site.session(json!({})).await;
    let mut staff = session.owner.watch().await;
    let id = session.join().await.ask("Why?").await;
    staff.until_shown(&id).await;
    let listed = session.owner.get("/questions").await["questions"][0].take();
    for shown in [&staff.screen.questions[&id], &listed, &session.exported().await[0]] {
        let mut fields: Vec<_> = shown.as_object().unwrap().keys().collect();
        fields.sort();
        assert_eq!(fields, ["created_at", "id", "name", "status", "text", "votes"]);
        assert!(shown["name"].is_null());
    }
}
