//! Streams an export or a backup from a clone of the session, on another thread, so that the room goes on.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use plenum_api::{ErrorCode, Problem, SessionId};
use plenum_proto::command::Action;
use plenum_proto::link::reply::Content;
use plenum_proto::link::{AdminRequest, Call, Reply, admin_request, call};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tonic::Status;

use super::{Links, backup, reply};

const CHUNK: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 8;
/// A reader that takes nothing for this long loses its download, which frees the thread.
const STALL: Duration = Duration::from_secs(30);
/// Each has a thread. Gateways share them out among sessions, and only an operator can ask for a backup.
pub(super) const MOST_EXPORTS: usize = 128;

type Pieces = BoxStream<'static, Result<Reply, Status>>;

/// The first item is a failure, or else all are pieces of the file.
pub(super) async fn run(links: &Links, call: Call) -> Pieces {
    let started = match call.request {
        Some(call::Request::Admin(AdminRequest {
            kind: Some(admin_request::Kind::BackUp(_)),
            ..
        })) => back_up(links, SessionId(call.session)).await,
        _ => export(links, call).await,
    };
    started.unwrap_or_else(|problem| stream::iter([Ok(reply(Err(problem)))]).boxed())
}

async fn export(links: &Links, call: Call) -> Result<Pieces, Problem> {
    let id = SessionId(call.session);
    let request = super::request(call)?;
    let Action::Export(export) = request.action else {
        return Err(super::needs_newer_node());
    };
    let session = links.rooms.run(id, request).await?;
    let too_many = |_| ErrorCode::Overloaded.because("Too many exports are running. Try again in a moment.");
    let permit = links.exports.clone().try_acquire_owned().map_err(too_many)?;
    Ok(written_by(move |out| {
        let _permit = permit;
        session.export(&export, out)
    }))
}

/// It opens no room, so a backup of every session leaves none in memory.
async fn back_up(links: &Links, id: SessionId) -> Result<Pieces, Problem> {
    let loaded = links.rooms.load(id).await.map_err(|error| error.to_problem(id))?;
    let session = loaded
        .filter(|session| session.exists())
        .ok_or_else(Problem::session_not_found)?;
    Ok(written_by(move |out| backup::write(&session, out)))
}

fn written_by(write: impl FnOnce(BufWriter<Chunks>) -> io::Result<()> + Send + 'static) -> Pieces {
    let (chunks, mut written) = mpsc::channel(CHUNKS_AHEAD);
    let writing = tokio::task::spawn_blocking(move || write(BufWriter::with_capacity(CHUNK, Chunks(chunks))));
    // A file that was cut short must not look whole.
    let ending = stream::once(writing).filter_map(async |outcome| match outcome {
        Ok(Ok(())) => None,
        _ => Some(Err(Status::aborted("the download was cut short"))),
    });
    let pieces = stream::poll_fn(move |context| written.poll_recv(context));
    pieces.map(Ok).chain(ending).boxed()
}

struct Chunks(mpsc::Sender<Reply>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = reply(Ok(Content::Body(Bytes::copy_from_slice(bytes))));
        match Handle::current().block_on(self.0.send_timeout(piece, STALL)) {
            Ok(()) => Ok(bytes.len()),
            Err(_) => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
