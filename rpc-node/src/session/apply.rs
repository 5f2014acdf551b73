//! Folds stored events into the state. Nothing here can refuse: the log is the truth.

use plenum_api::{Cursor, LinkId, PollId, QuestionId};
use plenum_proto::Subject;
use plenum_proto::log::Entry;
use plenum_proto::log::event::Kind;

use super::{Exposure, Limits, Question, Session};

/// What an event did, for those who watch.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Question {
        before: Option<Question>,
        after: Option<Question>,
    },
    Votes(QuestionId),
    Settings,
    Ended,
    Poll {
        id: PollId,
        before: Option<Exposure>,
    },
    PollResults(PollId),
    /// This participant's own part.
    Mine(Subject),
    /// This participant's or link's token is no longer honoured.
    Revoked(Subject),
}

impl Session {
    /// Starts a new entry, made at `at_ms`.
    pub(crate) fn begin(&mut self, id: Cursor, at_ms: i64) {
        self.tail = id;
        self.changed_ms = at_ms;
        self.keys.forget_lapsed(at_ms);
        self.undo_steps.forget_lapsed(at_ms);
    }

    /// For an entry that nobody watches.
    pub(crate) fn apply_entry(&mut self, id: Cursor, entry: Entry, limits: &Limits) {
        let mut changes = Vec::new();
        self.begin(id, entry.at_ms);
        for event in entry.into_events() {
            self.apply(event, limits, &mut changes);
            changes.clear();
        }
    }

    pub(crate) fn apply(&mut self, event: Kind, limits: &Limits, changes: &mut Vec<Change>) {
        match event {
            Kind::Created(created) => self.apply_created(created),
            Kind::Configured(settings) => self.apply_settings(settings, changes),

            Kind::Joined(joined) => self.participants.add(joined),
            Kind::Removed(removed) => self.apply_removal(removed, changes),
            Kind::Linked(link) => self.links.add(link),
            Kind::LinkRevoked(id) => self.links.remove(LinkId(id), changes),
            Kind::Sampled(sample) => self.samples.add(sample),

            Kind::Asked(asked) => self.questions.apply_asked(asked, changes),
            Kind::Moderated(moderated) => self.questions.apply_moderated(moderated, changes),
            Kind::Disowned(id) => self.questions.apply_disowned(QuestionId(id), changes),
            Kind::Deleted(deleted) => self.questions.apply_deleted(deleted, changes),
            Kind::Voted(votes) => self.questions.apply_votes(votes, true, changes),
            Kind::Unvoted(votes) => self.questions.apply_votes(votes, false, changes),
            Kind::Muted(mute) => self.apply_mute(mute, true, changes),
            Kind::Unmuted(mute) => self.apply_mute(mute, false, changes),

            Kind::PollSaved(poll) => self.polls.apply_saved(poll, changes),
            Kind::PollDeleted(id) => self.polls.apply_deleted(PollId(id), changes),
            Kind::Answered(answer) => self.polls.apply_answer(&answer, changes),

            Kind::KeyUsed(used) => {
                let is_participant = self.participants.contains(Subject(used.caller));
                self.keys.remember(used, is_participant, limits);
            }
            Kind::UndoSaved(step) => self.undo_steps.add(step),
            Kind::UndoUsed(step) => self.undo_steps.remove(&step),
        }
    }

    /// Whether an event could bring a question that is already stored into a state's bounds.
    pub(crate) fn may_reorder(event: &Kind) -> bool {
        match event {
            Kind::Configured(_)
            | Kind::Removed(_)
            | Kind::Moderated(_)
            | Kind::Deleted(_)
            | Kind::Voted(_)
            | Kind::Unvoted(_) => true,
            Kind::Created(_)
            | Kind::Joined(_)
            | Kind::Linked(_)
            | Kind::LinkRevoked(_)
            | Kind::Sampled(_)
            | Kind::Asked(_)
            | Kind::Disowned(_)
            | Kind::Muted(_)
            | Kind::Unmuted(_)
            | Kind::PollSaved(_)
            | Kind::PollDeleted(_)
            | Kind::Answered(_)
            | Kind::KeyUsed(_)
            | Kind::UndoSaved(_)
            | Kind::UndoUsed(_) => false,
        }
    }
}
