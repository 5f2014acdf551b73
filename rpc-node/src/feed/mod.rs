//! Turns a session's changes into what each view is sent: updates, conflated tallies, replays and states.
//!
//! Like the session, it is pure.

mod digest;
mod history;
mod recorder;
mod state;
mod tallies;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use plenum_api::frames::Event;
use plenum_api::views::Audience;
use plenum_api::{Cursor, QuestionId, Reaction, Role, View, json};
use plenum_proto::Caller;
use plenum_proto::link::Update;
use serde_json::value::RawValue;

use self::digest::Digest;
use self::history::{Entry, History};
pub(crate) use self::recorder::Recorder;
use self::state::{Reading, State, encode_questions};
use self::tallies::Tallies;
use crate::session::{Session, Visibility};

/// How much history a new stream is given, for clients that resume on it.
const BACKFILL_BYTES: usize = 512 << 10;
const BACKFILL_ENTRIES: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Feed {
    history: History,
    /// For each visibility.
    shown: [Shown; 2],
    tallies: Tallies,
}

#[derive(Debug, Default)]
struct Shown {
    /// Questions that every client holds, which need no announcing each time that they climb back into the window.
    held: HashSet<QuestionId>,
    /// Those of the last entry's entrants that some client lacks.
    entrants: HashSet<QuestionId>,
    /// The window, encoded, until something in it changes.
    window: Option<Arc<RawValue>>,
}

pub(crate) struct Replay {
    /// Where the updates start, when that is not at the cursor asked for.
    pub(crate) reset: Option<Cursor>,
    pub(crate) updates: Vec<Update>,
}

impl Feed {
    /// A feed whose history starts after `base`.
    pub(crate) fn new(base: Cursor) -> Self {
        Self {
            history: History::after(base),
            ..Self::default()
        }
    }

    /// Takes in the entry that is the tail of `session`.
    pub(crate) fn record(&mut self, recorder: &Recorder, session: &Session) {
        let digest = Digest::new(recorder, session).map(Box::new);
        if let Some(digest) = &digest {
            for (shown, visibility) in self.shown.iter_mut().zip(Visibility::BOTH) {
                shown.note(digest, visibility);
            }
        }
        self.tallies.note(&recorder.changes, session.changed_ms());
        self.history.push(session, digest);
    }

    /// Call this before recording an entry, if clients may come from another node with what that node showed them.
    pub(crate) fn allow_for_other_nodes(&mut self, session: &Session) {
        self.shown = Default::default();
        self.tallies.repeat_recent(session.changed_ms());
    }

    /// The entry last recorded, for a stream that is up to date.
    pub(crate) fn latest(&self, view: View, session: &Session) -> Update {
        let visibility = Visibility::of(view);
        let entrants = &self.shown[visibility as usize].entrants;
        let entry = self.history.entries.back().expect("an entry has been recorded");
        let mut update = update(entry, visibility, session, |id| entrants.contains(&id));
        if let Some(tallies) = self.tallies.last_repeat(visibility, session, &self.history) {
            let lists = [&update.events[..], &tallies]
                .into_iter()
                .filter(|list| !list.is_empty());
            update.events = lists.collect_vec().join(&b',').into();
        }
        update
    }

    pub(crate) fn react(&mut self, kind: Reaction) {
        self.tallies.react(kind);
    }

    pub(crate) fn has_tallies(&self, audience: Audience) -> bool {
        self.tallies.is_due(audience)
    }

    /// The conflated values that have changed since [`Self::clear_tallies`].
    pub(crate) fn tallies(&self, view: View, session: &Session, audience: Audience) -> Option<Update> {
        let events = self
            .tallies
            .events(Visibility::of(view), session, &self.history, audience);
        (!events.is_empty()).then(|| at_tail(session, events))
    }

    /// Participants are not sent these, which would cost a write to every phone at every tick.
    pub(crate) fn reactions(&self, view: View, session: &Session) -> Option<Update> {
        let event = self.tallies.reactions().filter(|_| view != View::Participant)?;
        Some(Update {
            ephemeral: true,
            ..at_tail(session, json::to_bytes(&event))
        })
    }

    pub(crate) fn clear_tallies(&mut self, session: &Session, audience: Audience) {
        self.tallies.clear(session, audience);
    }

    pub(crate) fn can_continue(&self, cursor: Cursor) -> bool {
        self.history.position(cursor).is_some()
    }

