use futures_util::future::join_all;
use plenum_tests::deployment::API_KEY;
use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_keyed_write_takes_effect_once,
    a_retry_spends_no_allowance,
    creating_under_a_key_makes_one_session
);

async fn ask_under(member: &Member, key: &str, question: &str) -> Result<Value, Error> {
    member
        .request("POST /questions", json!({"text": question}))
        .key(key)
        .send()
        .await
}

async fn a_keyed_write_takes_effect_once(site: &Site) {
    let session = site.session(json!({})).await;
    let (member, other) = (session.join().await, session.join().await);
    let attempts = (0..30).map(async |_| {
        ask_under(&member.through(session.next_gateway()), "k", "Why?")
            .await
            .unwrap()
    });
    let answers = join_all(attempts).await;
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    assert_eq!(outcome(&ask_under(&member, "k", "How?").await), "422 key_reused");
    assert_ne!(ask_under(&other, "k", "Why?").await.unwrap()["id"], answers[0]["id"]);

    let id = text(&answers[0]["id"]);
    other.does(&format!("PUT /questions/{id}/vote")).await;
    assert_eq!(ask_under(&member, "k", "Why?").await.unwrap()["votes"], 1);
    session.owner.set_status(&id, "hidden").await;
    assert_eq!(outcome(&ask_under(&member, "k", "Why?").await), "410 gone");
    for _ in 0..2 {
        session
            .owner
            .request(&format!("DELETE /questions/{id}"), Value::Null)
            .key("d")
            .send()
            .await
            .unwrap();
    }
    assert_eq!(session.exported().await.len(), 1);
}

async fn a_retry_spends_no_allowance(site: &Site) {
    let session = site.session(json!({})).await;
    let member = session.join().await;
    for key in 0..12 {
        for _ in 0..3 {
            ask_under(&member, &key.to_string(), "Why?").await.unwrap();
        }
    }
    for key in ["new", ""] {
        let Err(Error::Refused {
            status: 429,
            detail,
            retry_after: Some(_),
            ..
        }) = ask_under(&member, key, "Why?").await
        else {
            panic!("the thirteenth question was not refused");
        };
        assert!(detail.contains("12 questions a minute"));
    }
    ask_under(&member, "0", "Why?").await.unwrap();
    assert_eq!(session.exported().await.len(), 12);
}

async fn creating_under_a_key_makes_one_session(site: &Site) {
    let create = async |gateway: &Client, title: &str| {
        gateway
            .as_bearer(API_KEY)
            .request(Method::POST, "/v1/sessions")
            .json(&json!({"title": title}))
            .key("c")
            .send()
            .await
    };
    let made = join_all(
        site.gateways
            .iter()
            .cycle()
            .take(6)
            .map(async |gateway| create(gateway, "T").await.unwrap()),
    )
    .await;
    assert!(
        made.iter()
            .all(|it| ["id", "code", "token"].iter().all(|field| it[field] == made[0][field]))
    );
    assert_eq!(outcome(&create(&site.gateways[0], "Another").await), "422 key_reused");

    // The same key may make the same id again, but the old tokens open nothing in it.
    let owner = Member::new(&site.gateways[0], &text(&made[0]["id"]), &made[0]["token"]);
    for expected in ["ok", "410 gone"] {
        assert_eq!(
            outcome(&owner.request("DELETE", Value::Null).key("e").send().await),
            expected
        );
    }
    create(&site.gateways[0], "Another").await.unwrap();
    assert_eq!(owner.outcome("GET", Value::Null).await, "401 link_revoked");
}
