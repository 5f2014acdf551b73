//! Brings a room up to the store's tail: at first, after another node's writes, and after a failure.

use plenum_api::{Problem, QuestionId, Verdict};

use super::io::{Chore, Now, Response, StoreRequest, StoreResponse};
use super::loader::{Loaded, Loader, Step};
use super::{Awaited, Freshness, Room, Snapshots};
use crate::feed::Recorder;
use crate::session::{Question, Session};
use crate::store::{OtherNodes, Page, Read, Stored, decode_entry};

/// Of a long log, only this many of the last entries are worth working out a history for.
const REPLAYABLE_ENTRIES: usize = 2048;

impl Room {
    pub(super) fn catch_up(&mut self) -> StoreRequest {
        if !self.session.exists() {
            return self.load();
        }
        self.awaited = Some(Awaited::LaterEntries);
        self.read_later_entries()
    }

    pub(super) fn read_later_entries(&self) -> StoreRequest {
        StoreRequest::Read {
            after: self.session.tail,
        }
    }

    pub(super) fn follow(&mut self, response: Response, now: Now) -> Option<StoreRequest> {
        match response {
            Ok(StoreResponse::Read(Read::Page(page))) => match self.apply_page(&page, now) {
                Ok(()) if page.more => return Some(self.catch_up()),
                Ok(()) => {
                    self.confirm(page.other_nodes, now);
                    self.take_verdicts(page.verdicts);
                }
                Err(error) => self.fail(error, now),
            },
            Ok(StoreResponse::Read(Read::Missing)) => self.vanish(now),
            Ok(_) => return Some(self.load()),
            Err(error) => self.fail(error, now),
        }
        self.serve(now)
    }

    fn apply_page(&mut self, page: &Page, now: Now) -> Stored<()> {
        self.viewers.note_other_nodes(page.other_nodes);
        for (id, bytes) in &page.entries {
            let recorder = Recorder::apply_entry(&mut self.session, *id, decode_entry(bytes)?, &self.shared.limits);
            self.checkpoint.move_to(&self.session);
            self.snapshots.note_entry(bytes.len(), &self.session, now.instant);
            self.viewers.publish(&recorder, &self.session, None);
        }
        Ok(())
    }

    fn load(&mut self) -> StoreRequest {
        let loader = Loader::new(self.session.id, REPLAYABLE_ENTRIES);
        let request = loader.first_request();
        self.awaited = Some(Awaited::Load(Box::new(loader)));
        request
    }

    pub(super) fn continue_load(
        &mut self,
        mut loader: Box<Loader>,
        response: Response,
        now: Now,
    ) -> Option<StoreRequest> {
        match response.and_then(|response| loader.take(response, &self.shared.limits, now.instant)) {
            Ok(Step::Needs(request)) => {
                self.awaited = Some(Awaited::Load(loader));
                return Some(request);
            }
            Ok(Step::Done) => {
                self.adopt(loader.loaded, now);
                self.awaited = Some(Awaited::Presence);
                return Some(StoreRequest::Presence);
            }
            Ok(Step::Missing) => self.vanish(now),
            Err(error) => self.fail(error, now),
        }
        self.serve(now)
    }

    fn adopt(&mut self, loaded: Loaded, now: Now) {
        self.session = loaded.session;
        self.checkpoint.move_to(&self.session);
        self.snapshots = loaded.snapshots;
        self.viewers.start_again(loaded.feed, &self.session);
        self.confirm(loaded.other_nodes, now);
        self.take_verdicts(loaded.verdicts);
    }

    /// A count is not worth retrying for, so a failure is let pass.
    pub(super) fn finish_load(&mut self, response: Response, now: Now) -> Option<StoreRequest> {
        if let Ok(StoreResponse::Presence(present)) = response {
            self.viewers.note_present(present, now.instant);
        }
        self.serve(now)
    }

    pub(super) fn confirm(&mut self, other_nodes: OtherNodes, now: Now) {
        self.freshness = Freshness::Confirmed { at: now.instant };
        // Bells come only between turns, so what the store has just said is later than any.
        self.waiting.bell = false;
        self.viewers.note_other_nodes(other_nodes);
    }

    /// `verdicts` are all that the store holds. A moderator or another node may have been quicker with some.
    pub(super) fn take_verdicts(&mut self, verdicts: Vec<(QuestionId, Verdict)>) {
        let is_awaited = |id| self.session.question(id).is_some_and(Question::awaits_verdict);
        let (awaited, late): (Vec<_>, Vec<_>) = verdicts.into_iter().partition(|(id, _)| is_awaited(*id));
        self.waiting.verdicts = awaited;
        if !late.is_empty() {
            let late = late.into_iter().map(|(question, _)| question);
            self.chores.push(Chore::ClearVerdicts(late.collect()));
        }
    }

    /// The store has no such session: it expired, was erased or lost, or never was.
    pub(super) fn vanish(&mut self, now: Now) {
        self.session = Session::new(self.session.id);
        self.checkpoint.move_to(&self.session);
        self.snapshots = Snapshots::default();
        self.waiting.verdicts.clear();
        std::mem::take(&mut self.viewers).close(&Problem::session_not_found());
        self.confirm(OtherNodes::None, now);
    }
}
