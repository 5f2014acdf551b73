//! Asks Redis how it is laid out, and whether it is fit to hold sessions.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::future::join_all;
use redis::aio::MultiplexedConnection;
use redis::cluster_routing::Slot;
use redis::{ConnectionInfo, InfoDict, RedisResult, Value, from_redis_value_ref};

use super::options::{answering_within, connect, member};
use super::scripts::key;

/// Short, because the next member is asked instead.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(400);
const START_ATTEMPTS: u32 = 12;
const START_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Primary {
    pub(super) server: ConnectionInfo,
    /// From the slot map, which goes on listing a cut-off replica for as long as it could be promoted.
    pub(super) replicas: usize,
    pub(super) partitions: Vec<u8>,
}

pub(super) struct Topology {
    seeds: Vec<ConnectionInfo>,
    clustered: bool,
    members: Vec<ConnectionInfo>,
    connections: HashMap<String, MultiplexedConnection>,
    turn: usize,
}

impl Topology {
    /// Waits a few seconds for Redis to answer, and refuses one that could lose sessions.
    pub(super) async fn discover(seeds: Vec<ConnectionInfo>) -> anyhow::Result<(Self, Vec<Primary>)> {
        let mut attempt = 1;
        let (seed, info) = loop {
            let answers = join_all(seeds.iter().map(describe)).await;
            let (found, failed): (Vec<_>, Vec<_>) = seeds.iter().zip(answers).partition(|(_, answer)| answer.is_ok());
            match found.into_iter().chain(failed).next().expect("there is a seed") {
                (seed, Ok(info)) => break (seed.clone(), info),
                (seed, Err(error)) if attempt == START_ATTEMPTS => {
                    bail!("cannot reach Redis at {} ({error}): start it, or correct --redis", seed.addr())
                }
                _ => attempt += 1,
            }
            tokio::time::sleep(START_PAUSE).await;
        };
        ensure_fit(&seed, &info)?;
        let clustered = info.get::<u8>("cluster_enabled") == Some(1);
        ensure!(
            clustered || seeds.len() == 1,
            "Redis at {} is not a cluster: give --redis its primary alone",
            seed.addr()
        );
        let mut topology = Self { seeds, clustered, members: Vec::new(), connections: HashMap::new(), turn: 0 };
        let primaries =
            topology.look().await.context("cannot read Redis's layout; check that --redis names a primary")?;
        for (server, info) in topology.members.iter().zip(join_all(topology.members.iter().map(describe)).await) {
            // One that is down is for the health checks to report.
            info.map_or(Ok(()), |info| ensure_fit(server, &info))?;
        }
        Ok((topology, primaries))
    }

    /// Asks the members in turn, so that one which is cut off from the rest is not believed for long.
    pub(super) async fn look(&mut self) -> anyhow::Result<Vec<Primary>> {
        let known: Vec<_> = self.members.iter().chain(&self.seeds).cloned().collect();
        self.connections.retain(|name, _| known.iter().any(|server| server.addr().to_string() == *name));
        let mut failure = anyhow!("no member is known");
        for _ in 0..known.len() {
            self.turn += 1;
            let server = &known[self.turn % known.len()];
            match tokio::time::timeout(ANSWER_TIMEOUT * 2, self.ask(server))
                .await
                .unwrap_or_else(|late| Err(late.into()))
            {
                Ok(primaries) => return Ok(primaries),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    async fn ask(&mut self, server: &ConnectionInfo) -> anyhow::Result<Vec<Primary>> {
        let name = server.addr().to_string();
        let mut connection = match self.connections.remove(&name) {
            Some(connection) => connection,
            None => connect(server, answering_within(ANSWER_TIMEOUT)).await?,
        };
        let primaries = if self.clustered {
            let ranges = redis::cmd("CLUSTER").arg("SLOTS").query_async(&mut connection).await?;
            self.read_slots(server, ranges)?
        } else {
            let info = redis::cmd("INFO").arg("replication").query_async(&mut connection).await?;
            vec![by_its_own_account(server, &info, (0..=u8::MAX).collect())?]
        };
        self.connections.insert(name, connection);
        Ok(primaries)
    }

    /// Each range is its first and last slot, then its primary and its replicas, each as host, port and more.
    fn read_slots(&mut self, informant: &ConnectionInfo, ranges: Vec<Vec<Value>>) -> anyhow::Result<Vec<Primary>> {
        let partitions: HashMap<_, _> =
            (0..=u8::MAX).map(|partition| (Slot::for_key(key(partition, "")), partition)).collect();
        let (mut primaries, mut members) = (Vec::<Primary>::new(), Vec::new());
        for range in &ranges {
            let [first, last, servers @ ..] = &range[..] else { bail!("a slot range is cut short") };
            let server = |server: &Value| {
                let [host, port, ..] = server.as_sequence().unwrap_or_default() else {
                    bail!("a member has no address")
                };
                let host: Option<String> = from_redis_value_ref(host)?;
                Ok(member(informant, &host.unwrap_or_default(), from_redis_value_ref(port)?))
            };
            let servers = servers.iter().map(server).collect::<anyhow::Result<Vec<_>>>()?;
            let slots = (from_redis_value_ref::<u16>(first)?..=from_redis_value_ref(last)?).filter_map(Slot::new);
            let owned = slots.filter_map(|slot| partitions.get(&slot).copied());
            let [primary, replicas @ ..] = &servers[..] else { continue };
            match primaries.iter_mut().find(|known| known.server.addr() == primary.addr()) {
                Some(known) => known.partitions.extend(owned),
                None => {
                    primaries.push(Primary {
                        server: primary.clone(),
                        replicas: replicas.len(),
                        partitions: owned.collect(),
                    });
                    members.extend(servers);
                }
            }
        }
        // A member that has been reset knows no slots, while the others still do.
        ensure!(!members.is_empty() || self.members.is_empty(), "{} lists no slots", informant.addr());
        self.members = members;
        Ok(primaries)
    }
}

/// A primary that is importing its first slot, and so is in no slot map yet.
pub(super) async fn newcomer(server: &ConnectionInfo) -> anyhow::Result<Primary> {
    by_its_own_account(server, &describe(server).await?, Vec::new())
}

fn by_its_own_account(server: &ConnectionInfo, info: &InfoDict, partitions: Vec<u8>) -> anyhow::Result<Primary> {
    ensure!(info.get::<String>("role").as_deref() != Some("slave"), "{} is a replica", server.addr());
    let replicas = (0..).map_while(|index| info.get::<String>(&format!("slave{index}")));
    let replicas = replicas.filter(|replica| replica.contains("state=online")).count();
    Ok(Primary { server: server.clone(), replicas, partitions })
}

async fn describe(server: &ConnectionInfo) -> RedisResult<InfoDict> {
    redis::cmd("INFO").query_async(&mut connect(server, answering_within(ANSWER_TIMEOUT * 2)).await?).await
}

/// Through INFO, because managed services block CONFIG.
fn ensure_fit(server: &ConnectionInfo, info: &InfoDict) -> anyhow::Result<()> {
    let address = server.addr();
    if let Some(policy) = info.get::<String>("maxmemory_policy").filter(|policy| policy != "noeviction") {
        bail!(
            "Redis at {address} has maxmemory-policy {policy}, which could drop sessions: set maxmemory-policy noeviction"
        );
    }
    let version = info.get::<String>("redis_version").unwrap_or_default();
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    ensure!(major.is_none_or(|major| major >= 7), "Redis at {address} is version {version}: use 7.0 or later");
    Ok(())
}
