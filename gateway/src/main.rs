//! The `plenum-gateway` program.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use plenum_gateway::{Config, Options, Source};
use plenum_ops::link::Dialer;
use plenum_ops::{Completions, LinkTls, TelemetryOptions, secrets};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LINGER: Duration = Duration::from_secs(1);

/// Serves Plenum's pages, API and live streams, in front of its RPC nodes.
#[derive(Parser)]
#[command(
    version,
    after_help = "Needs PLENUM_SECRET and PLENUM_API_KEY, or PLENUM_SECRET_FILE and PLENUM_API_KEY_FILE."
)]
struct Cli {
    /// Where the public connects
    #[arg(long, env = "PLENUM_LISTEN", value_name = "IP:PORT", default_value = "0.0.0.0:8080")]
    listen: SocketAddr,
    /// Where to serve /healthz, /readyz, /status and /metrics
    #[arg(
        long,
        env = "PLENUM_ADMIN_LISTEN",
        value_name = "IP:PORT",
        default_value = "127.0.0.1:9081"
    )]
    admin_listen: SocketAddr,
    /// The nodes: HOST:PORT,HOST:PORT or dns:NAME:PORT or srv:NAME
    #[arg(long, env = "PLENUM_NODES", value_name = "NODES", required = true)]
    nodes: Option<Source>,
    /// Look nodes up here, and not with the system's resolver
    #[arg(long, env = "PLENUM_DNS_SERVER", value_name = "IP:PORT")]
    dns_server: Option<SocketAddr>,
    #[command(flatten)]
    completions: Completions,
    #[command(flatten)]
    gateway: Options,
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
        dialer: Dialer::new(&keyring, &cli.link_tls)?,
        keyring,
        api_key: secrets::checked_api_key(secrets::required(secrets::API_KEY)?)?,
        options: cli.gateway,
        nodes: cli.nodes.expect("only --completions excuses --nodes"),
        dns_server: cli.dns_server,
        linger: LINGER,
    };
    plenum_ops::serve(
        "plenum-gateway",
        &cli.telemetry,
        cli.admin_listen,
        async |admin, stop| {
            plenum_gateway::run(
                config,
                plenum_ops::bind(cli.listen, "public", "--listen")?,
                &admin,
                stop,
            )
            .await
        },
    )
}
