//! Turns a session's changes into what each view is sent: updates, conflated tallies, replays and states.
//!
//! Like the session, it is pure.

mod digest;
mod history;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use plenum_proto::api::{self, Audience, Reading, State, to_json};
use plenum_proto::frames::Event;
use plenum_proto::link::Update;
use plenum_proto::{Caller, Cursor, Ordinal, Reaction, Role, View};
use serde_json::value::{RawValue, to_raw_value};

use crate::session::{Change, Session, Sight};
pub(crate) use digest::Before;
use digest::Digest;
use history::{Entry, History};

/// How much history a new stream is given, for clients that resume on it.
const BACKFILL_BYTES: usize = 512 << 10;
const BACKFILL_ENTRIES: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Feed {
    history: History,
    sights: [Shown; 2],
    tallies: Tallies,
    /// The audience that every stream has been sent.
    announced: Option<Audience>,
}

#[derive(Debug, Default)]
struct Shown {
    /// Questions that every client holds, which need no announcing each time that they climb back into the window.
    held: HashSet<u32>,
    /// Those of the last entry's entrants that some client lacks.
    entrants: HashSet<u32>,
    /// The window, encoded, until something in it changes.
    window: Option<Arc<RawValue>>,
}

/// What has changed since the last tick.
#[derive(Debug, Default)]
struct Tallies {
    votes: BTreeSet<u32>,
    polls: BTreeSet<u32>,
    reactions: BTreeMap<Reaction, u32>,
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

    /// Takes in the entry that led from `before` to `after`.
    pub(crate) fn record(&mut self, before: &Before, after: &Session, changes: &[Change]) {
        let digest = Digest::new(before, after, changes).map(Box::new);
        if let Some(digest) = &digest {
            self.tallies.votes.extend(&digest.voted);
            for (shown, sight) in self.sights.iter_mut().zip(Sight::BOTH) {
                shown.window = None;
                // Forgetting is safe, and keeps the set from growing with every question ever asked.
                if shown.held.len() > history::MOST_WEIGHT {
                    shown.held.clear();
                }
                shown.held.extend(digest.changed(sight));
                let entered = digest.entered[sight as usize].iter().map(|question| question.id());
                shown.entrants = entered.filter(|id| shown.held.insert(*id)).collect();
            }
        }
        for change in changes {
            if let Change::PollResults(id) = change {
                self.tallies.polls.insert(*id);
            }
        }
        self.history.push(after, digest);
    }

    /// For when clients may have taken their snapshots from another node.
    pub(crate) fn forget_what_clients_hold(&mut self) {
        self.sights = Default::default();
    }

    /// The entry last recorded, for a stream that is up to date.
    pub(crate) fn latest(&self, view: View, session: &Session) -> Update {
        let sight = Sight::of(view);
        let entry = self.history.entries.back().expect("an entry has been recorded");
        update(entry, sight, session, |id| {
            self.sights[sight as usize].entrants.contains(&id)
        })
    }

    pub(crate) fn react(&mut self, kind: Reaction) {
        *self.tallies.reactions.entry(kind).or_default() += 1;
    }

    pub(crate) fn has_tallies(&self, audience: Audience) -> bool {
        let Tallies {
            votes,
            polls,
            reactions,
        } = &self.tallies;
        !votes.is_empty() || !polls.is_empty() || !reactions.is_empty() || self.announced != Some(audience)
    }

    /// The conflated values that have changed since [`Self::clear_tallies`].
    pub(crate) fn tallies(&self, view: View, session: &Session, audience: Audience) -> Update {
        let sight = Sight::of(view);
        let mut list = votes(self.tallies.votes.iter().copied(), sight, session);
        let polls = self.tallies.polls.iter().filter_map(|id| session.poll_view(*id, sight));
        polls
            .filter(|poll| poll.results.is_some())
            .for_each(|poll| Event::Poll { poll }.append_to(&mut list));
        if self.announced != Some(audience) {
            Event::Audience(audience).append_to(&mut list);
        }
        Update {
            cursor: Some(session.tail),
            events: list.into(),
            ..Update::default()
        }
    }

    /// Participants are not sent these, which would cost a write to every phone at every tick.
    pub(crate) fn reactions(&self, view: View, session: &Session) -> Option<Update> {
        (view != View::Participant && !self.tallies.reactions.is_empty()).then(|| {
            let events = to_json(&Event::Reactions {
                counts: self.tallies.reactions.clone(),
            })
            .into();
            Update {
                cursor: Some(session.tail),
                events,
                fleeting: true,
                ..Update::default()
            }
        })
    }

