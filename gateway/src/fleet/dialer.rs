//! Keeps one connection to one node, and reads it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::StreamExt;
use plenum_proto::link::node_client::NodeClient;
use plenum_proto::link::{DownstreamBatch, Ping, UpstreamBatch, downstream, upstream};
use plenum_proto::transport::{
    CONNECTION_WINDOW, MAX_MESSAGE, NODE_SILENCE, OUTBOX, PING_INTERVAL, PROOF_HEADER, STREAM_WINDOW, batches,
};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};
use tonic::transport::Endpoint;
use tonic::{Request, Streaming};

use super::{Fleet, Link, Standing};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Several to a ping, so that silence is noticed promptly.
const CHECKS_PER_PING: u32 = 5;

/// Returns its node once that is no longer listed.
pub(super) async fn run(fleet: Arc<Fleet>, node: SocketAddr) -> SocketAddr {
    let mut pause = FIRST_PAUSE;
    while fleet.is_listed(node) {
        let dialed = tokio::time::timeout(NODE_SILENCE, fleet.dial(node)).await;
        let outcome = match dialed.unwrap_or_else(|_| Err(anyhow!("it does not answer"))) {
            Ok((link, batches)) => {
                pause = FIRST_PAUSE;
                let outcome = fleet.read(&link, batches).await;
                fleet
                    .links
                    .send_modify(|links| links.retain(|other| !Arc::ptr_eq(other, &link)));
                link.close();
                outcome
            }
            Err(error) => Err(error),
        };
        let reason = match outcome {
            Ok(()) => {
                pause = LONGEST_PAUSE;
                "it has drained".to_owned()
            }
            Err(error) => error.root_cause().to_string(),
        };
        if fleet.failures.lock().insert(node, reason.clone()).is_none() {
            tracing::warn!(%node, reason, "no link to a node");
        }
        tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    fleet.failures.lock().remove(&node);
    node
}

impl Fleet {
    fn is_listed(&self, node: SocketAddr) -> bool {
        self.listed.borrow().nodes.contains(&node)
    }

    pub(super) fn proven<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request
            .metadata_mut()
            .insert(PROOF_HEADER, self.proof.parse().expect("a proof is base64"));
        request
    }

    async fn dial(&self, node: SocketAddr) -> anyhow::Result<(Arc<Link>, Streaming<DownstreamBatch>)> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let mut endpoint = Endpoint::from_shared(format!("{scheme}://{node}"))?
            .tcp_nodelay(true)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_stream_window_size(STREAM_WINDOW)
            .max_frame_size(STREAM_WINDOW)
            .http2_keep_alive_interval(NODE_SILENCE)
            .keep_alive_timeout(NODE_SILENCE)
            .keep_alive_while_idle(true);
        if let Some(tls) = &self.tls {
            endpoint = endpoint.tls_config(tls.clone())?;
        }
        let mut client = NodeClient::new(endpoint.connect().await?).max_decoding_message_size(MAX_MESSAGE);
        let (outbox, queued) = mpsc::channel(OUTBOX);
        let link = Link::new(node, client.clone(), outbox);
        let upstream = batches(queued)
            .map(|(messages, _)| UpstreamBatch { messages })
            .take_until(link.closed.clone().cancelled_owned());
        let downstream = client.link(self.proven(upstream)).await.map_err(refusal)?;
        Ok((link, downstream.into_inner()))
    }

    /// Succeeds once a node that is leaving has nothing left of ours.
    async fn read(&self, link: &Arc<Link>, mut batches: Streaming<DownstreamBatch>) -> anyhow::Result<()> {
        let mut checks = tokio::time::interval(PING_INTERVAL / CHECKS_PER_PING);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut heard, mut checked, mut leaving) = (Instant::now(), 0, false);
        loop {
            tokio::select! {
                batch = batches.message() => {
                    heard = Instant::now();
                    for message in batch.map_err(refusal)?.context("it closed the link")?.messages {
                        if let Some(downstream::Kind::Status(status)) = message.kind {
                            let listed = self.is_listed(link.node);
                            leaving = status.draining || !listed;
                            if link.report(status, listed) {
                                self.announce(link);
                            }
                        } else {
                            link.dispatch(message);
                        }
                    }
                }
                _ = checks.tick() => {
                    if heard.elapsed() > NODE_SILENCE {
                        bail!("it fell silent");
                    } else if link.closed.is_cancelled() {
                        bail!("it takes nothing that is sent");
                    } else if link.standing() == Standing::Unready && link.load().0 > 0 && self.best_standing() == Some(Standing::Ready) {
                        // Closing the link makes the node drop those calls, so they can safely go to another.
                        bail!("it has lost its store");
                    } else if leaving && link.load() == (0, 0) {
                        return Ok(());
                    } else if checked % CHECKS_PER_PING == 0 {
                        link.send(0, upstream::Kind::Ping(Ping { strained: self.pressure.is_strained() }));
                    }
                    checked = checked.wrapping_add(1);
                }
            }
        }
    }

    fn announce(&self, link: &Arc<Link>) {
        tracing::info!(node = %link.node, standing = ?link.standing(), "linked to a node");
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
