//! Real Redis servers, alone or as a cluster, with the settings that Plenum ships.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;
use std::time::Duration;

use redis::{FromRedisValue, RedisResult, Value};
use tempfile::TempDir;

use crate::process::{Process, own_address, until_listening};
use crate::until;

pub const PORT: u16 = 16379;
const CLUSTER: &[&str] = &[
    "--cluster-enabled",
    "yes",
    "--cluster-node-timeout",
    "1500",
    "--cluster-allow-replica-migration",
    "no",
];

pub struct Server {
    pub process: Process,
    pub address: SocketAddr,
    pub folder: TempDir,
}

/// One server, or a cluster's members.
pub struct Redis {
    pub servers: Vec<Server>,
}

impl Server {
    pub async fn start(flags: &[&str]) -> Self {
        Self::start_at(own_address(), flags).await
    }

    pub async fn start_at(host: Ipv4Addr, flags: &[&str]) -> Self {
        let (address, folder) = (SocketAddr::from((host, PORT)), TempDir::new().unwrap());
        let mut command = Command::new(std::env::var_os("REDIS_SERVER").unwrap_or("redis-server".into()));
        let host = address.ip().to_string();
        command
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/redis.conf"))
            .arg("--dir")
            .arg(folder.path());
        command.args([
            "--bind",
            &host,
            "--cluster-announce-ip",
            &host,
            "--port",
            &PORT.to_string(),
            "--protected-mode",
            "no",
        ]);
        // Tests kill processes, never the machine, so they need not wait on the disk.
        command.args(["--appendfsync", "no"]).args(flags);
        let server = Self {
            process: Process::start(command),
            address,
            folder,
        };
        until_listening(address).await;
        server
    }

    pub fn try_run<T: FromRedisValue>(&self, line: &str) -> RedisResult<T> {
        let mut connection = redis::Client::open(self.url())?.get_connection_with_timeout(Duration::from_secs(5))?;
        connection.set_read_timeout(Some(Duration::from_secs(5)))?;
        redis::Cmd::new()
            .arg(line.split(' ').collect::<Vec<_>>())
            .query(&mut connection)
    }

    pub fn run<T: FromRedisValue>(&self, line: &str) -> T {
        self.try_run(line).unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    pub fn id(&self) -> String {
        self.run("CLUSTER MYID")
    }

    /// Each range of slots as this member sees it, with its primary's host and then its replicas'.
    pub fn slots(&self) -> Vec<(std::ops::RangeInclusive<u16>, Vec<String>)> {
        let number = |value: &Value| redis::from_redis_value_ref(value).unwrap();
        let host = |server: &Value| redis::from_redis_value_ref(&server.as_sequence().unwrap()[0]).unwrap();
        let ranges: Vec<Vec<Value>> = self.try_run("CLUSTER SLOTS").unwrap_or_default();
        ranges
            .iter()
            .map(|range| {
                (
                    number(&range[0])..=number(&range[1]),
                    range[2..].iter().map(host).collect(),
                )
            })
            .collect()
    }
}

impl Redis {
    pub async fn single() -> Self {
        Self {
            servers: vec![Server::start(&[]).await],
        }
    }