    pub(crate) fn clear_tallies(&mut self, audience: Audience) {
        self.tallies = Tallies::default();
        self.announced = Some(audience);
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
        let sight = Sight::of(view);
        // The stream's clients took their snapshots elsewhere.
        self.sights[sight as usize] = Shown::default();
        self.show(audience);
        let resumed = after.and_then(|after| self.history.position(after));
        let (mut updates, mut bytes, mut floor) = (Vec::new(), 0, 0);
        for entry in self.history.entries.range(resumed.unwrap_or(0)..).rev() {
            let update = update(entry, sight, session, |_| true);
            (bytes, floor) = (bytes + update.events.len(), floor.max(update.floor));
            let enough = entry.cursor.sequence <= floor || bytes > BACKFILL_BYTES || updates.len() >= BACKFILL_ENTRIES;
            if resumed.is_none() && enough {
                break;
            }
            updates.push(update);
        }
        updates.reverse();
        let reset = self
            .history
            .cursor_at(self.history.entries.len() - updates.len())
            .filter(|_| resumed.is_none());

        // Tallies are not in the history, and a client may have missed any of the recent ones.
        let mut list = votes(self.history.voted().chain(session.window(sight)), sight, session);
        session
            .poll_views(sight)
            .into_iter()
            .for_each(|poll| Event::Poll { poll }.append_to(&mut list));
        Event::Audience(audience).append_to(&mut list);
        updates.push(Update {
            cursor: Some(session.tail),
            events: list.into(),
            ..Update::default()
        });
        Replay { reset, updates }
    }

    /// A view's whole state, as JSON.
    pub(crate) fn state(&mut self, view: View, session: &Session, audience: Audience) -> Vec<u8> {
        let sight = Sight::of(view);
        self.show(audience);
        let questions = self.window(sight, session);
        to_json(&State {
            session: session.view(),
            questions: &questions,
            polls: session.poll_views(sight),
            audience,
        })
    }

    /// The state with the caller's own part, as JSON.
    pub(crate) fn reading(&mut self, caller: Caller, session: &Session, audience: Audience) -> Vec<u8> {
        let (role, sight) = (caller.role(), Sight::of(caller.role().view()));
        self.show(audience);
        let mine = (role == Role::Participant).then(|| session.mine(caller.subject));
        let mut questions = self.window(sight, session);
        if let Some(mine) = mine.as_ref().filter(|mine| !mine.pending.is_empty()) {
            let ids = session
                .window(sight)
                .into_iter()
                .merge(mine.pending.iter().map(|question| question.id.0));
            questions = encode_questions(ids, sight, session);
        }
        let state = State {
            session: session.view(),
            questions: &questions,
            polls: session.poll_views(sight),
            audience,
        };
        to_json(&Reading {
            cursor: session.tail,
            role,
            state,
            mine,
        })
    }

    fn window(&mut self, sight: Sight, session: &Session) -> Arc<RawValue> {
        let shown = &mut self.sights[sight as usize];
        let encode = || {
            let ids = session.window(sight);
            shown.held = ids.iter().copied().collect();
            encode_questions(ids.into_iter(), sight, session)
        };
        shown.window.get_or_insert_with(encode).clone()
    }

    /// Someone who is shown a count between ticks must be sent the next, even if it equals the last.
    fn show(&mut self, audience: Audience) {
        self.announced.take_if(|announced| *announced != audience);
    }
}

fn update(entry: &Entry, sight: Sight, session: &Session, announce: impl Fn(u32) -> bool) -> Update {
    let shown = entry
        .digest
        .as_ref()
        .map(|digest| (digest.events(sight, session, announce), digest.floor[sight as usize]));
    let (events, floor) = shown.unwrap_or_default();
    Update {
        cursor: Some(entry.cursor),
        events: events.into(),
        floor,
        ..Update::default()
    }
}

/// A list that holds a `votes` event for those of `ids` that this sight sees, or nothing.
fn votes(ids: impl Iterator<Item = u32>, sight: Sight, session: &Session) -> Vec<u8> {
    let seen = ids
        .filter_map(|id| session.question(id))
        .filter(|question| sight.sees(question));
    let votes: BTreeMap<_, _> = seen.map(|question| (Ordinal(question.id()), question.votes)).collect();
    if votes.is_empty() {
        Vec::new()
    } else {
        to_json(&Event::Votes { votes })
    }
}

fn encode_questions(ids: impl Iterator<Item = u32>, sight: Sight, session: &Session) -> Arc<RawValue> {
    let views: Vec<api::Question> = ids.filter_map(|id| Some(session.question(id)?.view(sight))).collect();
    to_raw_value(&views).expect("questions have only string keys").into()
}
