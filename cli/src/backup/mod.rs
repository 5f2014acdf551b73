//! `plenum backup` and `plenum restore`. They carry each session as bytes that only the servers read.

mod checksum;
mod draft;
mod format;
mod progress;
mod remote;
mod restore;
mod save;
mod spool;

use std::process::ExitCode;

use futures_util::{Stream, TryStreamExt};
pub(crate) use restore::Restore;
pub(crate) use save::Backup;
use tokio_util::task::AbortOnDropHandle;

/// Enough to hide a network's delay, and too few to crowd out an audience.
const CONCURRENT_SESSIONS: usize = 8;
/// The command did all that it could, and named the sessions that it passed over.
const EXIT_PARTIAL: u8 = 3;

fn exit_code(passed_over: u64) -> ExitCode {
    if passed_over == 0 {
        ExitCode::SUCCESS
    } else {
        EXIT_PARTIAL.into()
    }
}

/// Runs a few transfers at a time. Each is a task, so that it goes on while the caller waits for the disk.
fn concurrently<T: Send + 'static>(
    transfers: impl Stream<Item = anyhow::Result<impl Future<Output = anyhow::Result<T>> + Send + 'static>>,
) -> impl Stream<Item = anyhow::Result<T>> {
    transfers
        .map_ok(async |transfer| AbortOnDropHandle::new(tokio::spawn(transfer)).await?)
        .try_buffer_unordered(CONCURRENT_SESSIONS)
}
