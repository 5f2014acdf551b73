//! Asks Redis how it is laid out, and whether it is fit to hold sessions.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use futures_util::future::{join_all, select_ok};
use itertools::Itertools;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::cluster_routing::Slot;
use redis::{InfoDict, RedisResult, Value, from_redis_value_ref};

use super::options::{Server, answering_within, explain};
use super::replicas::Watchers;
use super::scripts::key;

const ANSWER_TIMEOUT: Duration = Duration::from_millis(800);
/// How long one member has to answer before the next is asked as well.
const HEAD_START: Duration = Duration::from_millis(100);
const START_ATTEMPTS: u32 = 12;
const START_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Primary {
    pub(super) server: Server,
    /// From the slot map, which goes on listing a cut-off replica for as long as it could be promoted. One that has
    /// stopped is not counted.
    pub(super) replicas: usize,
    pub(super) partitions: Vec<u8>,
}

struct Layout {
    primaries: Vec<Primary>,
    members: Vec<Server>,
}

pub(super) struct Topology {
    seeds: Vec<Server>,
    clustered: bool,
    members: Vec<Server>,
    connections: HashMap<String, MultiplexedConnection>,
    watchers: Watchers,
    turn: usize,
}

impl Topology {
    /// Waits a few seconds for Redis to answer, and refuses one that could lose sessions.
    pub(super) async fn discover(seeds: Vec<Server>) -> anyhow::Result<(Self, Vec<Primary>)> {
        let mut attempt = 1;
        let (seed, info) = loop {
            let answers = join_all(seeds.iter().map(describe)).await;
            let (found, failed): (Vec<_>, Vec<_>) = seeds.iter().zip(answers).partition(|(_, answer)| answer.is_ok());
            match found.into_iter().chain(failed).next().expect("there is a seed") {
                (seed, Ok(info)) => break (seed.clone(), info),
                (seed, Err(error)) if attempt == START_ATTEMPTS => {
                    bail!(
                        "cannot reach Redis at {seed} ({}): start it, or correct --redis",
                        explain(&error)
                    )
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
            seed.address()
        );
        let mut topology = Self {
            seeds,
            clustered,
            members: Vec::new(),
            connections: HashMap::new(),
            watchers: Watchers::default(),
            turn: 0,
        };
        let primaries = topology
            .look()
            .await
            .context("cannot read Redis's layout; check that --redis names a primary")?;
        for (server, info) in topology
            .members
            .iter()
            .zip(join_all(topology.members.iter().map(describe)).await)
        {
            // One that is down is for the health checks to report.
            info.map_or(Ok(()), |info| ensure_fit(server, &info))?;
        }
        Ok((topology, primaries))
    }

    /// Starts with a different member each time, so that one which is cut off from the rest is not believed for long.
    /// The next is asked too if one is slow, since a frozen member is just when a quick answer matters.
    pub(super) async fn look(&mut self) -> anyhow::Result<Vec<Primary>> {
        let name = |server: &Server| server.address().to_string();
        let mut known: Vec<_> = self
            .members
            .iter()
            .chain(&self.seeds)
            .cloned()
            .unique_by(name)
            .collect();
        self.connections
            .retain(|kept, _| known.iter().any(|server| name(server) == *kept));
        self.turn = (self.turn + 1) % known.len();
        known.rotate_left(self.turn);
        let topology = &*self;
        let failed = Mutex::new(Vec::new());
        let asks = known.iter().zip(0..).map(|(server, place)| {
            let failed = &failed;
            Box::pin(async move {
                tokio::time::sleep(HEAD_START * place).await;
                let answer = topology
                    .ask(server)
                    .await
                    .inspect_err(|_| failed.lock().push(name(server)));
                answer.map(|answer| (server, answer))
            })
        });
        let answer = select_ok(asks).await.map(|(answer, _)| answer);
        self.connections.retain(|kept, _| !failed.lock().contains(kept));
        let (server, (connection, layout)) = answer?;
        self.connections.insert(name(server), connection);
        self.members = layout.members;
        self.watchers.watch(&self.members);
        Ok(layout.primaries)
    }

    async fn ask(&self, server: &Server) -> anyhow::Result<(MultiplexedConnection, Layout)> {
        let mut connection = match self.connections.get(&server.address().to_string()) {
            Some(connection) => connection.clone(),
            None => server.connect(answering_within(ANSWER_TIMEOUT)).await?,
        };
        let layout = if self.clustered {
            self.read_slots(
                server,
                redis::cmd("CLUSTER").arg("SLOTS").query_async(&mut connection).await?,
            )?
        } else {
            let info = redis::cmd("INFO")
                .arg("replication")
                .query_async(&mut connection)
                .await?;
            Layout {
                primaries: vec![by_its_own_account(server, &info, (0..=u8::MAX).collect())?],
                members: Vec::new(),
            }
        };
        Ok((connection, layout))
    }

    /// Each range is its first and last slot, then its primary and its replicas, each as host, port and more.
    fn read_slots(&self, informant: &Server, ranges: Vec<Vec<Value>>) -> anyhow::Result<Layout> {
        let partitions: HashMap<_, _> = (0..=u8::MAX)
            .map(|partition| (Slot::for_key(key(partition, "")), partition))
            .collect();
        let mut primaries = Vec::<Primary>::new();
        let mut members = Vec::new();
        for range in &ranges {
            let [first, last, servers @ ..] = &range[..] else {
                bail!("a slot range is cut short")
            };
            let server = |server: &Value| {
                let [host, port, ..] = server.as_sequence().unwrap_or_default() else {
                    bail!("a member has no address")
                };
                let host: Option<String> = from_redis_value_ref(host)?;
                Ok(informant.member(&host.unwrap_or_default(), from_redis_value_ref(port)?))
            };
            let servers = servers.iter().map(server).collect::<anyhow::Result<Vec<_>>>()?;
            let slots = (from_redis_value_ref::<u16>(first)?..=from_redis_value_ref(last)?).filter_map(Slot::new);
            let owned = slots.filter_map(|slot| partitions.get(&slot).copied());
            let [primary, replicas @ ..] = &servers[..] else {
                continue;
            };
            match primaries.iter_mut().find(|known| known.server == *primary) {
                Some(known) => known.partitions.extend(owned),
                None => {
                    primaries.push(Primary {
                        server: primary.clone(),
                        replicas: replicas
                            .iter()
                            .filter(|replica| !self.watchers.is_stopped(replica))
                            .count(),
                        partitions: owned.collect(),
                    });
                    members.extend(servers);
                }
            }
        }
        // A member that has been reset knows no slots, while the others still do.
        ensure!(
            !members.is_empty() || self.members.is_empty(),
            "{} lists no slots",
            informant.address()
        );
        Ok(Layout { primaries, members })
    }
}

/// A primary that is importing its first slot, and so is in no slot map yet.
pub(super) async fn newcomer(server: &Server) -> anyhow::Result<Primary> {
    by_its_own_account(server, &describe(server).await?, Vec::new())
}

fn by_its_own_account(server: &Server, info: &InfoDict, partitions: Vec<u8>) -> anyhow::Result<Primary> {
    ensure!(!is_replica(info), "{server} is a replica");
    let replicas = (0..).map_while(|index| info.get::<String>(&format!("slave{index}")));
    let replicas = replicas.filter(|replica| replica.contains("state=online")).count();
    Ok(Primary {
        server: server.clone(),
        replicas,
        partitions,
    })
}

pub(super) fn is_replica(info: &InfoDict) -> bool {
    info.get::<String>("role").as_deref() == Some("slave")
}

async fn describe(server: &Server) -> RedisResult<InfoDict> {
    redis::cmd("INFO")
        .query_async(&mut server.connect(answering_within(ANSWER_TIMEOUT)).await?)
        .await
}

/// Through INFO, because managed services block CONFIG.
fn ensure_fit(server: &Server, info: &InfoDict) -> anyhow::Result<()> {
    let address = server.address();
    if let Some(policy) = info
        .get::<String>("maxmemory_policy")
        .filter(|policy| policy != "noeviction")
    {
        bail!(
            "Redis at {address} has maxmemory-policy {policy}, which could drop sessions: set maxmemory-policy noeviction"
        );
    }
    let version = info.get::<String>("redis_version").unwrap_or_default();
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    ensure!(
        major.is_none_or(|major| major >= 7),
        "Redis at {address} is version {version}: use 7.0 or later"
    );
    Ok(())
}
