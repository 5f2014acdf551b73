//! Keeps one connection to one node, and reads it.

use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::{FutureExt, StreamExt};
use hyper_util::rt::TokioIo;
use plenum_proto::link::node_client::NodeClient;
use plenum_proto::link::{DownstreamBatch, Ping, Upstream, UpstreamBatch, downstream, upstream};
use plenum_proto::transport::{
    CONNECTION_WINDOW, MAX_MESSAGE, NODE_SILENCE, OUTBOX, PING_INTERVAL, STREAM_WINDOW, batches,
};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};
use tonic::Streaming;
use tonic::transport::Endpoint;

use super::{Fleet, Link, Readiness};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Several to a ping, so that silence is noticed promptly.
const CHECKS_PER_PING: u32 = 5;

/// Returns its node once that is no longer listed.
pub(super) async fn run(fleet: Arc<Fleet>, node: SocketAddr) -> SocketAddr {
    let mut failures = 0;
    while fleet.is_listed(node) {
        let dialed = tokio::time::timeout(NODE_SILENCE, fleet.dial(node)).await;
        let outcome = match dialed.unwrap_or_else(|_| Err(anyhow!("it does not answer"))) {
            Ok((link, batches)) => {
                failures = 0;
                fleet.use_link(&link, batches).await
            }
            Err(error) => Err(error),
        };
        let reason = match outcome {
            Ok(()) => {
                failures = u32::MAX;
                "it has drained".to_owned()
            }
            Err(error) => error.root_cause().to_string(),
        };
        if fleet.failures.lock().insert(node, reason.clone()).is_none() {
            tracing::warn!(%node, reason, "no link to a node");
        }
        failures = failures.saturating_add(1);
        let pause = plenum_ops::backoff(failures, FIRST_PAUSE..=LONGEST_PAUSE, &mut rand::rng());
        tokio::time::sleep(pause).await;
    }
    fleet.failures.lock().remove(&node);
    node
}

impl Fleet {
    fn is_listed(&self, node: SocketAddr) -> bool {
        self.listed.borrow().nodes.contains(&node)
    }

    async fn dial(&self, node: SocketAddr) -> anyhow::Result<(Arc<Link>, Streaming<DownstreamBatch>)> {
        // The channel gets this one connection. When it breaks, `run` dials again and makes a new link.
        let mut connection = Some(self.dialer.dial(node).await?);
        let connector = tower::service_fn(move |_| {
            let connection = connection.take().map(TokioIo::new);
            std::future::ready(connection.ok_or("it closed the link"))
        });
        let channel = Endpoint::from_static("http://node")
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_stream_window_size(STREAM_WINDOW)
            .max_frame_size(STREAM_WINDOW)
            .http2_keep_alive_interval(NODE_SILENCE)
            .keep_alive_timeout(NODE_SILENCE)
            .keep_alive_while_idle(true)
            .connect_with_connector(connector)
            .await?;
        let mut client = NodeClient::new(channel).max_decoding_message_size(MAX_MESSAGE);
        let (outbox, queued) = mpsc::channel(OUTBOX);
        let link = Link::new(node, client.clone(), outbox);
        let upstream = batches(queued, Upstream::encoded_len)
            .map(|messages| UpstreamBatch { messages })
            .take_until(link.closed.clone().cancelled_owned());
        let downstream = client.link(upstream).await.map_err(refusal)?;
        Ok((link, downstream.into_inner()))
    }

    async fn use_link(&self, link: &Arc<Link>, batches: Streaming<DownstreamBatch>) -> anyhow::Result<()> {
        let outcome = AssertUnwindSafe(self.read(link, batches)).catch_unwind().await;
        self.links
            .send_modify(|links| links.retain(|other| !Arc::ptr_eq(other, link)));
        link.close();
        outcome.unwrap_or_else(|_| Err(anyhow!("reading its link panicked")))
    }

    /// Succeeds once a node that is leaving has nothing left of this gateway's.
    async fn read(&self, link: &Arc<Link>, mut batches: Streaming<DownstreamBatch>) -> anyhow::Result<()> {
        let mut checks = tokio::time::interval(PING_INTERVAL / CHECKS_PER_PING);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut heard = Instant::now();
        let mut checked = 0;
        loop {
            tokio::select! {
                batch = batches.message() => {
                    heard = Instant::now();
                    self.dispatch(link, batch.map_err(refusal)?.context("it closed the link")?);
                }
                _ = checks.tick() => {
                    self.check(link, heard)?;
                    if (link.status().draining || !self.is_listed(link.node)) && link.load().is_idle() {
                        return Ok(());
                    }
                    if checked == 0 {
                        let strained = self.pressure.is_strained();
                        link.send(0, upstream::Kind::Ping(Ping { strained }));
                    }
                    checked = (checked + 1) % CHECKS_PER_PING;
                }
            }
        }
    }

    fn dispatch(&self, link: &Arc<Link>, batch: DownstreamBatch) {
        for message in batch.messages {
            if let Some(downstream::Kind::Status(status)) = message.kind {
                if link.report(status, self.is_listed(link.node)) {
                    self.announce(link);
                }
            } else {
                link.dispatch(message);
            }
        }
    }

    fn check(&self, link: &Link, heard: Instant) -> anyhow::Result<()> {
        if heard.elapsed() > NODE_SILENCE {
            bail!("it fell silent");
        }
        if link.closed.is_cancelled() {
            bail!("it takes nothing that is sent");
        }
        // Closing the link makes the node drop its calls, so they can safely go to another.
        let is_stuck = link.readiness() == Readiness::Unready && link.load().calls > 0;
        if is_stuck && self.best_readiness() == Some(Readiness::Ready) {
            bail!("it has lost its store");
        }
        Ok(())
    }

    fn announce(&self, link: &Arc<Link>) {
        tracing::info!(node = %link.node, standing = ?link.readiness(), "linked to a node");
        self.failures.lock().remove(&link.node);
        self.links.send_modify(|links| {
            links.retain(|other| other.node != link.node);
            links.push(link.clone());
        });
    }
}

fn refusal(status: tonic::Status) -> anyhow::Error {
    anyhow!("{}", status.message())
}
