//! One monotonic clock in whole microseconds, small enough to store and subtract for every delivery.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

/// Microseconds since the clock was first read.
pub use plenum_api::check::Micros;

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The present moment.
pub fn now() -> Micros {
    micros(ORIGIN.elapsed())
}

/// A span in the clock's unit.
pub fn micros(span: Duration) -> Micros {
    span.as_micros() as Micros
}

/// The seconds since `start`.
pub fn seconds_since(start: Micros) -> f64 {
    now().saturating_sub(start) as f64 / 1e6
}

pub(crate) async fn sleep_until(moment: Micros) {
    tokio::time::sleep_until((*ORIGIN + Duration::from_micros(moment)).into()).await;
}

/// Waits until `condition` holds, for at most `patience`, and says whether it did.
pub async fn eventually(patience: Duration, mut condition: impl AsyncFnMut() -> bool) -> bool {
    let deadline = now() + micros(patience);
    while !condition().await {
        if now() >= deadline {
            return false;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    true
}
