//! What Plenum's servers share: the admin listener, logs and traces, secrets, and starting and stopping.

mod admin;
mod link_tls;
mod occasionally;
mod process;
pub mod secrets;
mod telemetry;
pub mod trace;

pub use admin::{Admin, Health, latency_histogram};
pub use link_tls::LinkTls;
pub use occasionally::Occasionally;
pub use process::{Completions, bind, exit, parse_flags, raise_open_file_limit, serve};
pub use telemetry::TelemetryOptions;
