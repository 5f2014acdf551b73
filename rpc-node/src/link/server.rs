//! The gRPC servers behind the link's listener. A peer without the fleet's secret gets only the health service.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::Stream;
use plenum_ops::Health;
use plenum_ops::link::{Connection, Listener};
use plenum_proto::link::node_server::{NodeServer, SERVICE_NAME};
use plenum_proto::transport::{CONNECTION_WINDOW, MAX_MESSAGE, PING_INTERVAL, STREAM_WINDOW};
use tokio::sync::mpsc;
use tonic::transport::Server;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use super::{Links, Service};

const KEEPALIVE: Duration = Duration::from_secs(10);

/// Returns once the links are closing, and the last download has ended.
pub(crate) async fn serve(links: &Arc<Links>, listener: Listener) -> anyhow::Result<()> {
    let (reporter, health) = tonic_health::server::health_reporter();
    // Lets grpcurl and its like call the health service with no .proto file.
    let reflection = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        .build_v1()?;
    let (gateways, from_gateways) = incoming();
    let (strangers, from_strangers) = incoming();
    let serving_gateways = Server::builder()
        .initial_connection_window_size(CONNECTION_WINDOW)
        .initial_stream_window_size(STREAM_WINDOW)
        .max_frame_size(STREAM_WINDOW)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_max_pending_accept_reset_streams(Some(4096))
        .add_service(NodeServer::new(Service(links.clone())).max_decoding_message_size(MAX_MESSAGE))
        .serve_with_incoming_shutdown(from_gateways, links.closing.cancelled());
    let serving_strangers = Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .add_service(health)
        .add_service(reflection)
        .serve_with_incoming(from_strangers);
    tokio::select! {
        served = serving_gateways => served.context("the link's server failed"),
        served = serving_strangers => served.context("the health service failed"),
        () = listener.accept_for_ever(gateways, strangers) => Ok(()),
        never = report_health(links, reporter) => never,
    }
}

fn incoming() -> (
    mpsc::Sender<Connection>,
    impl Stream<Item = Result<Connection, Infallible>>,
) {
    let (sender, mut accepted) = mpsc::channel(1);
    let connections =
        futures_util::stream::poll_fn(move |context| accepted.poll_recv(context).map(|next| next.map(Ok)));
    (sender, connections)
}

async fn report_health<T>(links: &Links, reporter: HealthReporter) -> T {
    loop {
        let status = match links.health() {
            Health::Ok | Health::Degraded(_) => ServingStatus::Serving,
            Health::Unready(_) => ServingStatus::NotServing,
        };
        for service in ["", SERVICE_NAME] {
            reporter.set_service_status(service, status).await;
        }
        tokio::time::sleep(PING_INTERVAL / 5).await;
    }
}
