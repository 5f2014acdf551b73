//! Turns a session's changes into what each view is sent: updates, conflated tallies, replays and states.
//!
//! Like the session, it is pure. It keeps a short history, so that a stream can move here from another node, or a
//! client from another gateway, and go on from its cursor.

mod digest;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use plenum_proto::api::{self, Audience, Reading, State, to_json};
use plenum_proto::frames::Event;
use plenum_proto::link::Update;
use plenum_proto::{Caller, Cursor, Ordinal, Reaction, Role, View};
use serde_json::value::{RawValue, to_raw_value};

use crate::session::{Change, Session, Sight};
use digest::Digest;

/// The history's bound, in [`Digest::weight`].
const HISTORY_WEIGHT: usize = 16_384;
/// Past this age, only the last few entries are kept.
const HISTORY_MS: i64 = 5 * 60 * 1000;
const ALWAYS_KEPT: usize = 64;
/// How much history a new stream is given, for clients that resume on it.
const BACKFILL_BYTES: usize = 512 << 10;
const BACKFILL_ENTRIES: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Feed {
    /// The entry before the first of the history.
    base: Cursor,
    history: VecDeque<Digest>,
    weight: usize,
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
        Self { base, ..Self::default() }
    }

    /// Takes in the entry that led from `before` to `after`.
    pub(crate) fn record(&mut self, before: &Session, after: &Session, changes: &[Change]) {
        let mut digest = Digest::new(before, after, changes);
        let reshaped = changes
            .iter()
            .any(|change| matches!(change, Change::Question { .. } | Change::Votes(_) | Change::Settings));
        for sight in Sight::BOTH {
            digest.floor[sight as usize] = self.floor(&digest, sight, after);
            let shown = &mut self.sights[sight as usize];
            shown.held.extend(digest.changed(sight));
            let entered = digest.entered[sight as usize].iter().map(|question| question.id());
            shown.entrants = entered.filter(|id| shown.held.insert(*id)).collect();
            shown.window.take_if(|_| reshaped);
            // Forgetting is safe, and keeps the set from growing with every question ever asked.
            if shown.held.len() > HISTORY_WEIGHT {
                shown.held = after.window(sight).into_iter().collect();
            }
        }
        self.tallies.votes.extend(&digest.voted);
        for change in changes {
            if let Change::PollResults(id) = change {
                self.tallies.polls.insert(*id);
            }
        }
        let lapsed = digest.at_ms - HISTORY_MS;
        self.weight += digest.weight();
        self.history.push_back(digest);
        while self.history.len() > 1
            && (self.weight > HISTORY_WEIGHT || self.history.len() > ALWAYS_KEPT && self.history[0].at_ms < lapsed)
        {
            let oldest = self.history.pop_front().expect("the history is not empty");
            (self.base, self.weight) = (oldest.cursor, self.weight - oldest.weight());
        }
    }

    /// The last entry to have shown anything that `digest` withdraws; 0 if it withdraws nothing.
    fn floor(&self, digest: &Digest, sight: Sight, session: &Session) -> u64 {
        if digest.withdraws_a_poll(sight, session) {
            return digest.cursor.sequence;
        }
        let withdrawn = digest.withdrawn(sight);
        if withdrawn.is_empty() {
            return 0;
        }
        let mut newest_first = [digest].into_iter().chain(self.history.iter().rev());
        newest_first.find(|entry| entry.shows_any(sight, &withdrawn)).map_or(self.base, |entry| entry.cursor).sequence
    }

    /// The entry last recorded, for a stream that is up to date.
    pub(crate) fn latest(&self, view: View, session: &Session) -> Update {
        let sight = Sight::of(view);
        let digest = self.history.back().expect("an entry has been recorded");
        update(digest, sight, session, |id| self.sights[sight as usize].entrants.contains(&id))
    }

    pub(crate) fn react(&mut self, kind: Reaction) {
        *self.tallies.reactions.entry(kind).or_default() += 1;
    }

    pub(crate) fn has_tallies(&self, audience: Audience) -> bool {
        let Tallies { votes, polls, reactions } = &self.tallies;
        !votes.is_empty() || !polls.is_empty() || !reactions.is_empty() || self.announced != Some(audience)
    }

    /// The conflated values that have changed since [`Self::clear_tallies`].
    pub(crate) fn tallies(&self, view: View, session: &Session, audience: Audience) -> Update {
        let sight = Sight::of(view);
        let mut list = votes(self.tallies.votes.iter().copied(), sight, session);
        let polls = self.tallies.polls.iter().filter_map(|id| session.poll_view(*id, sight));
        polls.filter(|poll| poll.results.is_some()).for_each(|poll| Event::Poll { poll }.append_to(&mut list));
        if self.announced != Some(audience) {
            Event::Audience(audience).append_to(&mut list);
        }
        if view != View::Participant && !self.tallies.reactions.is_empty() {
            Event::Reactions { counts: self.tallies.reactions.clone() }.append_to(&mut list);
        }
        Update { cursor: Some(session.tail), events: list.into(), ..Update::default() }
    }

    pub(crate) fn clear_tallies(&mut self, audience: Audience) {
        self.tallies = Tallies::default();
        self.announced = Some(audience);
    }

    /// How many entries of the history lie at or before `cursor`, if it is one of them or their base.
    pub(crate) fn position(&self, cursor: Cursor) -> Option<usize> {
        let count = usize::try_from(cursor.sequence.checked_sub(self.base.sequence)?).ok()?;
        (self.cursor_at(count)? == cursor).then_some(count)
    }

    fn cursor_at(&self, position: usize) -> Option<Cursor> {
        position.checked_sub(1).map_or(Some(self.base), |index| Some(self.history.get(index)?.cursor))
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
        let resumed = after.and_then(|after| self.position(after));
        let (mut updates, mut bytes, mut floor) = (Vec::new(), 0, 0);
        for digest in self.history.range(resumed.unwrap_or(0)..).rev() {
            floor = floor.max(digest.floor[sight as usize]);
            let enough = digest.cursor.sequence <= floor || bytes > BACKFILL_BYTES || updates.len() >= BACKFILL_ENTRIES;
            if resumed.is_none() && enough {
                break;
            }
            let update = update(digest, sight, session, |_| true);
            bytes += update.events.len();
            updates.push(update);
        }
        updates.reverse();
        let reset = self.cursor_at(self.history.len() - updates.len()).filter(|_| resumed.is_none());

        // Tallies are not in the history, and a client may have missed any of the recent ones.
        let voted = self.history.iter().flat_map(|digest| &digest.voted).copied();
        let mut list = votes(voted.chain(session.window(sight)), sight, session);
        session.poll_views(sight).into_iter().for_each(|poll| Event::Poll { poll }.append_to(&mut list));
        Event::Audience(audience).append_to(&mut list);
        updates.push(Update { cursor: Some(session.tail), events: list.into(), ..Update::default() });
        Replay { reset, updates }
    }

    /// A view's whole state, as JSON.
    pub(crate) fn state(&mut self, view: View, session: &Session, audience: Audience) -> Vec<u8> {
        let sight = Sight::of(view);
        self.show(audience);
        let questions = self.window(sight, session);
        to_json(&State { session: session.view(), questions: &questions, polls: session.poll_views(sight), audience })
    }

    /// The state with the caller's own part, as JSON.
    pub(crate) fn reading(&mut self, caller: Caller, session: &Session, audience: Audience) -> Vec<u8> {
        let (role, sight) = (caller.role(), Sight::of(caller.role().view()));
        self.show(audience);
        let mine = (role == Role::Participant).then(|| session.mine(caller.subject));
        let mut questions = self.window(sight, session);
        if let Some(mine) = mine.as_ref().filter(|mine| !mine.pending.is_empty()) {
            let ids = session.window(sight).into_iter().merge(mine.pending.iter().map(|question| question.id.0));
            questions = encode_questions(ids, sight, session);
        }
        let state =
            State { session: session.view(), questions: &questions, polls: session.poll_views(sight), audience };
        to_json(&Reading { cursor: session.tail, role, state, mine })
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

fn update(digest: &Digest, sight: Sight, session: &Session, announce: impl Fn(u32) -> bool) -> Update {
    let events = digest.events(sight, session, announce).into();
    Update { cursor: Some(digest.cursor), events, floor: digest.floor[sight as usize], asked_us_ago: 0 }
}

/// A list that holds a `votes` event for those of `ids` that this sight sees, or nothing.
fn votes(ids: impl Iterator<Item = u32>, sight: Sight, session: &Session) -> Vec<u8> {
    let seen = ids.filter_map(|id| session.question(id)).filter(|question| sight.sees(question));
    let votes: BTreeMap<_, _> = seen.map(|question| (Ordinal(question.id()), question.votes)).collect();
    if votes.is_empty() { Vec::new() } else { to_json(&Event::Votes { votes }) }
}

fn encode_questions(ids: impl Iterator<Item = u32>, sight: Sight, session: &Session) -> Arc<RawValue> {
    let views: Vec<api::Question> = ids.filter_map(|id| Some(session.question(id)?.view(sight))).collect();
    to_raw_value(&views).expect("questions have only string keys").into()
}
