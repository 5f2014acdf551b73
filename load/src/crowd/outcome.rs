//! What a measurement finds.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::check::Faults;

/// What is timed, always from when it was due.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// A question, until a viewer has it.
    Delivery,
    /// A vote, until a sampled screen counts it.
    Tally,
    /// A join, until the newcomer holds a snapshot.
    Join,
    /// A redial, until the viewer holds all that was asked before it.
    CatchUp,
    Ask,
    Vote,
    Answer,
    React,
    Moderate,
    Refresh,
    /// How long work waited inside the simulator, which adds to the other delays.
    OwnDelay,
}

impl Measure {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Delivery => "question to screen",
            Self::Tally => "vote to screen",
            Self::Join => "join to snapshot",
            Self::CatchUp => "redial to caught up",
            Self::Ask => "ask acknowledged",
            Self::Vote => "vote acknowledged",
            Self::Answer => "answer acknowledged",
            Self::React => "reaction acknowledged",
            Self::Moderate => "staff action",
            Self::Refresh => "refresh",
            Self::OwnDelay => "simulator's own delay",
        }
    }
}

/// A distribution of delays.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Latency {
    pub count: u64,
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p99_ms: f64,
    pub p999_ms: f64,
    pub max_ms: f64,
}

/// One second of a measurement.
#[derive(Clone, Debug, Serialize)]
pub struct Second {
    pub at_seconds: f64,
    pub connected: usize,
    pub own_cpu: f64,
    pub latency: BTreeMap<Measure, Latency>,
}

/// Things that happened and are not faults.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Counts {
    pub bytes_received: u64,
    pub reconnects: u64,
    /// Snapshots that came to a live stream in place of events.
    pub snapshots_instead: u64,
    /// Deliveries that never happened because a snapshot rightly left the question out.
    pub skipped: u64,
    pub retries: u64,
    /// Requests that waited for a free connection.
    pub queued: u64,
}

/// The result of one measurement.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub seconds: f64,
    pub faults: Faults,
    pub counts: Counts,
    pub latency: BTreeMap<Measure, Latency>,
    /// The share of one core that the simulator used.
    pub own_cpu: f64,
    /// Why the simulator, and not the server, may have set these figures.
    pub own_limit: Option<String>,
    pub timeline: Vec<Second>,
}

impl Outcome {
    /// The delays of one kind; all zero if there were none.
    pub fn of(&self, measure: Measure) -> Latency {
        self.latency.get(&measure).cloned().unwrap_or_default()
    }
}
