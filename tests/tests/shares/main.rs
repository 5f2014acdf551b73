//! One caller must not spoil it for others. In each test one is unruly, and bystanders in the same session and in
//! another go on being served.
//!
//! A gateway that is short of time sheds everyone's requests, so the tests that load one run one at a time.

mod connections;
mod guessing;
mod joins;
mod keys;
mod proof;
mod reads;
mod room;
mod scene;
mod sockets;
mod stalled;
mod votes;
mod wire;

use tokio::sync::{Mutex, MutexGuard};

async fn alone() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::const_new(());
    MACHINE.lock().await
}

fn count(outcomes: &[String], wanted: &str) -> usize {
    outcomes.iter().filter(|outcome| *outcome == wanted).count()
}
