//! How to reach Redis, and what to demand of it.

use std::time::Duration;

use anyhow::{Context, bail};
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisResult};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Redis")]
pub struct RedisOptions {
    /// Redis 7.0+ or Valkey, as a cluster or one server; put a URL with a password in the environment
    #[arg(
        long,
        env = "PLENUM_REDIS",
        value_name = "URL,…",
        value_delimiter = ',',
        hide_env_values = true
    )]
    pub redis: Vec<String>,
    /// What a write waits for before it is acknowledged
    #[arg(long, env = "PLENUM_DURABILITY", value_enum, default_value = "listed-replicas")]
    pub durability: Durability,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Durability {
    /// Every replica that the shard lists; a shard with none serves on, degraded
    ListedReplicas,
    /// The same, but a shard with no replica refuses writes
    RequireReplica,
    /// The primary alone, for services that have no WAIT
    PrimaryOnly,
}

impl RedisOptions {
    pub(super) fn seeds(&self) -> anyhow::Result<Vec<ConnectionInfo>> {
        let seed = |url: &String| {
            let url = url.trim();
            let url = if url.contains("://") {
                url.to_owned()
            } else {
                format!("redis://{url}")
            };
            // The library's error would repeat the URL, password and all.
            let info = url.into_connection_info().ok();
            let info = info.context("--redis takes URLs such as redis://HOST:6379 or rediss://:PASSWORD@HOST:6379")?;
            Ok(info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))
        };
        if self.redis.is_empty() {
            bail!("--redis is not set: name a Redis server or cluster, such as redis://127.0.0.1:6379");
        }
        self.redis.iter().map(seed).collect()
    }
}

/// Another member of the cluster that `known` is in, with the same credentials. An empty host means the same host.
pub(super) fn member(known: &ConnectionInfo, new_host: &str, new_port: u16) -> ConnectionInfo {
    let mut address = known.addr().clone();
    if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } = &mut address {
        *port = new_port;
        if !new_host.is_empty() {
            new_host.clone_into(host);
        }
    }
    known.clone().set_addr(address)
}

/// A connection that never reconnects or resends by itself, which is what WAIT needs.
pub(super) async fn connect(
    server: &ConnectionInfo,
    config: AsyncConnectionConfig,
) -> RedisResult<MultiplexedConnection> {
    let config = config.set_connection_timeout(Some(CONNECT_TIMEOUT));
    Client::open(server.clone())?
        .get_multiplexed_async_connection_with_config(&config)
        .await
}

pub(super) fn answering_within(timeout: Duration) -> AsyncConnectionConfig {
    AsyncConnectionConfig::new().set_response_timeout(Some(timeout))
}
