//! The store of a fleet: a Redis cluster, or one Redis server.
//!
//! A session is a stream, a head, a snapshot and a code, all in one slot and all expiring together.

mod directory;
mod doorbell;
mod log;
mod options;
mod pipeline;
mod presence;
mod queue;
mod replicas;
mod router;
mod scripts;
mod topology;

use std::sync::Arc;

pub use options::RedisOptions;
use router::Router;

use super::{Shard, Store};

pub struct RedisStore {
    router: Arc<Router>,
    hints: queue::Hints,
}

impl RedisStore {
    pub async fn connect(options: &RedisOptions) -> anyhow::Result<Self> {
        Ok(Self {
            router: Router::start(options.seeds()?, options.durability).await?,
            hints: queue::Hints::default(),
        })
    }
}

impl Store for RedisStore {
    fn shards(&self) -> Vec<Shard> {
        self.router.shards()
    }
}
