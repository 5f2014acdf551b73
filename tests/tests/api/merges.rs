use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_live_question_is_not_merged_into_one_in_review,
    the_question_that_stays_takes_the_highlight_and_a_missing_reply,
    a_merged_question_stays_merged,
    the_oldest_duplicate_takes_the_votes_of_a_deleted_question,
    an_author_follows_a_chain_of_merges,
    an_authors_stream_agrees_with_a_read_once_the_merged_question_is_hidden,
);

async fn a_live_question_is_not_merged_into_one_in_review(site: &Site) {
    let session = site.session(json!({"moderation": true})).await;
    let owner = &session.owner;
    let live = owner.ask("When?").await;
    owner.highlight(&live).await;
    let waiting = session.join().await.ask("Unreviewed words").await;
    let reader = session.join().await;
    let mut viewer = reader.watch().await;

    let line = format!("POST /questions/{waiting}/merge");
    let refusal = owner.outcome(&line, json!({"from": [live]})).await;
    assert!(["409 conflict", "422 invalid"].contains(&&*refusal), "{refusal}");
    assert_eq!(reader.question(&live).await["status"], "visible");
    assert_eq!(owner.question(&waiting).await["status"], "pending");

    owner.merge(&waiting, &live).await;
    viewer.until_shown(&owner.ask("A marker").await).await;
    assert_eq!(viewer.screen.session["highlighted"], live);
    assert!(viewer.screen.events("removed").is_empty());
    assert!(!viewer.screen.was_sent("Unreviewed"));
}

async fn the_question_that_stays_takes_the_highlight_and_a_missing_reply(site: &Site) {
    let owner = site.session(json!({})).await.owner;
    let kept = owner.ask("When?").await;
    for reply in ["At noon.", "At one."] {
        let duplicate = owner.ask("At what time?").await;
        owner.set_reply(&duplicate, reply).await;
        owner.highlight(&duplicate).await;
        assert_eq!(owner.merge(&duplicate, &kept).await["reply"], "At noon.");
        assert_eq!(owner.highlighted().await, kept);
    }
}

async fn a_merged_question_stays_merged(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let kept = owner.ask("When?").await;
    let duplicate = owner.ask("At what time?").await;
    let elsewhere = owner.ask("How soon?").await;
    owner.merge(&duplicate, &kept).await;
    let before = session.exported().await;

    for (line, body) in [
        (
            format!("POST /questions/{elsewhere}/merge"),
            json!({"from": [duplicate]}),
        ),
        (
            format!("POST /questions/{kept}/merge"),
            json!({"from": [elsewhere, duplicate]}),
        ),
        (format!("PATCH /questions/{duplicate}"), json!({"status": "visible"})),
        (format!("PATCH /questions/{duplicate}"), json!({"status": "answered"})),
    ] {
        assert_eq!(owner.outcome(&line, body).await, "409 conflict", "{line}");
    }
    for action in ["visible", "answered", "pending", "restore"] {
        let bulk = json!({"ids": [duplicate], "action": action});
        assert_eq!(owner.ok("POST /bulk", bulk).await["changed"], 0, "{action}");
    }
    assert_eq!(session.exported().await, before);
}

async fn the_oldest_duplicate_takes_the_votes_of_a_deleted_question(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let kept = owner.ask("When?").await;
    let oldest = owner.ask("At what time?").await;
    let newest = owner.ask("How soon?").await;
    for id in [&kept, &oldest, &newest] {
        session.join().await.vote(id).await;
    }
    owner.merge(&newest, &kept).await;
    owner.merge(&oldest, &kept).await;

    owner.does(&format!("DELETE /questions/{kept}")).await;
    assert_eq!(owner.question(&oldest).await["votes"], 3);
    let restore = json!({"ids": [oldest], "action": "restore"});
    assert_eq!(owner.ok("POST /bulk", restore).await["changed"], 1);
    let restored = session.join().await.question(&oldest).await;
    assert_eq!(restored["status"], "visible");
    assert_eq!(restored["votes"], 3);
}

async fn an_author_follows_a_chain_of_merges(site: &Site) {
    let session = site.session(json!({})).await;
    let author = session.join().await;
    let voter = session.join().await;
    let first = author.ask("When?").await;
    voter.vote(&first).await;
    let mut authors_view = author.watch().await;
    let mut voters_view = voter.watch().await;

    let mut last = first.clone();
    for question in ["At what time?", "How soon?", "At which hour?"] {
        let next = session.owner.ask(question).await;
        session.owner.merge(&last, &next).await;
        let merged = json!({&first: next});
        assert_eq!(author.get("").await["mine"]["merged"], merged);
        authors_view
            .until("the author is told", |screen| screen.mine["merged"] == merged)
            .await;
        voters_view
            .until("the vote follows", |screen| screen.mine["voted"] == json!([next]))
            .await;
        last = next;
    }
}

async fn an_authors_stream_agrees_with_a_read_once_the_merged_question_is_hidden(site: &Site) {
    let session = site.session(json!({})).await;
    let author = session.join().await;
    let duplicate = author.ask("When?").await;
    let kept = session.owner.ask("At what time?").await;
    session.owner.merge(&duplicate, &kept).await;
    let mut viewer = author.watch().await;
    viewer
        .until("the author is told", |screen| screen.mine["merged"][&duplicate] == kept)
        .await;

    for action in ["hidden", "visible", "delete"] {
        session
            .owner
            .ok("POST /bulk", json!({"ids": [kept], "action": action}))
            .await;
        let read = author.get("").await["mine"].take();
        viewer
            .until(&format!("the stream says {read} after {action}"), |screen| {
                screen.mine["asked"] == read["asked"] && screen.mine["merged"][&duplicate] == read["merged"][&duplicate]
            })
            .await;
    }
}
