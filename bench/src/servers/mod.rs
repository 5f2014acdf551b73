//! Starts all of one system's processes on loopback, pinned to its core.

mod process;

use std::{
    ffi::OsStr,
    fs,
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::Command,
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, ensure};
use plenum_load::net::{Endpoint, Pool, Request, Response};
use process::Process;
use tempfile::TempDir;

use crate::{
    Settings,
    system::{Peer, Store, System},
};

const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers");
// Ports, counted from the one that clients use.
const ADMIN: u16 = 1;
const NODE: u16 = 2;
const NODE_ADMIN: u16 = 3;
const BACKEND: u16 = 4;
const CLUSTER_SIZE: u16 = 6;

pub(crate) struct Servers {
    processes: Vec<Process>,
    /// The place in `processes` and the admin port of each of Plenum's own, in the order started.
    plenum: Vec<(usize, u16)>,
    port: u16,
    pub(crate) api_key: String,
    system: System,
    cores: String,
    logs: PathBuf,
    dir: TempDir,
}

impl Servers {
    pub(crate) async fn start(settings: &Settings, system: &System) -> anyhow::Result<Self> {
        settings.pin_load(system)?;
        let Settings {
            server_core, load_core, ..
        } = settings;
        let mut servers = Self {
            processes: Vec::new(),
            plenum: Vec::new(),
            port: free_ports()?,
            api_key: format!("{:032x}", rand::random::<u128>()),
            system: system.clone(),
            cores: if system.unpinned {
                format!("{server_core},{load_core}")
            } else {
                server_core.to_string()
            },
            logs: settings.dir.join("logs"),
            dir: TempDir::new_in(&settings.dir)?,
        };
        match system.peer {
            Some(peer) => servers.start_peer(settings, peer).await?,
            None => servers.start_plenum(settings).await?,
        }
        Ok(servers)
    }

    pub(crate) async fn endpoints(&self) -> anyhow::Result<Rc<[Endpoint]>> {
        let scheme = if self.system.tls { "https" } else { "http" };
        Endpoint::resolve(
            &[format!("{scheme}://{}", self.address(0))],
            Some(&self.dir.path().join("cert.pem")),
        )
        .await
    }

    /// Where Redis, or NATS's own protocol, listens.
    pub(crate) fn backend(&self) -> String {
        self.address(BACKEND)
    }

