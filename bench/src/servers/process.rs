//! A server process that ends with its handle, and what it and its children have used.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use plenum_load::clock;
use rustix::process::{Pid, Signal, kill_process};

const START_UP: Duration = Duration::from_secs(30);

pub(super) struct Process {
    pub(super) name: String,
    command: Command,
    child: Child,
    log: PathBuf,
}

impl Process {
    pub(super) fn spawn(name: &str, mut command: Command, log: &Path) -> anyhow::Result<Self> {
        let file = File::create(log)?;
        let child = command
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn();
        let child = child.with_context(|| format!("cannot start {name}"))?;
        Ok(Self {
            name: name.to_owned(),
            command,
            child,
            log: log.to_owned(),
        })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits until `ready`; if the process ends first, or takes too long, the error quotes its log.
    pub(super) async fn wait_until(&mut self, mut ready: impl AsyncFnMut() -> bool) -> anyhow::Result<()> {
        if clock::eventually(START_UP, async || self.has_ended() || ready().await).await && !self.has_ended() {
            return Ok(());
        }
        let log = fs::read_to_string(&self.log)?;
        bail!(
            "{} did not become ready; {} ends: {}",
            self.name,
            self.log.display(),
            log.lines().last().unwrap_or("")
        )
    }

    pub(super) async fn stop(&mut self) -> anyhow::Result<()> {
        signal(self.id(), Signal::TERM);
        ensure!(
            clock::eventually(START_UP, async || self.has_ended()).await,
            "{} did not stop",
            self.name
        );
        Ok(())
    }

    pub(super) fn start_again(&mut self) -> anyhow::Result<()> {
        self.child = self.command.spawn()?;
        Ok(())
    }

    /// In user and kernel mode.
    pub(super) fn cpu_seconds(&self) -> f64 {
        let ticks = |id| {
            let stat = read(id, "stat");
            // The name, which may hold spaces, ends at the last parenthesis.
            let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
            fields
                .skip(11)
                .take(2)
                .filter_map(|field| field.parse::<f64>().ok())
                .sum::<f64>()
        };
        self.family().into_iter().map(ticks).sum::<f64>() / rustix::param::clock_ticks_per_second() as f64
    }

    /// Resident heap, stacks and shared memory, with a shared page counted once. Program text is left out.
    pub(super) fn memory_bytes(&self) -> f64 {
        let rollups: String = self.family().into_iter().map(|id| read(id, "smaps_rollup")).collect();
        let sizes = rollups
            .lines()
            .filter_map(|line| line.strip_prefix("Pss_Anon:").or(line.strip_prefix("Pss_Shmem:")));
        sizes
            .filter_map(|size| size.trim_end_matches("kB").trim().parse::<f64>().ok())
            .sum::<f64>()
            * 1024.0
    }

    fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// The process and its children, such as nginx's worker.
    fn family(&self) -> Vec<u32> {
        let children = read(self.id(), &format!("task/{}/children", self.id()));
        [self.id()]
            .into_iter()
            .chain(children.split_whitespace().filter_map(|id| id.parse().ok()))
            .collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The id of a process that has been waited for may already be another's.
        if !self.has_ended() {
            self.family().into_iter().for_each(|id| signal(id, Signal::KILL));
            let _ = self.child.wait();
        }
    }
}

fn read(id: u32, file: &str) -> String {
    fs::read_to_string(format!("/proc/{id}/{file}")).unwrap_or_default()
}

fn signal(id: u32, signal: Signal) {
    if let Some(id) = Pid::from_raw(id as i32) {
        let _ = kill_process(id, signal);
    }
}
