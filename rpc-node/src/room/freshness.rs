//! How far a room can trust its copy of the session.

use std::time::Duration;

use plenum_api::{Problem, SessionId};
use rand::Rng;
use tokio::time::Instant;

use crate::store::{StoreError, no_answer};

const SHORTEST_RETRY: Duration = Duration::from_millis(40);
/// While someone waits for an answer.
const LONGEST_URGENT_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) enum Freshness {
    /// The store had nothing more, and nothing has suggested otherwise since.
    Confirmed { at: Instant },
    /// The store may hold entries that the room lacks.
    Doubtful,
    /// The same, and the store is left alone for a while.
    Failed(Failure),
}

#[derive(Debug)]
pub(super) struct Failure {
    error: StoreError,
    /// Whether the session has met a panic since it was last loaded.
    has_panicked: bool,
    in_a_row: u32,
    at: Instant,
    retry_at: Instant,
}

impl Freshness {
    pub(super) fn is_confirmed(&self) -> bool {
        matches!(self, Self::Confirmed { .. })
    }

    pub(super) fn error(&self) -> Option<&StoreError> {
        self.failure().map(|failure| &failure.error)
    }

    pub(super) fn retry_at(&self) -> Option<Instant> {
        self.failure().map(|failure| failure.retry_at)
    }

    /// What to tell a caller who can't be served for want of the store.
    pub(super) fn problem(&self, session: SessionId) -> Problem {
        self.error().map_or_else(no_answer, |error| error.to_problem(session))
    }

    pub(super) fn doubt(&mut self) {
        if self.is_confirmed() {
            *self = Self::Doubtful;
        }
    }

    pub(super) fn doubt_if_older(&mut self, age: Duration, now: Instant) {
        if matches!(self, Self::Confirmed { at } if now - *at > age) {
            *self = Self::Doubtful;
        }
    }

    pub(super) fn fail(&mut self, error: StoreError, now: Instant, rng: &mut impl Rng) {
        let has_panicked = self.failure().is_some_and(|failure| failure.has_panicked);
        let in_a_row = self.failure().map_or(0, |failure| failure.in_a_row) + 1;
        let delay = plenum_ops::backoff(in_a_row, SHORTEST_RETRY..=LONGEST_RETRY, rng);
        *self = Self::Failed(Failure {
            error,
            has_panicked,
            in_a_row,
            at: now,
            retry_at: now + delay,
        });
    }

    pub(super) fn after_panic(now: Instant) -> Self {
        Self::Failed(Failure {
            error: StoreError::Unknown("the room panicked".into()),
            has_panicked: true,
            in_a_row: 1,
            at: now,
            retry_at: now + SHORTEST_RETRY,
        })
    }

    /// Whether loading the session is likely to go wrong again.
    pub(super) fn is_unreadable(&self) -> bool {
        let is_so = |failure: &Failure| failure.has_panicked || matches!(failure.error, StoreError::Damaged(_));
        self.failure().is_some_and(is_so)
    }

    /// Someone is waiting, so a long backoff is cut short.
    pub(super) fn hasten(&mut self) {
        if let Self::Failed(failure) = self {
            failure.retry_at = failure.retry_at.min(failure.at + LONGEST_URGENT_RETRY);
        }
    }

    fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Confirmed { .. } | Self::Doubtful => None,
        }
    }
}
