//! Each server as an operator meets it: starting, limits, security, storage, background work and telemetry.

mod formats;
mod jobs;
mod limits;
mod security;
mod starting;
mod storage;
mod telemetry;

const WEBHOOK_SECRET: &str = "whsec_c2VjcmV0LWZvci10ZXN0cy1vZi0zMi1ieXRlcy1vay4=";
