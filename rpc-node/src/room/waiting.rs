//! What has reached a room, and is not yet done.

use std::collections::VecDeque;

use plenum_api::{Problem, QuestionId, Verdict};
use tokio::time::Instant;

use super::{Call, ReturnAddress, StreamRequest};

pub(super) struct Waiting {
    pub(super) reads: VecDeque<Call>,
    pub(super) writes: VecDeque<Call>,
    pub(super) stream_requests: VecDeque<(ReturnAddress, StreamRequest)>,
    /// Left in the store by a classifier's worker, to go into the next entry.
    pub(super) verdicts: Vec<(QuestionId, Verdict)>,
    /// An erasure that the store has been asked for, and has not confirmed.
    pub(super) erasure: Option<Call>,
    /// Whether a bell has rung since the store last confirmed the room, or failed.
    pub(super) bell: bool,
    /// No entry is drafted before then, so that a rival node can write.
    pub(super) yielding_until: Option<Instant>,
    pub(super) last_arrival: Instant,
}

impl Waiting {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            reads: VecDeque::new(),
            writes: VecDeque::new(),
            stream_requests: VecDeque::new(),
            verdicts: Vec::new(),
            erasure: None,
            bell: false,
            yielding_until: None,
            last_arrival: now,
        }
    }

    pub(super) fn has_readers(&self) -> bool {
        !self.reads.is_empty() || !self.stream_requests.is_empty()
    }

    pub(super) fn has_writes(&self) -> bool {
        !self.writes.is_empty() || !self.verdicts.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_readers() && !self.has_writes() && self.erasure.is_none() && !self.bell
    }

    /// Refuses the calls for which `is_refused` holds.
    pub(super) fn refuse(&mut self, problem: impl Fn() -> Problem, is_refused: impl Fn(&Call) -> bool) {
        for calls in [&mut self.reads, &mut self.writes] {
            if !calls.iter().any(&is_refused) {
                continue;
            }
            for call in std::mem::take(calls) {
                if is_refused(&call) {
                    call.refuse(problem());
                } else {
                    calls.push_back(call);
                }
            }
        }
    }
}
