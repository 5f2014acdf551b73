//! Filling sessions, and reading them back.

use futures_util::future::join_all;
use plenum_tests::*;

/// About 12 kB, in fewer characters than a question may have.
pub fn large_question(marker: &str) -> String {
    format!("{marker} {}", "👨‍👩‍👧‍👦".repeat(480))
}

/// Adds about 1.4 MB of questions.
pub async fn enlarge(owner: &Member, marker: &str) {
    let question = large_question(marker);
    for _ in 0..12 {
        join_all((0..10).map(|_| owner.ask(&question))).await;
    }
}

pub async fn exported_texts(owner: &Member) -> Vec<String> {
    let export = owner.get("/export?format=json").await;
    let questions = list(&export["questions"]);
    questions.iter().map(|question| text(&question["text"])).collect()
}

pub async fn until_writable(member: &Member) {
    until("a question is taken", async || {
        member.outcome("POST /questions", json!({"text": "And now?"})).await == "ok"
    })
    .await;
}

/// The sentence that came with a refusal.
#[track_caller]
pub fn detail(error: &Error) -> &str {
    match error {
        Error::Refused { detail, .. } => detail,
        Error::Unanswered(error) => panic!("there was no answer: {error:?}"),
    }
}
