//! Prints the table of `docs/backpressure.md`, and fails if the crate misses a target.
//!
//! `cargo run --release -p backpressure --example simulate -- [--seed N] [--plot FILE.svg]`

mod engine;
mod measure;
mod plot;
mod record;
mod rows;
mod strategy;
#[cfg(test)]
mod tests;
mod world;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use rayon::prelude::*;

use crate::{rows::Row, strategy::Strategy};

/// Rivals are steady long before this, and their failures would take most of the running time.
const RIVAL_QUOTA_SECONDS: usize = 3600;

/// Simulates fleets of queue workers against a failing dependency.
#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 104_729)]
    seed: u64,
    /// Also draw the comparison into this SVG file.
    #[arg(long)]
    plot: Option<PathBuf>,
    /// Run only the scenarios whose name contains this.
    #[arg(long, default_value = "")]
    only: String,
    /// Run only this crate, at the reduced scale of the tests.
    #[arg(long)]
    quick: bool,
}

fn main() -> std::io::Result<ExitCode> {
    let options = Options::parse();
    let rivals: &[Strategy] = if options.quick { &[] } else { &Strategy::RIVALS };
    let names: String = rivals.iter().map(|rival| format!(" {} |", rival.name())).collect();
    println!("| Scenario and measure | Target | 1 worker | 10 | 100 |{names}");
    println!("|---|{}", "--:|".repeat(4 + rivals.len()));
    let mut all_met = true;
    for row in rows::rows(options.seed)
        .iter()
        .filter(|row| row.name.contains(&options.only))
    {
        let seconds = if options.quick {
            row.quick_seconds
        } else {
            row.world.seconds
        };
        all_met &= print_row(row, rivals, seconds, options.seed);
    }
    if let Some(path) = options.plot {
        std::fs::write(path, plot::svg(options.seed))?;
    }
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns whether the crate met every target. Misses, its own and its rivals', are marked.
fn print_row(row: &Row, rivals: &[Strategy], seconds: usize, seed: u64) -> bool {
    let ours = [1, 10, 100].map(|fleet| (Strategy::Backpressure, fleet, seconds));
    let rival_fleet = if row.fleets.contains(&10) { 10 } else { 1 };
    let rival_seconds = if row.world.quota.is_some() {
        RIVAL_QUOTA_SECONDS
    } else {
        seconds
    };
    let runs: Vec<_> = ours
        .into_iter()
        .chain(rivals.iter().map(|&rival| (rival, rival_fleet, rival_seconds)))
        .collect();
    let columns: Vec<Option<Vec<f64>>> = runs
        .par_iter()
        .map(|&(strategy, fleet, seconds)| {
            row.fleets
                .contains(&fleet)
                .then(|| row.run(strategy, fleet, seconds, seed))
        })
        .collect();
    println!("| **{}** |", row.name);
    let mut all_met = true;
    for (index, measure) in row.measures.iter().enumerate() {
        print!("| {} | {} |", measure.name, measure.target);
        for (column, (strategy, ..)) in columns.iter().zip(&runs) {
            let Some(value) = column.as_ref().map(|values| values[index]) else {
                print!(" |");
                continue;
            };
            let is_met = measure.target.is_met_by(value);
            all_met &= is_met || *strategy != Strategy::Backpressure;
            let figure = if value.is_finite() {
                format!("{value:.*}", measure.decimals)
            } else {
                "never".into()
            };
            print!(" {figure}{} |", if is_met { "" } else { " ✗" });
        }
        println!();
    }
    all_met
}
