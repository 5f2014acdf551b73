//! Counts are conflated, so they have no place in the log. Two nodes may send one on either side of the same cursor.

use plenum_tests::deployment::{Server, addresses};
use plenum_tests::redis::Redis;
use plenum_tests::*;

/// Longer than the gap between tallies, after which a node sends the next at once.
const QUIET_SPELL: u64 = 300;

#[tokio::test]
async fn a_count_missed_on_one_node_arrives_after_resuming_on_another() {
    let redis = Redis::single().await;
    let nodes = [Server::node(&redis, &[]).await, Server::node(&redis, &[]).await];
    let first = Server::gateway(&addresses(&nodes[..1]), &[]).await;
    let second = Server::gateway(&addresses(&nodes[1..]), &[]).await;
    let session = first.session().await;
    let mover = session.join().await;
    let moved = mover.through(&second.client());
    let voter = session.join().await.through(&second.client());
    // Keeps the second gateway's stream open, so that a resume is served from what it holds.
    let mut staying = voter.watch().await;

    for _ in 0..5 {
        let voted = session.owner.ask("When?").await;
        let mut leaving = mover.watch().await;
        leaving.until_shown(&voted).await;
        pause(QUIET_SPELL).await;
        // A reaction is not stored, so it ends the quiet spell of the first node alone.
        mover.ok("POST /reactions", json!({"kind": "clap"})).await;
        voter.vote(&voted).await;
        let is_counted = |screen: &viewer::Screen| screen.questions.get(&voted).is_some_and(|it| it["votes"] == 1);
        staying.until("the second node sends the count", is_counted).await;
        let later = session.owner.ask("Where?").await;
        leaving.until_shown(&later).await;
        let screen = leaving.screen.clone();
        drop(leaving);

        staying.until_shown(&later).await;
        let mut resumed = Viewer::open(&moved, Some(screen)).await;
        resumed.until("the count arrives", is_counted).await;
    }
}
