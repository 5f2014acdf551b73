//! Plenum's programs, started as an operator would start them.

use std::net::SocketAddr;
use std::process::Command;

use futures_util::future::join_all;
use tempfile::TempDir;

use crate::process::{Process, own_address, program};
use crate::redis::Redis;
use crate::{Client, Method, Session, Value, json, until};

pub const SECRET: &str = "a-secret-for-tests-of-32-bytes-or-more";
pub const API_KEY: &str = "an-api-key-for-tests";
pub const WEBHOOK_SECRET: &str = "whsec_c2VjcmV0LWZvci10ZXN0cy1vZi0zMi1ieXRlcy1vay4=";
pub const PORT: u16 = 17070;
const ADMIN_PORT: u16 = 17071;
/// For tests whose few participants stand in for a crowd.
pub const UNLIMITED: &[&str] = &["--asks-per-minute", "1000000", "--requests-per-second", "100000"];

pub struct Server {
    pub process: Process,
    pub address: SocketAddr,
}

impl Server {
    /// `prepare` adds flags and variables. It is not waited for.
    pub fn spawn(name: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        Self::spawn_with(program(name), prepare)
    }

    pub fn spawn_with(mut command: Command, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        rlimit::increase_nofile_limit(u64::MAX).unwrap();
        let address = SocketAddr::from((own_address(), PORT));
        command
            .env("PLENUM_LISTEN", address.to_string())
            .env("PLENUM_ADMIN_LISTEN", format!("{}:{ADMIN_PORT}", address.ip()));
        prepare(command.env("PLENUM_SECRET", SECRET).env("PLENUM_API_KEY", API_KEY));
        Self {
            process: Process::start(command),
            address,
        }
    }

    pub async fn node(redis: &Redis, flags: &[&str]) -> Self {
        Self::spawn("plenum-rpc-node", |command| {
            command.args(["--redis", &redis.urls()]).args(flags)
        })
        .ready()
        .await
    }

    pub async fn gateway(nodes: &str, flags: &[&str]) -> Self {
        Self::spawn("plenum-gateway", |command| command.args(["--nodes", nodes]).args(flags))
            .ready()
            .await
    }

    pub async fn ready(self) -> Self {
        self.until_ready().await;
        self
    }

    pub async fn until_ready(&self) {
        until("the server is ready", async || self.health().await.0 == 200).await;
    }

    /// Until a gateway has this many nodes in good standing.
    pub async fn until_linked(&self, nodes: usize) {
        self.until_ready().await;
        until("the gateway has its nodes", async || {
            self.metric("gateway_ready_nodes").await == nodes as f64
        })
        .await;
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn client(&self) -> Client {
        client(&self.url())
    }

    /// The status and body of a page on the admin listener; 0 if it does not answer.
    pub async fn admin(&self, path: &str) -> (u16, String) {
        let Ok(response) = http()
            .build()
            .unwrap()
            .get(format!("http://{}:{ADMIN_PORT}{path}", self.address.ip()))
            .send()
            .await
        else {
            return (0, "null".into());
        };
        (
            response.status().as_u16(),
            response.text().await.unwrap_or("null".into()),
        )
    }

    pub async fn health(&self) -> (u16, Value) {
        let (status, body) = self.admin("/readyz").await;
        (status, serde_json::from_str(&body).unwrap())
    }

    /// The sum of the series that start with `plenum_<name>`, which may go on into its labels.
    pub async fn metric(&self, name: &str) -> f64 {
        let (page, name) = (self.admin("/metrics").await.1, format!("plenum_{name}"));
        let series = page
            .lines()
            .filter_map(|line| line.strip_prefix(&name))
            .filter(|rest| rest.starts_with([' ', '{', '}', ',']));
        series
            .map(|rest| rest.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    pub async fn session(&self) -> Session {
        Session::create(&[self.client()], json!({})).await
    }

    /// Runs `plenum` with these arguments against this server, and returns what it prints.
    pub async fn operate(&self, arguments: &[&str]) -> String {
        let mut command = tokio::process::Command::from(program("plenum"));
        command
            .args(arguments)
            .args(["--url", &self.url()])
            .env("PLENUM_SECRET", SECRET)
            .env("PLENUM_API_KEY", API_KEY);
        let output = command.output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

/// Loading the system's certificates would take longer than most tests.
pub fn http() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

pub fn client(url: &str) -> Client {
    Client::with(url, http()).unwrap()
}

pub async fn is_ready(client: &Client) -> bool {
    client.request(Method::GET, "/readyz").send().await.is_ok()
}

pub struct AllInOne {
    pub server: Server,
    pub folder: TempDir,
}

impl AllInOne {
    pub async fn start(flags: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), |command| command.args(flags)).await
    }

    pub async fn start_in(folder: TempDir, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let server = Server::spawn("plenum", |command| {
            prepare(command.arg("--data-dir").arg(folder.path()))
        });
        Self {
            server: server.ready().await,
            folder,
        }
    }
}

pub struct Fleet {
    pub gateways: Vec<Server>,
    pub nodes: Vec<Server>,
    pub redis: Redis,
}

impl Fleet {
    pub async fn start(redis: Redis, gateways: usize, nodes: usize, gateway_flags: &[&str]) -> Self {
        let nodes = join_all((0..nodes).map(|_| Server::node(&redis, &[]))).await;
        let listed = addresses(&nodes);
        let gateways = join_all((0..gateways).map(|_| Server::gateway(&listed, gateway_flags))).await;
        join_all(gateways.iter().map(|gateway| gateway.until_linked(nodes.len()))).await;
        Self { gateways, nodes, redis }
    }

    pub fn clients(&self) -> Vec<Client> {
        self.gateways.iter().map(Server::client).collect()
    }
}

pub fn addresses(servers: &[Server]) -> String {
    servers
        .iter()
        .map(|server| server.address.to_string())
        .collect::<Vec<_>>()
        .join(",")
}
