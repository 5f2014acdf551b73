//! The idempotency keys that a session remembers.

use imbl::OrdMap;
use plenum_proto::log::{Key, KeyUse};

/// Longer than a gateway goes on retrying.
const MADE_KEY_LIFETIME_MS: i64 = 60_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Keys {
    /// Callers' own keys, by (caller, key).
    given: OrdMap<(u64, u64, u64), KeyUse>,
    /// The same keys by (caller, the caller's count of keys so far), to forget the oldest.
    given_in_order: OrdMap<(u64, u64), (u64, u64)>,
    /// Keys that a gateway made. They start with the time, so the oldest comes first.
    made: OrdMap<(u64, u64), KeyUse>,
}

impl Keys {
    pub(super) fn find(&self, caller: u64, key: Key) -> Option<&KeyUse> {
        if key.made {
            self.made.get(&(key.high, key.low))
        } else {
            self.given.get(&(caller, key.high, key.low))
        }
    }

    pub(super) fn remember(&mut self, used: KeyUse, keep_per_caller: usize) {
        let (caller, key) = (used.caller, used.key.unwrap_or_default());
        if key.made {
            self.made.insert((key.high, key.low), used);
            return;
        }
        let theirs = (caller, 0)..=(caller, u64::MAX);
        let count = self
            .given_in_order
            .range(theirs)
            .next_back()
            .map_or(0, |((_, count), _)| *count)
            + 1;
        self.given.insert((caller, key.high, key.low), used);
        self.given_in_order.insert((caller, count), (key.high, key.low));
        let oldest = count.checked_sub(keep_per_caller as u64);
        if let Some((high, low)) = oldest.and_then(|oldest| self.given_in_order.remove(&(caller, oldest))) {
            self.given.remove(&(caller, high, low));
        }
    }

    pub(super) fn forget_lapsed(&mut self, now_ms: i64) {
        while let Some(&(key, _)) = self
            .made
            .get_min()
            .filter(|(_, used)| used.at_ms + MADE_KEY_LIFETIME_MS < now_ms)
        {
            self.made.remove(&key);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.given.len() + self.made.len()
    }

    /// In an order in which `remember` rebuilds them.
    pub(super) fn iter(&self) -> impl Iterator<Item = &KeyUse> {
        let given = self
            .given_in_order
            .iter()
            .filter_map(|(&(caller, _), &(high, low))| self.given.get(&(caller, high, low)));
        given.chain(self.made.values())
    }
}