    /// Everything since `after`; or, when that is not in the history, as much of the history as may be replayed.
    pub(crate) fn replay(
        &mut self,
        view: View,
        after: Option<Cursor>,
        session: &Session,
        audience: Audience,
    ) -> Replay {
        let visibility = Visibility::of(view);
        // The stream's clients took their snapshots elsewhere.
        self.shown[visibility as usize] = Shown::default();
        self.tallies.note_shown(audience);
        let mut replay = match after.and_then(|after| self.history.position(after)) {
            Some(position) => {
                let entries = self.history.entries.range(position..);
                let updates = entries.map(|entry| update(entry, visibility, session, |_| true));
                Replay {
                    reset: None,
                    updates: updates.collect(),
                }
            }
            None => self.backfill(visibility, session),
        };

        // Tallies are not in the history, and a client may have missed any of the recent ones.
        let voted = self.history.voted_since(i64::MIN).chain(session.window(visibility));
        let mut events = tallies::votes(voted, visibility, session);
        for poll in session.poll_views(visibility) {
            Event::Poll { poll }.append_to(&mut events);
        }
        Event::Audience(audience).append_to(&mut events);
        replay.updates.push(at_tail(session, events));
        replay
    }

    fn backfill(&self, visibility: Visibility, session: &Session) -> Replay {
        let mut updates = Vec::new();
        let mut bytes = 0;
        let mut floor = 0;
        for entry in self.history.entries.iter().rev().take(BACKFILL_ENTRIES) {
            let update = update(entry, visibility, session, |_| true);
            bytes += update.events.len();
            floor = floor.max(update.floor);
            if entry.cursor.sequence <= floor || bytes > BACKFILL_BYTES {
                break;
            }
            updates.push(update);
        }
        updates.reverse();
        let reset = self.history.cursor_at(self.history.entries.len() - updates.len());
        Replay { reset, updates }
    }

    /// A view's whole state, as JSON.
    pub(crate) fn state(&mut self, view: View, session: &Session, audience: Audience) -> Vec<u8> {
        let visibility = Visibility::of(view);
        self.tallies.note_shown(audience);
        let questions = self.window(visibility, session);
        json::to_bytes(&State::new(session, visibility, questions, audience))
    }

    /// The state with the caller's own part, as JSON.
    pub(crate) fn reading(&mut self, caller: Caller, session: &Session, audience: Audience) -> Vec<u8> {
        let visibility = Visibility::of_caller(caller);
        self.tallies.note_shown(audience);
        let mine = (caller.role() == Role::Participant).then(|| session.mine(caller.who()));
        let mut questions = self.window(visibility, session);
        if let Some(mine) = mine.as_ref().filter(|mine| !mine.pending.is_empty()) {
            let pending = mine.pending.iter().map(|question| question.id);
            let ids = session.window(visibility).into_iter().merge(pending);
            questions = encode_questions(ids, visibility, session);
        }
        json::to_bytes(&Reading {
            cursor: session.tail,
            role: caller.role(),
            state: State::new(session, visibility, questions, audience),
            mine,
        })
    }

    fn window(&mut self, visibility: Visibility, session: &Session) -> Arc<RawValue> {
        let shown = &mut self.shown[visibility as usize];
        let encode = || {
            let ids = session.window(visibility);
            shown.held = ids.iter().copied().collect();
            encode_questions(ids.into_iter(), visibility, session)
        };
        shown.window.get_or_insert_with(encode).clone()
    }
}

impl Shown {
    fn note(&mut self, digest: &Digest, visibility: Visibility) {
        self.window = None;
        // Forgetting is safe, and keeps the set from growing with every question ever asked.
        if self.held.len() > history::MOST_WEIGHT {
            self.held.clear();
        }
        self.held.extend(digest.changed(visibility));
        let entered = digest.entered[visibility as usize].iter().map(|question| question.id);
        self.entrants = entered.filter(|id| self.held.insert(*id)).collect();
    }
}

fn update(entry: &Entry, visibility: Visibility, session: &Session, announce: impl Fn(QuestionId) -> bool) -> Update {
    let mut update = Update {
        cursor: Some(entry.cursor.into()),
        ..Update::default()
    };
    if let Some(digest) = &entry.digest {
        update.events = digest.events(visibility, session, announce).into();
        update.floor = digest.floor[visibility as usize];
    }
    update
}

fn at_tail(session: &Session, events: Vec<u8>) -> Update {
    Update {
        cursor: Some(session.tail.into()),
        events: events.into(),
        ..Update::default()
    }
}
