//! Simulated presenters and audiences for Plenum.

mod options;

use std::process::ExitCode;

pub use options::{Options, Scenario, Transport, parse_rate};

/// Runs `plenum load` on a runtime of its own.
pub fn run(options: Options, _api_key: String) -> anyhow::Result<ExitCode> {
    anyhow::bail!("the {} scenario is not written yet", options.scenario)
}
