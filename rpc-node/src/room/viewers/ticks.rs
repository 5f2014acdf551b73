//! What goes to every stream: each entry as it is stored, and the conflated values at each tick.

use std::time::Duration;

use plenum_api::View;
use plenum_proto::link::Update;
use plenum_proto::link::downstream::Kind;
use tokio::time::Instant;

use super::Viewers;
use crate::feed::Recorder;
use crate::session::{Change, Session};

/// Tallies go out at once after a quiet spell, and otherwise this far apart. Each tick costs a write to every socket,
/// so a larger audience gets fewer.
const TICK: Duration = Duration::from_millis(100);
const TICK_PER_PARTICIPANT: Duration = Duration::from_micros(15);
const LONGEST_TICK: Duration = Duration::from_millis(700);

impl Viewers {
    /// Sends the stored entry that is the tail of `session`. `asked_ago` is the age of its oldest new question.
    pub(in crate::room) fn publish(&mut self, recorder: &Recorder, session: &Session, asked_ago: Option<Duration>) {
        if self.has_other_nodes {
            self.feed.allow_for_other_nodes(session);
        }
        self.feed.record(recorder, session);
        for change in &recorder.changes {
            match *change {
                Change::Mine(subject) if self.presence.has_stream(subject) => _ = self.changed_mine.insert(subject),
                Change::Revoked(subject) => {
                    for index in 0..self.streams.len() {
                        self.check_again(index, subject, session);
                    }
                }
                _ => {}
            }
        }
        let asked_us_ago = asked_ago.map_or(0, |age| age.as_micros().max(1) as u32);
        self.broadcast(|view| {
            Some(Update {
                asked_us_ago,
                ..self.feed.latest(view, session)
            })
        });
    }

    pub(in crate::room) fn tick(&mut self, session: &Session, now: Instant) {
        if self.next_tick(session, now).is_none_or(|due| due > now) {
            return;
        }
        self.presence.lapse(now);
        let audience = self.audience(session);
        self.broadcast(|view| self.feed.tallies(view, session, audience));
        self.broadcast(|view| self.feed.reactions(view, session));
        self.feed.clear_tallies(session, audience);
        for subject in std::mem::take(&mut self.changed_mine) {
            for stream in &mut self.streams {
                stream.queue_admission(subject, &mut self.large);
            }
        }
        self.ticked = Some(now);
    }

    pub(super) fn next_tick(&self, session: &Session, now: Instant) -> Option<Instant> {
        let has_news = self.feed.has_tallies(self.audience(session)) || !self.changed_mine.is_empty();
        let due = if has_news { now } else { self.presence.next_lapse()? };
        let is_strained = self.streams.iter().any(|stream| stream.address.peer.is_strained());
        let gap = if is_strained {
            LONGEST_TICK
        } else {
            LONGEST_TICK.min(TICK + TICK_PER_PARTICIPANT * self.active())
        };
        Some(self.ticked.map_or(due, |ticked| due.max(ticked + gap)))
    }

    /// Encodes once for each view that is watched. Staff and projectors go first, being few.
    fn broadcast(&self, encode: impl Fn(View) -> Option<Update>) {
        for view in View::ALL.into_iter().rev() {
            let watchers = self
                .streams
                .iter()
                .filter(|stream| stream.view == view && stream.is_live());
            let mut watchers = watchers.peekable();
            let Some(update) = watchers.peek().and_then(|_| encode(view)) else {
                continue;
            };
            for stream in watchers {
                stream.address.send(Kind::Update(update.clone()));
            }
        }
    }
}
