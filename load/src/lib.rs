//! Simulated presenters and audiences for Plenum.
//!
//! [`run`] is `plenum load`. The modules are public for the benchmarks, which put other servers through the same
//! client and the same checks. From the bottom: [`net`] moves bytes, [`check`] judges them, a [`crowd`] paces actions and
//! measures, [`plenum`] speaks Plenum's API, a [`scenario`] says who does what, and a [`report`] shows the result.

pub mod clock;
mod command;
pub mod crowd;
pub mod net;
mod options;
pub mod plenum;
pub mod report;
pub mod scenario;

pub use command::{block_on, interruption, run};
pub use options::{Options, Scenario, Transport, parse_rate};
pub use plenum_api::check;
