use plenum_tests::*;

use crate::Site;

crate::on_both!(
    unmuting_through_any_question_lets_its_author_ask,
    mutes_outlive_a_purge_and_staff_can_count_and_lift_them,
);

async fn asking(member: &Member) -> String {
    member.outcome("POST /questions", json!({"text": "Again"})).await
}

async fn unmuting_through_any_question_lets_its_author_ask(site: &Site) {
    for (lifted, kept) in [(0, 1), (1, 0)] {
        let session = site.session(json!({})).await;
        let owner = &session.owner;
        let author = session.join().await;
        let ids = [author.ask("Spam").await, author.ask("More spam").await];
        for id in &ids {
            owner.does(&format!("PUT /questions/{id}/mute")).await;
        }
        let mut viewer = author.watch().await;
        viewer
            .until("the author is told", |screen| screen.mine["muted"] == true)
            .await;
        assert_eq!(asking(&author).await, "403 muted");

        owner.does(&format!("DELETE /questions/{}/mute", ids[lifted])).await;
        assert_eq!(asking(&author).await, "ok");
        viewer
            .until("the author is told", |screen| screen.mine["muted"] != true)
            .await;
        // Or staff would learn that the two questions share an author.
        assert_eq!(owner.question(&ids[kept]).await["muted"], true);
        assert_eq!(owner.get("/mutes").await["mutes"], 1);

        owner.does(&format!("PUT /questions/{}/mute", ids[kept])).await;
        assert_eq!(asking(&author).await, "403 muted");
    }
}

async fn mutes_outlive_a_purge_and_staff_can_count_and_lift_them(site: &Site) {
    let session = site.session(json!({})).await;
    let moderator = session.link("moderator").await.0;
    let authors = [session.join().await, session.join().await];
    for author in &authors {
        let id = author.ask("Spam").await;
        moderator.does(&format!("PUT /questions/{id}/mute")).await;
    }
    moderator
        .ok("POST /purge", json!({"since": "2000-01-01T00:00:00Z"}))
        .await;
    assert_eq!(moderator.get("/mutes").await["mutes"], 2);
    assert_eq!(asking(&authors[0]).await, "403 muted");
    for line in ["GET /mutes", "DELETE /mutes"] {
        assert_eq!(authors[0].outcome(line, Value::Null).await, "403 forbidden");
    }

    moderator.does("DELETE /mutes").await;
    assert_eq!(moderator.get("/mutes").await["mutes"], 0);
    for author in &authors {
        assert_eq!(asking(author).await, "ok");
    }
}
