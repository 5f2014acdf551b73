//! The rules, one behavior at a time, and then what must hold after any commands.

mod access;
mod keys;
mod listing;
mod log;
mod properties;
mod questions;

use std::collections::HashSet;
use std::mem::discriminant;

use rand::RngExt;
use rand::rngs::StdRng;

use super::testing::{Bench, ask, participant};

fn with_questions(count: u64) -> Bench {
    let mut bench = Bench::new(4, &[]);
    for number in 0..count {
        let text = format!("Question {number}");
        bench.run(participant(number % 4), "", ask(&text)).unwrap();
    }
    bench
}

fn after_random_commands(count: usize, rng: &mut StdRng) -> Bench {
    let mut bench = Bench::new(6, &["--max-idempotency-keys", "20", "--max-session-keys", "60"]);
    for step in 0..count {
        bench.now_ms += rng.random_range(0..500);
        bench.commit(&[bench.random_request(step + 50 > count, rng)]);
    }
    let events = bench.log.iter().flat_map(|(_, entry)| &entry.events);
    let kinds: HashSet<_> = events.flat_map(|event| &event.kind).map(discriminant).collect();
    assert!(kinds.len() >= 10, "the commands were nearly all refused");
    bench
}
