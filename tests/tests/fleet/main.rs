//! Faults in a fleet, under steady load, with every run judged by the history checker.
//!
//! These tests bound how long delivery may pause, so they run one at a time.

mod discovery;
mod gateways;
mod nodes;
mod replicas;
mod shards;

use std::time::Duration;

use futures_util::future::join_all;
use plenum_tests::Client;
use plenum_tests::traffic::{Report, Traffic};
use tokio::sync::{Mutex, MutexGuard};

const GAP: Duration = Duration::from_millis(25);

async fn alone() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::const_new(());
    MACHINE.lock().await
}

/// Traffic in several sessions.
struct Load(Vec<Traffic>);

impl Load {
    async fn start(gateways: &[Client], sessions: usize) -> Self {
        Self(join_all((0..sessions).map(|_| Traffic::start(gateways, GAP))).await)
            .warmed()
            .await
    }

    async fn warmed(self) -> Self {
        self.flows().await;
        self.0.iter().for_each(Traffic::forget_pauses);
        self
    }

    async fn flows(&self) {
        join_all(self.0.iter().map(|traffic| traffic.flows(20))).await;
    }

    async fn finish(self) -> Vec<Report> {
        self.flows().await;
        join_all(self.0.into_iter().map(Traffic::finish)).await
    }
}

/// No socket closed, no stream had to start afresh, and none paused for longer than `limit`.
#[track_caller]
fn assert_unnoticed(reports: &[Report], limit: Duration) {
    let longest = reports.iter().map(|report| report.longest_pause).max().unwrap();
    println!("longest pause: {longest:?} of {limit:?}");
    assert!(
        longest <= limit
            && reports
                .iter()
                .all(|report| report.closes.is_empty() && report.snapshots == 0),
        "{reports:#?}"
    );
}
