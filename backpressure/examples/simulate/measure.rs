//! A figure that is read off a run, and the target that it must meet.

use std::fmt;

use crate::record::Record;

/// One strategy's run, beside a greedy fleet's run in the same world.
pub(crate) struct Run<'a> {
    pub(crate) fleet: usize,
    pub(crate) record: &'a Record,
    pub(crate) greedy: &'a dyn Fn() -> &'a Record,
}

pub(crate) struct Measure {
    pub(crate) name: &'static str,
    pub(crate) target: Target,
    pub(crate) decimals: usize,
    pub(crate) read: fn(&Run) -> f64,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

impl Measure {
    pub(crate) const fn new(name: &'static str, target: Target, decimals: usize, read: fn(&Run) -> f64) -> Self {
        Self {
            name,
            target,
            decimals,
            read,
        }
    }
}

impl Target {
    pub(crate) fn is_met_by(self, value: f64) -> bool {
        match self {
            Self::AtMost(limit) => value <= limit,
            Self::AtLeast(limit) => value >= limit,
            Self::None => true,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AtMost(0.0) => write!(out, "0"),
            Self::AtMost(limit) => write!(out, "≤ {limit}"),
            Self::AtLeast(limit) => write!(out, "≥ {limit}"),
            Self::None => Ok(()),
        }
    }
}
