//! How far a backup or restore has come, on standard error: one line that changes on a terminal, and a few in a log.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use plenum_api::text::printable;

const TERMINAL_INTERVAL: Duration = Duration::from_millis(100);
const LOG_INTERVAL: Duration = Duration::from_secs(5);
const CLEAR_LINE: &str = "\r\x1b[K";

pub(super) struct Progress {
    activity: &'static str,
    total: Option<u64>,
    sessions: u64,
    bytes: u64,
    is_terminal: bool,
    shown_at: Instant,
}

impl Progress {
    pub(super) fn start(activity: &'static str, total: Option<u64>) -> Self {
        let mut progress = Self {
            activity,
            total,
            sessions: 0,
            bytes: 0,
            is_terminal: io::stderr().is_terminal(),
            shown_at: Instant::now(),
        };
        progress.show();
        progress
    }

    /// Counts one session.
    pub(super) fn advance(&mut self, bytes: u64) {
        self.sessions += 1;
        self.bytes += bytes;
        let interval = if self.is_terminal {
            TERMINAL_INTERVAL
        } else {
            LOG_INTERVAL
        };
        if self.shown_at.elapsed() >= interval {
            self.show();
        }
    }

    /// Prints a line that stays.
    pub(super) fn note(&self, line: &str) {
        self.clear();
        say(&format!("{}\n", printable(line)));
    }

    fn show(&mut self) {
        let of_total = self.total.map(|total| format!(" of {total}")).unwrap_or_default();
        let megabytes = self.bytes as f64 / 1e6;
        let line = format!(
            "{}: {}{of_total} sessions, {megabytes:.1} MB",
            self.activity, self.sessions
        );
        if self.is_terminal {
            say(&format!("{CLEAR_LINE}{line}"));
        } else {
            say(&format!("{line}\n"));
        }
        self.shown_at = Instant::now();
    }

    fn clear(&self) {
        if self.is_terminal {
            say(CLEAR_LINE);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

/// A closed standard error is no reason to abandon the work.
fn say(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
