use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_pending_question_reaches_only_staff_and_its_author,
    a_hidden_question_leaves_every_screen_and_replay,
    staff_highlight_reply_merge_and_mute,
    staff_pause_and_clear_a_flood,
    a_large_flood_is_cleared_by_one_request,
);

async fn a_pending_question_reaches_only_staff_and_its_author(site: &Site) {
    let session = site.session(json!({"moderation": true})).await;
    let (author, other, projector) = (
        session.join().await,
        session.join().await,
        session.link("projector").await.0,
    );
    let (mut own, mut staff) = (author.watch().await, session.owner.watch().await);
    let mut others = [other.watch().await, projector.watch().await];
    let id = author.ask("A secret").await;
    staff.until_shown(&id).await;
    own.until("its author sees it wait", |screen| {
        screen.mine["pending"][0]["text"] == "A secret"
    })
    .await;
    author
        .watch()
        .await
        .until("a reload does too", |screen| screen.mine["pending"][0]["id"] == id)
        .await;
    assert_eq!(author.state().await["questions"][0]["status"], "pending");

    let marker = session.owner.ask("A marker").await;
    for (viewer, member) in others.iter_mut().zip([&other, &projector]) {
        viewer.until_shown(&marker).await;
        let read = [
            member.get("").await,
            member.get("/questions?status=pending").await,
            member.get("/questions?search=secret").await,
        ];
        assert!(!viewer.screen.was_sent("secret") && !json!(read).to_string().contains("secret"));
    }
    assert_eq!(
        other.outcome(&format!("PUT /questions/{id}/vote"), Value::Null).await,
        "404 question_not_found"
    );
    session.owner.set_status(&id, "visible").await;
    others[0].until_shown(&id).await;
    own.until("it waits no more", |screen| screen.mine["pending"] == json!([]))
        .await;
}

async fn a_hidden_question_leaves_every_screen_and_replay(site: &Site) {
    let session = site.session(json!({})).await;
    let member = session.join().await;
    let mut live = member.watch().await;
    let before_it = live.screen.clone();
    let id = member.ask("Something rude").await;
    live.until_shown(&id).await;
    let after_it = live.screen.clone();
    session.owner.set_status(&id, "hidden").await;
    live.until("it is removed", |screen| screen.questions.is_empty()).await;

    // First on a gateway that has the stream open, and then on any with none.
    for _ in 0..2 {
        for (screen, expected) in [
            (Some(before_it.clone()), "snapshot"),
            (Some(after_it.clone()), "events"),
            (None, "snapshot"),
        ] {
            let resumed = Viewer::open(&member.through(session.next_gateway()), screen)
                .await
                .screen;
            assert_eq!(resumed.frames[0]["type"], expected);
            assert!(resumed.questions.is_empty() && !resumed.was_sent("rude"));
        }
        live = session.owner.watch().await;
    }
    assert_eq!(live.screen.questions[&id]["status"], "hidden");
    session.owner.set_status(&id, "visible").await;
    assert_eq!(member.state().await["questions"][0]["text"], "Something rude");
}

async fn staff_highlight_reply_merge_and_mute(site: &Site) {
    let session = site.session(json!({})).await;
    let (first, second, moderator) = (
        session.join().await,
        session.join().await,
        session.link("moderator").await.0,
    );
    let (kept, duplicate, mut viewer) = (
        first.ask("When?").await,
        second.ask("At what time?").await,
        second.watch().await,
    );
    for (member, id) in [(&first, &kept), (&first, &duplicate), (&second, &duplicate)] {
        member.does(&format!("PUT /questions/{id}/vote")).await;
    }
    assert_eq!(
        moderator
            .ok(&format!("POST /questions/{kept}/merge"), json!({"from": [duplicate]}))
            .await["votes"],
        2
    );
    moderator
        .ok(
            &format!("PATCH /questions/{kept}"),
            json!({"status": "answered", "reply": "At noon."}),
        )
        .await;
    moderator.does(&format!("PUT /questions/{kept}/highlight")).await;
    viewer
        .until("all of it shows", |screen| {
            let shown = &screen.questions[&kept];
            (screen.questions.len(), &shown["votes"], &shown["reply"]) == (1, &json!(2), &json!("At noon."))
                && screen.session["highlighted"] == kept
                && screen.mine["merged"] == json!({&duplicate: kept})
        })
        .await;
    assert_eq!(session.exported().await[1]["merged_into"], kept);

    moderator.does(&format!("PUT /questions/{duplicate}/mute")).await;
    viewer
        .until("the author is told", |screen| screen.mine["muted"] == true)
        .await;
    assert_eq!(
        second.outcome("POST /questions", json!({"text": "Again"})).await,
        "403 muted"
    );
    moderator.does(&format!("DELETE /questions/{duplicate}/mute")).await;
    second.ask("Again").await;
}

async fn staff_pause_and_clear_a_flood(site: &Site) {
    let session = site.session(json!({})).await;
    let member = session.join().await;
    let early = [member.ask("First").await, member.ask("Second").await];
    pause(1100).await;
    let since = member.ok("POST /questions", json!({"text": "Spam"})).await["created_at"].take();
    member.ask("More spam").await;
    let mut viewer = member.watch().await;
    session.owner.ok("PATCH", json!({"paused": true})).await;
    assert_eq!(
        member.outcome("POST /questions", json!({"text": "Yet more"})).await,
        "409 questions_paused"
    );
    assert_eq!(
        session.owner.ok("POST /purge", json!({"since": since})).await["changed"],
        2
    );
    assert_eq!(
        session
            .owner
            .ok(
                "POST /bulk",
                json!({"ids": [early[0], early[1], "zz"], "action": "answered"})
            )
            .await["changed"],
        2
    );
    viewer
        .until("only the early ones stay", |screen| {
            screen
                .questions
                .values()
                .map(|it| &it["status"])
                .eq(["answered"; 2].iter())
        })
        .await;
}

async fn a_large_flood_is_cleared_by_one_request(site: &Site) {
    let session = site.session(json!({})).await;
    for _ in 0..50 {
        futures_util::future::join_all((0..50).map(|_| session.owner.ask("Spam"))).await;
    }
    let mut viewer = session.join().await.watch().await;
    for _ in 0..2 {
        let purge = session
            .owner
            .request("POST /purge", json!({"since": "2000-01-01T00:00:00Z"}))
            .key("p");
        assert_eq!(purge.send().await.unwrap()["changed"], 2500);
    }
    viewer.until("all are gone", |screen| screen.questions.is_empty()).await;
    assert!(session.exported().await.is_empty());
}
