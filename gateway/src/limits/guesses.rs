//! Slows those who guess at a secret, and lets the others at their address in by proof of work.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use foldhash::HashMap;
use governor::Quota;
use parking_lot::Mutex;
use plenum_api::{Challenge, ErrorCode, Problem, SessionId, now_ms};
use plenum_ops::Keyring;

use super::Limiter;
use crate::options::Limits;

/// About a million hashes.
const BITS: u32 = 16;
const COUNT: u32 = 16;
const CHALLENGE_LIFETIME_MS: i64 = 2 * 60 * 1000;
const TAG: usize = 8;
/// Work is cheap for a server, so wrong guesses that come with a proof have a limit too.
const PROVEN_PER_SECOND: NonZeroU32 = NonZeroU32::new(5).expect("it is not 0");
const PROVEN_BURST: NonZeroU32 = NonZeroU32::new(100).expect("it is not 0");

/// What can be guessed. An address has an allowance for each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Secret {
    Code,
    Invite,
    /// An invite that the fleet made is no guess, but it is wrong once its session has gone.
    InviteOf(SessionId),
    PasscodeOf(SessionId),
    ApiKey,
}

pub(crate) struct Guesses {
    free: Limiter<(IpAddr, Secret)>,
    proven: Limiter<IpAddr>,
    /// The challenges that have been answered, and when each lapses.
    spent: Mutex<HashMap<Vec<u8>, i64>>,
    keyring: Arc<Keyring>,
}

/// Whoever sent one request.
pub(crate) struct Guesser {
    guesses: Arc<Guesses>,
    pub(crate) address: IpAddr,
    has_proof: bool,
}

impl Guesses {
    pub(super) fn new(limits: &Limits, keyring: Arc<Keyring>) -> Self {
        let burst = limits.wrong_guesses;
        let later = limits.wrong_guesses_per_minute;
        let refusal =
            format!("Too many wrong guesses came from your network: the limit is {burst}, then {later} a minute.");
        Self {
            free: Limiter::new(Quota::per_minute(later).allow_burst(burst), refusal.clone()),
            proven: Limiter::new(Quota::per_second(PROVEN_PER_SECOND).allow_burst(PROVEN_BURST), refusal),
            spent: Mutex::default(),
            keyring,
        }
    }

    /// This spends `proof`.
    pub(crate) fn guesser(self: &Arc<Self>, address: IpAddr, proof: Option<&str>) -> Guesser {
        Guesser {
            guesses: self.clone(),
            address,
            has_proof: proof.and_then(|proof| self.spend(address, proof)).is_some(),
        }
    }

    pub(super) fn tidy(&self) {
        self.free.tidy();
        self.proven.tidy();
        let now_ms = now_ms();
        self.spent.lock().retain(|_, lapses_ms| *lapses_ms > now_ms);
    }

    /// Its token holds when it lapses, a nonce and a tag, so that any gateway can check it.
    fn challenge(&self, address: IpAddr) -> Challenge {
        let mut token = (now_ms() + CHALLENGE_LIFETIME_MS).to_be_bytes().to_vec();
        token.extend(rand::random::<[u8; 8]>());
        token.extend(self.keyring.tag::<TAG>(&claim(address, &token)));
        work_for(URL_SAFE_NO_PAD.encode(token))
    }

    fn spend(&self, address: IpAddr, proof: &str) -> Option<()> {
        let (token, numbers) = proof.trim().split_once(':')?;
        let bytes = URL_SAFE_NO_PAD.decode(token).ok()?;
        let (signed, tag) = bytes.split_last_chunk::<TAG>()?;
        let lapses_ms = i64::from_be_bytes(*signed.first_chunk()?);
        let is_valid = self.keyring.accepts::<TAG>(&claim(address, signed), tag)
            && lapses_ms > now_ms()
            && work_for(token.into()).is_solved_by(numbers);
        (is_valid && self.spent.lock().insert(bytes, lapses_ms).is_none()).then_some(())
    }
}

impl Guesser {
    /// Only an outcome that is `wrong` is charged. The limit is checked again after a right one, so that guesses sent
    /// all at once learn no more than guesses sent in turn.
    pub(crate) async fn attempt<T>(
        &self,
        secret: Secret,
        wrong: ErrorCode,
        attempt: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        self.check(secret)?;
        let outcome = attempt.await;
        match &outcome {
            Err(problem) if problem.code == wrong => self.charge(secret)?,
            _ => self.check(secret)?,
        }
        outcome
    }

    fn check(&self, secret: Secret) -> Result<(), Problem> {
        let free = self.guesses.free.check(&(self.address, secret));
        self.or_by_proof(free, Limiter::check)
    }

    fn charge(&self, secret: Secret) -> Result<(), Problem> {
        let free = self.guesses.free.take(&(self.address, secret));
        self.or_by_proof(free, Limiter::take)
    }

    fn or_by_proof(
        &self,
        free: Result<(), Problem>,
        ask: fn(&Limiter<IpAddr>, &IpAddr) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let allowed = match free {
            Err(_) if self.has_proof => ask(&self.guesses.proven, &self.address),
            free => free,
        };
        allowed.map_err(|problem| Problem {
            challenge: Some(Box::new(self.guesses.challenge(self.address))),
            ..problem
        })
    }
}

fn work_for(token: String) -> Challenge {
    Challenge {
        token,
        bits: BITS,
        count: COUNT,
    }
}

fn claim(address: IpAddr, signed: &[u8]) -> Vec<u8> {
    [format!("plenum challenge {address} ").as_bytes(), signed].concat()
}
