//! The tokio worker, on a paused clock.

#[path = "../../examples/quota/bucket.rs"]
mod bucket;
mod dead_letters;
mod lifecycle;
#[path = "../../examples/quota/memory_queue.rs"]
mod memory_queue;
mod rig;
mod speed;
