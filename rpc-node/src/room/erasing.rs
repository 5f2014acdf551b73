//! Erasing is no entry, so it goes to the store by itself.

use plenum_api::ErrorCode;
use plenum_proto::command::Action;
use plenum_proto::link::reply::Content;

use super::io::{Now, Response, StoreRequest, StoreResponse};
use super::turn::is_erasure_by_operator;
use super::{Awaited, Call, Room};
use crate::store::{Read, StoreError};

pub(super) fn is_erasure(call: &Call) -> bool {
    matches!(call.request.action, Action::Erase(_))
}

impl Room {
    /// The caller's right to erase is checked against the latest state, since it can't be undone.
    pub(super) fn start_erasure(&mut self, now: Now) -> Option<StoreRequest> {
        let call = self.waiting.writes.front().filter(|call| is_erasure(call))?;
        let mut context = self.shared.context(&mut self.rng, now);
        self.session.decide(&call.request, &mut context).ok()?;
        self.awaited = Some(Awaited::ErasureCheck);
        Some(self.read_later_entries())
    }

    pub(super) fn erase_if_current(&mut self, response: Response, now: Now) -> Option<StoreRequest> {
        match response {
            Ok(StoreResponse::Read(Read::Page(page))) if page.entries.is_empty() => {
                self.waiting.erasure = self.waiting.writes.pop_front();
                return self.retry_erasure();
            }
            Ok(_) => self.freshness.doubt(),
            Err(error) => self.fail(error, now),
        }
        self.finish_turn(now)
    }

    /// An operator can erase a session that can't be loaded.
    pub(super) fn erase_if_unreadable(&mut self) -> Option<StoreRequest> {
        if !self.freshness.is_unreadable() || self.waiting.erasure.is_some() {
            return None;
        }
        let position = self.waiting.writes.iter().position(is_erasure_by_operator)?;
        self.waiting.erasure = self.waiting.writes.remove(position);
        self.retry_erasure()
    }

    /// Erasing twice is harmless, whereas catching up would find the session gone and refuse the call.
    pub(super) fn retry_erasure(&mut self) -> Option<StoreRequest> {
        self.waiting.erasure.as_ref()?;
        self.awaited = Some(Awaited::Erasure);
        let code = self.session.exists().then_some(self.session.code);
        Some(StoreRequest::Erase { code })
    }

    pub(super) fn finish_erasure(&mut self, response: Response, now: Now) -> Option<StoreRequest> {
        let call = self.waiting.erasure.take()?;
        match response {
            Ok(_) => {
                self.vanish(now);
                call.respond(Ok(Content::Body(Default::default())), false, &self.session);
            }
            Err(error) => {
                if matches!(error, StoreError::Unknown(_)) && !call.is_overdue(now.instant) {
                    self.waiting.erasure = Some(call);
                } else {
                    call.refuse(ErrorCode::Unavailable.because("The store did not confirm the erasure. Try again."));
                }
                self.fail(error, now);
            }
        }
        self.finish_turn(now)
    }
}
