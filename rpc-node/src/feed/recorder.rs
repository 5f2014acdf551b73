//! Applies one entry's events, and notes what the feed will need to know of them.

use plenum_api::{Cursor, QuestionId};
use plenum_proto::log::Entry;
use plenum_proto::log::event::Kind;

use crate::session::{Change, Limits, Session, Visibility};

pub(crate) struct Recorder {
    pub(crate) changes: Vec<Change>,
    pub(super) expiry_minute: i64,
    /// Each visibility's window before the first event that could move a question into it. Most entries have no such
    /// event, and a small session's window holds every question, so these are seldom worked out.
    pub(super) windows: Option<[Option<Vec<QuestionId>>; 2]>,
}

impl Recorder {
    pub(crate) fn before(session: &Session) -> Self {
        Self {
            changes: Vec::new(),
            expiry_minute: expiry_minute(session),
            windows: None,
        }
    }

    pub(crate) fn apply_entry(session: &mut Session, id: Cursor, entry: Entry, limits: &Limits) -> Self {
        let mut recorder = Self::before(session);
        session.begin(id, entry.at_ms);
        for event in entry.into_events() {
            recorder.apply(session, event, limits);
        }
        recorder
    }

    pub(crate) fn apply(&mut self, session: &mut Session, event: Kind, limits: &Limits) {
        if self.windows.is_none() && Session::may_reorder(&event) {
            self.windows = Some(Visibility::BOTH.map(|visibility| {
                let leaves_some_out = session.question_count() > visibility.window_size();
                leaves_some_out.then(|| session.window(visibility))
            }));
        }
        session.apply(event, limits, &mut self.changes);
    }
}

/// `expires_at` moves with every entry, and is announced only when this does.
pub(super) fn expiry_minute(session: &Session) -> i64 {
    session.expires_ms() / 60_000
}
