//! Who has lately made a request, for other nodes to count.

use std::time::Duration;

use async_trait::async_trait;
use plenum_api::SessionId;

use super::Stored;

/// How long a request keeps a participant active.
pub(crate) const PRESENCE: Duration = Duration::from_secs(10);

#[async_trait]
pub trait Presence: Send + Sync {
    /// Notes that these participants are active now. The note lasts no longer than `session_left`.
    async fn mark_present(&self, session: SessionId, participants: Vec<u64>, session_left: Duration) -> Stored<()>;

    /// Those noted within [`PRESENCE`], and how long ago.
    async fn present(&self, session: SessionId) -> Stored<Vec<(u64, Duration)>>;
}
