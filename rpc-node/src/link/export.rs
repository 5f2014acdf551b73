//! Streams an export from a clone of the session, on another thread, so that the room goes on.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use plenum_proto::command::Action;
use plenum_proto::link::reply::Answer;
use plenum_proto::link::{Call, Reply};
use plenum_proto::{Code, Problem, SessionId};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};
use tonic::Status;

use crate::room::Rooms;

const CHUNK: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 8;
/// A reader that takes nothing for this long loses its export, which frees the thread.
const STALL: Duration = Duration::from_secs(30);
const CONCURRENT_EXPORTS: usize = 64;

static EXPORTS: Semaphore = Semaphore::const_new(CONCURRENT_EXPORTS);

type Item = Result<Reply, Status>;

/// The first item is a failure, or else all are pieces of the file.
pub(super) async fn run(rooms: &Arc<Rooms>, call: Call) -> BoxStream<'static, Item> {
    match start(rooms, call).await {
        Ok(chunks) => chunks,
        Err(problem) => stream::iter([item(Answer::Failure(problem.into()))]).boxed(),
    }
}

async fn start(rooms: &Arc<Rooms>, call: Call) -> Result<BoxStream<'static, Item>, Problem> {
    let (id, request) = (SessionId(call.session), super::request(call)?);
    let Action::Export(export) = request.action else {
        return Err(Code::Malformed.because("This is no export."));
    };
    let session = rooms.run(id, request).await?;
    let permit = EXPORTS
        .try_acquire()
        .map_err(|_| Code::Overloaded.because("Too many exports are running."))?;
    let (chunks, mut written) = mpsc::channel(CHUNKS_AHEAD);
    let writing = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        session.export(&export, BufWriter::with_capacity(CHUNK, Chunks(chunks)))
    });
    // A file that was cut short must not look whole.
    let ending = stream::once(writing).filter_map(|outcome| async move {
        (!matches!(outcome, Ok(Ok(())))).then(|| Err(Status::aborted("the export was cut short")))
    });
    Ok(stream::poll_fn(move |context| written.poll_recv(context))
        .chain(ending)
        .boxed())
}

fn item(answer: Answer) -> Item {
    Ok(Reply {
        answer: Some(answer),
        replayed: false,
    })
}

struct Chunks(mpsc::Sender<Item>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = Handle::current().block_on(
            self.0
                .send_timeout(item(Answer::Body(Bytes::copy_from_slice(bytes))), STALL),
        );
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
