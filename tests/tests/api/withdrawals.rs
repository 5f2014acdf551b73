use plenum_tests::*;

use crate::Site;

crate::on_both!(
    withdrawing_loses_no_merged_question_or_vote,
    a_question_with_a_reply_outlives_its_withdrawal,
    an_answered_question_outlives_its_withdrawal,
    a_question_of_an_ended_session_outlives_its_withdrawal,
    votes_alone_do_not_keep_a_withdrawn_question,
);

/// A question under a name, with one vote.
struct Asked {
    session: Session,
    author: Member,
    voter: Member,
    id: String,
}

impl Asked {
    async fn new(site: &Site) -> Self {
        let session = site.session(json!({})).await;
        let author = session.join().await;
        let voter = session.join().await;
        let body = json!({"text": "When?", "name": "Ana Lima"});
        let id = text(&author.ok("POST /questions", body).await["id"]);
        voter.vote(&id).await;
        Self {
            session,
            author,
            voter,
            id,
        }
    }

    async fn assert_only_its_author_leaves(&self) {
        let withdraw = format!("DELETE /questions/{}", self.id);
        let mut viewer = self.voter.watch().await;
        let mut expected = self.voter.question(&self.id).await;
        expected["name"] = Value::Null;

        self.author.does(&withdraw).await;
        assert_eq!(self.voter.question(&self.id).await, expected);
        viewer
            .until("the name is gone", |screen| {
                screen.questions.get(&self.id) == Some(&expected)
            })
            .await;
        assert!(!json!(self.session.exported().await).to_string().contains("Ana Lima"));
        assert_eq!(self.author.get("").await["mine"]["asked"], json!([]));
        assert_eq!(self.author.outcome(&withdraw, Value::Null).await, "403 forbidden");
    }
}

async fn withdrawing_loses_no_merged_question_or_vote(site: &Site) {
    let asked = Asked::new(site).await;
    let owner = &asked.session.owner;
    let other = asked.session.join().await;
    let duplicate = other.ask("At what time?").await;
    other.vote(&duplicate).await;
    assert_eq!(owner.merge(&duplicate, &asked.id).await["votes"], 2);

    asked.assert_only_its_author_leaves().await;
    assert_eq!(owner.question(&duplicate).await["merged_into"], asked.id);
    let mine = other.get("").await["mine"].take();
    assert_eq!(mine["voted"], json!([asked.id]));
    assert_eq!(mine["merged"], json!({duplicate: asked.id}));
}

async fn a_question_with_a_reply_outlives_its_withdrawal(site: &Site) {
    let asked = Asked::new(site).await;
    asked.session.owner.set_reply(&asked.id, "At noon.").await;
    asked.assert_only_its_author_leaves().await;
}

async fn an_answered_question_outlives_its_withdrawal(site: &Site) {
    let asked = Asked::new(site).await;
    asked.session.owner.set_status(&asked.id, "answered").await;
    asked.assert_only_its_author_leaves().await;

    asked
        .session
        .owner
        .does(&format!("DELETE /questions/{}", asked.id))
        .await;
    assert!(asked.session.exported().await.is_empty(), "staff still delete it");
}

async fn a_question_of_an_ended_session_outlives_its_withdrawal(site: &Site) {
    let asked = Asked::new(site).await;
    asked.session.owner.does("POST /end").await;
    asked.assert_only_its_author_leaves().await;
}

async fn votes_alone_do_not_keep_a_withdrawn_question(site: &Site) {
    let asked = Asked::new(site).await;
    asked.author.does(&format!("DELETE /questions/{}", asked.id)).await;
    assert!(asked.session.exported().await.is_empty());
    assert_eq!(asked.voter.get("").await["mine"]["voted"], json!([]));
}
