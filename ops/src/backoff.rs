//! How long to leave a failing dependency alone.

use std::ops::RangeInclusive;
use std::time::Duration;

use rand::{Rng, RngExt};

/// Doubles with each failure in a row, within `bounds`. Up to half is taken off, so that those who failed together do
/// not come back together.
pub fn backoff(failures: u32, bounds: RangeInclusive<Duration>, rng: &mut impl Rng) -> Duration {
    let doubled = bounds
        .start()
        .saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
    doubled.min(*bounds.end()).mul_f64(rng.random_range(0.5..=1.0))
}
