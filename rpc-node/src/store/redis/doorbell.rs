//! Hears from one primary when another node changes a session that this node holds.
//!
//! Each node has a channel of its own in each partition, and a session's head lists who follows it. So a session that
//! one node holds, which is the usual case, publishes nothing, and no channel is ever unsubscribed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::try_join_all;
use plenum_api::SessionId;
use redis::{InfoDict, PushInfo, PushKind, RedisResult};
use tokio::sync::{Notify, broadcast};

use super::options::{Server, answering_within};
use super::scripts::bell_prefix;
use super::topology::is_replica;
use crate::store::Bell;

pub(super) const FORBIDDEN: &str = "Redis's user may not use Plenum's channels, so events between nodes take seconds: \
                                    allow &plenum:*, SSUBSCRIBE and SPUBLISH";
const CHECK: Duration = Duration::from_secs(5);
const RECONNECT: Duration = Duration::from_millis(250);

/// `is_forbidden` is set for as long as Redis's user may not use the channels.
pub(super) async fn run(
    server: Server,
    partitions: Vec<u8>,
    node: String,
    bells: broadcast::Sender<Bell>,
    is_forbidden: Arc<AtomicBool>,
) {
    let server = server.with_pushes();
    loop {
        if let Err(error) = listen(&server, &partitions, &node, &bells, &is_forbidden).await {
            if error.code() == Some("NOPERM") && !is_forbidden.swap(true, Relaxed) {
                tracing::warn!(%server, "{FORBIDDEN}");
            }
            tracing::debug!(%server, %error, "the doorbell is down");
        }
        tokio::time::sleep(RECONNECT).await;
    }
}

async fn listen(
    server: &Server,
    partitions: &[u8],
    node: &str,
    bells: &broadcast::Sender<Bell>,
    is_forbidden: &AtomicBool,
) -> RedisResult<()> {
    let lost = Arc::new(Notify::new());
    let on_loss = lost.clone();
    let on_bell = bells.clone();
    let hear = move |push: PushInfo| {
        match push.kind {
            PushKind::SMessage => {
                let text = push
                    .data
                    .last()
                    .and_then(|text| redis::from_redis_value_ref::<String>(text).ok());
                if let Some(session) = text.as_deref().and_then(SessionId::parse) {
                    let _ = on_bell.send(Bell::Session(session));
                }
            }
            // Redis unsubscribes us when a slot moves or the primary steps down.
            PushKind::SUnsubscribe | PushKind::Disconnection => on_loss.notify_one(),
            _ => {}
        }
        Ok::<_, ()>(())
    };
    let mut connection = server.connect(answering_within(CHECK).set_push_sender(hear)).await?;
    let subscribe = |&partition| {
        let mut connection = connection.clone();
        async move {
            redis::cmd("SSUBSCRIBE")
                .arg(bell_prefix(partition) + node)
                .exec_async(&mut connection)
                .await
        }
    };
    try_join_all(partitions.iter().map(subscribe)).await?;
    is_forbidden.store(false, Relaxed);
    let _ = bells.send(Bell::Everyone);
    while tokio::time::timeout(CHECK, lost.notified()).await.is_err() {
        let info: InfoDict = redis::cmd("INFO")
            .arg("replication")
            .query_async(&mut connection)
            .await?;
        // Behind a name, the primary may now be another server.
        if is_replica(&info) {
            break;
        }
    }
    Ok(())
}
