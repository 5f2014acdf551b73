//! The `plenum-rpc-node` program.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use plenum_ops::link::Listener;
use plenum_ops::{Completions, LinkTls, TelemetryOptions, secrets};
use plenum_rpc_node::store::{RedisOptions, RedisStore};
use plenum_rpc_node::{Config, Options};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs Plenum's sessions and queue workers on Redis, for gateways to call.
#[derive(Parser)]
#[command(
    version,
    after_help = "Needs PLENUM_SECRET, the same across the fleet, or PLENUM_SECRET_FILE."
)]
struct Cli {
    /// Where gateways connect
    #[arg(long, env = "PLENUM_LISTEN", value_name = "IP:PORT", default_value = "0.0.0.0:7070")]
    listen: SocketAddr,
    /// Where to serve /healthz, /readyz, /status and /metrics
    #[arg(
        long,
        env = "PLENUM_ADMIN_LISTEN",
        value_name = "IP:PORT",
        default_value = "127.0.0.1:9071"
    )]
    admin_listen: SocketAddr,
    #[command(flatten)]
    completions: Completions,
    #[command(flatten)]
    node: Options,
    #[command(flatten)]
    redis: RedisOptions,
    #[command(flatten)]
    link_tls: LinkTls,
    #[command(flatten)]
    telemetry: TelemetryOptions,
}

fn main() -> ExitCode {
    plenum_ops::exit(run(plenum_ops::parse_flags()).map(|()| ExitCode::SUCCESS))
}

fn run(cli: Cli) -> anyhow::Result<()> {
    cli.completions.print_if_asked::<Cli>();
    let keyring = secrets::keyring(&secrets::required(secrets::FLEET)?)?;
    let config = Config {
        keyring: keyring.clone(),
        webhook_secret: cli.node.webhook_secret()?,
        options: cli.node,
    };
    plenum_ops::serve(
        "plenum-rpc-node",
        &cli.telemetry,
        cli.admin_listen,
        async |admin, stop| {
            let listener = plenum_ops::bind(cli.listen, "link", "--listen")?;
            let listener = Listener::new(listener, &keyring, &cli.link_tls)?;
            let store = RedisStore::connect(&cli.redis).await?;
            plenum_rpc_node::run(config, Arc::new(store), listener, &admin, stop).await
        },
    )
}
