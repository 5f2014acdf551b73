//! Plenum's gateway: the edge that phones and presenters talk to. It knows no rule of a session.
//!
//! A request comes in at the `edge`, is read by `http` or a `socket`, and goes through `calls` and the caller's `limits`
//! to a node of the `fleet`. Events come back on the same link, and `fanout` gets them to each socket.

mod calls;
mod edge;
mod fanout;
mod fleet;
mod http;
#[cfg(test)]
mod layers;
mod limits;
mod metrics;
mod options;
mod socket;
mod status;
mod transport;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use discovery::Discovery;
pub use discovery::Source;
use plenum_ops::link::Dialer;
use plenum_ops::{Admin, Keyring, Occasionally};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::calls::Gateway;
use self::edge::{Certificates, Edge};
use self::fanout::Hub;
use self::fleet::Fleet;
pub use self::http::lan_addresses;
use self::limits::{Allowances, Connections, Pressure, Sockets};
use self::metrics::Metrics;
pub use self::options::Options;

/// Files kept back from clients, for links, DNS, certificates, the admin listener and an embedded store.
const RESERVED_FILES: usize = 128;
/// Sockets get this long to close, and then requests get `FINISH`, which keeps a stop within 30 seconds.
const DRAIN: Duration = Duration::from_secs(15);
const FINISH: Duration = Duration::from_secs(10);

pub struct Config {
    pub options: Options,
    pub nodes: Source,
    pub dns_server: Option<SocketAddr>,
    pub dialer: Dialer,
    pub keyring: Arc<Keyring>,
    pub api_key: String,
    /// The least time to go on answering requests once unready, for whoever watches `/readyz` to notice.
    pub linger: Duration,
}

/// Serves the public on `listener` until `stop` is cancelled, and then drains.
pub async fn run(config: Config, listener: TcpListener, admin: &Admin, stop: CancellationToken) -> anyhow::Result<()> {
    let options = config.options;
    let certificates = match (&options.tls_cert, &options.tls_key) {
        (Some(chain), Some(key)) => Some(Certificates::load(chain, key)?),
        _ => None,
    };
    let discovery = Discovery::new(config.nodes, config.dns_server)
        .context("cannot read the system's DNS settings; pass --dns-server")?;
    let max_connections = max_connections();
    let limits = &options.limits;
    // The rest are left for requests, so that staff can still act when sockets are refused.
    let max_sockets = limits.max_sockets.unwrap_or(max_connections - max_connections / 10);

    let closing = CancellationToken::new();
    let _close_on_return = closing.drop_guard_ref();
    let pressure = Arc::<Pressure>::default();
    let metrics = Metrics::new(admin);
    let fleet = Fleet::new(discovery.subscribe(), config.dialer, pressure.clone());
    let hub = Hub::start(
        fleet.clone(),
        &pressure,
        &metrics.delivery_seconds,
        limits.request_timeout,
        &closing,
    );
    let gateway = Arc::new(Gateway {
        listening: listener.local_addr()?,
        allowances: Allowances::new(limits, config.keyring.clone()),
        sockets: Sockets::new(max_sockets, limits.max_sockets_per_identity),
        exports: Arc::default(),
        warnings: Occasionally::default(),
        keyring: config.keyring,
        api_key: config.api_key,
        options,
        pressure,
        fleet,
        hub,
        metrics,
    });
    status::report(admin, &gateway);
    let edge = Arc::new(Edge {
        router: http::router(&gateway, admin),
        gateway: gateway.clone(),
        tls: certificates.as_ref().map(Certificates::acceptor),
        finishing: CancellationToken::new(),
        tasks: TaskTracker::new(),
    });

    let mut chores = JoinSet::new();
    chores.spawn(discovery.run());
    chores.spawn(gateway.fleet.clone().dial_for_ever());
    if let Some(certificates) = certificates {
        chores.spawn(certificates.reload_for_ever());
    }
    let tended = gateway.clone();
    chores.spawn(async move { _ = tokio::join!(tended.allowances.tidy_for_ever(), tended.pressure.sample_for_ever()) });
    let accepting = tokio::spawn(
        edge.clone()
            .accept_for_ever(listener, Connections::new(max_connections)),
    );

    stop.cancelled().await;
    let draining = tokio::time::timeout(DRAIN, gateway.sockets.drain());
    let _ = tokio::join!(draining, tokio::time::sleep(config.linger));
    accepting.abort();
    edge.finishing.cancel();
    edge.tasks.close();
    let _ = tokio::time::timeout(FINISH, edge.tasks.wait()).await;
    chores.shutdown().await;
    gateway.fleet.hang_up();
    Ok(())
}

fn max_connections() -> usize {
    let files = plenum_ops::raise_open_file_limit().min(1 << 28) as usize;
    files - RESERVED_FILES.min(files / 4)
}
