//! The all-in-one: the same gateway and node as a fleet has, joined by the same link, in memory.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use plenum_gateway::Source;
use plenum_ops::{TelemetryOptions, secrets};
use plenum_rpc_node::store::{EmbeddedStore, RedisOptions, RedisStore, Store};
use tokio_util::sync::CancellationToken;

use crate::data_folder::{DataFolder, new_secret};
use crate::welcome::Welcome;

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

impl Serve {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let secret = match secrets::optional(secrets::FLEET)? {
            Some(secret) => secret,
            None => self.own_secret(secrets::FLEET)?,
        };
        let keyring = secrets::keyring(&secret)?;
        let supplied_key = secrets::optional(secrets::API_KEY)?;
        let api_key = match supplied_key.clone() {
            Some(key) => secrets::checked_api_key(key)?,
            None => self.own_secret(secrets::API_KEY)?,
        };
        let welcome = Welcome::new(&self.gateway, supplied_key.is_none().then(|| api_key.clone()));
        let (dialer, link) = plenum_ops::link::in_process();
        let node = plenum_rpc_node::Config {
            webhook_secret: self.node.webhook_secret()?,
            options: self.node,
            keyring: keyring.clone(),
        };
        let gateway = plenum_gateway::Config {
            options: self.gateway,
            // Only a name for `/status`: nothing listens there.
            nodes: Source::Fixed(vec![(Ipv4Addr::LOCALHOST.to_string(), 0)]),
            dns_server: None,
            dialer,
            keyring,
            api_key,
            linger: Duration::ZERO,
        };

        plenum_ops::serve("plenum", &self.telemetry, self.admin_listen, async |admin, stop| {
            let public = plenum_ops::bind(self.listen, "public", "--listen")?;
            let listening = public.local_addr()?;
            let store = open_store(self.in_memory, &self.redis, &self.folder).await?;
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

    fn own_secret(&self, name: &str) -> anyhow::Result<String> {
        if self.in_memory {
            return Ok(new_secret());
        }
        self.folder.own_secret(name)
    }
}

async fn open_store(in_memory: bool, redis: &RedisOptions, folder: &DataFolder) -> anyhow::Result<Arc<dyn Store>> {
    if in_memory {
        return Ok(Arc::new(EmbeddedStore::in_memory()?));
    }
    if redis.redis.is_empty() {
        folder.create()?;
        return Ok(Arc::new(EmbeddedStore::open(folder.path())?));
    }
    if EmbeddedStore::has_used(folder.path()) {
        tracing::warn!(
            "the sessions in {} are not served with --redis: to move them, start without it and run \
             `plenum backup FILE`, then start with it and run `plenum restore FILE`",
            folder.path().display()
        );
    }
    Ok(Arc::new(RedisStore::connect(redis).await?))
}
