//! What several files of this suite need beyond the harness.

pub mod commands;
pub mod disk;
pub mod files;
pub mod namespace;
pub mod servers;
pub mod sessions;
pub mod tap;
