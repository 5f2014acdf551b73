//! How to reach Redis, and what to demand of it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisError,
    RedisResult, TlsCertificates,
};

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
    /// Trust this authority (PEM) for rediss://, in place of the system's
    #[arg(long, env = "PLENUM_REDIS_CA", value_name = "FILE")]
    redis_ca: Option<PathBuf>,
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

/// One Redis server, and how to reach it.
#[derive(Clone)]
pub(super) struct Server {
    info: ConnectionInfo,
    /// The PEM of `--redis-ca`.
    authority: Option<Arc<[u8]>>,
}

impl RedisOptions {
    pub(super) fn seeds(&self) -> anyhow::Result<Vec<Server>> {
        if self.redis.is_empty() {
            bail!("--redis is not set: name a Redis server or cluster, such as redis://127.0.0.1:6379");
        }
        let read =
            |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read --redis-ca {}", path.display()));
        let authority: Option<Arc<[u8]>> = self.redis_ca.as_ref().map(read).transpose()?.map(Into::into);
        let seed = |url: &String| {
            // The library's error would repeat the URL, password and all.
            let info = whole_url(url).into_connection_info().ok().context(
                "--redis takes URLs such as redis://HOST:6379 or rediss://:PASSWORD@HOST:6379; \
                 in a password, write a comma as %2C and % as %25",
            )?;
            Ok(Server {
                info: info.set_tcp_settings(TcpSettings::default().set_nodelay(true)),
                authority: authority.clone(),
            })
        };
        self.redis.iter().map(seed).collect()
    }
}

/// Adds a scheme that was left out, and escapes what would end a password early.
fn whole_url(typed: &str) -> String {
    let typed = typed.trim();
    let (scheme, rest) = typed.split_once("://").unwrap_or(("redis", typed));
    let Some((credentials, address)) = rest.rsplit_once('@').filter(|_| !scheme.contains("unix")) else {
        return format!("{scheme}://{rest}");
    };
    let credentials = credentials.replace('#', "%23").replace('/', "%2F").replace('?', "%3F");
    format!("{scheme}://{credentials}@{address}")
}

impl Server {
    pub(super) fn address(&self) -> &ConnectionAddr {
        self.info.addr()
    }

    /// Another member of this one's cluster, with the same credentials. An empty host means the same host.
    pub(super) fn member(&self, new_host: &str, new_port: u16) -> Self {
        let mut address = self.address().clone();
        if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } = &mut address {
            *port = new_port;
            if !new_host.is_empty() {
                new_host.clone_into(host);
            }
        }
        Self {
            info: self.info.clone().set_addr(address),
            authority: self.authority.clone(),
        }
    }

    pub(super) fn with_pushes(self) -> Self {
        let settings = self.info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        Self {
            info: self.info.set_redis_settings(settings),
            ..self
        }
    }

    /// A connection that never reconnects or resends by itself, which is what WAIT needs.
    pub(super) async fn connect(&self, config: AsyncConnectionConfig) -> RedisResult<MultiplexedConnection> {
        let client = match &self.authority {
            None => Client::open(self.info.clone())?,
            Some(authority) => {
                let certificates = TlsCertificates {
                    client_tls: None,
                    root_cert: Some(authority.to_vec()),
                };
                Client::build_with_tls(self.info.clone(), certificates)?
            }
        };
        let config = config.set_connection_timeout(Some(CONNECT_TIMEOUT));
        client.get_multiplexed_async_connection_with_config(&config).await
    }
}

impl PartialEq for Server {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl fmt::Display for Server {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.address().fmt(out)
    }
}

pub(super) fn answering_within(timeout: Duration) -> AsyncConnectionConfig {
    AsyncConnectionConfig::new().set_response_timeout(Some(timeout))
}

/// An error, with what to do about it if it is a certificate's. The library keeps only the text of those.
pub(super) fn explain(error: &RedisError) -> String {
    let text = error.to_string();
    if text.contains("not valid for name") {
        format!(
            "{text}; put that address in its certificate, or have a cluster's members give their names, \
             with cluster-announce-hostname and cluster-preferred-endpoint-type hostname"
        )
    } else if text.contains("invalid peer certificate") {
        format!("{text}; name its authority in --redis-ca")
    } else {
        text
    }
}
