//! Each server as an operator meets it: starting, limits, security, storage, background work and telemetry.

mod formats;
mod jobs;
mod limits;
mod security;
mod starting;
mod storage;
mod telemetry;
