//! Plenum measured beside its peers, with one client and one set of checks. `bench/run` sets up and starts this.

mod peer;
mod results;
mod rig;
mod rows;
mod search;
mod servers;
mod system;
mod wide;

use std::{fs, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Context;
use clap::{Parser, ValueEnum};
use plenum_load::{crowd::Crowd, parse_rate};
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::{results::Results, rows::Row, system::System};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// HTTP requests in flight, for every system.
const CONNECTIONS: usize = 512;

/// Measures Plenum beside its peers, or on small and large inputs.
#[derive(Parser)]
#[command(name = "bench/run")]
struct Settings {
    #[arg(value_enum, default_value_t = Mode::Compare)]
    mode: Mode,
    /// Rows of the comparison [default: all]
    #[arg(long, value_enum, value_delimiter = ',')]
    rows: Vec<Row>,
    /// bun, bun-batch, nchan, socketio, nats, or plenum with any of +embedded, +cluster, +tls, +sse and +unpinned
    /// [default: plenum and all peers; in wide, plenum+embedded and plenum]
    #[arg(long, value_delimiter = ',')]
    systems: Vec<System>,
    /// Shorter trials and a coarser search; in wide, a tenth of the largest sizes
    #[arg(long)]
    quick: bool,
    /// Run one whole trial at this rate in place of each search, as for profiling
    #[arg(long, value_parser = parse_rate)]
    rate: Option<f64>,
    /// The length of a trial [default: 3, or 1 with --quick]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=600))]
    seconds: Option<u32>,
    /// Subscribers in the large rows
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(20..))]
    audience: u32,
    /// The core for all of a system's processes
    #[arg(long, default_value_t = 0)]
    server_core: u8,
    /// The core for the load
    #[arg(long, default_value_t = 1)]
    load_core: u8,
    /// Where the table, the JSON and the plots go [default: results, in the working folder]
    #[arg(long)]
    out: Option<PathBuf>,
    /// Where Plenum's three programs are
    #[arg(long, env = "PLENUM_BIN_DIR")]
    bin_dir: PathBuf,
    /// The working folder: the peers' npm packages, and the servers' data and logs
    #[arg(long, env = "PLENUM_BENCH_DIR")]
    dir: PathBuf,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Mode {
    /// Rates, delays and memory, side by side
    Compare,
    /// Every feature's time as sessions grow
    Wide,
}

impl Settings {
    fn trial_length(&self) -> Duration {
        Duration::from_secs(self.seconds.unwrap_or(if self.quick { 1 } else { 3 }).into())
    }

    /// Moves this process to the load's core, or to both cores beside an unpinned system.
    fn pin_load(&self, system: &System) -> anyhow::Result<()> {
        let mut cores = CpuSet::new();
        cores.set(self.load_core.into());
        if system.unpinned {
            cores.set(self.server_core.into());
        }
        sched_setaffinity(None, &cores).context("cannot move to --load-core")
    }
}

fn main() -> anyhow::Result<ExitCode> {
    let mut settings = Settings::parse();
    fs::create_dir_all(settings.dir.join("logs"))?;
    settings.dir = settings.dir.canonicalize()?;
    settings.bin_dir = std::path::absolute(&settings.bin_dir)?;
    if settings.rows.is_empty() {
        settings.rows = Row::value_variants().to_vec();
    }
    if settings.systems.is_empty() {
        let all = if settings.mode == Mode::Wide {
            "plenum+embedded plenum"
        } else {
            system::DEFAULTS
        };
        settings.systems = all.split(' ').map(str::parse).collect::<anyhow::Result<_>>()?;
    }
    Crowd::make_room_for(settings.audience as usize + CONNECTIONS)?;

    let mut results = Results::new(&settings);
    let interrupted = plenum_load::block_on(async {
        let interrupted = plenum_load::interruption()?;
        // Abandoning the work ends the servers that it started.
        tokio::select! {
            () = measure(&settings, &mut results) => anyhow::Ok(false),
            () = interrupted => Ok(true),
        }
    })??;
    let out = settings.out.clone().unwrap_or_else(|| settings.dir.join("results"));
    println!("{}", results.write(&out, settings.mode)?);
    eprintln!("Wrote {}", out.display());
    Ok(if interrupted || !results.errors.is_empty() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

async fn measure(settings: &Settings, results: &mut Results) {
    for system in &settings.systems {
        match settings.mode {
            Mode::Compare => rows::measure(settings, system, results).await,
            Mode::Wide => wide::measure(settings, system, results).await,
        }
    }
}
