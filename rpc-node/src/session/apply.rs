//! Folds stored events into the state. Nothing here can refuse: the log is the truth.

use std::sync::Arc;

use plenum_proto::log::event::Kind;
use plenum_proto::log::{self, Mute, Votes};
use plenum_proto::{Cursor, SessionCode};

use super::{Limits, Question, Session};

const SAMPLES_KEPT: usize = 24 * 60;

/// What an event did, for those who watch.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Question {
        before: Option<Question>,
        after: Option<Question>,
    },
    Votes(u32),
    Settings,
    Ended,
    Poll {
        id: u32,
        before: Option<Arc<log::Poll>>,
    },
    PollResults(u32),
    /// This participant's own part.
    Mine(u64),
    LinkRevoked(u64),
}

impl Session {
    /// Starts a new entry, made at `at_ms`.
    pub(crate) fn begin(&mut self, id: Cursor, at_ms: i64) {
        (self.tail, self.changed_ms) = (id, at_ms);
        self.keys.forget_lapsed(at_ms);
    }

    pub(crate) fn apply_entry(&mut self, id: Cursor, entry: log::Entry, limits: &Limits) -> Vec<Change> {
        let mut changes = Vec::new();
        self.begin(id, entry.at_ms);
        entry
            .events
            .into_iter()
            .filter_map(|event| event.kind)
            .for_each(|event| self.apply(event, limits, &mut changes));
        changes
    }

    pub(crate) fn apply(&mut self, event: Kind, limits: &Limits, changes: &mut Vec<Change>) {
        match event {
            Kind::Created(created) => {
                self.code = SessionCode(created.code);
                self.invite = created.invite.into();
                self.questions.last_id = created.last_question;
                self.last_poll = created.last_poll;
            }
            Kind::Configured(settings) => {
                changes.push(if settings.ended && !self.settings.ended {
                    Change::Ended
                } else {
                    Change::Settings
                });
                self.settings = Arc::new(settings);
            }
            Kind::Joined(joined) => self.participants.extend(joined.ids),
            Kind::Asked(record) => question_changed(None, Some(self.questions.add(record)), changes),
            Kind::Moderated(moderated) => {
                let standing = Some(moderated.standing.unwrap_or_default());
                let change = |question: &mut Question| Arc::make_mut(&mut question.record).standing = standing;
                let (before, after) = self.questions.update(moderated.question, change).unzip();
                question_changed(before, after, changes);
            }
            Kind::Deleted(deleted) => {
                for id in deleted.ids {
                    question_changed(self.questions.remove(id), None, changes);
                }
            }
            Kind::Voted(votes) => self.apply_votes(votes, true, changes),
            Kind::Unvoted(votes) => self.apply_votes(votes, false, changes),
            Kind::Muted(mute) => self.apply_mute(mute, true, changes),
            Kind::Unmuted(mute) => self.apply_mute(mute, false, changes),
            Kind::PollSaved(mut definition) => {
                definition.options.truncate(u32::BITS as usize);
                let id = definition.id;
                changes.push(Change::Poll {
                    id,
                    before: self.polls.get(&id).map(|poll| poll.definition.clone()),
                });
                self.last_poll = self.last_poll.max(id);
                let poll = self.polls.entry(id).or_default();
                poll.results.counts.resize(definition.options.len(), 0);
                poll.definition = Arc::new(definition);
            }
            Kind::PollDeleted(id) => {
                changes.push(Change::Poll {
                    id,
                    before: self.polls.remove(&id).map(|poll| poll.definition),
                });
            }
            Kind::Answered(answer) => self.apply_answer(answer, changes),
            Kind::Linked(link) => _ = self.links.insert(link.id, link),
            Kind::LinkRevoked(id) => {
                self.links.remove(&id);
                changes.push(Change::LinkRevoked(id));
            }
            Kind::KeyUsed(used) => self.keys.remember(used, limits.max_idempotency_keys),
            Kind::Sampled(sample) => {
                self.samples.insert(sample.at_ms, sample);
                if let Some(&(oldest, _)) = self.samples.get_min().filter(|_| self.samples.len() > SAMPLES_KEPT) {
                    self.samples.remove(&oldest);
                }
            }
        }
    }

    /// An event that records this minute's audience, if it is the largest so far. It rides on an entry that is being
    /// stored anyway, because one of its own would keep an unused session from expiring.
    pub(crate) fn sample(&self, active: u32) -> Option<Kind> {
        let at_ms = self.changed_ms - self.changed_ms.rem_euclid(60_000);
        let last = self.samples.get(&at_ms);
        let sample = log::Sample {
            at_ms,
            active: active.max(last.map_or(0, |last| last.active)),
            joined: self.joined(),
        };
        (last != Some(&sample)).then_some(Kind::Sampled(sample))
    }

    fn apply_votes(&mut self, votes: Votes, cast: bool, changes: &mut Vec<Change>) {
        self.questions.set_votes(votes.question, &votes.voters, cast);
        changes.push(Change::Votes(votes.question));
        changes.extend(votes.voters.into_iter().map(Change::Mine));
    }

    fn apply_mute(&mut self, mute: Mute, muted: bool, changes: &mut Vec<Change>) {
        if muted {
            self.mutes.insert((mute.author, mute.question));
        } else {
            self.mutes.remove(&(mute.author, mute.question));
        }
        let (before, after) = self
            .questions
            .update(mute.question, |question| question.muted = muted)
            .unzip();
        question_changed(before, after, changes);
        changes.push(Change::Mine(mute.author));
    }

    fn apply_answer(&mut self, answer: log::Answer, changes: &mut Vec<Change>) {
        let Some(poll) = self.polls.get_mut(&answer.poll) else {
            return;
        };
        let before = match answer.choices {
            0 => poll.answers.remove(&answer.participant),
            choices => poll.answers.insert(answer.participant, choices),
        };
        for (option, count) in poll.results.counts.iter_mut().enumerate() {
            *count = (*count + (answer.choices >> option & 1)).saturating_sub(before.unwrap_or(0) >> option & 1);
        }
        poll.results.voters = poll.answers.len() as u32;
        changes.extend([Change::PollResults(answer.poll), Change::Mine(answer.participant)]);
    }
}

fn question_changed(before: Option<Question>, after: Option<Question>, changes: &mut Vec<Change>) {
    if let Some(author) = before
        .as_ref()
        .or(after.as_ref())
        .map(|question| question.record.author)
    {
        changes.extend([Change::Question { before, after }, Change::Mine(author)]);
    }
}
