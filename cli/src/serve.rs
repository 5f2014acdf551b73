//! The all-in-one: the same gateway and node as a fleet has, joined by the same link, over loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use plenum_gateway::{Source, lan_address};
use plenum_ops::{Admin, Health, TelemetryOptions, secrets};
use plenum_rpc_node::store::{EmbeddedStore, RedisOptions, RedisStore, Store};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::data_folder::{DataFolder, new_secret};

#[derive(clap::Args)]
pub(crate) struct Serve {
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
    #[command(flatten)]
    folder: DataFolder,
    /// Keep sessions in memory only: all is lost when Plenum stops
    #[arg(long, env = "PLENUM_IN_MEMORY", conflicts_with = "redis", value_parser = clap::builder::BoolishValueParser::new())]
    in_memory: bool,
    #[command(flatten)]
    gateway: plenum_gateway::Options,
    #[command(flatten)]
    node: plenum_rpc_node::Options,
    #[command(flatten)]
    redis: RedisOptions,
    #[command(flatten)]
    telemetry: TelemetryOptions,
}

/// What to tell the person who started it.
struct Welcome {
    scheme: &'static str,
    public_url: Option<String>,
    /// Absent for a key that was supplied, which is never printed.
    made_key: Option<String>,
}

impl Serve {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let own = |name| {
            if self.in_memory {
                Ok(new_secret())
            } else {
                self.folder.own_secret(name)
            }
        };
        let keyring = secrets::keyring(&secrets::optional(secrets::FLEET)?.map_or_else(|| own(secrets::FLEET), Ok)?)?;
        let supplied_key = secrets::optional(secrets::API_KEY)?;
        let api_key = supplied_key.clone().map_or_else(|| own(secrets::API_KEY), Ok)?;
        let welcome = Welcome {
            scheme: if self.gateway.tls_cert.is_some() {
                "https"
            } else {
                "http"
            },
            public_url: self
                .gateway
                .public_url
                .as_ref()
                .map(|url| url.as_str().trim_end_matches('/').to_owned()),
            made_key: supplied_key.is_none().then(|| api_key.clone()),
        };
        let webhook_secret = self.node.webhook_secret()?;
        let node = plenum_rpc_node::Config {
            options: self.node,
            keyring: keyring.clone(),
            webhook_secret,
            tls: None,
        };

        plenum_ops::serve("plenum", &self.telemetry, self.admin_listen, async |admin, stop| {
            let public = plenum_ops::bind(self.listen, "public", "--listen")?;
            let store: Arc<dyn Store> = match (self.in_memory, self.redis.redis.is_empty()) {
                (true, _) => Arc::new(EmbeddedStore::in_memory()?),
                (_, true) => Arc::new(EmbeddedStore::open(&self.folder.database()?)?),
                (_, false) => Arc::new(RedisStore::connect(&self.redis).await?),
            };
            let link = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            let nodes = Source::Fixed(vec![(Ipv4Addr::LOCALHOST.to_string(), link.local_addr()?.port())]);
            let (options, linger, listening) = (self.gateway, Duration::ZERO, public.local_addr()?);
            let gateway = plenum_gateway::Config {
                options,
                nodes,
                dns_server: None,
                link_tls: None,
                keyring,
                api_key,
                linger,
            };
            // The node stops after the gateway, so that the last requests are served.
            let stop_node = CancellationToken::new();
            let gateway = async {
                let _then_the_node = stop_node.drop_guard_ref();
                plenum_gateway::run(gateway, public, &admin, stop.clone()).await
            };
            let node = plenum_rpc_node::run(node, store, link, &admin, stop_node.clone());
            let welcome = async {
                Ok(stop
                    .run_until_cancelled(welcome.print_when_ready(&admin, listening))
                    .await)
            };
            tokio::try_join!(node, gateway, welcome).map(drop)
        })
    }
}

impl Welcome {
    async fn print_when_ready(self, admin: &Admin, listening: SocketAddr) {
        while matches!(admin.survey().0, Health::Unready(_)) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let site = |host: String| self.public_url.clone().unwrap_or(format!("{}://{host}", self.scheme));
        let here = site(if listening.ip().is_unspecified() {
            format!("localhost:{}", listening.port())
        } else {
            listening.to_string()
        });
        let key = self
            .made_key
            .as_ref()
            .map_or(" (it asks for your API key)".into(), |key| format!("#key={key}"));
        let phones = match lan_address(listening) {
            None if self.public_url.is_none() => {
                "nowhere yet: this machine is on no network, or --listen is loopback".into()
            }
            address => site(address.unwrap_or(listening).to_string()),
        };
        println!("\nPlenum is ready.\n\n  Create a session:  {here}/create{key}\n  Phones join at:    {phones}\n");
    }
}
