//! The order of a turn: receive, catch up, serve the readers, commit, and finish.

use std::time::Duration;

use plenum_api::Role;
use plenum_proto::link::downstream;
use tokio::time::Instant;

use super::call::interrupted;
use super::erasing::is_erasure;
use super::io::{Chore, Message, Now, Response, StoreRequest};
use super::{Awaited, Call, Room, StreamRequest, UPKEEP};
use crate::store::{FOLLOWING, StoreError};

/// A room with no stream is let go after this long without a call.
const IDLE: Duration = Duration::from_secs(30);
/// The store's clock decides when a session expires, and it may run a little later than this node's.
const EXPIRY_CHECK: Duration = Duration::from_millis(200);

impl Room {
    /// Only between turns.
    pub(super) fn receive(&mut self, message: Message, now: Now) {
        match message {
            Message::Call(call) => self.receive_call(call, now),
            Message::Stream(address, request) => {
                self.waiting.last_arrival = now.instant;
                if self.viewers.is_unfamiliar(&request, &self.session) {
                    self.freshness.doubt();
                }
                self.waiting.stream_requests.push_back((address, request));
            }
            Message::Bell => {
                self.waiting.bell = true;
                self.freshness.doubt();
            }
            Message::MissedBells => self.freshness.doubt(),
            Message::Upkeep => {
                if self.viewers.has_streams() {
                    self.freshness.doubt_if_older(UPKEEP / 2, now.instant);
                }
                self.chores
                    .extend(self.snapshots.take_ripe(now.instant).map(Chore::SaveSnapshot));
                self.checkpoint.move_to(&self.session);
            }
            Message::Present(present) => self.viewers.note_present(present, now.instant),
            Message::Searched(visibility) => self.viewers.note_searched(visibility),
        }
    }

    fn receive_call(&mut self, call: Call, now: Now) {
        self.waiting.last_arrival = now.instant;
        if !call.request.action.traits().effect.is_read() {
            return self.waiting.writes.push_back(call);
        }
        // A stranger may have joined through another node. An export must not trust to a bell.
        if call.responder.peer().is_none() || self.session.recognize(call.request.caller).is_err() {
            self.freshness.doubt();
        }
        self.waiting.reads.push_back(call);
    }

    /// Each request that this or [`Self::resume`] returns must be answered through `resume`. `None` ends the turn.
    pub(super) fn start_turn(&mut self, now: Now) -> Option<StoreRequest> {
        if self.waiting.has_readers() {
            // Bells stop once a node no longer follows, and can't be relied on to outrun another node's answer.
            self.freshness.doubt_if_older(FOLLOWING - UPKEEP, now.instant);
            if self.viewers.has_other_nodes() {
                self.freshness.doubt();
            }
        }
        if self.session.exists() && self.session.expires_ms() <= now.unix_ms() {
            self.freshness.doubt();
        }
        if !self.waiting.is_empty() {
            self.freshness.hasten();
        }
        self.waiting.yielding_until.take_if(|until| *until <= now.instant);

        let may_ask_store = self.freshness.retry_at().is_none_or(|at| at <= now.instant);
        if self.freshness.is_confirmed() || !may_ask_store || !self.is_needed() {
            return self.serve(now);
        }
        let erasure = self.retry_erasure().or_else(|| self.erase_if_unreadable());
        Some(erasure.unwrap_or_else(|| self.catch_up()))
    }

    pub(super) fn resume(&mut self, response: Response, now: Now) -> Option<StoreRequest> {
        match self.awaited.take()? {
            Awaited::Load(loader) => self.continue_load(loader, response, now),
            Awaited::LaterEntries => self.follow(response, now),
            Awaited::Presence => self.finish_load(response, now),
            Awaited::Commit(draft) => self.finish_commit(*draft, response, now),
            Awaited::ErasureCheck => self.erase_if_current(response, now),
            Awaited::Erasure => self.finish_erasure(response, now),
        }
    }

    /// Goes on once the room is as fresh as it can be.
    pub(super) fn serve(&mut self, now: Now) -> Option<StoreRequest> {
        self.serve_streams();
        self.serve_reads(now);
        self.drop_overdue_calls(now.instant);
        if let Some(request) = self.erase_if_unreadable() {
            return Some(request);
        }
        let may_write = self.freshness.is_confirmed() && self.waiting.yielding_until.is_none();
        if may_write && self.waiting.has_writes() {
            return Some(self.start_erasure(now).unwrap_or_else(|| self.commit(now)));
        }
        self.finish_turn(now)
    }