    /// Three primaries, and then a replica for each.
    pub async fn cluster() -> Self {
        let mut cluster = Self { servers: Vec::new() };
        for index in 0..6 {
            let member = Server::start(CLUSTER).await;
            member.run::<()>(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
            if index < 3 {
                member.run::<()>(&format!(
                    "CLUSTER ADDSLOTSRANGE {} {}",
                    index * 16384 / 3,
                    (index + 1) * 16384 / 3 - 1
                ));
            }
            cluster.enlist(member);
        }
        for primary in 0..3 {
            cluster.replicate(primary + 3, primary).await;
        }
        cluster.until_whole().await;
        cluster
    }

    /// Adds a primary with no slots, and its replica. Returns the primary.
    pub async fn add_shard(&mut self) -> usize {
        for _ in 0..2 {
            self.enlist(Server::start(CLUSTER).await);
        }
        let (primary, count) = (self.servers.len() - 2, self.servers.len());
        self.replicate(primary + 1, primary).await;
        let settled = |server: &Server| {
            let nodes: String = server.run("CLUSTER NODES");
            nodes.matches("slave").count() == count / 2
                && server.run::<String>("CLUSTER INFO").contains("cluster_state:ok")
        };
        until("all know the new shard", async || self.servers.iter().all(settled)).await;
        primary
    }

    fn enlist(&mut self, member: Server) {
        self.servers
            .iter()
            .for_each(|known| member.run(&format!("CLUSTER MEET {} {PORT}", known.address.ip())));
        self.servers.push(member);
    }

    async fn replicate(&self, replica: usize, primary: usize) {
        let (replica, line) = (
            &self.servers[replica],
            format!("CLUSTER REPLICATE {}", self.servers[primary].id()),
        );
        until("the replica knows its primary", async || {
            replica.try_run::<()>(&line).is_ok()
        })
        .await;
        until("it has synced", async || {
            replica
                .run::<String>("INFO replication")
                .contains("master_link_status:up")
        })
        .await;
    }

    /// Until every member sees a replica for every slot.
    pub async fn until_whole(&self) {
        let whole = |server: &Server| {
            // A replica is listed only once it has copied something.
            let _ = server.try_run::<()>("FUNCTION FLUSH");
            let slots = server.slots();
            let covered: usize = slots
                .iter()
                .filter(|(_, hosts)| hosts.len() == 2)
                .map(|(range, _)| range.len())
                .sum();
            covered == 16384
                && server
                    .try_run::<String>("CLUSTER INFO")
                    .is_ok_and(|info| info.contains("cluster_state:ok"))
        };
        until("the cluster is whole", async || {
            self.servers.iter().filter(|server| whole(server)).count() == self.servers.len()
        })
        .await;
    }

    pub fn urls(&self) -> String {
        self.servers
            .iter()
            .take(3)
            .map(Server::url)
            .collect::<Vec<_>>()
            .join(",")
    }

    pub fn slot_of(&self, session: &str) -> u16 {
        self.servers[0].run(&format!(
            "CLUSTER KEYSLOT {}",
            u8::from_str_radix(&session[14..], 16).unwrap()
        ))
    }

    /// A slot's primary and then its replicas, according to the member `informant`.
    pub fn holders(&self, slot: u16, informant: usize) -> Vec<usize> {
        let hosts = self.servers[informant]
            .slots()
            .into_iter()
            .find(|(range, _)| range.contains(&slot))
            .unwrap()
            .1;
        hosts
            .iter()
            .map(|host| {
                self.servers
                    .iter()
                    .position(|it| it.address.ip().to_string() == *host)
                    .unwrap()
            })
            .collect()
    }

    /// Moves a slot as `redis-cli` does, and dwells for `halfway` with its keys moved and the slot not yet handed over.
    pub async fn move_slot(&self, slot: u16, to: usize, halfway: Duration) {
        let (source, target) = (&self.servers[self.holders(slot, to)[0]], &self.servers[to]);
        target.run::<()>(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", source.id()));
        source.run::<()>(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", target.id()));
        while let Some(key) = source
            .run::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {slot} 1"))
            .pop()
        {
            source.run::<()>(&format!("MIGRATE {} {PORT} {key} 0 5000 REPLACE", target.address.ip()));
            crate::pause(5).await;
        }
        tokio::time::sleep(halfway).await;
        [target, source]
            .into_iter()
            .for_each(|side| side.run(&format!("CLUSTER SETSLOT {slot} NODE {}", target.id())));
    }

    pub fn keys(&self) -> Vec<String> {
        self.servers
            .iter()
            .flat_map(|server| server.run::<Vec<String>>("KEYS *"))
            .collect()
    }
}
