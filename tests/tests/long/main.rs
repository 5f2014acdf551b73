//! Soaks, and runs that need the machine to themselves. `tests/run --long` runs them one at a time.

mod backpressure;
mod churn;
mod overload;
mod random_faults;

/// A number from the environment, to repeat or shorten a run.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
