//! Notices when a cluster's member stops. The cluster goes on listing a stopped replica for seconds, and every write
//! would wait for it meanwhile.
//!
//! Silence proves nothing, since a replica that is only cut off could still be promoted. A member counts as stopped once
//! it has closed a connection and then refuses the next, which takes a machine that is up and a process that is not.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use redis::ConnectionAddr;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use super::options::Server;

const RECONNECT: Duration = Duration::from_millis(50);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Watchers(HashMap<(String, u16), Watcher>);

struct Watcher {
    is_stopped: Arc<AtomicBool>,
    _task: AbortOnDropHandle<()>,
}

impl Watchers {
    /// Primaries are watched too, since a planned stop makes one a replica just before it ends.
    pub(super) fn watch(&mut self, members: &[Server]) {
        let addresses: Vec<_> = members.iter().filter_map(address).collect();
        self.0.retain(|watched, _| addresses.contains(watched));
        for address in addresses {
            self.0.entry(address.clone()).or_insert_with(|| {
                let is_stopped = Arc::<AtomicBool>::default();
                let task = tokio::spawn(watch(address, is_stopped.clone()));
                Watcher {
                    is_stopped,
                    _task: AbortOnDropHandle::new(task),
                }
            });
        }
    }

    pub(super) fn is_stopped(&self, member: &Server) -> bool {
        let watcher = address(member).and_then(|address| self.0.get(&address));
        watcher.is_some_and(|watcher| watcher.is_stopped.load(Relaxed))
    }
}

fn address(member: &Server) -> Option<(String, u16)> {
    match member.address() {
        ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => Some((host.clone(), *port)),
        _ => None,
    }
}

async fn watch(address: (String, u16), is_stopped: Arc<AtomicBool>) {
    let mut was_open = false;
    loop {
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(&address)).await;
        match connected {
            Ok(Ok(mut connection)) => {
                is_stopped.store(false, Relaxed);
                was_open = true;
                // Redis says nothing unasked, so this returns when the connection ends.
                let _ = connection.read(&mut [0]).await;
            }
            Ok(Err(error)) if was_open && error.kind() == ErrorKind::ConnectionRefused => {
                is_stopped.store(true, Relaxed)
            }
            _ => was_open = false,
        }
        tokio::time::sleep(RECONNECT).await;
    }
}
