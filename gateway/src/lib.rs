//! Plenum's gateway: the edge that phones and presenters talk to. It knows no rule of a session.
//!
//! A request comes in at the `edge`, goes through `http` and the caller's `limits`, and is taken to a node of the
//! `fleet`. Events come back on the same link, and `fanout` gets them to each `socket`.

mod edge;
mod fanout;
mod fleet;
mod http;
mod limits;
mod metrics;
mod options;
mod socket;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use discovery::Discovery;
use plenum_ops::{Admin, Occasionally};
use plenum_proto::{Code, Keyring, Problem, Token};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::transport::ClientTlsConfig;

pub use discovery::Source;
pub use http::lan_address;
pub use options::Options;

use edge::{Certificates, Edge};
use fanout::Hub;
use fleet::Fleet;
use limits::{Allowances, Pressure};
use metrics::Metrics;
use socket::Sockets;

/// Files kept back from clients, for links, DNS, certificates, the admin listener and an embedded store.
const RESERVED_FILES: usize = 128;
/// Sockets get this long to close, and then requests get `FINISH`, which keeps a stop within 30 seconds.
const DRAIN: Duration = Duration::from_secs(15);
const FINISH: Duration = Duration::from_secs(10);

pub struct Config {
    pub options: Options,
    pub nodes: Source,
    pub dns_server: Option<SocketAddr>,
    pub link_tls: Option<ClientTlsConfig>,
    pub keyring: Arc<Keyring>,
    pub api_key: String,
    /// The least time to go on answering requests once unready, for whoever watches `/readyz` to notice.
    pub linger: Duration,
}

struct Gateway {
    options: Options,
    listening: SocketAddr,
    keyring: Arc<Keyring>,
    api_key: String,
    allowances: Allowances,
    pressure: Arc<Pressure>,
    fleet: Arc<Fleet>,
    hub: Arc<Hub>,
    sockets: Sockets,
    metrics: Metrics,
    warnings: Occasionally,
}

impl Gateway {
    fn verify(&self, token: &str) -> Result<Token, Problem> {
        self.keyring
            .verify(token)
            .ok_or_else(|| Code::Unauthorized.because("This token is not valid. Join again, or ask for a new link."))
    }
}

/// Serves the public on `listener` until `stop` is cancelled, and then drains.
pub async fn run(config: Config, listener: TcpListener, admin: &Admin, stop: CancellationToken) -> anyhow::Result<()> {
    let Config {
        options,
        nodes,
        dns_server,
        link_tls,
        keyring,
        api_key,
        linger,
    } = config;
    let certificates = options
        .tls_cert
        .as_ref()
        .zip(options.tls_key.as_ref())
        .map(|(chain, key)| Certificates::load(chain, key))
        .transpose()?;
    let discovery =
        Discovery::new(nodes, dns_server).context("cannot read the system's DNS settings; pass --dns-server")?;
    let files = usize::try_from(plenum_ops::raise_open_file_limit())
        .unwrap_or(usize::MAX)
        .min(1 << 28);
    let max_connections = files - RESERVED_FILES.min(files / 4);

    let (closing, pressure, metrics) = (
        CancellationToken::new(),
        Arc::<Pressure>::default(),
        Metrics::new(admin),
    );
    let _close_on_return = closing.drop_guard_ref();
    let fleet = Fleet::new(discovery.subscribe(), keyring.link_proof(), link_tls, pressure.clone());
    let gateway = Arc::new(Gateway {
        listening: listener.local_addr()?,
        allowances: Allowances::new(&options.limits),
        hub: Hub::start(
            fleet.clone(),
            &pressure,
            &metrics.delivery_seconds,
            options.limits.request_timeout,
            &closing,
        ),
        // The rest are left for requests, so that staff can still act when sockets are refused.
        sockets: Sockets::new(
            options
                .limits
                .max_sockets
                .unwrap_or(max_connections - max_connections / 10),
            options.limits.subscribe_timeout,
        ),
        warnings: Occasionally::default(),
        options,
        keyring,
        api_key,
        pressure,
        fleet,
        metrics,
    });
    metrics::report(admin, &gateway);
    let edge = Arc::new(Edge {
        router: http::router(&gateway, admin),
        gateway: gateway.clone(),
        tls: certificates.as_ref().map(Certificates::acceptor),
        finishing: CancellationToken::new(),
        connections: TaskTracker::new(),
    });

    let mut chores = JoinSet::new();
    chores.spawn(discovery.run());
    chores.spawn(gateway.fleet.clone().dial_for_ever());
    certificates
        .into_iter()
        .for_each(|certificates| _ = chores.spawn(certificates.reload_for_ever()));
    let tended = gateway.clone();
    chores.spawn(async move { _ = tokio::join!(tended.allowances.tidy_for_ever(), tended.pressure.sample_for_ever()) });
    let accepting = tokio::spawn(edge.clone().accept_for_ever(listener, max_connections));

    stop.cancelled().await;
    let _ = tokio::join!(
        tokio::time::timeout(DRAIN, gateway.sockets.drain()),
        tokio::time::sleep(linger)
    );
    accepting.abort();
    edge.finishing.cancel();
    edge.connections.close();
    let _ = tokio::time::timeout(FINISH, edge.connections.wait()).await;
    chores.shutdown().await;
    gateway.fleet.hang_up();
    Ok(())
}
