//! `plenum restore`.

use std::fs::File;
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;

use anyhow::Context;
use futures_util::{Stream, TryStreamExt, stream};
use plenum_api::operator::RestoreOutcome;
use plenum_api::{ErrorCode, SessionId};
use tokio::task::spawn_blocking;

use super::format::{self, Reader, Verified};
use super::progress::Progress;
use super::remote::{Remote, refusal};
use super::spool::Spool;
use super::{concurrently, exit_code};
use crate::operator::Deployment;

#[derive(clap::Args)]
#[command(after_help = "Exits with 3 if it passed over a session, and with 1 if it stopped. It can be run again.")]
pub(crate) struct Restore {
    /// A file that `plenum backup` wrote
    file: PathBuf,
    #[command(flatten)]
    deployment: Deployment,
}

struct Record {
    session: SessionId,
    body: Spool,
}

struct Upload {
    session: SessionId,
    bytes: u64,
    /// Or else why it was passed over.
    outcome: Result<RestoreOutcome, &'static str>,
}

#[derive(Default)]
struct Tally {
    restored: u64,
    existing: u64,
    expired: u64,
    passed_over: u64,
}

impl Restore {
    pub(crate) async fn run(self) -> anyhow::Result<ExitCode> {
        let remote = Remote::new(self.deployment.operator()?);
        let verified = self.verify();
        let verified = verified.with_context(|| format!("nothing was restored from {}", self.file.display()))?;
        let uploads = records(verified.reader).map_ok(|record| upload(remote.clone(), record));
        let mut uploads = pin!(concurrently(uploads));
        let mut progress = Progress::start("Restoring", Some(verified.sessions));
        let mut tally = Tally::default();
        while let Some(upload) = uploads.try_next().await? {
            match upload.outcome {
                Ok(RestoreOutcome::Restored) => tally.restored += 1,
                Ok(RestoreOutcome::Exists) => tally.existing += 1,
                Ok(RestoreOutcome::Expired) => tally.expired += 1,
                Err(reason) => {
                    progress.note(&format!("Passed over session {}: {reason}.", upload.session));
                    tally.passed_over += 1;
                }
            }
            progress.advance(upload.bytes);
        }
        progress.note(&format!(
            "Sessions restored: {}; already there: {}; expired: {}; passed over: {}.",
            tally.restored, tally.existing, tally.expired, tally.passed_over
        ));
        Ok(exit_code(tally.passed_over))
    }

    fn verify(&self) -> anyhow::Result<Verified<File>> {
        let file = File::open(&self.file)?;
        anyhow::ensure!(file.metadata()?.is_file(), "it is not an ordinary file");
        eprintln!("Checking {}.", self.file.display());
        Ok(format::verify(file)?)
    }
}

fn records(reader: Reader<File>) -> impl Stream<Item = anyhow::Result<Record>> {
    stream::try_unfold(reader, async |mut reader| {
        let read = spawn_blocking(move || {
            // The backup's own folder may be read-only.
            let mut body = Spool::new(&std::env::temp_dir());
            let session = reader.next(&mut body).context("cannot unpack a session")?;
            Ok(session.map(|session| (Record { session, body }, reader)))
        });
        read.await?
    })
}

async fn upload(remote: Remote, Record { session, body }: Record) -> anyhow::Result<Upload> {
    let outcome = match remote.upload(session, &body).await {
        Ok(outcome) => Ok(outcome),
        Err(error) => match refusal(&error) {
            Some(ErrorCode::Conflict) => Err("another session has its code"),
            Some(ErrorCode::SessionDamaged) => Err("a damaged copy is there; erase that, and restore again"),
            _ => return Err(error),
        },
    };
    Ok(Upload {
        session,
        bytes: body.length(),
        outcome,
    })
}
