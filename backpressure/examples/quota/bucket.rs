//! A stand-in for a service's rate limiter.

use parking_lot::Mutex;
use tokio::time::Instant;

const RATE: f64 = 200.0;
const BURST: f64 = 20.0;

/// Allows 200 requests a second, in bursts of up to 20.
pub(crate) struct Bucket(Mutex<(f64, Instant)>);

impl Bucket {
    pub(crate) fn full() -> Self {
        Self(Mutex::new((BURST, Instant::now())))
    }

    /// The HTTP status of a request made now.
    pub(crate) fn status(&self) -> u16 {
        let (tokens, refilled) = &mut *self.0.lock();
        *tokens = (*tokens + refilled.elapsed().as_secs_f64() * RATE).min(BURST);
        *refilled = Instant::now();
        if *tokens < 1.0 {
            return 429;
        }
        *tokens -= 1.0;
        200
    }
}
