//! Keeps the set of nodes up to date.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::RData;
use tokio::sync::watch;

use crate::Source;

const REFRESH: Duration = Duration::from_secs(2);
/// Sooner while no node is known, so that a fleet that starts all at once is quickly ready.
const FIRST_REFRESH: Duration = Duration::from_millis(250);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct NodeSet {
    pub nodes: BTreeSet<SocketAddr>,
    /// When DNS last gave a whole answer.
    pub confirmed: Instant,
    /// Why the last lookup failed.
    pub error: Option<String>,
}

pub struct Discovery {
    source: Source,
    /// Absent for a list of plain addresses, which must work on a machine with no DNS at all.
    resolver: Option<TokioResolver>,
    set: watch::Sender<NodeSet>,
}

impl Discovery {
    /// Uses `dns_server`, or else the system's resolver settings.
    pub fn new(source: Source, dns_server: Option<SocketAddr>) -> Result<Self, NetError> {
        let plain =
            matches!(&source, Source::Fixed(hosts) if hosts.iter().all(|(host, _)| host.parse::<IpAddr>().is_ok()));
        let resolver = if plain { None } else { Some(resolver(dns_server)?) };
        let set = watch::Sender::new(NodeSet { nodes: BTreeSet::new(), confirmed: Instant::now(), error: None });
        Ok(Self { source, resolver, set })
    }

    pub fn subscribe(&self) -> watch::Receiver<NodeSet> {
        self.set.subscribe()
    }

    /// Refreshes the set for ever. A failed or empty answer removes no node.
    pub async fn run(self) {
        loop {
            let (found, error) = self.look_up().await;
            self.set.send_modify(|set| {
                match &error {
                    None => (set.nodes, set.confirmed) = (found, Instant::now()),
                    Some(error) => {
                        if set.error.is_none() {
                            tracing::warn!(error, "could not look up the nodes; keeping those already known");
                        }
                        set.nodes.extend(found);
                    }
                }
                set.error = error;
            });
            let known = !self.set.borrow().nodes.is_empty();
            tokio::time::sleep(if known { REFRESH } else { FIRST_REFRESH }).await;
        }
    }

    /// The nodes that were found, and the error if any lookup failed.
    async fn look_up(&self) -> (BTreeSet<SocketAddr>, Option<String>) {
        let (hosts, per_host) = match &self.source {
            Source::Fixed(hosts) => (hosts.clone(), 1),
            Source::Addresses(name, port) => (vec![(name.clone(), *port)], usize::MAX),
            Source::Service(name) => match self.targets(name).await {
                Ok(targets) => (targets, 1),
                Err(error) => return (BTreeSet::new(), Some(error.to_string())),
            },
        };
        let (mut found, mut error) = (BTreeSet::new(), None);
        let answers = join_all(hosts.iter().map(|(host, _)| self.addresses(host))).await;
        for ((_, port), answer) in hosts.iter().zip(answers) {
            match answer {
                Ok(addresses) => {
                    found.extend(addresses.into_iter().take(per_host).map(|ip| SocketAddr::new(ip, *port)))
                }
                Err(cause) => error = Some(cause.to_string()),
            }
        }
        let error = error.or_else(|| found.is_empty().then(|| "DNS lists no node".to_owned()));
        (found, error)
    }

    async fn targets(&self, name: &str) -> Result<Vec<(String, u16)>, NetError> {
        let lookup = self.resolver().srv_lookup(name).await?;
        let target = |data: &RData| match data {
            RData::SRV(service) => Some((service.target.to_ascii(), service.port)),
            _ => None,
        };
        Ok(lookup.answers().iter().filter_map(|record| target(&record.data)).collect())
    }

    async fn addresses(&self, host: &str) -> Result<BTreeSet<IpAddr>, NetError> {
        match host.parse() {
            Ok(address) => Ok(BTreeSet::from([address])),
            Err(_) => Ok(self.resolver().lookup_ip(host).await?.iter().collect()),
        }
    }

    fn resolver(&self) -> &TokioResolver {
        self.resolver.as_ref().expect("a source with a name has a resolver")
    }
}

fn resolver(server: Option<SocketAddr>) -> Result<TokioResolver, NetError> {
    let mut builder = match server {
        None => TokioResolver::builder_tokio()?,
        Some(server) => {
            let mut config = NameServerConfig::udp_and_tcp(server.ip());
            config.connections.iter_mut().for_each(|connection| connection.port = server.port());
            let config = ResolverConfig::from_name_servers(vec![config]);
            TokioResolver::builder_with_config(config, TokioRuntimeProvider::default())
        }
    };
    let options = builder.options_mut();
    // Whatever a record's TTL, each refresh asks again.
    options.positive_max_ttl = Some(Duration::ZERO);
    options.negative_max_ttl = Some(Duration::ZERO);
    options.timeout = LOOKUP_TIMEOUT;
    options.attempts = 0;
    // One family, or a dual-stack node would count twice.
    options.ip_strategy = LookupIpStrategy::Ipv4thenIpv6;
    builder.build()
}
