//! Under a flood, reads in batches, as a network card coalesces its interrupts. Waking for every packet would cost
//! the simulator more than reading it, and on loopback the server would pay for each wake-up too.

use std::{cell::Cell, time::Duration};

use crate::clock::{self, Micros};

const WINDOW: Micros = 10_000;
/// 50,000 reads a second. Below this, nothing is delayed.
const FLOOD: u32 = 500;
const NAP: Duration = Duration::from_micros(250);

thread_local! {
    static READS: Cell<u32> = const { Cell::new(0) };
    /// When the current window began, and whether the one before it was a flood.
    static LAST: Cell<(Micros, bool)> = const { Cell::new((0, false)) };
}

/// Counts a read from a live stream.
pub(super) fn count_read() {
    READS.set(READS.get().saturating_add(1));
}

/// To be called when the thread has run out of work.
pub(crate) fn before_sleep() {
    let (now, (began, _)) = (clock::now(), LAST.get());
    if now - began >= WINDOW {
        LAST.set((
            now,
            u64::from(READS.take()) * WINDOW >= u64::from(FLOOD) * (now - began),
        ));
    }
    if LAST.get().1 {
        std::thread::sleep(NAP);
    }
}
