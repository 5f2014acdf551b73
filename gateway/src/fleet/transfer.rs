//! Exports, backups and restores. They are too large to share the link's order, so they flow beside it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt};
use plenum_api::{Problem, SessionId};
use plenum_proto::link::reply::Content;
use plenum_proto::link::{BackupPiece, Call};
use tokio::time::timeout;
use tonic::Status;

use super::call::{content_of, no_answer};
use super::{Fleet, Link};

/// A link that has just broken may still be listed for a moment.
const PAUSE: Duration = Duration::from_millis(50);

pub(crate) type Download = BoxStream<'static, Result<Bytes, Status>>;

/// Keeps `guard` for as long as the download lasts.
pub(crate) fn holding(download: Download, guard: impl Send + 'static) -> Download {
    let keep = move |_: &_| {
        let _guard = &guard;
    };
    download.inspect(keep).boxed()
}

impl Fleet {
    /// `patience` is for the first piece.
    pub(crate) async fn download(
        &self,
        call: Call,
        mut home: Option<Arc<Link>>,
        patience: Duration,
    ) -> Result<Download, Problem> {
        let attempts = async {
            loop {
                let link = self.next_placement(SessionId(call.session), &mut home, &[]).await.link;
                let start = async {
                    let mut pieces = link.client.clone().download(call.clone()).await.ok()?.into_inner();
                    Some((pieces.message().await.ok()??, pieces))
                };
                match link.closed.run_until_cancelled(start).await.flatten() {
                    Some(started) => break started,
                    None => tokio::time::sleep(PAUSE).await,
                }
            }
        };
        let (first, rest) = timeout(patience, attempts).await.map_err(|_| no_answer())?;
        let first = content_of(first)?;
        let rest = rest.map(|piece| piece.map(|piece| piece.content));
        let pieces = stream::iter([Ok(Some(first))]).chain(rest).map(|piece| match piece? {
            Some(Content::Body(bytes)) => Ok(bytes),
            _ => Err(Status::internal("a download holds only pieces of a file")),
        });
        Ok(pieces.boxed())
    }

    /// It is tried once, since the backup can't be read again. `patience` is for finding a node.
    pub(crate) async fn restore(
        &self,
        session: SessionId,
        backup: impl Stream<Item = Bytes> + Send + 'static,
        patience: Duration,
    ) -> Result<Content, Problem> {
        let placement = timeout(patience, self.next_placement(session, &mut None, &[])).await;
        let link = placement.map_err(|_| no_answer())?.link;
        let piece = move |bytes| BackupPiece {
            session: session.0,
            bytes,
        };
        let mut client = link.client.clone();
        // Boxed, or the compiler can't show that a handler which awaits it is `Send`.
        let restoring = client.restore(backup.map(piece)).boxed();
        match link.closed.run_until_cancelled(restoring).await {
            Some(Ok(reply)) => content_of(reply.into_inner()),
            _ => Err(no_answer()),
        }
    }
}
