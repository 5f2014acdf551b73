//! A clock that is wrong for a while costs no session.

use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use plenum_tests::*;
use tempfile::TempDir;

use crate::support::servers::{restart, stop};
use crate::support::sessions::exported_texts;

/// Long enough for expired sessions to be looked for, twice.
const WRONG_FOR_MS: u64 = 2500;

/// The wall clock of the programs that it is given to.
struct Clock(TempDir);

impl Clock {
    fn new() -> Self {
        let clock = Self(TempDir::new().unwrap());
        clock.set_days_ahead(0);
        clock
    }

    fn give_to<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1")
            .env("FAKETIME_TIMESTAMP_FILE", self.0.path().join("offset"))
            .env("FAKETIME_NO_CACHE", "1")
            .env("DONT_FAKE_MONOTONIC", "1")
    }

    fn set_days_ahead(&self, days: i64) {
        let draft = self.0.path().join("draft");
        std::fs::write(&draft, format!("{days:+}d\n")).unwrap();
        std::fs::rename(draft, self.0.path().join("offset")).unwrap();

        let shown = self.give_to(Command::new("date").arg("+%s")).output().unwrap();
        let shown: i64 = String::from_utf8(shown.stdout).unwrap().trim().parse().unwrap();
        let real = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
        assert!((shown - real - days * 86_400).abs() < 600, "install libfaketime");
    }
}

async fn session_of_an_hour(plenum: &AllInOne) -> Session {
    let session = Session::create(&[plenum.server.client()], json!({"ttl_seconds": 3600})).await;
    session.owner.ask("Before").await;
    session
}

async fn assert_served(session: &Session, questions: &[&str]) {
    until("the session is served again", async || {
        session.owner.outcome("GET", Value::Null).await == "ok"
    })
    .await;
    assert_eq!(exported_texts(&session.owner).await, questions);
}

#[tokio::test]
async fn sessions_outlive_a_jump_past_their_expiry() {
    let clock = Clock::new();
    let mut plenum = AllInOne::start_in(TempDir::new().unwrap(), |command| clock.give_to(command)).await;
    let (visited, idle) = (session_of_an_hour(&plenum).await, session_of_an_hour(&plenum).await);

    clock.set_days_ahead(500);
    visited.owner.outcome("GET", Value::Null).await;
    pause(WRONG_FOR_MS).await;
    clock.set_days_ahead(0);

    assert_served(&visited, &["Before"]).await;
    assert_served(&idle, &["Before"]).await;
    visited.owner.ask("After").await;
    stop(&mut plenum.server).await;
    restart(&mut plenum.server).await;
    assert_served(&visited, &["Before", "After"]).await;
    assert_served(&idle, &["Before"]).await;
    idle.join_with(json!({"code": idle.made["code"]})).await.unwrap();
    stop(&mut plenum.server).await;
}

#[tokio::test]
async fn a_session_outlives_a_write_made_while_the_clock_was_far_behind() {
    let clock = Clock::new();
    let mut plenum = AllInOne::start_in(TempDir::new().unwrap(), |command| clock.give_to(command)).await;
    let session = session_of_an_hour(&plenum).await;

    clock.set_days_ahead(-500);
    session.owner.ask("Meanwhile").await;
    clock.set_days_ahead(0);
    pause(WRONG_FOR_MS).await;

    assert_served(&session, &["Before", "Meanwhile"]).await;
    stop(&mut plenum.server).await;
    restart(&mut plenum.server).await;
    assert_served(&session, &["Before", "Meanwhile"]).await;
    stop(&mut plenum.server).await;
}
