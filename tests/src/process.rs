//! A child process that ends with its test, and shows its log if that test fails.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::{until, within};

pub struct Process {
    command: Command,
    child: Child,
    log: NamedTempFile,
}

/// An address in 127.0.0.0/8 that nothing else uses.
pub fn own_address() -> Ipv4Addr {
    Ipv4Addr::new(
        127,
        rand::random_range(1..255),
        rand::random(),
        rand::random_range(2..255),
    )
}

/// One of Plenum's programs, with none of the caller's settings.
pub fn program(name: &str) -> Command {
    let beside_the_tests = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let folder = std::env::var_os("PLENUM_BIN_DIR").map_or_else(beside_the_tests, PathBuf::from);
    let mut command = Command::new(folder.join(name));
    std::env::vars()
        .filter(|(name, _)| name.starts_with("PLENUM_"))
        .for_each(|(name, _)| _ = command.env_remove(name));
    command
}

pub async fn until_listening(address: SocketAddr) {
    until(&format!("{address} listens"), async || {
        TcpStream::connect(address).is_ok()
    })
    .await;
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let appender = || File::options().append(true).open(log.path()).unwrap();
        let child = command
            .stdin(Stdio::null())
            .stdout(appender())
            .stderr(appender())
            .spawn();
        Self {
            child: child.unwrap_or_else(|error| panic!("cannot run {command:?} ({error}); use tests/run")),
            command,
            log,
        }
    }

    /// A name such as TERM, STOP or CONT.
    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("kill")
                .args(["-s", name, &self.child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Kills it if it still runs, and starts it again.
    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
    }

    /// For the next restart.
    pub fn command(&mut self) -> &mut Command {
        &mut self.command
    }

    pub async fn exit_within(&mut self, limit: Duration) -> ExitStatus {
        within(limit, "the process exits", async || {
            self.child.try_wait().unwrap().is_some()
        })
        .await;
        self.child.wait().unwrap()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// A file of its folder in /proc.
    pub fn inspect(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.child.id())).unwrap()
    }

    pub fn memory_megabytes(&self) -> f64 {
        let status = self.inspect("status");
        status
            .split("RssAnon:")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1024.0
    }

    pub fn open_files(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.child.id()))
            .unwrap()
            .count()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let last: Vec<_> = log.lines().rev().take(8).collect();
            eprintln!("--- {:?}", self.command.get_program());
            last.iter().rev().for_each(|line| eprintln!("{line}"));
        }
    }
}
