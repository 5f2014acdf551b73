use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use plenum_tests::*;

use crate::scene::{Bystander, Scene, crowd};
use crate::{alone, count};

#[tokio::test]
async fn the_host_sees_a_surge_of_joins_and_undoes_it_in_one_step() {
    let _alone = alone().await;
    let scene = Scene::start(&["--max-participants", "1201"]).await;
    let mut bystanders = scene.bystanders().await;
    let owner = &scene.troubled.owner;
    let question = owner.ask("When?").await;
    bystanders.neighbour.member.vote(&question).await;
    // So that the neighbour is no part of the surge.
    pause(2500).await;
    assert_eq!(owner.get("/audience").await["surge"], Value::Null);

    let flood = crowd(&scene.troubled, 1200).await;
    stream::iter(&flood)
        .for_each_concurrent(32, |member| member.vote(&question))
        .await;
    let invite = json!({"invite": scene.troubled.made["invite"]});
    assert_eq!(outcome(&scene.troubled.join_with(invite).await), "409 session_full");
    let surge = owner.get("/audience").await["surge"].take();
    assert_eq!(surge["joined"], 1200, "the surge is {surge}");
    assert_eq!(scene.other.owner.get("/audience").await["surge"], Value::Null);

    let purged = owner
        .ok("POST /purge", json!({"since": surge["since"], "joined": true}))
        .await;
    assert_eq!(purged["removed"], 1200);
    assert_eq!(owner.question(&question).await["votes"], 1);
    for member in flood.iter().step_by(100) {
        assert_eq!(member.outcome("GET", Value::Null).await, "401 unauthorized");
    }
    Bystander::enter(&scene.troubled).await.assert_served().await;
    bystanders.assert_served().await;
}

#[tokio::test]
async fn rejoining_spends_the_tokens_allowance_and_not_the_addresses() {
    let scene = Scene::start(&["--joins-per-second", "2", "--requests-per-second", "2"]).await;
    let mut bystanders = scene.bystanders().await;
    let unruly = scene.troubled.join().await;
    let invite = |session: &Session| json!({"invite": session.made["invite"]});
    let mut rejoins = Vec::new();
    for _ in 0..100 {
        let rejoin = unruly.client.request(Method::POST, "/v1/join");
        rejoins.push(outcome(&rejoin.json(&invite(&scene.troubled)).send().await));
    }

    let reads = join_all((0..10).map(|_| unruly.outcome("GET", Value::Null))).await;
    for session in [&scene.troubled, &scene.other] {
        for _ in 0..6 {
            assert_eq!(outcome(&session.join_with(invite(session)).await), "ok");
        }
    }
    assert!(count(&rejoins, "ok") >= 10, "{rejoins:?}");
    assert!(count(&rejoins, "429 rate_limited") > 0, "{rejoins:?}");
    assert!(count(&reads, "429 rate_limited") > 0, "{reads:?}");
    bystanders.assert_served().await;
}
