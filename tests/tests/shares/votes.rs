//! Work on many votes is stored in parts, between which other sessions have their turn.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use plenum_tests::deployment::UNLIMITED;
use plenum_tests::*;

use crate::alone;
use crate::scene::{Scene, crowd};

const VOTERS: usize = 125;
const QUESTIONS: usize = 100;
const MOST_VOTES_IN_AN_ENTRY: usize = 4096;

/// Questions for which every voter has voted.
async fn much_voted(scene: &Scene) -> Vec<String> {
    let ids = join_all((0..QUESTIONS).map(|_| scene.troubled.owner.ask("Why?"))).await;
    let vote_for_all = async |voter: Member| {
        for id in &ids {
            voter.vote(id).await;
        }
    };
    stream::iter(crowd(&scene.troubled, VOTERS).await)
        .for_each_concurrent(64, vote_for_all)
        .await;
    ids
}

/// Returns the owner's answer.
async fn assert_done_in_parts(scene: &Scene, line: &str, body: Value) -> Value {
    let mut bystanders = scene.bystanders().await;
    let entries = async || scene.server.metric("node_entries_total").await as usize;
    let before = entries().await;
    let (answer, _) = tokio::join!(scene.troubled.owner.ok(line, body), bystanders.outsider.member.state());
    let parts = entries().await - before;
    assert!(
        parts >= (VOTERS * QUESTIONS).div_ceil(MOST_VOTES_IN_AN_ENTRY),
        "{line} took {parts} entries"
    );
    bystanders.assert_served().await;
    answer
}

#[tokio::test]
async fn a_merge_of_many_votes_is_done_in_parts() {
    let _alone = alone().await;
    let scene = Scene::start(UNLIMITED).await;
    let kept = scene.troubled.owner.ask("Why?").await;
    let ids = much_voted(&scene).await;
    let merged = assert_done_in_parts(&scene, &format!("POST /questions/{kept}/merge"), json!({"from": ids})).await;
    assert_eq!(merged["votes"], VOTERS);
    let exported = scene.troubled.exported().await;
    let duplicates = exported.iter().filter(|question| question["merged_into"] == kept);
    assert_eq!(duplicates.count(), QUESTIONS);
}

#[tokio::test]
async fn a_deletion_of_many_votes_is_done_in_parts() {
    let _alone = alone().await;
    let scene = Scene::start(UNLIMITED).await;
    let ids = much_voted(&scene).await;
    let deleted = assert_done_in_parts(&scene, "POST /bulk", json!({"ids": ids, "action": "delete"})).await;
    assert_eq!(deleted["changed"], QUESTIONS);
}

#[tokio::test]
async fn a_purge_of_many_votes_is_done_in_parts() {
    let _alone = alone().await;
    let scene = Scene::start(UNLIMITED).await;
    much_voted(&scene).await;
    let purged = assert_done_in_parts(&scene, "POST /purge", json!({"since": "2000-01-01T00:00:00Z"})).await;
    assert_eq!(purged["changed"], QUESTIONS);
}
