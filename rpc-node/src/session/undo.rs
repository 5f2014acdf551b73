//! Taking back a write by staff. What it changed is worked out from its events and kept under its key, so no page has
//! to know what undoing restores, and a write whose reply was lost can be undone too.

use std::sync::Arc;

use imbl::Vector;
use plenum_api::{ErrorCode, Problem, QuestionId};
use plenum_proto::log::event::Kind;
use plenum_proto::log::{self, HighlightChange, QuestionChange, UndoStep};
use plenum_proto::{Key, Subject};

use super::decide::{Decided, Decision, expect};
use super::questions::Moderation;
use super::{Session, Visibility};

const LIFETIME_MS: i64 = 60 * 60 * 1000;
const MOST_STEPS: usize = 200;
/// Among all the steps.
const MOST_QUESTIONS: usize = 10_000;

/// The oldest first. A step is only ever turned back into events, so it is kept as it was stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct UndoSteps(Vector<Arc<UndoStep>>);

impl UndoSteps {
    pub(super) fn add(&mut self, step: UndoStep) {
        let steps = &mut self.0;
        steps.push_back(Arc::new(step));
        while steps.len() > MOST_STEPS || steps.iter().map(|step| step.questions.len()).sum::<usize>() > MOST_QUESTIONS
        {
            steps.pop_front();
        }
    }

    pub(super) fn remove(&mut self, used: &UndoStep) {
        self.0.retain(|step| step.caller != used.caller || step.key != used.key);
    }

    pub(super) fn forget_lapsed(&mut self, now_ms: i64) {
        let steps = &mut self.0;
        while steps
            .front()
            .is_some_and(|oldest| oldest.at_ms < now_ms.saturating_sub(LIFETIME_MS))
        {
            steps.pop_front();
        }
    }

    pub(super) fn as_events(&self) -> impl Iterator<Item = Kind> {
        self.iter().map(|step| Kind::UndoSaved(step.clone()))
    }

    fn iter(&self) -> impl Iterator<Item = &UndoStep> {
        self.0.iter().map(|step| &**step)
    }
}

impl Session {
    /// The event that keeps what `events` are about to change.
    pub(super) fn undo_step(&self, caller: Subject, key: Key, events: &[Kind], now_ms: i64) -> Option<Kind> {
        let mut step = UndoStep {
            caller: caller.0,
            key: Some(key),
            at_ms: now_ms,
            ..UndoStep::default()
        };
        for event in events {
            match event {
                Kind::Moderated(moderated) => step.questions.extend(self.question_change(moderated)),
                Kind::Configured(settings) => {
                    step.highlight = Some(HighlightChange {
                        before: self.settings.highlighted.map(|id| id.0),
                        after: settings.highlighted,
                    });
                }
                // A mark that only stands in for a lifted mute is no mute to take back.
                Kind::Muted(mute) if Subject(mute.author) != Subject::NOBODY => step.muted.push(*mute),
                Kind::Unmuted(mute) => step.unmuted.push(*mute),
                _ => {}
            }
        }
        (!events.is_empty()).then_some(Kind::UndoSaved(step))
    }

    fn question_change(&self, moderated: &log::Moderated) -> Option<QuestionChange> {
        let mut before = self.question(QuestionId(moderated.question))?.moderation().to_record();
        let mut after = moderated.moderation.clone()?;
        if before.reply == after.reply {
            before.reply = None;
            after.reply = None;
        }
        Some(QuestionChange {
            question: moderated.question,
            before: Some(before),
            after: Some(after),
        })
    }

    pub(super) fn undo(&self, caller: Subject, key: Key) -> Decided {
        let step = self
            .undo_steps
            .iter()
            .find(|step| step.caller == caller.0 && step.key == Some(key));
        let step = step.ok_or_else(|| {
            conflict("There is nothing to undo: that was undone already, changed nothing, or is too long ago.")
        })?;
        let mut events = Vec::new();
        for change in &step.questions {
            events.extend(self.undo_question(change)?);
        }
        if let Some(change) = step.highlight {
            events.extend(self.undo_highlight(change, step)?);
        }
        for mute in &step.muted {
            let stands = self.mutes.is_marked(QuestionId(mute.question));
            expect(Some(true), stands, || "That mute has been lifted already.".into())?;
            events.push(Kind::Unmuted(*mute));
        }
        for mute in &step.unmuted {
            let stands = self.mutes.is_marked(QuestionId(mute.question));
            expect(Some(false), stands, || {
                "Its author has been muted again already.".into()
            })?;
            events.push(Kind::Muted(*mute));
        }
        events.push(Kind::UndoUsed(UndoStep {
            caller: caller.0,
            key: Some(key),
            ..UndoStep::default()
        }));
        Ok(Decision::new(events).with_result(step.questions.len().max(1) as u64))
    }

    /// Only what the write changed must still be as it left it, and only that is put back.
    fn undo_question(&self, change: &QuestionChange) -> Result<Vec<Kind>, Problem> {
        let question = self.question(QuestionId(change.question));
        let question = question.ok_or_else(|| conflict("That question has been deleted."))?;
        let before = Moderation::from_record(change.before.clone().unwrap_or_default());
        let after = Moderation::from_record(change.after.clone().unwrap_or_default());
        let mut restored = question.moderation().clone();
        if before.status != after.status {
            self.ensure_unmerged(question)?;
            question.ensure_status(Some(after.status))?;
            restored.status = before.status;
            restored.hidden_from = before.hidden_from;
        }
        if before.reply != after.reply {
            question.ensure_reply(Some(after.reply.as_deref().unwrap_or_default()))?;
            restored.reply = before.reply;
        }
        Ok(self.moderated(question, restored))
    }

    fn undo_highlight(&self, change: HighlightChange, step: &UndoStep) -> Result<Option<Kind>, Problem> {
        let after = change.after.map(QuestionId);
        expect(Some(after), self.settings.highlighted, || self.highlight_in_words())?;
        let before = change.before.map(QuestionId);
        if let Some(id) = before {
            let comes_back = step.questions.iter().any(|changed| changed.question == id.0);
            let is_seen = self
                .question(id)
                .is_some_and(|question| Visibility::Audience.sees(question));
            if !comes_back && !is_seen {
                return Err(conflict(
                    "The question that was highlighted has since left the audience's view.",
                ));
            }
        }
        Ok(self.highlighted(before))
    }
}

fn conflict(detail: &'static str) -> Problem {
    ErrorCode::Conflict.because(detail)
}
