//! Every rate limit. Callers are told apart by their token's subject, which is random, and strangers by their address.

use std::hash::Hash;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::Quota;
use plenum_api::Role;
use plenum_ops::Keyring;
use plenum_proto::Subject;
use plenum_proto::actions::Allowance;

use super::Limiter;
use super::guesses::Guesses;
use crate::options::Limits;

const TIDY: Duration = Duration::from_secs(5);

pub(crate) struct Allowances {
    asks: Limiter<Subject>,
    requests: Limiter<Subject>,
    staff: Limiter<Subject>,
    /// Retries and refused questions spend none of an allowance, so they have this one to bound them.
    pub(crate) retries: Limiter<Subject>,
    pub(crate) joins: Limiter<IpAddr>,
    pub(crate) guesses: Arc<Guesses>,
}

impl Allowances {
    pub(crate) fn new(limits: &Limits, keyring: Arc<Keyring>) -> Self {
        let asks = limits.asks_per_minute;
        Self {
            asks: Limiter::new(
                Quota::per_minute(asks),
                format!("The limit is {asks} questions a minute."),
            ),
            requests: per_second(limits.requests_per_second, 5, "requests"),
            staff: per_second(limits.staff_requests_per_second, 5, "requests"),
            retries: per_second(limits.requests_per_second, 50, "retries"),
            joins: per_second(limits.joins_per_second, 10, "joins from one address"),
            guesses: Arc::new(Guesses::new(limits, keyring)),
        }
    }

    pub(crate) fn of(&self, role: Role, allowance: Allowance) -> &Limiter<Subject> {
        match allowance {
            _ if role.is_staff() || role == Role::Creator => &self.staff,
            Allowance::Asks => &self.asks,
            Allowance::Requests => &self.requests,
        }
    }

    pub(crate) async fn tidy_for_ever(&self) {
        loop {
            tokio::time::sleep(TIDY).await;
            for limiter in [&self.asks, &self.requests, &self.staff, &self.retries] {
                limiter.tidy();
            }
            self.joins.tidy();
            self.guesses.tidy();
        }
    }
}

fn per_second<K: Hash + Eq + Copy>(rate: NonZeroU32, seconds_of_burst: u32, what: &str) -> Limiter<K> {
    let burst = rate.saturating_mul(NonZeroU32::MIN.saturating_add(seconds_of_burst - 1));
    let refusal = format!("The limit is {rate} {what} a second, in bursts of {burst}.");
    Limiter::new(Quota::per_second(rate).allow_burst(burst), refusal)
}
