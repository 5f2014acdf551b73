//! Presence, as a sorted set for each session.

use std::time::Duration;

use async_trait::async_trait;
use plenum_api::SessionId;

use super::RedisStore;
use super::router::Fence;
use super::scripts::{SCRIPTS, session_keys};
use crate::store::{PRESENCE, Presence, Stored, millis};

#[async_trait]
impl Presence for RedisStore {
    async fn mark_present(&self, session: SessionId, participants: Vec<u64>, session_left: Duration) -> Stored<()> {
        let keys = session_keys(session, ["presence"]);
        let ids: Vec<u8> = participants.iter().flat_map(|id| id.to_be_bytes()).collect();
        let lifetime = session_left.min(PRESENCE);
        let command = || {
            SCRIPTS
                .mark_present
                .with_keys(&keys)
                .arg(&ids)
                .arg(millis(PRESENCE))
                .arg(millis(lifetime))
                .take()
        };
        self.router.call(session.partition(), Fence::None, command).await
    }

    async fn present(&self, session: SessionId) -> Stored<Vec<(u64, Duration)>> {
        let keys = session_keys(session, ["presence"]);
        let command = || SCRIPTS.present.with_keys(&keys).arg(millis(PRESENCE)).take();
        let (now_ms, seen): (u64, Vec<(Vec<u8>, u64)>) =
            self.router.call(session.partition(), Fence::None, command).await?;
        let read = |(id, at_ms): (Vec<u8>, u64)| {
            let participant = u64::from_be_bytes(id.try_into().ok()?);
            Some((participant, Duration::from_millis(now_ms.saturating_sub(at_ms))))
        };
        Ok(seen.into_iter().filter_map(read).collect())
    }
}
