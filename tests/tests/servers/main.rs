//! Each server as an operator meets it: starting, limits, security, storage, background work and telemetry.

mod default_lifetime;
mod formats;
mod jobs;
mod limits;
mod old_invites;
mod panics;
mod printing;
mod security;
mod starting;
mod storage;
mod tallies;
mod telemetry;
