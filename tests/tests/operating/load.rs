//! `plenum load` against a server that dies.

use std::time::Duration;

use plenum_tests::process::Process;
use plenum_tests::*;

use crate::support::commands::plenum;

#[tokio::test]
async fn a_run_ends_within_30_seconds_of_its_planned_end() {
    let mut all_in_one = AllInOne::start(&["--in-memory"]).await;
    let server = &mut all_in_one.server;
    let flags = ["load", "--seconds", "6", "--audience", "100"];
    let mut load = Process::start(plenum(&flags, &server.url()));
    // The six seconds begin when all have joined, and only then does anyone ask.
    until("all watch", async || server.metric("gateway_sockets").await >= 100.0).await;
    let entries = server.metric("node_entries_total").await;
    until("they ask", async || {
        server.metric("node_entries_total").await > entries + 2.0
    })
    .await;

    server.process.kill();
    assert!(!load.exit_within(Duration::from_secs(6 + 30)).await.success());
}
