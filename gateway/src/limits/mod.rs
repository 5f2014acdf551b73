//! What each caller may ask of this gateway, and what the gateway sheds when all of them together ask too much.

mod limiter;
mod pressure;

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use governor::Quota;
use plenum_proto::{Role, SessionId};

pub(crate) use limiter::Limiter;
pub(crate) use pressure::{Pressure, Priority};

use crate::options::Limits;

const TIDY: Duration = Duration::from_secs(5);

/// Callers are told apart by their token's subject, which is random, and strangers by their address.
pub(crate) struct Allowances {
    pub(crate) asks: Limiter<u64>,
    requests: Limiter<u64>,
    staff: Limiter<u64>,
    /// Retries and refused questions spend none of an allowance, so they have this one to bound them.
    pub(crate) fruitless: Limiter<u64>,
    pub(crate) joins: Limiter<IpAddr>,
    pub(crate) wrong_codes: Limiter<IpAddr>,
    pub(crate) wrong_passcodes: Limiter<(IpAddr, SessionId)>,
}

impl Allowances {
    pub(crate) fn new(limits: &Limits) -> Self {
        let asks = limits.asks_per_minute;
        let (guesses, later) = (limits.wrong_guesses, limits.wrong_guesses_per_minute);
        let guessing = |what| {
            format!("Too many wrong {what} came from your network: the limit is {guesses}, then {later} a minute.")
        };
        Self {
            asks: Limiter::new(
                Quota::per_minute(asks),
                asks,
                format!("The limit is {asks} questions a minute."),
            ),
            requests: per_second(limits.requests_per_second, 5, "requests"),
            staff: per_second(limits.staff_requests_per_second, 5, "requests"),
            fruitless: per_second(limits.requests_per_second, 50, "retries"),
            joins: per_second(limits.joins_per_second, 10, "joins from one address"),
            wrong_codes: Limiter::new(
                Quota::per_minute(later),
                guesses,
                guessing("codes") + " The QR code and link still work.",
            ),
            wrong_passcodes: Limiter::new(Quota::per_minute(later), guesses, guessing("passcodes")),
        }
    }

    pub(crate) fn requests_of(&self, role: Role) -> &Limiter<u64> {
        if role.is_staff() || role == Role::Creator {
            &self.staff
        } else {
            &self.requests
        }
    }

    pub(crate) async fn tidy_for_ever(&self) {
        loop {
            tokio::time::sleep(TIDY).await;
            [&self.asks, &self.requests, &self.staff, &self.fruitless]
                .into_iter()
                .for_each(Limiter::tidy);
            [&self.joins, &self.wrong_codes].into_iter().for_each(Limiter::tidy);
            self.wrong_passcodes.tidy();
        }
    }
}

fn per_second<K: std::hash::Hash + Eq + Clone>(rate: NonZeroU32, seconds_of_burst: u32, what: &str) -> Limiter<K> {
    let burst = rate.saturating_mul(NonZeroU32::MIN.saturating_add(seconds_of_burst - 1));
    Limiter::new(
        Quota::per_second(rate),
        burst,
        format!("The limit is {rate} {what} a second, in bursts of {burst}."),
    )
}
