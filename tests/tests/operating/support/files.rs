//! Looks into a folder with no knowledge of its format.

use std::path::{Path, PathBuf};

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

pub fn places_of(text: &str, bytes: &[u8]) -> Vec<usize> {
    memchr::memmem::find_iter(bytes, text).collect()
}

pub fn files_holding(text: &str, folder: &Path) -> Vec<PathBuf> {
    // A running server may remove a file at any moment.
    let holds = |file: &PathBuf| !places_of(text, &std::fs::read(file).unwrap_or_default()).is_empty();
    files_in(folder).into_iter().filter(holds).collect()
}

/// After a clean stop, one file holds everything.
#[track_caller]
pub fn the_file_holding(text: &str, folder: &Path) -> PathBuf {
    let mut files = files_holding(text, folder);
    assert_eq!(files.len(), 1, "{files:?}");
    files.remove(0)
}
