use plenum_tests::*;

use crate::Site;

crate::on_both!(restoring_returns_each_question_to_the_status_that_it_had);

async fn restoring_returns_each_question_to_the_status_that_it_had(site: &Site) {
    let session = site.session(json!({"moderation": true})).await;
    let owner = &session.owner;
    let author = session.join().await;
    let mut viewer = session.join().await.watch().await;
    let rejected = author.ask("Unreviewed words").await;
    let approved = author.ask("When?").await;
    let answered = author.ask("Where?").await;
    let duplicate = author.ask("At what time?").await;
    owner.set_status(&approved, "visible").await;
    owner.set_status(&answered, "answered").await;
    owner.merge(&duplicate, &approved).await;
    let before = session.exported().await;
    let ids = json!([rejected, approved, answered, duplicate]);

    // Hiding a second time must not make `hidden` the status to return to.
    for _ in 0..2 {
        owner.ok("POST /bulk", json!({"ids": ids, "action": "hidden"})).await;
    }
    let restore = json!({"ids": ids, "action": "restore"});
    assert_eq!(owner.ok("POST /bulk", restore.clone()).await["changed"], 3);
    assert_eq!(session.exported().await, before);
    assert_eq!(owner.ok("POST /bulk", restore).await["changed"], 0);
    viewer.until_shown(&owner.ask("A marker").await).await;
    assert!(!viewer.screen.was_sent("Unreviewed"));
}
