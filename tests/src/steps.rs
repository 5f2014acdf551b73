//! The steps that tests of a session's rules repeat. Each must succeed.

use crate::{Member, Value, json, text};

impl Member {
    pub async fn question(&self, question: &str) -> Value {
        self.get(&format!("/questions/{question}")).await
    }

    pub async fn vote(&self, question: &str) {
        self.does(&format!("PUT /questions/{question}/vote")).await;
    }

    pub async fn set_reply(&self, question: &str, reply: &str) {
        let line = format!("PATCH /questions/{question}");
        self.ok(&line, json!({"reply": reply})).await;
    }

    pub async fn highlight(&self, question: &str) {
        self.does(&format!("PUT /questions/{question}/highlight")).await;
    }

    /// The highlighted question's id, or `null`.
    pub async fn highlighted(&self) -> Value {
        self.state().await["session"]["highlighted"].take()
    }

    /// Returns the question that stays.
    pub async fn merge(&self, duplicate: &str, into: &str) -> Value {
        let line = format!("POST /questions/{into}/merge");
        self.ok(&line, json!({"from": [duplicate]})).await
    }

    /// Opens a poll of two options, and returns its id.
    pub async fn open_poll(&self) -> String {
        let poll = json!({"prompt": "Which?", "options": ["Tea", "Coffee"], "open": true});
        text(&self.ok("POST /polls", poll).await["id"])
    }
}
