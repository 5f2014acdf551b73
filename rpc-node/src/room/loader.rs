//! Builds a session afresh from the store, from its snapshot if the log has been trimmed.

use std::collections::VecDeque;

use plenum_api::{Cursor, QuestionId, SessionId, Verdict};
use tokio::time::Instant;

use super::Snapshots;
use super::io::{StoreRequest, StoreResponse};
use crate::feed::{Feed, Recorder};
use crate::session::{Limits, Session};
use crate::store::{OtherNodes, Page, Read, StoreError, Stored, decode_entry};

/// Working out a history is slower than applying entries, so other rooms go in between this many.
const ENTRIES_PER_STEP: usize = 64;

pub(super) struct Loader {
    pub(super) loaded: Loaded,
    /// How many of the last entries go into the feed's history.
    replayable: usize,
    stage: Stage,
    /// Read, and not yet applied.
    entries: VecDeque<(Cursor, Vec<u8>)>,
}

#[derive(Default)]
pub(super) struct Loaded {
    pub(super) session: Session,
    pub(super) feed: Feed,
    pub(super) snapshots: Snapshots,
    pub(super) other_nodes: OtherNodes,
    pub(super) verdicts: Vec<(QuestionId, Verdict)>,
}

enum Stage {
    WholeLog,
    Snapshot,
    LogAfterSnapshot,
    History,
}

pub(super) enum Step {
    Needs(StoreRequest),
    Missing,
    Done,
}

impl Loader {
    pub(super) fn new(id: SessionId, replayable: usize) -> Self {
        Self {
            loaded: Loaded {
                session: Session::new(id),
                ..Loaded::default()
            },
            replayable,
            stage: Stage::WholeLog,
            entries: VecDeque::new(),
        }
    }

    pub(super) fn first_request(&self) -> StoreRequest {
        StoreRequest::Read {
            after: Cursor::default(),
        }
    }

    pub(super) fn take(&mut self, response: StoreResponse, limits: &Limits, now: Instant) -> Stored<Step> {
        match (response, &self.stage) {
            (StoreResponse::Read(Read::Missing), _) => Ok(Step::Missing),
            (StoreResponse::Read(Read::Page(page)), _) => self.take_page(page, limits, now),
            (StoreResponse::Read(Read::Diverged), Stage::WholeLog) => {
                *self = Self::new(self.loaded.session.id, self.replayable);
                self.stage = Stage::Snapshot;
                Ok(Step::Needs(StoreRequest::Snapshot))
            }
            (StoreResponse::Snapshot(snapshot), _) => {
                if let Some(snapshot) = snapshot {
                    self.loaded.snapshots = Snapshots::after(&snapshot);
                    let chunks = snapshot.chunks.into_iter();
                    self.entries = chunks.map(|chunk| (snapshot.marker, chunk)).collect();
                }
                self.apply_a_chunk(limits)
            }
            (StoreResponse::Done, Stage::Snapshot) => self.apply_a_chunk(limits),
            (StoreResponse::Done, Stage::History) => self.record_some(limits, now),
            _ => Err(StoreError::Unknown("the log changed while it was read".into())),
        }
    }

    fn apply_a_chunk(&mut self, limits: &Limits) -> Stored<Step> {
        let session = &mut self.loaded.session;
        if let Some((marker, chunk)) = self.entries.pop_front() {
            session.apply_entry(marker, decode_entry(&chunk)?, limits);
            return Ok(Step::Needs(StoreRequest::Pause));
        }
        self.stage = Stage::LogAfterSnapshot;
        Ok(Step::Needs(StoreRequest::Read { after: session.tail }))
    }

    fn take_page(&mut self, page: Page, limits: &Limits, now: Instant) -> Stored<Step> {
        let loaded = &mut self.loaded;
        self.entries.extend(page.entries);
        let too_old = self.entries.len().saturating_sub(self.replayable);
        for (id, bytes) in self.entries.drain(..too_old) {
            loaded.session.apply_entry(id, decode_entry(&bytes)?, limits);
            loaded.snapshots.note_old_entry(bytes.len());
        }
        if page.more {
            let after = self.entries.back().map_or(loaded.session.tail, |(id, _)| *id);
            return Ok(Step::Needs(StoreRequest::Read { after }));
        }
        loaded.other_nodes = page.other_nodes;
        loaded.verdicts = page.verdicts;
        loaded.feed = Feed::new(loaded.session.tail);
        self.stage = Stage::History;
        self.record_some(limits, now)
    }

    fn record_some(&mut self, limits: &Limits, now: Instant) -> Stored<Step> {
        let loaded = &mut self.loaded;
        let count = self.entries.len().min(ENTRIES_PER_STEP);
        for (id, bytes) in self.entries.drain(..count) {
            let recorder = Recorder::apply_entry(&mut loaded.session, id, decode_entry(&bytes)?, limits);
            loaded.feed.record(&recorder, &loaded.session);
            loaded.snapshots.note_entry(bytes.len(), &loaded.session, now);
        }
        if self.entries.is_empty() {
            return Ok(Step::Done);
        }
        Ok(Step::Needs(StoreRequest::Pause))
    }
}
