//! Plenum's RPC node: the sessions' logic and the queue workers, on a store.
//!
//! A command comes in on a `link`, and its `room` has the `session` decide it, has the `store` keep the events, and has
//! the `feed` encode them once for each view.

mod errands;
mod feed;
mod jobs;
mod link;
mod metrics;
mod room;
mod session;
pub mod store;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use plenum_ops::{Admin, Health, secrets};
use plenum_proto::Keyring;
use plenum_proto::link::node_server::{NodeServer, SERVICE_NAME};
use plenum_proto::transport::{CONNECTION_WINDOW, MAX_MESSAGE, PING_INTERVAL, STREAM_WINDOW};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Server, ServerTlsConfig};
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use link::{Capacity, Links};
use room::Rooms;
use store::Store;

/// How long a stopping node waits for gateways to move their streams, and then for exports to finish.
const DRAIN: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(10);

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Limits of a node")]
#[group(id = "node")]
pub struct Options {
    /// The most virtual streams to take while another node has room
    #[arg(long, env = "PLENUM_MAX_STREAMS", value_name = "N", default_value_t = 50_000)]
    max_streams: u32,
    #[command(flatten)]
    jobs: jobs::JobOptions,
    #[command(flatten)]
    limits: session::Limits,
}

pub struct Config {
    pub options: Options,
    pub keyring: Arc<Keyring>,
    pub webhook_secret: Option<String>,
    pub tls: Option<ServerTlsConfig>,
}

impl Options {
    /// Reads the webhook secret from the environment, if these options need one.
    pub fn webhook_secret(&self) -> anyhow::Result<Option<String>> {
        self.jobs
            .needs_webhook_secret()
            .then(|| secrets::required(secrets::WEBHOOK))
            .transpose()
    }
}

/// Serves gateways on `listener` until `stop` is cancelled, and then drains.
pub async fn run(
    Config {
        options,
        keyring,
        webhook_secret,
        tls,
    }: Config,
    store: Arc<dyn Store>,
    listener: TcpListener,
    admin: &Admin,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let mut server = Server::builder()
        .initial_connection_window_size(CONNECTION_WINDOW)
        .initial_stream_window_size(STREAM_WINDOW)
        .max_frame_size(STREAM_WINDOW)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_max_pending_accept_reset_streams(Some(4096));
    if let Some(tls) = tls {
        server = server
            .tls_config(tls)
            .context("cannot use --link-cert, --link-key and --link-ca")?;
    }
    let planner = jobs::Planner::new(&options.jobs, keyring.clone(), admin);
    let rooms = Rooms::new(store, options.limits, planner, metrics::Metrics::new(admin));
    let workers = jobs::start(&options.jobs, webhook_secret.as_deref(), &rooms, admin, &stop)?;
    let links = Arc::new(Links {
        rooms: rooms.clone(),
        keyring,
        capacity: Capacity::new(options.max_streams),
        draining: stop.clone(),
        closing: CancellationToken::new(),
        readers: TaskTracker::new(),
    });
    metrics::report(admin, &links);

    let (reporter, health) = tonic_health::server::health_reporter();
    // Lets grpcurl and its like call the health service with no .proto file.
    let reflection = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        .build_v1()?;
    let node = NodeServer::new(link::Service(links.clone())).max_decoding_message_size(MAX_MESSAGE);
    let serving = server
        .add_service(health)
        .add_service(reflection)
        .add_service(InterceptedService::new(node, link::authenticator(links.clone())))
        .serve_with_incoming_shutdown(
            TcpIncoming::from(listener).with_nodelay(Some(true)),
            links.closing.cancelled(),
        );
    let stopping = async {
        stop.cancelled().await;
        links.readers.close();
        let _ = tokio::join!(tokio::time::timeout(DRAIN, links.readers.wait()), workers.join_all());
        links.closing.cancel();
        tokio::time::sleep(DRAIN).await;
    };
    let outcome = tokio::select! {
        served = serving => served.context("the link's listener failed"),
        () = stopping => Ok(()),
        never = report_health(&links, reporter) => never,
    };
    rooms.close().await;
    outcome
}

async fn report_health<T>(links: &Links, reporter: HealthReporter) -> T {
    loop {
        let status = if matches!(links.health(), Health::Unready(_)) {
            ServingStatus::NotServing
        } else {
            ServingStatus::Serving
        };
        for service in ["", SERVICE_NAME] {
            reporter.set_service_status(service, status).await;
        }
        tokio::time::sleep(PING_INTERVAL / 5).await;
    }
}
