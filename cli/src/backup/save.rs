//! `plenum backup`.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::Context;
use futures_util::{Stream, TryStreamExt, stream};
use plenum_api::{ErrorCode, SessionId};
use tokio::task::spawn_blocking;

use super::draft::Draft;
use super::progress::Progress;
use super::remote::{Remote, refusal};
use super::spool::Spool;
use super::{concurrently, exit_code};
use crate::operator::Deployment;

/// A listing must start again when the store's shards change under it, which is rare.
const MOST_LISTINGS: usize = 5;
const EXIT_INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
#[command(after_help = "Exits with 3 if it passed over a damaged session, and with 1 if it wrote no file.")]
pub(crate) struct Backup {
    /// The file to write; an older one is replaced only once the new one is whole
    file: PathBuf,
    #[command(flatten)]
    deployment: Deployment,
}

enum Download {
    Whole(SessionId, Spool),
    /// It expired or was erased after it was listed.
    Gone,
    Damaged(SessionId),
}

enum Listing {
    Start,
    At(String),
    End,
}

impl Backup {
    pub(crate) async fn run(self) -> anyhow::Result<ExitCode> {
        let remote = Remote::new(self.deployment.operator()?);
        // Caught, so that the draft is removed.
        let interruption = plenum_load::interruption()?;
        tokio::select! {
            saved = self.save(&remote) => saved,
            () = interruption => Ok(EXIT_INTERRUPTED.into()),
        }
    }

    async fn save(&self, remote: &Remote) -> anyhow::Result<ExitCode> {
        for _ in 1..MOST_LISTINGS {
            match self.save_one_listing(remote).await {
                Err(error) if refusal(&error) == Some(ErrorCode::Conflict) => {
                    eprintln!("The store changed while its sessions were listed; starting again.");
                }
                saved => return saved,
            }
        }
        self.save_one_listing(remote).await
    }

    async fn save_one_listing(&self, remote: &Remote) -> anyhow::Result<ExitCode> {
        let cannot_write = || format!("cannot write {}", self.file.display());
        let mut draft = Draft::create(&self.file).with_context(cannot_write)?;
        let folder = draft.folder().to_owned();
        let downloads = sessions(remote).map_ok(|session| download(remote.clone(), session, folder.clone()));
        let mut downloads = pin!(concurrently(downloads));
        let mut progress = Progress::start("Backing up", None);
        let mut saved = 0;
        let mut damaged = 0;
        while let Some(download) = downloads.try_next().await? {
            match download {
                Download::Whole(session, body) => {
                    progress.advance(body.length());
                    let added = spawn_blocking(move || draft.add(session, &body).map(|()| draft));
                    draft = added.await?.with_context(cannot_write)?;
                    saved += 1;
                }
                Download::Gone => {}
                Download::Damaged(session) => {
                    progress.note(&format!("Passed over session {session}, which is damaged."));
                    damaged += 1;
                }
            }
        }
        // Not on another thread, where it would go on after an interruption had said that there is no file.
        draft.commit().with_context(cannot_write)?;
        progress.note(&summary(&self.file, saved, damaged));
        Ok(exit_code(damaged))
    }
}

/// A session that is listed twice is saved twice, since remembering them all would take memory without bound. A restore
/// keeps one of the copies, and either holds all that was acknowledged before the backup began.
fn sessions(remote: &Remote) -> impl Stream<Item = anyhow::Result<SessionId>> {
    let pages = stream::try_unfold(Listing::Start, async |listing| {
        let page = match listing {
            Listing::Start => remote.list(None).await?,
            Listing::At(page) => remote.list(Some(&page)).await?,
            Listing::End => return anyhow::Ok(None),
        };
        let sessions = stream::iter(page.sessions.into_iter().map(Ok));
        Ok(Some((sessions, page.next_page.map_or(Listing::End, Listing::At))))
    });
    pages.try_flatten()
}

async fn download(remote: Remote, session: SessionId, spool_folder: PathBuf) -> anyhow::Result<Download> {
    match remote.download(session, &spool_folder).await {
        Ok(body) => Ok(Download::Whole(session, body)),
        Err(error) => match refusal(&error) {
            Some(ErrorCode::SessionNotFound) => Ok(Download::Gone),
            Some(ErrorCode::SessionDamaged) => Ok(Download::Damaged(session)),
            _ => Err(error),
        },
    }
}

fn summary(file: &Path, saved: u64, damaged: u64) -> String {
    format!(
        "Wrote {}. Sessions saved: {saved}; passed over: {damaged}.",
        file.display()
    )
}
