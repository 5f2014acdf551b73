//! Sends each call to the primary that holds its partition, and follows the cluster as it changes.
//!
//! The `redis` crate's cluster client resends writes and spreads WAIT over all primaries, so it can't keep our promise.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use plenum_api::PARTITIONS;
use plenum_ops::Health;
use redis::{Cmd, FromRedisValue, Value};
use tokio::sync::{Notify, broadcast, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::doorbell;
use super::options::{Durability, Server};
use super::pipeline::{self, Call};
use super::scripts::{SCRIPTS, key};
use super::topology::{Primary, Topology, newcomer};
use crate::store::{Bell, Shard, StoreError, Stored};

/// A frozen primary gives no error for seconds, so this is how soon its successor is found.
const REFRESH: Duration = Duration::from_millis(300);
const SOONEST_REFRESH: Duration = Duration::from_millis(50);
const PROBE: Duration = Duration::from_millis(500);
/// Callers wait when this many are ahead of them.
const QUEUED_CALLS: usize = 16_384;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fence {
    None,
    Read,
    Write,
}

pub(super) struct Router {
    pub(super) node: String,
    pub(super) bells: broadcast::Sender<Bell>,
    durability: Durability,
    routes: RwLock<Routes>,
    /// The primary to which a call was last redirected, since the last refresh.
    importing: Mutex<Option<Server>>,
    trouble: Arc<Notify>,
}

#[derive(Default)]
struct Routes {
    primaries: Vec<Route>,
    /// For each partition, an index into `primaries`.
    owners: Vec<Option<usize>>,
}

/// Dropping it ends its tasks, which fails at once the calls that wait on a frozen primary.
struct Route {
    server: Server,
    partitions: Vec<u8>,
    replicas: usize,
    awaited: Arc<AtomicUsize>,
    calls: mpsc::Sender<Call>,
    /// Why the last probe failed.
    failure: Arc<Mutex<Option<StoreError>>>,
    lacks_channels: Arc<AtomicBool>,
    _pipeline: AbortOnDropHandle<()>,
    watchers: JoinSet<()>,
}

impl Router {
    pub(super) async fn start(seeds: Vec<Server>, durability: Durability) -> anyhow::Result<Arc<Self>> {
        let (topology, primaries) = Topology::discover(seeds).await?;
        let router = Arc::new(Self {
            node: format!("@{:012x}", rand::random::<u64>() >> 16),
            bells: broadcast::Sender::new(4096),
            durability,
            routes: RwLock::default(),
            importing: Mutex::default(),
            trouble: Arc::default(),
        });
        router.adopt(primaries);
        tokio::spawn(follow(Arc::downgrade(&router), topology, router.trouble.clone()));
        Ok(router)
    }

    /// `command` is built again if its slot is on the move.
    pub(super) async fn call<T: FromRedisValue>(
        &self,
        partition: u8,
        fence: Fence,
        command: impl Fn() -> Cmd,
    ) -> Stored<T> {
        let mut answer = self.send(self.owner(partition, fence)?, command(), fence, false).await;
        if let Ok(Value::ServerError(error)) = &answer
            && error.code() == "ASK"
        {
            let target = self.importer(partition, error.details().unwrap_or_default())?;
            answer = self.send(target, command(), fence, true).await;
        }
        match answer {
            Ok(Value::ServerError(error)) if matches!(error.code(), "OOM" | "NOREPLICAS" | "MISCONF" | "NOPERM") => {
                Err(StoreError::Refused(format!("Redis refused: {error}")))
            }
            Ok(Value::ServerError(error)) => Err(self.troubled(format!("Redis answered: {error}"))),
            Ok(value) => {
                T::from_redis_value(value).map_err(|_| self.troubled("Redis gave an unexpected answer".into()))
            }
            Err(error) => Err(self.troubled(error.to_string())),
        }
    }

    async fn send(&self, calls: mpsc::Sender<Call>, command: Cmd, fence: Fence, asking: bool) -> Stored<Value> {
        let (answer, answered) = oneshot::channel();
        let _ = calls
            .send(Call {
                command,
                fenced: fence != Fence::None,
                asking,
                answer,
            })
            .await;
        answered
            .await
            .unwrap_or_else(|_| Err(StoreError::Unknown("the Redis primary was replaced".into())))
    }

    fn troubled(&self, cause: String) -> StoreError {
        self.trouble.notify_one();
        StoreError::Unknown(cause)
    }

    fn owner(&self, partition: u8, fence: Fence) -> Stored<mpsc::Sender<Call>> {
        let routes = self.routes.read();
        let owner = routes.owners[usize::from(partition)]
            .ok_or_else(|| self.troubled("no Redis primary has this slot".into()))?;
        let route = &routes.primaries[owner];
        if fence == Fence::Write && route.replicas == 0 && self.durability == Durability::RequireReplica {
            return Err(StoreError::Refused(format!(
                "Redis at {} has no replica",
                route.server.address()
            )));
        }
        Ok(route.calls.clone())
    }

    /// The primary that an `ASK <slot> <host>:<port>` names. One that has no route yet gets one at the next refresh.
    fn importer(&self, partition: u8, details: &str) -> Stored<mpsc::Sender<Call>> {
        let routes = self.routes.read();
        let find = || {
            let (host, port) = details.split_once(' ')?.1.rsplit_once(':')?;
            let target = routes.primaries[routes.owners[usize::from(partition)]?]
                .server
                .member(host, port.parse().ok()?);
            let route = routes.primaries.iter().find(|route| route.server == target);
            *self.importing.lock() = Some(target);
            route
        };
        find()
            .map(|route| route.calls.clone())
            .ok_or_else(|| self.troubled("the slot is moving to a new shard".into()))
    }

    fn adopt(self: &Arc<Self>, primaries: Vec<Primary>) {
        let mut routes = self.routes.write();
        let mut old = std::mem::take(&mut routes.primaries);
        routes.owners = vec![None; PARTITIONS];
        for (index, primary) in primaries.into_iter().enumerate() {
            let kept = old.iter().position(|route| route.server == primary.server);
            let mut route = kept.map_or_else(|| Route::new(primary.server), |at| old.swap_remove(at));
            if kept.is_none() || route.replicas != primary.replicas {
                tracing::info!(primary = %route.server.address(), replicas = primary.replicas, "using a Redis shard");
            }
            route.replicas = primary.replicas;
            route.awaited.store(
                if self.durability == Durability::PrimaryOnly {
                    0
                } else {
                    route.replicas
                },
                Ordering::Relaxed,
            );
            primary
                .partitions
                .iter()
                .for_each(|&partition| routes.owners[usize::from(partition)] = Some(index));
            if route.partitions != primary.partitions {
                route.partitions = primary.partitions;
                route.watchers = JoinSet::new();
                if let Some(&partition) = route.partitions.first() {
                    let server = route.server.clone();
                    let partitions = route.partitions.clone();
                    route.watchers.spawn(doorbell::run(
                        server,
                        partitions,
                        self.node.clone(),
                        self.bells.clone(),
                        route.lacks_channels.clone(),
                    ));
                    route
                        .watchers
                        .spawn(probe(Arc::downgrade(self), partition, route.failure.clone()));
                }
            }
            routes.primaries.push(route);
        }
    }

    /// A number that changes when a primary or a slot's place does, and one partition of each primary.
    pub(super) fn layout(&self) -> Stored<(u64, Vec<u8>)> {
        let routes = self.routes.read();
        let mut names = String::new();
        let mut first_partitions = Vec::new();
        for (partition, owner) in (0..=u8::MAX).zip(&routes.owners) {
            let route = &routes.primaries[owner.ok_or_else(|| self.troubled("some slots have no primary".into()))?];
            names += &route.server.to_string();
            if route.partitions.iter().min() == Some(&partition) {
                first_partitions.push(partition);
            }
        }
        Ok((plenum_proto::hash(names.as_bytes())[0], first_partitions))
    }

    pub(super) fn shards(&self) -> Vec<Shard> {
        let routes = self.routes.read();
        let shard = |route: &Route| {
            let name = route.server.address().to_string();
            let health = match (route.failure.lock().clone(), route.replicas, self.durability) {
                // It is full, or its disk is, and reads and erasures still work.
                (Some(StoreError::Refused(reason)), ..) => {
                    Health::Degraded(format!("{name} takes no writes: {reason}"))
                }
                (Some(error), ..) => Health::Unready(error.to_string()),
                (None, ..) if route.lacks_channels.load(Ordering::Relaxed) => {
                    Health::Degraded(doorbell::FORBIDDEN.into())
                }
                (None, 0, Durability::ListedReplicas) => Health::Degraded(format!("Redis at {name} has no replica")),
                (None, 0, Durability::RequireReplica) => {
                    Health::Degraded(format!("Redis at {name} has no replica, so writes to it are refused"))
                }
                (None, ..) => Health::Ok,
            };
            Shard {
                name,
                replicas: route.replicas,
                health,
            }
        };
        let mut shards: Vec<_> = routes
            .primaries
            .iter()
            .filter(|route| !route.partitions.is_empty())
            .map(shard)
            .collect();
        if routes.owners.contains(&None) {
            let health = Health::Unready("some Redis slots have no primary".into());
            shards.push(Shard {
                name: "unassigned".into(),
                replicas: 0,
                health,
            });
        }
        shards
    }
}

impl Route {
    fn new(server: Server) -> Self {
        let (calls, queued) = mpsc::channel(QUEUED_CALLS);
        let awaited = Arc::<AtomicUsize>::default();
        Self {
            _pipeline: AbortOnDropHandle::new(tokio::spawn(pipeline::run(server.clone(), awaited.clone(), queued))),
            failure: Arc::new(Mutex::new(Some(StoreError::Unknown(format!(
                "Redis at {} has not answered yet",
                server.address()
            ))))),
            server,
            partitions: Vec::new(),
            replicas: 0,
            lacks_channels: Arc::default(),
            awaited,
            calls,
            watchers: JoinSet::new(),
        }
    }
}

async fn follow(router: Weak<Router>, mut topology: Topology, trouble: Arc<Notify>) {
    loop {
        tokio::time::sleep(SOONEST_REFRESH).await;
        let _ = tokio::time::timeout(REFRESH, trouble.notified()).await;
        let seen = topology.look().await;
        let Some(router) = router.upgrade() else { return };
        match seen {
            Ok(mut primaries) => {
                let listed = |server: &Server| primaries.iter().any(|known| known.server == *server);
                let unlisted = router.importing.lock().take().filter(|server| !listed(server));
                if let Some(server) = unlisted {
                    primaries.extend(newcomer(&server).await);
                }
                router.adopt(primaries);
            }
            Err(error) => tracing::debug!(%error, "could not read Redis's layout"),
        }
    }
}

/// The probe writes, which also makes a new cluster list its replicas: it leaves out those that have copied nothing.
async fn probe(router: Weak<Router>, partition: u8, failure: Arc<Mutex<Option<StoreError>>>) {
    let mut failed_last = true;
    while let Some(router) = router.upgrade() {
        let command = || SCRIPTS.probe.with_keys(&[key(partition, "probe")]);
        let started = std::time::Instant::now();
        let error = router.call::<()>(partition, Fence::Read, command).await.err();
        drop(router);
        let failed = error.is_some();
        // One quick failure is usually a slot that has just moved.
        if !failed || failed_last || started.elapsed() > PROBE * 4 {
            let before = std::mem::replace(&mut *failure.lock(), error.clone());
            if let (None, Some(error)) = (before, error) {
                tracing::warn!(%error, "a Redis shard is failing");
            }
        }
        failed_last = failed;
        tokio::time::sleep(if failed { PROBE / 4 } else { PROBE }).await;
    }
}
