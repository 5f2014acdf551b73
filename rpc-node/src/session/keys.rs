//! The idempotency keys that a session remembers, within a bound for each caller and one for the session.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use imbl::OrdMap;
use itertools::Itertools;
use plenum_proto::log::KeyUse;
use plenum_proto::log::event::Kind;
use plenum_proto::{Key, Subject};

use super::Limits;

/// Longer than a gateway goes on retrying.
const MADE_KEY_LIFETIME_MS: i64 = 60_000;
/// More than the calls that a few gateways can have waiting on one session, which are all that they would retry.
const MOST_MADE_KEYS: usize = 50_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Keys {
    /// Apart, so that no flood makes the session forget staff's.
    audience: Pool,
    staff: Pool,
    /// Keys that a gateway made. They start with the time, so the oldest comes first.
    made: OrdMap<(u64, u64), Used>,
}

/// A key, and what its command made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Used {
    key: (u64, u64),
    pub(super) fingerprint: u64,
    pub(super) result: u64,
    at_ms: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Pool {
    /// Each caller's keys, the oldest first.
    by_caller: OrdMap<Subject, Arc<VecDeque<Used>>>,
    len: usize,
}

impl Keys {
    pub(super) fn find(&self, caller: Subject, key: Key) -> Option<&Used> {
        let wanted = (key.high, key.low);
        if key.made {
            return self.made.get(&wanted);
        }
        let theirs = self
            .audience
            .by_caller
            .get(&caller)
            .or_else(|| self.staff.by_caller.get(&caller))?;
        theirs.iter().rfind(|used| used.key == wanted)
    }

    pub(super) fn remember(&mut self, stored: KeyUse, is_participant: bool, limits: &Limits) {
        let key = stored.key.unwrap_or_default();
        let used = Used {
            key: (key.high, key.low),
            fingerprint: stored.fingerprint,
            result: stored.result,
            at_ms: stored.at_ms,
        };
        if key.made {
            self.made.insert(used.key, used);
            self.forget_made_while(|made, _| made > MOST_MADE_KEYS);
            return;
        }
        let pool = if is_participant {
            &mut self.audience
        } else {
            &mut self.staff
        };
        pool.add(Subject(stored.caller), used, limits);
    }

    pub(super) fn forget_lapsed(&mut self, now_ms: i64) {
        self.forget_made_while(|_, oldest| oldest.at_ms < now_ms.saturating_sub(MADE_KEY_LIFETIME_MS));
    }

    pub(super) fn forget_participant(&mut self, participant: Subject) {
        self.audience.forget_oldest(participant, usize::MAX);
    }

    pub(super) fn len(&self) -> usize {
        self.audience.len + self.staff.len + self.made.len()
    }

    pub(super) fn as_events(&self) -> impl Iterator<Item = Kind> {
        let callers = self.audience.by_caller.iter().chain(&self.staff.by_caller);
        let given = callers.flat_map(|(caller, keys)| keys.iter().map(|used| used.as_event(*caller, false)));
        given.chain(self.made.values().map(|used| used.as_event(Subject::NOBODY, true)))
    }

    /// `is_surplus` is given the number of made keys, and the oldest.
    fn forget_made_while(&mut self, is_surplus: impl Fn(usize, &Used) -> bool) {
        while let Some(&(key, oldest)) = self.made.get_min()
            && is_surplus(self.made.len(), &oldest)
        {
            self.made.remove(&key);
        }
    }
}

impl Used {
    fn as_event(&self, caller: Subject, made: bool) -> Kind {
        let (high, low) = self.key;
        Kind::KeyUsed(KeyUse {
            caller: caller.0,
            key: Some(Key { high, low, made }),
            fingerprint: self.fingerprint,
            result: self.result,
            at_ms: self.at_ms,
        })
    }
}

impl Pool {
    fn add(&mut self, caller: Subject, used: Used, limits: &Limits) {
        let theirs = self
            .by_caller
            .entry(caller)
            .or_insert_with(|| VecDeque::with_capacity(1).into());
        Arc::make_mut(theirs).push_back(used);
        self.len += 1;
        if theirs.len() > limits.max_idempotency_keys {
            self.forget_oldest(caller, 1);
        }
        if self.len > limits.max_session_keys {
            // A tenth at a time, which makes the search cheap for each key.
            self.forget_from_the_largest(self.len.div_ceil(10));
        }
    }

    /// Those who hold the most lose their oldest, so a flood pushes out its own keys before anyone else's.
    fn forget_from_the_largest(&mut self, count: usize) {
        let mut ranked = Vec::with_capacity(self.len);
        for (caller, keys) in &self.by_caller {
            let newest_first = keys.iter().rev().enumerate();
            ranked.extend(newest_first.map(|(newer, used)| (Reverse(newer), used.at_ms, *caller)));
        }
        ranked.select_nth_unstable(count - 1);
        let losses = ranked[..count].iter().counts_by(|(_, _, caller)| *caller);
        for (caller, lost) in losses {
            self.forget_oldest(caller, lost);
        }
    }

    fn forget_oldest(&mut self, caller: Subject, count: usize) {
        let Some(theirs) = self.by_caller.get_mut(&caller) else {
            return;
        };
        self.len -= count.min(theirs.len());
        if count >= theirs.len() {
            self.by_caller.remove(&caller);
            return;
        }
        let theirs = Arc::make_mut(theirs);
        theirs.drain(..count);
        theirs.shrink_to(theirs.len() * 2);
    }
}
