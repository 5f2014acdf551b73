//! An audience that fills its session.

use plenum_tests::deployment::UNLIMITED;
use plenum_tests::*;

use crate::scene::{Scene, long_text};

const FEW_BYTES: &[&str] = &["--max-session-bytes", "100000"];

async fn asking(member: &Member, words: &str) -> String {
    member.outcome("POST /questions", json!({"text": words})).await
}

async fn assert_staff_are_not_shut_out(limit: &[&str]) {
    let scene = Scene::start(&[limit, UNLIMITED].concat()).await;
    let mut bystanders = scene.bystanders().await;
    let question = bystanders.neighbour.member.ask("When?").await;
    let unruly = scene.troubled.join().await;
    // Ever shorter, so that not one byte is left.
    for words in [long_text(), "x".repeat(500), "x".repeat(20), "x".into()] {
        for _ in 0..30 {
            asking(&unruly, &words).await;
        }
    }
    assert_eq!(asking(&unruly, "x").await, "409 session_full");

    let moderator = scene.troubled.link("moderator").await.0;
    moderator.set_reply(&question, &"At noon. ".repeat(50)).await;
    assert_eq!(asking(&moderator, "Any more?").await, "ok");
    bystanders.outsider.member.ask("When?").await;
    bystanders.assert_served().await;
}

#[tokio::test]
async fn stacked_marks_do_not_fill_a_session() {
    let scene = Scene::start(FEW_BYTES).await;
    let mut bystanders = scene.bystanders().await;
    let unruly = scene.troubled.join().await;
    let stacked = format!("x{}", "\u{301}".repeat(15)).repeat(500);
    for _ in 0..10 {
        assert_eq!(asking(&unruly, &stacked).await, "422 invalid");
    }
    bystanders.neighbour.member.ask(&long_text()).await;
    bystanders.assert_served().await;
}

#[tokio::test]
async fn staff_ask_and_reply_once_the_audience_has_used_every_byte() {
    assert_staff_are_not_shut_out(FEW_BYTES).await;
}

#[tokio::test]
async fn staff_ask_and_reply_once_the_audience_has_asked_every_question() {
    assert_staff_are_not_shut_out(&["--max-questions", "50"]).await;
}
