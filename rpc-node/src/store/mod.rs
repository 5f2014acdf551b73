//! Where sessions and jobs are kept. A store knows no rule: it appends if the tail is the expected one, and reads back.
//!
//! Whatever a store has returned, from a write or a read, survives the loss of its process or of one Redis primary.

mod directory;
mod embedded;
mod log;
mod presence;
mod queues;
mod redis;

use std::time::Duration;

use plenum_api::{ErrorCode, Problem, SessionId};
use plenum_ops::Health;

pub use self::directory::*;
pub use self::embedded::EmbeddedStore;
pub use self::log::*;
pub use self::presence::*;
pub use self::queues::*;
pub use self::redis::{RedisOptions, RedisStore};

/// All that a node needs kept. Each user takes only the part that it calls.
pub trait Store: Log + Presence + Queues + Directory {
    fn shards(&self) -> Vec<Shard>;
}

#[derive(Clone, Debug)]
pub struct Shard {
    pub name: String,
    pub replicas: usize,
    pub health: Health,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    /// Nothing was written, and trying again at once won't help.
    #[error("{0}")]
    Refused(String),
    /// Nothing was written.
    #[error("the disk is full")]
    DiskFull,
    /// What is stored of one session or job can't be read.
    #[error("stored data is damaged: {0}")]
    Damaged(String),
    /// A write may or may not have been made.
    #[error("{0}")]
    Unknown(String),
}

pub type Stored<T> = Result<T, StoreError>;

impl StoreError {
    /// What a client is told. It leaves out the store's own words, which may hold addresses.
    pub(crate) fn to_problem(&self, session: SessionId) -> Problem {
        match self {
            Self::Refused(_) => ErrorCode::Unavailable.because("The store is refusing this request. Try again later."),
            Self::DiskFull => {
                ErrorCode::Unavailable.because("The server's disk is full, so nothing can be saved. Tell its operator.")
            }
            Self::Damaged(_) => ErrorCode::SessionDamaged.because(format!(
                "Session {session} is damaged in the store. Its operator can erase it, and restore it from a backup."
            )),
            Self::Unknown(_) => no_answer(),
        }
    }
}

pub(crate) fn no_answer() -> Problem {
    ErrorCode::Unavailable.because("The store did not answer in time. Try again with the same Idempotency-Key.")
}

/// Reads a stored message, unless its format is later than `latest`.
fn decode<M: prost::Message + Default>(bytes: &[u8], latest: u32, format: impl Fn(&M) -> u32) -> Stored<M> {
    let message = M::decode(bytes).map_err(|error| StoreError::Damaged(error.to_string()))?;
    match format(&message) {
        0 => Err(StoreError::Damaged("it has no format".into())),
        format if format > latest => Err(StoreError::Refused(format!(
            "stored data has format {format}, which needs a later Plenum"
        ))),
        _ => Ok(message),
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}
