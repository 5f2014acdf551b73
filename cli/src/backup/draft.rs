//! A backup that is being written. It takes its name only once it is whole and on the disk; dropped, it leaves nothing.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use plenum_api::SessionId;
use tempfile::NamedTempFile;

use super::format::Writer;
use super::spool::Spool;

pub(super) struct Draft {
    writer: Writer<BufWriter<NamedTempFile>>,
    destination: PathBuf,
}

impl Draft {
    pub(super) fn create(destination: &Path) -> anyhow::Result<Self> {
        // Renaming would replace a link, not the file that it leads to.
        let destination = destination
            .canonicalize()
            .or_else(|_| std::path::absolute(destination))?;
        ensure!(
            destination.is_file() || !destination.exists(),
            "it is not an ordinary file"
        );
        // Only its owner may read a temporary file, and renaming keeps that.
        let file = NamedTempFile::with_prefix_in(".plenum-backup-", folder_of(&destination))?;
        Ok(Self {
            writer: Writer::new(BufWriter::new(file))?,
            destination,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        folder_of(&self.destination)
    }

    pub(super) fn add(&mut self, session: SessionId, body: &Spool) -> io::Result<()> {
        self.writer.add(session, body.length(), body.reader())
    }

    pub(super) fn commit(self) -> io::Result<()> {
        let file = self.writer.finish()?.into_inner()?;
        file.as_file().sync_all()?;
        file.persist(&self.destination)?;
        // The new name is in the folder's own data. Windows can't open a folder.
        if cfg!(unix) {
            File::open(folder_of(&self.destination))?.sync_all()?;
        }
        Ok(())
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_file_stays_until_the_commit() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("backup");
        std::fs::write(&file, "older").unwrap();
        drop(Draft::create(&file).unwrap());
        assert_eq!(std::fs::read(&file).unwrap(), b"older");
        Draft::create(&file).unwrap().commit().unwrap();
        assert!(std::fs::read(&file).unwrap().starts_with(b"PLENUMBK"));
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_folder_is_refused_at_once() {
        let folder = tempfile::tempdir().unwrap();
        assert!(Draft::create(folder.path()).is_err());
    }
}
