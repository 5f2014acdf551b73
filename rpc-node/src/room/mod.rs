//! A room owns one session on this node. It is a pure state machine: time is an argument, and it asks for I/O without
//! doing any. `task.rs` drives it against a store, and `simulation` against a pretended one.
//!
//! Each turn it takes all that has arrived, catches up with the store if it may be behind, answers the reads, and
//! stores the writes as one entry. It shows nothing that is not stored. Any number of nodes may have a room for the same
//! session: the store orders their entries, and the loser of a race decides again.

mod call;
mod checkpoint;
mod commit;
mod erasing;
mod freshness;
mod io;
mod loader;
mod registry;
#[cfg(test)]
mod simulation;
mod snapshots;
mod sync;
mod task;
mod turn;
mod viewers;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use plenum_api::SessionId;
use plenum_ops::{Keyring, Occasionally};
use plenum_proto::log::Job;
use rand::rngs::StdRng;
use tokio::time::Instant;
use tracing::Span;

pub(crate) use self::call::{Call, Peer, Responder, ReturnAddress};
use self::checkpoint::Checkpoint;
use self::commit::Draft;
use self::freshness::Freshness;
pub(crate) use self::io::Message;
use self::io::{Chore, Now};
use self::loader::Loader;
pub(crate) use self::registry::Rooms;
use self::snapshots::Snapshots;
pub(crate) use self::viewers::StreamRequest;
use self::viewers::Viewers;
use self::waiting::Waiting;
use crate::metrics::Metrics;
use crate::session::{Change, Context, Limits, Session};
use crate::store::Queue;

/// How often each room is asked to look after itself.
const UPKEEP: Duration = Duration::from_secs(5);

/// What all of a node's rooms have in common.
pub(crate) struct Shared {
    pub(crate) limits: Limits,
    pub(crate) keyring: Arc<Keyring>,
    pub(crate) planner: Arc<dyn JobPlanner>,
    pub(crate) metrics: Metrics,
    pub(crate) store_warnings: Occasionally,
}

/// Says which jobs a change calls for. They are stored in the same step as the change.
pub(crate) trait JobPlanner: Send + Sync {
    /// Whether new questions wait for a classifier.
    fn screens(&self) -> bool;

    /// Every queue that may hold a session's jobs.
    fn queues(&self) -> Vec<Queue>;

    fn max_backlog(&self) -> u64;

    /// Adds the jobs for one command's `changes` to those of its entry, which is the tail of `session`.
    fn plan(&self, session: &Session, changes: &[Change], span: &Span, jobs: &mut Vec<(Queue, Job)>);

    /// An entry's jobs are stored, but for `dropped` that found their queue full.
    fn note_stored(&self, dropped: u64);
}

struct Room {
    shared: Arc<Shared>,
    rng: StdRng,
    /// Holds nothing but what is stored, except while a [`Draft`] is awaited.
    session: Session,
    checkpoint: Checkpoint,
    snapshots: Snapshots,
    freshness: Freshness,
    waiting: Waiting,
    awaited: Option<Awaited>,
    viewers: Viewers,
    chores: Vec<Chore>,
}

/// What the store's next response is for.
enum Awaited {
    Load(Box<Loader>),
    LaterEntries,
    Presence,
    Commit(Box<Draft>),
    ErasureCheck,
    Erasure,
}

impl Room {
    fn new(id: SessionId, shared: Arc<Shared>, rng: StdRng, now: Instant) -> Self {
        let session = Session::new(id);
        Self {
            shared,
            rng,
            checkpoint: Checkpoint::at(&session),
            session,
            snapshots: Snapshots::default(),
            freshness: Freshness::Doubtful,
            waiting: Waiting::new(now),
            awaited: None,
            viewers: Viewers::default(),
            chores: Vec::new(),
        }
    }
}

impl Shared {
    fn context<'a>(&'a self, rng: &'a mut StdRng, now: Now) -> Context<'a> {
        Context {
            now_us: now.unix_us,
            limits: &self.limits,
            screening: self.planner.screens(),
            keyring: &self.keyring,
            rng,
        }
    }
}
