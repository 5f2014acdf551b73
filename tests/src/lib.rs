//! The harness of Plenum's end-to-end and fault tests: real processes, on loopback.
//!
//! Each process gets a loopback address of its own, so tests run side by side and a restart keeps its port.

pub mod certificates;
pub mod deployment;
pub mod dns;
pub mod process;
pub mod receiver;
pub mod redis;
pub mod relay;
pub mod session;
mod steps;
pub mod traffic;
pub mod viewer;

use std::time::{Duration, Instant};

pub use deployment::{AllInOne, Fleet};
pub use plenum_client::{Client, Error, Method};
pub use serde_json::{Value, json};
pub use session::{Member, Session};
pub use viewer::Viewer;

/// How long a test waits for something that should happen at once, on a machine that may be busy.
pub const PATIENCE: Duration = Duration::from_secs(20);

pub async fn until(what: &str, condition: impl AsyncFnMut() -> bool) {
    within(PATIENCE, what, condition).await;
}

/// Returns how long it took.
pub async fn within(limit: Duration, what: &str, mut condition: impl AsyncFnMut() -> bool) -> Duration {
    let started = Instant::now();
    while !condition().await {
        assert!(started.elapsed() < limit, "waited {limit:?} until {what}");
        // A long wait looks less often, so that it does not load what it waits for.
        tokio::time::sleep(Duration::from_millis(10) + started.elapsed() / 50).await;
    }
    started.elapsed()
}

pub async fn pause(milliseconds: u64) {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
}

pub fn text(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is no string"))
        .to_owned()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// A refusal as "status code", or "ok".
pub fn outcome<T>(result: &Result<T, Error>) -> String {
    match result {
        Ok(_) => "ok".into(),
        Err(Error::Refused { status, code, .. }) => format!("{status} {code}"),
        Err(error) => format!("{error:?}"),
    }
}
