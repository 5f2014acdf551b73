//! A disk that is small enough to fill.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::Command;

use plenum_tests::deployment::Server;
use plenum_tests::process::program;
use tempfile::TempDir;

use super::namespace::Namespace;

pub struct Disk {
    namespace: Namespace,
    mount_point: TempDir,
}

impl Disk {
    pub async fn of_megabytes(size: u64) -> Self {
        let mount_point = TempDir::new().unwrap();
        let path = mount_point.path().display();
        let script = format!("mount -t tmpfs -o size={size}m tmpfs '{path}'; mkdir '{path}/data'");
        Self {
            namespace: Namespace::new("--mount", &script).await,
            mount_point,
        }
    }

    /// The all-in-one, with its data folder on this disk. It is not waited for.
    pub fn spawn(&self, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Server {
        Server::spawn_with(self.namespace.enter(&program("plenum")), |command| {
            prepare(command.arg("--data-dir").arg(self.mount_point.path().join("data")))
        })
    }

    pub fn data_folder(&self) -> PathBuf {
        self.reach("data")
    }

    /// Fills it with a file that is not Plenum's.
    pub fn fill_leaving(&self, free_bytes: u64) {
        let mut ballast = File::create(self.reach("ballast")).unwrap();
        let error = std::iter::repeat_n([1; 4096], 1 << 16).find_map(|page| ballast.write_all(&page).err());
        assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::StorageFull));
        ballast.set_len(ballast.metadata().unwrap().len() - free_bytes).unwrap();
    }

    pub fn make_room(&self) {
        std::fs::remove_file(self.reach("ballast")).unwrap();
    }

    fn reach(&self, name: &str) -> PathBuf {
        self.namespace.reach(&self.mount_point.path().join(name))
    }
}
