//! The all-in-one's folder: its database, and the secrets that it made for itself.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use plenum_ops::secrets;

const DEFAULT: &str = "plenum-data";

#[derive(clap::Args, Debug)]
pub(crate) struct DataFolder {
    /// The folder for the database, and for the secrets that are made when none are given
    #[arg(long, env = "PLENUM_DATA_DIR", value_name = "DIR", default_value = DEFAULT, global = true)]
    data_dir: PathBuf,
}

impl DataFolder {
    /// For a command that has no `--data-dir`.
    pub(crate) fn from_environment() -> Self {
        let given = std::env::var_os("PLENUM_DATA_DIR").filter(|path| !path.is_empty());
        Self {
            data_dir: given.unwrap_or(DEFAULT.into()).into(),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.data_dir
    }

    /// The secret in the environment, or else the one that was made here.
    pub(crate) fn existing_secret(&self, name: &str) -> anyhow::Result<String> {
        match secrets::optional(name)? {
            Some(secret) => Ok(secret),
            None => self.kept_secret(name)?.map_or_else(|| secrets::required(name), Ok),
        }
    }

    /// The secret that was made here, making it if this is the first run.
    pub(crate) fn own_secret(&self, name: &str) -> anyhow::Result<String> {
        if let Some(secret) = self.kept_secret(name)? {
            return Ok(secret);
        }
        self.create()?;
        let secret = new_secret();
        let path = self.secret_file(name);
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        // Synced, because every token depends on it.
        let written = options.write(true).create(true).open(&path).and_then(|mut file| {
            writeln!(file, "{secret}")?;
            file.sync_all()
        });
        written
            .map(|()| secret)
            .with_context(|| format!("cannot write {}; pass another --data-dir", path.display()))
    }

    fn kept_secret(&self, name: &str) -> anyhow::Result<Option<String>> {
        let path = self.secret_file(name);
        match std::fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim().to_owned()).filter(|secret| !secret.is_empty())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => {
                Err(error).with_context(|| format!("cannot read {}; pass another --data-dir", path.display()))
            }
        }
    }

    /// `PLENUM_API_KEY` is kept in `api-key`.
    fn secret_file(&self, name: &str) -> PathBuf {
        self.data_dir
            .join(name.trim_start_matches("PLENUM_").to_lowercase().replace('_', "-"))
    }

    pub(crate) fn create(&self) -> anyhow::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.data_dir);
        created.with_context(|| format!("cannot create {}; pass another --data-dir", self.data_dir.display()))
    }
}

pub(crate) fn new_secret() -> String {
    format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>())
}
