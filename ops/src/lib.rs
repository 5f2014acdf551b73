//! What Plenum's servers share: the admin listener, logs and traces, secrets and tokens, the link's encryption, and
//! starting and stopping.

mod admin;
mod backoff;
mod keyring;
pub mod link;
mod link_certificates;
mod occasionally;
mod process;
pub mod secrets;
mod telemetry;
pub mod trace;

pub use admin::{Admin, Health, latency_histogram};
pub use backoff::backoff;
pub use keyring::{Keyring, Token};
pub use link_certificates::LinkTls;
pub use occasionally::Occasionally;
pub use process::{Completions, bind, exit, parse_flags, raise_open_file_limit, serve};
pub use telemetry::TelemetryOptions;