    /// Each process's name and id, for a profiler.
    pub(crate) fn describe(&self) -> String {
        self.processes
            .iter()
            .map(|process| format!("{} {}", process.name, process.id()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The CPU time of each process so far.
    pub(crate) fn cpu_seconds(&self) -> Vec<(String, f64)> {
        self.processes
            .iter()
            .map(|process| (process.name.clone(), process.cpu_seconds()))
            .collect()
    }

    pub(crate) fn memory_bytes(&self) -> f64 {
        self.processes.iter().map(Process::memory_bytes).sum()
    }

    /// Restarts Plenum's own processes, so that nothing is cached. Redis runs on.
    pub(crate) async fn restart(&mut self) -> anyhow::Result<()> {
        for &(index, _) in self.plenum.iter().rev() {
            self.processes[index].stop().await?;
        }
        for &(index, admin) in &self.plenum {
            self.processes[index].start_again()?;
            wait_for_readyz(&mut self.processes[index], admin).await?;
        }
        Ok(())
    }

    async fn start_peer(&mut self, settings: &Settings, peer: Peer) -> anyhow::Result<()> {
        let modules = settings.dir.join("peers/node_modules");
        let (port, backend) = (self.port.to_string(), (self.port + BACKEND).to_string());
        if matches!(peer, Peer::Nchan | Peer::SocketIo) {
            self.start_redis(0, "").await?;
        }
        let (program, arguments) = match peer {
            Peer::Bun | Peer::BatchingBun => {
                let arch = std::env::consts::ARCH.replace("x86_64", "x64");
                let bun = modules.join(format!("@oven/bun-linux-{arch}/bin/bun"));
                (bun, vec!["--no-install".to_owned(), format!("{PEERS}/bun.js")])
            }
            Peer::Nchan => {
                let config = include_str!("../../peers/nchan.conf").replace("@MODULES@", "/usr/lib/nginx/modules");
                let config = config.replace("@PORT@", &port).replace("@REDIS_PORT@", &backend);
                fs::write(self.dir.path().join("nchan.conf"), config)?;
                (
                    "nginx".into(),
                    ["-e", "stderr", "-p", ".", "-c", "nchan.conf"].map(String::from).into(),
                )
            }
            Peer::SocketIo => (
                "node".into(),
                vec!["--max-semi-space-size=64".into(), format!("{PEERS}/socketio.cjs")],
            ),
            Peer::Nats => (
                "nats-server".into(),
                vec!["-c".to_owned(), format!("{PEERS}/nats.conf")],
            ),
        };
        let mut command = self.command(program, "");
        command
            .args(arguments)
            .envs([("PORT", &port), ("REDIS_PORT", &backend), ("NATS_PORT", &backend)]);
        command
            .env("NODE_PATH", modules)
            .envs([("NODE_ENV", "production"), ("DO_NOT_TRACK", "1")]);
        command.env("BATCH", if peer == Peer::BatchingBun { "1" } else { "0" });
        let (name, address) = (self.system.name.clone(), self.address(0));
        self.spawn(&name, command)?
            .wait_until(async || TcpStream::connect(&address).is_ok())
            .await
    }

    async fn start_plenum(&mut self, settings: &Settings) -> anyhow::Result<()> {
        let mut edge = format!("--listen {} --asks-per-minute 1000000", self.address(0));
        if self.system.tls {
            self.run(
                "openssl",
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 1 \
                 -subj /CN=bench -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
            )?;
            edge += " --tls-cert cert.pem --tls-key key.pem";
        }
        let node = format!("--listen {} --redis redis://{}", self.address(NODE), self.backend());
        let fleet = || {
            let gateway = format!("{edge} --nodes 127.0.0.1:{}", self.port + NODE);
            vec![
                ("plenum-rpc-node", node, NODE_ADMIN),
                ("plenum-gateway", gateway, ADMIN),
            ]
        };
        let programs = match self.system.store {
            Store::Embedded => vec![("plenum", format!("{edge} --data-dir data"), ADMIN)],
            Store::Redis | Store::Cluster => fleet(),
        };
        match self.system.store {
            Store::Redis => self.start_redis(0, "").await?,
            Store::Cluster => self.start_cluster().await?,
            Store::Embedded => {}
        }
        let secret = format!("{:064x}", rand::random::<u128>());
        for (name, flags, admin) in programs {
            let flags = format!("{flags} --admin-listen {}", self.address(admin));
            let mut command = self.command(settings.bin_dir.join(name), &flags);
            command
                .env("PLENUM_SECRET", &secret)
                .env("PLENUM_API_KEY", &self.api_key);
            let admin = self.port + admin;
            self.plenum.push((self.processes.len(), admin));
            wait_for_readyz(self.spawn(name, command)?, admin).await?;
        }
        Ok(())
    }

    async fn start_redis(&mut self, index: u16, flags: &str) -> anyhow::Result<()> {
        let (port, address) = (self.port + BACKEND + index, self.address(BACKEND + index));
        let flags = format!("--bind 127.0.0.1 --port {port} --dbfilename {port}.rdb --appendonly no {flags}");
        let mut command = self.command("redis-server", &flags);
        command.args(["--save", ""]);
        let name = if index == 0 {
            "redis".to_owned()
        } else {
            format!("redis-{index}")
        };
        self.spawn(&name, command)?
            .wait_until(async || TcpStream::connect(&address).is_ok())
            .await
    }

    /// Three primaries, each with a replica.
    async fn start_cluster(&mut self) -> anyhow::Result<()> {
        for index in 0..CLUSTER_SIZE {
            let quick_sync = "--repl-diskless-sync-delay 0 --repl-ping-replica-period 1";
            self.start_redis(
                index,
                &format!("--cluster-enabled yes --cluster-config-file {index}.conf {quick_sync}"),
            )
            .await?;
        }
        let members: Vec<_> = (0..CLUSTER_SIZE).map(|index| self.address(BACKEND + index)).collect();
        self.run(
            "redis-cli",
            &format!(
                "--cluster create {} --cluster-replicas 1 --cluster-yes",
                members.join(" ")
            ),
        )?;
        // A node waits only for the replicas that CLUSTER SLOTS lists, so measuring earlier would flatter it.
        let whole = async || {
            (0..CLUSTER_SIZE).all(|index| {
                let slots = self.run(
                    "redis-cli",
                    &format!("-p {} cluster slots", self.port + BACKEND + index),
                );
                slots.is_ok_and(|slots| slots.matches("127.0.0.1").count() == members.len())
            })
        };
        ensure!(
            plenum_load::clock::eventually(Duration::from_secs(30), whole).await,
            "the Redis cluster did not form"
        );
        Ok(())
    }

    fn address(&self, offset: u16) -> String {
        format!("127.0.0.1:{}", self.port + offset)
    }

    fn command(&self, program: impl AsRef<OsStr>, flags: &str) -> Command {
        let mut command = Command::new("taskset");
        command
            .args(["-c", &self.cores])
            .arg(program)
            .args(flags.split_whitespace())
            .current_dir(&self.dir);
        command
    }

    fn spawn(&mut self, name: &str, command: Command) -> anyhow::Result<&mut Process> {
        Ok(self
            .processes
            .push_mut(Process::spawn(name, command, &self.logs.join(format!("{name}.log")))?))
    }

    /// Runs a tool to its end, and gives what it printed.
    fn run(&self, program: &str, flags: &str) -> anyhow::Result<String> {
        let output = self.command(program, flags).output()?;
        ensure!(
            output.status.success(),
            "{program} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    }
}

async fn wait_for_readyz(process: &mut Process, port: u16) -> anyhow::Result<()> {
    let admin = Endpoint::resolve(&[format!("http://127.0.0.1:{port}")], None).await?;
    let pool = Pool::new(admin, 1, Duration::from_millis(50));
    process
        .wait_until(async || {
            pool.send(Request::new("GET", "/readyz", ""))
                .await
                .and_then(Response::success)
                .is_ok()
        })
        .await
}

/// The first of a run of free ports. They lie below the ephemeral range, even with a Redis cluster's 10,000 added, so
/// that no client connection can take one.
fn free_ports() -> anyhow::Result<u16> {
    let is_free = |first: &u16| {
        (0..BACKEND + CLUSTER_SIZE).all(|offset| TcpListener::bind(("127.0.0.1", first + offset)).is_ok())
    };
    (0..100)
        .map(|_| 21_000 + 10 * rand::random_range(0..150))
        .find(is_free)
        .context("no free ports from 21000 to 22500")
}
