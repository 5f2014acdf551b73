//! Keeps the set of nodes up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{RData, RecordType};
use tokio::sync::watch;

use crate::Source;

const REFRESH: Duration = Duration::from_secs(2);
/// Sooner while no node is known, so that a fleet that starts all at once is quickly ready.
const FIRST_REFRESH: Duration = Duration::from_millis(250);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

/// The nodes behind each host and port, as last found.
type Hosts = BTreeMap<(String, u16), Vec<SocketAddr>>;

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
        let set = watch::Sender::new(NodeSet {
            nodes: BTreeSet::new(),
            confirmed: Instant::now(),
            error: None,
        });
        Ok(Self { source, resolver, set })
    }

    pub fn subscribe(&self) -> watch::Receiver<NodeSet> {
        self.set.subscribe()
    }

    /// Refreshes the set for ever. A name whose answer fails or is empty keeps the nodes that it last had.
    pub async fn run(self) {
        let mut known = Hosts::new();
        loop {
            let error = self.look_up(&mut known).await.err();
            self.set.send_modify(|set| {
                match &error {
                    None => set.confirmed = Instant::now(),
                    Some(error) if set.error.is_none() => {
                        tracing::warn!(error, "could not look up the nodes; keeping those already known");
                    }
                    Some(_) => {}
                }
                (set.nodes, set.error) = (known.values().flatten().copied().collect(), error);
            });
            let any = known.values().any(|nodes| !nodes.is_empty());
            tokio::time::sleep(if any { REFRESH } else { FIRST_REFRESH }).await;
        }
    }

    /// Updates what it can, and fails if any lookup did.
    async fn look_up(&self, known: &mut Hosts) -> Result<(), String> {
        let (hosts, per_host) = match &self.source {
            Source::Fixed(hosts) => (hosts.clone(), 1),
            Source::Addresses(name, port) => (vec![(name.clone(), *port)], usize::MAX),
            Source::Service(name) => (or_reason(self.targets(name).await)?, 1),
        };
        known.retain(|host, _| hosts.contains(host));
        let (answers, mut outcome) = (
            join_all(hosts.iter().map(|(host, _)| self.addresses(host))).await,
            Ok(()),
        );
        for ((host, port), answer) in hosts.into_iter().zip(answers) {
            match or_reason(answer) {
                Ok(mut addresses) => {
                    addresses.sort();
                    known.insert(
                        (host, port),
                        addresses
                            .into_iter()
                            .take(per_host)
                            .map(|ip| (ip, port).into())
                            .collect(),
                    );
                }
                Err(reason) => outcome = Err(reason),
            }
        }
        outcome
    }

    async fn targets(&self, name: &str) -> Result<Vec<(String, u16)>, NetError> {
        let lookup = self.resolver().srv_lookup(name).await?;
        let target = |data: &RData| match data {
            RData::SRV(service) => Some((service.target.to_ascii(), service.port)),
            _ => None,
        };
        Ok(lookup
            .answers()
            .iter()
            .filter_map(|record| target(&record.data))
            .collect())
    }

    /// One family, or a dual-stack node would count twice. IPv6 is tried when there is no IPv4 address, and not when
    /// a query is merely lost, which would move every session.
    async fn addresses(&self, host: &str) -> Result<Vec<IpAddr>, NetError> {
        if let Ok(address) = host.parse() {
            return Ok(vec![address]);
        }
        let lookup = match self.resolver().lookup(host, RecordType::A).await {
            Err(error) if error.is_no_records_found() => self.resolver().lookup(host, RecordType::AAAA).await,
            answer => answer,
        };
        Ok(lookup?
            .answers()
            .iter()
            .filter_map(|record| record.data.ip_addr())
            .collect())
    }

    fn resolver(&self) -> &TokioResolver {
        self.resolver.as_ref().expect("a source with a name has a resolver")
    }
}

fn or_reason<T>(answer: Result<Vec<T>, NetError>) -> Result<Vec<T>, String> {
    Some(answer.map_err(|error| error.to_string())?)
        .filter(|found| !found.is_empty())
        .ok_or("DNS lists no node".into())
}

fn resolver(server: Option<SocketAddr>) -> Result<TokioResolver, NetError> {
    let mut builder = match server {
        None => TokioResolver::builder_tokio()?,
        Some(server) => {
            let mut config = NameServerConfig::udp_and_tcp(server.ip());
            config
                .connections
                .iter_mut()
                .for_each(|connection| connection.port = server.port());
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
    builder.build()
}
