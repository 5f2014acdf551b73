use jiff::Timestamp;
use jiff::tz::Offset;
use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_purge_since_a_time_spares_a_question_of_the_same_second,
    a_purge_from_a_question_takes_it_and_all_later_ones,
    a_purge_of_those_who_joined_takes_back_their_votes_and_answers,
    someone_removed_by_mistake_joins_again,
);

/// Long enough for the next step to have a later millisecond.
const A_MOMENT: u64 = 5;

async fn remaining(session: &Session) -> Vec<String> {
    let questions = session.exported().await;
    questions.iter().map(|question| text(&question["id"])).collect()
}

async fn a_purge_since_a_time_spares_a_question_of_the_same_second(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let mut spared = Vec::new();
    for hours in [0, 2, -7] {
        spared.push(owner.ask("When?").await);
        pause(A_MOMENT).await;
        let spam = owner.ok("POST /questions", json!({"text": "Spam"})).await;
        owner.ask("More spam").await;

        let asked: Timestamp = text(&spam["created_at"]).parse().unwrap();
        let since = asked.display_with_offset(Offset::constant(hours)).to_string();
        assert_eq!(owner.ok("POST /purge", json!({"since": since})).await["changed"], 2);
        assert_eq!(remaining(&session).await, spared);
    }
}

async fn a_purge_from_a_question_takes_it_and_all_later_ones(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    // Asked all at once, so that many share a millisecond, and enough that their ids differ in length.
    futures_util::future::join_all((0..50).map(|_| owner.ask("Why?"))).await;
    let ids = remaining(&session).await;
    owner.set_status(&ids[20], "hidden").await;
    owner.set_status(&ids[40], "answered").await;
    let member = session.join().await;
    let mut viewer = member.watch().await;

    let purge = json!({"from": ids[7]});
    assert_eq!(owner.ok("POST /purge", purge.clone()).await["changed"], 43);
    assert_eq!(remaining(&session).await, ids[..7]);
    viewer
        .until("seven are left", |screen| screen.questions.len() == 7)
        .await;
    assert_eq!(member.outcome("POST /purge", purge).await, "403 forbidden");
    assert_eq!(
        owner.outcome("POST /purge", json!({"joined": true})).await,
        "422 invalid"
    );
}

async fn a_purge_of_those_who_joined_takes_back_their_votes_and_answers(site: &Site) {
    for field in ["since", "from"] {
        let session = site.session(json!({})).await;
        let owner = &session.owner;
        let early = session.join().await;
        let question = early.ask("When?").await;
        let answer = format!("PUT /polls/{}/answer", owner.open_poll().await);
        pause(A_MOMENT).await;
        let spam = early.ok("POST /questions", json!({"text": "Spam"})).await;
        let late = [session.join().await, session.join().await];
        late[0].ask("More spam").await;
        for member in [&early, &late[0], &late[1]] {
            member.vote(&question).await;
            member.ok(&answer, json!({"choices": [1]})).await;
        }
        let mut staying = early.watch().await;
        let mut leaving = late[0].watch().await;

        let start = &spam[if field == "since" { "created_at" } else { "id" }];
        let purged = owner.ok("POST /purge", json!({field: start, "joined": true})).await;
        assert_eq!(purged["removed"], 2, "{purged}");
        assert_eq!(purged["changed"], 2);
        let state = owner.state().await;
        assert_eq!(state["questions"][0]["votes"], 1);
        assert_eq!(state["polls"][0]["results"]["counts"], json!([0, 1]));
        assert_eq!(state["polls"][0]["results"]["voters"], 1);
        staying
            .until("the count falls", |screen| screen.questions[&question]["votes"] == 1)
            .await;
        leaving
            .until("the stream ends", |screen| screen.error["code"] == "unauthorized")
            .await;
        let vote = format!("PUT /questions/{question}/vote");
        for member in &late {
            assert_eq!(member.outcome("GET", Value::Null).await, "401 unauthorized");
            assert_eq!(member.outcome(&vote, Value::Null).await, "401 unauthorized");
        }
        assert_eq!(early.get("").await["mine"]["voted"], json!([question]));
    }
}

async fn someone_removed_by_mistake_joins_again(site: &Site) {
    let session = site.session(json!({})).await;
    let question = session.owner.ask("When?").await;
    pause(A_MOMENT).await;
    let spam = session.owner.ok("POST /questions", json!({"text": "Spam"})).await;
    let removed = session.join().await;
    removed.vote(&question).await;
    let purge = json!({"since": spam["created_at"], "joined": true});
    assert_eq!(session.owner.ok("POST /purge", purge).await["removed"], 1);

    // A phone sends the token that it still holds.
    let join = removed.client.request(Method::POST, "/v1/join");
    let joined = join
        .json(&json!({"invite": session.made["invite"]}))
        .send()
        .await
        .unwrap();
    let returned = Member::new(&removed.client, &session.id, &joined["token"]);
    assert_eq!(returned.get("").await["mine"]["voted"], json!([]));
    returned.vote(&question).await;
    assert_eq!(returned.question(&question).await["votes"], 1);
    assert_eq!(removed.outcome("GET", Value::Null).await, "401 unauthorized");
}
