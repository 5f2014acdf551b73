//! The operator's commands, with their exit codes.

use std::path::Path;
use std::process::Command;

use plenum_tests::PATIENCE;
use plenum_tests::deployment::{API_KEY, SECRET};
use plenum_tests::process::program;

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }
}

/// `plenum` with the deployment's secrets.
pub fn plenum(arguments: &[&str], url: &str) -> Command {
    let mut command = program("plenum");
    command.args(arguments).args(["--url", url]);
    command.env("PLENUM_SECRET", SECRET).env("PLENUM_API_KEY", API_KEY);
    command
}

pub async fn finish(command: Command) -> Finished {
    let mut command = tokio::process::Command::from(command);
    let output = tokio::time::timeout(PATIENCE * 3, command.kill_on_drop(true).output()).await;
    let output = output.expect("the command ends").unwrap();
    Finished {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

pub async fn backup(file: &Path, url: &str) -> Finished {
    finish(plenum(&["backup", file.to_str().unwrap()], url)).await
}

pub async fn restore(file: &Path, url: &str) -> Finished {
    finish(plenum(&["restore", file.to_str().unwrap()], url)).await
}
