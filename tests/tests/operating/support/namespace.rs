//! Mounts or a network of one test's own. They need no root, and vanish with the test.

use std::path::{Path, PathBuf};
use std::process::Command;

use plenum_tests::process::Process;
use plenum_tests::until;

pub struct Namespace {
    kind: &'static str,
    holder: Process,
}

impl Namespace {
    /// `kind` is `--mount` or `--net`, and `script` furnishes it.
    pub async fn new(kind: &'static str, script: &str) -> Self {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", kind, "sh", "-ec"]);
        command.arg(format!("{script}\necho furnished\nexec sleep 600"));
        let holder = Process::start(command);
        until("the namespace is made", async || holder.log().contains("furnished")).await;
        Self { kind, holder }
    }

    /// The same command, to be run inside.
    pub fn enter(&self, outside: &Command) -> Command {
        let mut inside = Command::new("nsenter");
        inside.args(["--target", &self.pid(), "--user", "--preserve-credentials", self.kind]);
        inside.arg(std::path::absolute(outside.get_program()).unwrap());
        inside.args(outside.get_args());
        for (name, value) in outside.get_envs() {
            match value {
                Some(value) => inside.env(name, value),
                None => inside.env_remove(name),
            };
        }
        inside
    }

    /// How the test reaches a path that is inside.
    pub fn reach(&self, inside: &Path) -> PathBuf {
        format!("/proc/{}/root{}", self.pid(), inside.display()).into()
    }

    fn pid(&self) -> String {
        self.holder.inspect("stat").split(' ').next().unwrap().to_owned()
    }
}
