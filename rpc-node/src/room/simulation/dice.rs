//! The one source of chance, and a count of the faults that it caused.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;

macro_rules! faults {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Faults, and other rare turns that a run must take to prove anything.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Fault {
            $($(#[$doc])* $name,)*
        }

        impl Fault {
            pub(super) const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

faults! {
    /// A request fails, and the store never sees it.
    LostRequest,
    LostReply,
    /// An append fails, and is written later.
    LateWrite,
    Refusal,
    /// One node can't reach the store for seconds.
    Outage,
    SlowStore,
    Conflict,
    LostBell,
    /// One rings with nothing new, as when it was slower than a read.
    LateBell,
    LostChore,
    Trim,
    /// A room saves one of its own.
    Snapshot,
    /// A read finds that the log no longer holds its cursor.
    Divergence,
    RollBack,
    HeldVerdict,
    /// A room is abandoned, as after a panic.
    Crash,
    FullLink,
    SilentLink,
    /// A gateway sends a call again without waiting for the reply.
    Impatience,
    StreamMove,
    StreamEnd,
    Reset,
    ClientMove,
    /// A client goes on from its cursor, with no snapshot.
    Resume,
    Expulsion,
}

pub(super) struct Dice {
    pub(super) rng: StdRng,
    pub(super) is_stormy: bool,
    pub(super) counts: HashMap<Fault, u32>,
    /// Each run is spared some kinds, since one fault often hides the harm of another.
    spared: Vec<Fault>,
}

impl Dice {
    pub(super) fn new(mut rng: StdRng) -> Self {
        let spared = Fault::ALL.iter().copied().filter(|_| rng.random_bool(0.25)).collect();
        Self {
            rng,
            is_stormy: false,
            counts: HashMap::new(),
            spared,
        }
    }

    /// Never in a quiet spell.
    pub(super) fn strikes(&mut self, fault: Fault, chance: f64) -> bool {
        let strikes = self.is_stormy && self.chance(chance) && !self.spared.contains(&fault);
        if strikes {
            self.note(fault);
        }
        strikes
    }

    pub(super) fn note(&mut self, fault: Fault) {
        *self.counts.entry(fault).or_default() += 1;
    }

    pub(super) fn chance(&mut self, chance: f64) -> bool {
        self.rng.random_bool(chance)
    }

    pub(super) fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    pub(super) fn millis(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.rng.random_range(range))
    }
}
