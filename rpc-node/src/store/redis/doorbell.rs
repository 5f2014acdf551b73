//! Hears from one primary when another node changes a session that this node holds.
//!
//! Each node has a channel of its own in each partition, and a session's head lists who follows it. So a session that
//! one node holds, which is the usual case, publishes nothing, and no channel is ever unsubscribed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use plenum_proto::SessionId;
use redis::{ConnectionInfo, ProtocolVersion, PushInfo, PushKind, RedisResult};
use tokio::sync::{Notify, broadcast};

use super::options::{answering_within, connect};
use super::scripts::bell_prefix;
use crate::store::Bell;

const CHECK: Duration = Duration::from_secs(5);
const RECONNECT: Duration = Duration::from_millis(250);

pub(super) async fn run(server: ConnectionInfo, partitions: Vec<u8>, node: String, bells: broadcast::Sender<Bell>) {
    let settings = server.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
    let server = server.set_redis_settings(settings);
    loop {
        if let Err(error) = listen(&server, &partitions, &node, &bells).await {
            tracing::debug!(server = %server.addr(), %error, "the doorbell is down");
        }
        tokio::time::sleep(RECONNECT).await;
    }
}

async fn listen(
    server: &ConnectionInfo,
    partitions: &[u8],
    node: &str,
    bells: &broadcast::Sender<Bell>,
) -> RedisResult<()> {
    let lost = Arc::new(Notify::new());
    let (on_loss, on_bell) = (lost.clone(), bells.clone());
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
    let mut connection = connect(server, answering_within(CHECK).set_push_sender(hear)).await?;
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
    let _ = bells.send(Bell::Everyone);
    while tokio::time::timeout(CHECK, lost.notified()).await.is_err() {
        redis::cmd("PING").exec_async(&mut connection).await?;
    }
    Ok(())
}
