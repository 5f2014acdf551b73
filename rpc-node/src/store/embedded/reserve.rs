//! A file that only takes up room. SQLite needs free space even to delete, so on a full disk this is given up for as
//! long as that takes.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use fs4::fs_std::FileExt;

const SMALLEST: u64 = 256 << 10;
const LARGEST: u64 = 32 << 20;

pub(super) struct Reserve {
    path: PathBuf,
    file: File,
    pub(super) size: u64,
}

impl Reserve {
    /// It starts out released.
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let path = folder.join("reserve");
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        let held = file.metadata()?.len();
        let share = (fs4::available_space(&path)? + held) / 8;
        let reserve = Self {
            path,
            file,
            size: share.max(held).clamp(SMALLEST, LARGEST),
        };
        reserve.release();
        Ok(reserve)
    }

    pub(super) fn release(&self) {
        // If this fails, so does what needed the room, and that is reported.
        let _ = self.file.set_len(0);
    }

    /// Takes back as much as there is room for, leaving `spared` bytes free.
    pub(super) fn take(&self, spared: u64) {
        let size = self.size.min(self.room().saturating_sub(spared));
        if size > 0 {
            let _ = self.file.allocate(size);
        }
    }

    /// The disk's free space, with what this holds.
    pub(super) fn room(&self) -> u64 {
        let held = self.file.metadata().map_or(0, |metadata| metadata.len());
        fs4::available_space(&self.path).unwrap_or(0) + held
    }
}