    pub(super) fn finish_turn(&mut self, now: Now) -> Option<StoreRequest> {
        self.serve_reads(now);
        // Waiting would not help, unlike after an unknown outcome.
        if self
            .freshness
            .error()
            .is_some_and(|error| !matches!(error, StoreError::Unknown(_)))
        {
            let problem = || self.freshness.problem(self.session.id);
            let is_unreadable = self.freshness.is_unreadable();
            self.waiting
                .refuse(problem, |call| !(is_unreadable && is_erasure_by_operator(call)));
        }
        self.drop_overdue_calls(now.instant);
        self.viewers.tick(&self.session, now.instant);
        self.show(now);
        if self.freshness.error().is_none() {
            let last_arrival = self.waiting.last_arrival;
            self.chores
                .extend(self.viewers.share_presence(&self.session, last_arrival, now));
        } else {
            self.waiting.bell = false;
            self.viewers.postpone_presence();
        }
        if !self.waiting.is_empty() {
            self.freshness.hasten();
        }
        None
    }

    fn serve_streams(&mut self) {
        while let Some((address, request)) = self.waiting.stream_requests.pop_front() {
            let may_be_known = !self.session.exists() || self.viewers.is_unfamiliar(&request, &self.session);
            if may_be_known && !self.freshness.is_confirmed() {
                // Rather than refuse someone wrongly, have the gateway ask again.
                self.viewers
                    .end_stream(&address, self.freshness.problem(self.session.id));
            } else {
                self.viewers.serve_stream(address, request, &self.session);
            }
        }
    }

    /// While the store is failing, the audience is still answered, with what its streams show. Staff wait.
    fn serve_reads(&mut self, now: Now) {
        let is_current = self.freshness.is_confirmed() && self.waiting.verdicts.is_empty();
        let is_failing = self.freshness.error().is_some();
        for _ in 0..self.waiting.reads.len() {
            let Some(call) = self.waiting.reads.pop_front() else {
                break;
            };
            let caller = call.request.caller;
            let is_audience = matches!(caller.role(), Role::Participant | Role::Projector);
            if is_current || is_failing && is_audience && self.session.recognize(caller).is_ok() {
                let mut context = self.shared.context(&mut self.rng, now);
                self.viewers.read(call, &self.session, &mut context, now.instant);
            } else {
                self.waiting.reads.push_back(call);
            }
        }
        self.show(now);
    }

    fn show(&mut self, now: Now) {
        let mut context = self.shared.context(&mut self.rng, now);
        self.viewers
            .send_large(&self.session, &mut context, now.instant, &mut self.chores);
    }

    fn drop_overdue_calls(&mut self, now: Instant) {
        let problem = || self.freshness.problem(self.session.id);
        self.waiting.refuse(problem, |call| call.is_overdue(now));
    }

    /// After an unknown outcome the calls wait: catching up will show whether their entry landed, and their keys make
    /// deciding again harmless.
    pub(super) fn fail(&mut self, error: StoreError, now: Now) {
        self.report(&error);
        self.waiting.verdicts.clear();
        self.freshness.fail(error, now.instant, &mut self.rng);
    }

    pub(super) fn report(&self, error: &StoreError) {
        if self.freshness.error().is_none() {
            self.shared.metrics.store_errors.inc();
        }
        if self.shared.store_warnings.is_due() {
            tracing::warn!(session = %self.session.id, %error, "the store failed");
        }
    }

    pub(super) fn next_wake(&self, now: Now) -> Option<Instant> {
        let work = if self.freshness.is_confirmed() {
            let has_work = !self.waiting.is_empty();
            has_work.then(|| self.waiting.yielding_until.unwrap_or(now.instant))
        } else {
            self.is_needed()
                .then(|| self.freshness.retry_at().unwrap_or(now.instant))
        };
        let left = now.until_expiry_of(&self.session);
        let expires_soon = self.viewers.has_streams() && left < UPKEEP * 2;
        let expiry = expires_soon.then(|| now.instant + left.max(EXPIRY_CHECK));
        let viewers = self.viewers.next_wake(&self.session, now.instant);
        [work, expiry, viewers].into_iter().flatten().min()
    }

    fn is_needed(&self) -> bool {
        self.viewers.has_streams() || !self.waiting.is_empty()
    }

    /// A room that failed to load stays, so that its backoff does.
    pub(super) fn may_close(&self, now: Instant) -> bool {
        let is_vacant = !self.session.exists() && self.freshness.error().is_none();
        let is_idle = now - self.waiting.last_arrival > IDLE;
        (is_vacant || is_idle) && !self.is_needed() && !self.viewers.is_busy()
    }

    /// After a panic, tells the gateways to ask again. Calls do that as they are dropped.
    pub(super) fn abandon(mut self) {
        for (address, request) in &self.waiting.stream_requests {
            if matches!(request, StreamRequest::Subscribe(_)) {
                address.send(downstream::Kind::Ended(interrupted().into()));
            }
        }
        self.viewers.end_streams(&interrupted());
    }
}

/// A damaged session knows no owner.
pub(super) fn is_erasure_by_operator(call: &Call) -> bool {
    is_erasure(call) && call.request.caller.role() == Role::Operator
}
