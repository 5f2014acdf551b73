//! Finds a fleet's nodes, by a fixed list or by DNS, and ranks them for a key.
//!
//! This crate only says which nodes exist. Whether one is alive is for whoever connects to it to find out.

mod ranking;
mod source;
mod watch;

pub use ranking::score;
pub use source::{Source, SourceError};
pub use watch::{Discovery, NodeSet};
