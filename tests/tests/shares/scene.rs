//! A server with two sessions, and the bystanders in them.

use std::process::Command;

use futures_util::{StreamExt, stream};
use plenum_tests::deployment::Server;
use plenum_tests::*;

pub struct Scene {
    pub server: Server,
    /// The unruly caller's session.
    pub troubled: Session,
    pub other: Session,
}

/// A participant of each session, who has been watching since before the trouble.
pub struct Bystanders {
    pub neighbour: Bystander,
    pub outsider: Bystander,
}

pub struct Bystander {
    pub member: Member,
    viewer: Viewer,
    owner: Member,
}

impl Scene {
    pub async fn start(flags: &[&str]) -> Self {
        Self::start_with(|command| command.args(flags)).await
    }

    pub async fn start_with(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        Self::on(Server::spawn("plenum", |command| prepare(command.arg("--in-memory")))).await
    }

    pub async fn on(server: Server) -> Self {
        server.until_ready().await;
        Self {
            troubled: server.session().await,
            other: server.session().await,
            server,
        }
    }

    pub async fn bystanders(&self) -> Bystanders {
        Bystanders {
            neighbour: Bystander::enter(&self.troubled).await,
            outsider: Bystander::enter(&self.other).await,
        }
    }

    /// Participants of the troubled session whose own part is 1.25 MB of pending questions. It needs `UNLIMITED`.
    pub async fn authors_of_much(&self, people: usize) -> Vec<Member> {
        self.troubled.owner.ok("PATCH", json!({"moderation": true})).await;
        let authors = crowd(&self.troubled, people).await;
        for author in &authors {
            ask_at_length(author, 100).await;
        }
        authors
    }
}

impl Bystanders {
    pub async fn assert_served(&mut self) {
        self.outsider.assert_served().await;
        self.neighbour.assert_served().await;
    }
}

impl Bystander {
    pub async fn enter(session: &Session) -> Self {
        let member = session.join().await;
        Self {
            viewer: member.watch().await,
            member,
            owner: session.owner.clone(),
        }
    }

    /// A new question reaches their stream, and so does their vote for it.
    pub async fn assert_served(&mut self) {
        let id = self.owner.ask("Still there?").await;
        self.viewer.until_shown(&id).await;
        self.member.vote(&id).await;
        self.viewer
            .until("the vote is counted", |screen| screen.questions[&id]["votes"] == 1)
            .await;
    }
}

pub async fn crowd(session: &Session, people: usize) -> Vec<Member> {
    stream::iter(0..people)
        .map(|_| session.join())
        .buffer_unordered(32)
        .collect()
        .await
}

/// 500 characters in 12.5 kB.
pub fn long_text() -> String {
    "👨‍👩‍👧‍👦".repeat(500)
}

pub async fn ask_at_length(member: &Member, questions: usize) {
    let words = long_text();
    let ask = async |_| drop(member.ask(&words).await);
    stream::iter(0..questions).for_each_concurrent(8, ask).await;
}
