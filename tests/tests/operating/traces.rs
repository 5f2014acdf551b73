//! Traces that are lost are not lost in silence.

use plenum_tests::receiver::Receiver;
use plenum_tests::*;

use crate::support::servers::until_warned;

#[tokio::test]
async fn a_collector_that_refuses_traces_is_warned_of() {
    let collector = Receiver::answering(401).await;
    let plenum = AllInOne::start(&["--otlp-endpoint", &collector.url]).await;
    let session = plenum.server.session().await;
    until("the collector refuses some", async || !collector.received().is_empty()).await;
    until_warned(&plenum.server, &["traces"]).await;
    session.owner.ask("Still served").await;
}
