//! A rate limit for each key, on governor, with a bound on its keys and a way to give an allowance back.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use governor::clock::{Clock, DefaultClock, Reference};
use governor::nanos::Nanos;
use governor::state::StateStore;
use governor::{Quota, RateLimiter};
use parking_lot::Mutex;
use plenum_api::{ErrorCode, Problem};

/// Past this, those who owe least are forgotten. Refusing newcomers instead would let a flood lock everyone out.
const MOST_KEYS: usize = 500_000;

pub(crate) struct Limiter<K: Hash + Eq + Copy> {
    limiter: RateLimiter<Query<K>, Debts<K>, DefaultClock>,
    debts: Debts<K>,
    started: <DefaultClock as Clock>::Instant,
    quota: Quota,
    refusal: String,
}

/// For each key, the time at which its allowance will be whole again.
#[derive(Clone)]
struct Debts<K>(Arc<Mutex<HashMap<K, Nanos>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Query<K> {
    key: K,
    /// If not, governor decides as usual and its new state is not kept.
    spends: bool,
}

impl<K: Hash + Eq + Copy> Limiter<K> {
    /// `refusal` names the limit to whoever passes it.
    pub(super) fn new(quota: Quota, refusal: String) -> Self {
        let debts = Debts(Arc::default());
        let clock = DefaultClock::default();
        Self {
            limiter: RateLimiter::new(quota, debts.clone(), clock.clone()),
            debts,
            started: clock.now(),
            quota,
            refusal,
        }
    }

    pub(crate) fn take(&self, key: &K) -> Result<(), Problem> {
        self.ask(Query {
            key: *key,
            spends: true,
        })
    }

    /// Whether `take` would succeed.
    pub(crate) fn check(&self, key: &K) -> Result<(), Problem> {
        self.ask(Query {
            key: *key,
            spends: false,
        })
    }

    fn ask(&self, query: Query<K>) -> Result<(), Problem> {
        self.limiter.check_key(&query).map_err(|refused| Problem {
            retry_after: Some(refused.wait_time_from(self.limiter.clock().now())),
            ..ErrorCode::RateLimited.because(self.refusal.clone())
        })
    }

    pub(crate) fn give_back(&self, key: &K) {
        if let Some(whole_at) = self.debts.0.lock().get_mut(key) {
            *whole_at = whole_at.saturating_sub(self.quota.replenish_interval().into());
        }
    }

    /// Forgets those whose allowance is whole.
    pub(super) fn tidy(&self) {
        let now = Reference::duration_since(&self.limiter.clock().now(), self.started);
        let mut debts = self.debts.0.lock();
        debts.retain(|_, whole_at| *whole_at > now);
        debts.shrink_to_fit();
    }
}

impl<K: Hash + Eq + Copy> StateStore for Debts<K> {
    type Key = Query<K>;

    fn measure_and_replace<T, F, E>(&self, query: &Query<K>, measure: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        let mut debts = self.0.lock();
        let (outcome, whole_at) = measure(debts.get(&query.key).copied())?;
        if query.spends {
            debts.insert(query.key, whole_at);
        }
        if debts.len() > MOST_KEYS {
            let mut times: Vec<_> = debts.values().copied().collect();
            let median = *times.select_nth_unstable(MOST_KEYS / 2).1;
            debts.retain(|_, whole_at| *whole_at > median);
        }
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;
    use std::time::Duration;

    use super::*;

    fn three_an_hour() -> Limiter<usize> {
        let three = NonZeroU32::new(3).unwrap();
        Limiter::new(Quota::per_hour(three), "three an hour".into())
    }

    #[test]
    fn checking_takes_nothing_and_giving_back_restores_one() {
        let limiter = three_an_hour();
        for _ in 0..3 {
            assert_eq!((limiter.check(&1), limiter.take(&1)), (Ok(()), Ok(())));
        }
        assert!(limiter.check(&1).is_err() && limiter.check(&2).is_ok());
        assert!(limiter.take(&1).unwrap_err().retry_after.unwrap() > Duration::from_secs(1100));
        limiter.give_back(&1);
        limiter.tidy();
        assert!(limiter.take(&1).is_ok() && limiter.take(&1).is_err());
    }

    #[test]
    fn a_flood_of_keys_is_bounded_and_frees_no_heavy_user() {
        let limiter = three_an_hour();
        while limiter.take(&0).is_ok() {}
        (1..MOST_KEYS + 10).for_each(|key| limiter.take(&key).unwrap());
        assert!(limiter.debts.0.lock().len() <= MOST_KEYS);
        assert!(limiter.take(&0).is_err());
    }
}
