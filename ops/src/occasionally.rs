//! Keeps a failure that every request meets from filling the log.

use std::sync::Mutex;
use std::time::{Duration, Instant};

const GAP: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub struct Occasionally(Mutex<Option<Instant>>);

impl Occasionally {
    /// True the first time, and then once in a while.
    pub fn is_due(&self) -> bool {
        let Ok(mut last) = self.0.try_lock() else { return false };
        let due = last.is_none_or(|at| at.elapsed() > GAP);
        if due {
            *last = Some(Instant::now());
        }
        due
    }
}
