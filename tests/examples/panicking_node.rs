//! A real node, but that it panics whenever a room stores or reads an entry that holds the word "poison".
//! `tests/servers/panics.rs` runs it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use clap::Parser;
use plenum_api::operator::SessionPage;
use plenum_api::{Cursor, QuestionId, SessionCode, SessionId, Verdict};
use plenum_ops::link::Listener;
use plenum_ops::{LinkTls, TelemetryOptions, secrets};
use plenum_rpc_node::store::*;
use plenum_rpc_node::{Config, Options};
use tokio::sync::broadcast;

#[derive(Parser)]
struct Flags {
    #[arg(long, env = "PLENUM_LISTEN")]
    listen: SocketAddr,
    #[arg(long, env = "PLENUM_ADMIN_LISTEN")]
    admin_listen: SocketAddr,
    #[command(flatten)]
    node: Options,
    #[command(flatten)]
    redis: RedisOptions,
    #[command(flatten)]
    link_tls: LinkTls,
    #[command(flatten)]
    telemetry: TelemetryOptions,
}

struct Panicking(RedisStore);

fn main() {
    let flags = Flags::parse();
    let keyring = secrets::keyring(&secrets::required(secrets::FLEET).unwrap()).unwrap();
    let config = Config {
        options: flags.node,
        keyring: keyring.clone(),
        webhook_secret: None,
    };
    let served = plenum_ops::serve("node", &flags.telemetry, flags.admin_listen, async |admin, stop| {
        let listener = Listener::new(
            plenum_ops::bind(flags.listen, "link", "--listen")?,
            &keyring,
            &flags.link_tls,
        )?;
        let store = Panicking(RedisStore::connect(&flags.redis).await?);
        plenum_rpc_node::run(config, Arc::new(store), listener, &admin, stop).await
    });
    served.unwrap();
}

fn panic_if_poisoned(entry: &[u8]) {
    let text = String::from_utf8_lossy(entry);
    assert!(!text.contains("poison"), "met {text}");
}

#[async_trait]
impl Log for Panicking {
    async fn append(&self, append: Append) -> Stored<Appended> {
        let entry = append.entry.clone();
        let appended = self.0.append(append).await;
        panic_if_poisoned(&entry);
        appended
    }

    async fn read(&self, session: SessionId, after: Cursor) -> Stored<Read> {
        let read = self.0.read(session, after).await?;
        if let Read::Page(page) = &read {
            for (_, entry) in &page.entries {
                panic_if_poisoned(entry);
            }
        }
        Ok(read)
    }

    async fn snapshot(&self, session: SessionId) -> Stored<Option<Snapshot>> {
        self.0.snapshot(session).await
    }

    async fn save_snapshot(&self, session: SessionId, snapshot: Snapshot) -> Stored<()> {
        self.0.save_snapshot(session, snapshot).await
    }

    async fn import(&self, import: Import) -> Stored<Imported> {
        self.0.import(import).await
    }

    async fn erase(&self, session: SessionId, code: Option<SessionCode>, queues: &[Queue]) -> Stored<()> {
        self.0.erase(session, code, queues).await
    }

    async fn leave_verdict(&self, session: SessionId, question: QuestionId, verdict: Verdict) -> Stored<OtherNodes> {
        self.0.leave_verdict(session, question, verdict).await
    }

    async fn clear_verdicts(&self, session: SessionId, questions: Vec<QuestionId>) -> Stored<()> {
        self.0.clear_verdicts(session, questions).await
    }

    fn bells(&self) -> broadcast::Receiver<Bell> {
        self.0.bells()
    }
}

#[async_trait]
impl Presence for Panicking {
    async fn mark_present(&self, session: SessionId, participants: Vec<u64>, session_left: Duration) -> Stored<()> {
        self.0.mark_present(session, participants, session_left).await
    }

    async fn present(&self, session: SessionId) -> Stored<Vec<(u64, Duration)>> {
        self.0.present(session).await
    }
}

#[async_trait]
impl Queues for Panicking {
    async fn claim(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        self.0.claim(queue, max).await
    }

    async fn settle(&self, queue: Queue, held: Held, next: Next) -> Stored<()> {
        self.0.settle(queue, held, next).await
    }

    async fn survey(&self, queue: Queue) -> Stored<Backlog> {
        self.0.survey(queue).await
    }

    async fn dead_letters(&self, queue: Queue, max: usize) -> Stored<Vec<Held>> {
        self.0.dead_letters(queue, max).await
    }
}

#[async_trait]
impl Directory for Panicking {
    async fn find(&self, code: SessionCode) -> Stored<Option<SessionId>> {
        self.0.find(code).await
    }

    async fn list(&self, page: &str) -> Stored<Option<SessionPage>> {
        self.0.list(page).await
    }
}

impl Store for Panicking {
    fn shards(&self) -> Vec<Shard> {
        self.0.shards()
    }
}
