//! Streams an export or a backup from a clone of the session, on another thread, so that the room goes on.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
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
const MOST_EXPORTS: usize = 64;
const MOST_EXPORTS_OF_A_SESSION: usize = 4;

type Pieces = BoxStream<'static, Result<Reply, Status>>;

/// The sessions of the exports that are running. Backups are not counted: only an operator can ask for one.
#[derive(Default)]
pub(super) struct Downloads(Mutex<Vec<SessionId>>);

struct Permit {
    downloads: Arc<Downloads>,
    session: SessionId,
}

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
    let permit = links.downloads.permit(id)?;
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

impl Downloads {
    fn permit(self: &Arc<Self>, session: SessionId) -> Result<Permit, Problem> {
        let mut running = self.0.lock();
        let own = running.iter().filter(|id| **id == session).count();
        if running.len() >= MOST_EXPORTS || own >= MOST_EXPORTS_OF_A_SESSION {
            return Err(ErrorCode::Overloaded.because("Too many exports are running. Try again in a moment."));
        }
        running.push(session);
        Ok(Permit {
            downloads: self.clone(),
            session,
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut running = self.downloads.0.lock();
        if let Some(position) = running.iter().position(|id| *id == self.session) {
            running.swap_remove(position);
        }
    }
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
