//! The one check for loss, duplicates, order and convergence, as plain functions with no I/O.
//!
//! A [`Ledger`] holds what was sent, a [`Tracker`] what one viewer received, and an [`Audit`] compares the two. [`store`]
//! judges the export. The load simulator feeds these as messages arrive; a [`History`] feeds them a whole recorded run.

mod batch;
mod history;
mod ledger;
pub mod marker;
pub mod store;
mod tracker;

pub use batch::Batch;
pub use history::{History, Seen};
pub use ledger::{Ledger, Rank, RankOf};
use serde::Serialize;
pub use tracker::{Audit, Tracker};

/// A moment on the caller's clock, in microseconds.
pub type Micros = u64;

const EXAMPLES: usize = 8;

/// A way in which a run can go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Something acknowledged is missing from a screen or from the store.
    Lost,
    /// Something arrived, or was stored, more than once.
    Duplicated,
    /// A question arrived after a later one.
    Reordered,
    /// A screen or the store ended in the wrong state, or a message made no sense.
    Diverged,
    /// An action was refused, or never answered.
    Failed,
}

/// How often each [`Fault`] happened, with the first few described.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Faults {
    pub lost: u64,
    pub duplicated: u64,
    pub reordered: u64,
    pub diverged: u64,
    pub failed: u64,
    pub examples: Vec<String>,
}

impl Faults {
    /// Counts a fault. `describe` runs only for the first few of its kind.
    pub fn add(&mut self, fault: Fault, describe: impl FnOnce() -> String) {
        let count = match fault {
            Fault::Lost => &mut self.lost,
            Fault::Duplicated => &mut self.duplicated,
            Fault::Reordered => &mut self.reordered,
            Fault::Diverged => &mut self.diverged,
            Fault::Failed => &mut self.failed,
        };
        *count += 1;
        if *count <= 3 && self.examples.len() < EXAMPLES {
            let example = describe();
            if !self.examples.contains(&example) {
                self.examples.push(example);
            }
        }
    }

    /// Every count, with its name.
    pub fn counts(&self) -> [(&'static str, u64); 5] {
        let Self {
            lost,
            duplicated,
            reordered,
            diverged,
            failed,
            ..
        } = *self;
        [
            ("lost", lost),
            ("duplicated", duplicated),
            ("reordered", reordered),
            ("diverged", diverged),
            ("failed", failed),
        ]
    }

    /// Whether every check passed.
    pub fn is_clean(&self) -> bool {
        self.counts().iter().all(|(_, count)| *count == 0)
    }

    #[cfg(test)]
    fn found(&self) -> Vec<(&'static str, u64)> {
        self.counts().into_iter().filter(|(_, count)| *count > 0).collect()
    }
}
