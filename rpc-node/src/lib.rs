//! Plenum's RPC node: the sessions' logic and the queue workers, on a store.
//!
//! A command comes in on a `link`, and its `room` has the `session` decide it, has the `store` keep the events, and has
//! the `feed` encode them once for each view.

mod feed;
mod jobs;
#[cfg(test)]
mod layers;
mod link;
mod metrics;
mod room;
mod session;
pub mod store;

use std::sync::Arc;
use std::time::Duration;

use plenum_ops::link::Listener;
use plenum_ops::{Admin, Keyring, Occasionally};
use tokio_util::sync::CancellationToken;

use self::link::Links;
use self::room::{Rooms, Shared};
use self::store::Store;

/// How long a stopping node waits for gateways to move their streams, and then for exports to finish.
const DRAIN: Duration = Duration::from_secs(10);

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
}

impl Options {
    /// Reads the webhook secret from the environment, if these options can use one.
    pub fn webhook_secret(&self) -> anyhow::Result<Option<String>> {
        self.jobs.read_secret()
    }
}

/// Serves gateways on `listener` until `stop` is cancelled, and then drains.
pub async fn run(
    config: Config,
    store: Arc<dyn Store>,
    listener: Listener,
    admin: &Admin,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let options = config.options;
    let planner = Arc::new(jobs::Planner::new(&options.jobs, config.keyring.clone(), admin));
    let shared = Shared {
        limits: options.limits,
        keyring: config.keyring,
        planner: planner.clone(),
        metrics: metrics::Metrics::new(admin),
        store_warnings: Occasionally::default(),
    };
    let rooms = Rooms::new(store, shared);
    let secret = config.webhook_secret.as_deref();
    let workers = jobs::start(&options.jobs, secret, &planner, &rooms, admin, &stop)?;
    let links = Links::new(rooms.clone(), options.max_streams, stop.clone());
    links.report(admin);

    let stopping = async {
        stop.cancelled().await;
        links.readers.close();
        let _ = tokio::join!(tokio::time::timeout(DRAIN, links.readers.wait()), workers.join_all());
        links.closing.cancel();
        tokio::time::sleep(DRAIN).await;
    };
    let outcome = tokio::select! {
        served = link::serve(&links, listener) => served,
        () = stopping => Ok(()),
    };
    rooms.close().await;
    outcome
}
