//! Setting a question's status and reply: by staff, one or many at a time, and by the classifier.

use itertools::Itertools;
use plenum_api::{BulkAction, ErrorCode, Problem, QuestionId, Status, Verdict};
use plenum_proto::log::Moderated;
use plenum_proto::log::event::Kind;
use plenum_proto::{Bulk, ExpectedQuestion, Moderate};

use super::{Moderation, Question, ensure_few};
use crate::session::decide::{Decided, Decision, expect, spelled};
use crate::session::{Limits, Session};

impl Session {
    pub(in crate::session) fn moderate(&self, question: &Question, change: &Moderate, limits: &Limits) -> Decided {
        if change.status.is_none() && change.reply.is_none() {
            return Err(ErrorCode::Invalid.because("Give a status, a reply, or both."));
        }
        question.ensure_as_expected(change.expect.as_ref())?;
        let mut moderation = question.moderation().clone();
        if change.status.is_some() {
            if change.status() != question.status {
                self.ensure_unmerged(question)?;
            }
            moderation = question.with_status(change.status());
        }
        if let Some(reply) = &change.reply {
            moderation.reply = limits.optional_text("The reply", reply, limits.max_text_chars)?;
            let length = |moderation: &Moderation| moderation.reply.as_ref().map_or(0, String::len);
            let growth = length(&moderation).saturating_sub(length(question.moderation()));
            if growth > 0 {
                limits.ensure_room_for_text(self.text_bytes() + growth, true)?;
            }
        }
        let decision = Decision::new(self.moderated(question, moderation)).with_result(question.id);
        decision.must_change(change.expect.is_some())
    }

    pub(in crate::session) fn bulk(&self, bulk: &Bulk) -> Decided {
        let questions = self.listed_in(bulk)?;
        let status = match bulk.action() {
            BulkAction::Delete => return self.delete_all(&questions).must_change(bulk.expect.is_some()),
            BulkAction::Restore => None,
            BulkAction::Pending => Some(Status::Pending),
            BulkAction::Visible => Some(Status::Visible),
            BulkAction::Answered => Some(Status::Answered),
            BulkAction::Hidden => Some(Status::Hidden),
        };
        let mut events = Vec::new();
        let mut changed = 0u64;
        for question in questions {
            let status = status.unwrap_or(question.restored_status());
            if status != question.status && !self.is_merged(question) {
                events.extend(self.moderated(question, question.with_status(status)));
                changed += 1;
            }
        }
        Decision::new(events)
            .with_result(changed)
            .must_change(bulk.expect.is_some())
    }

    /// Unknown ids are passed over, unless the caller expects something of them.
    fn listed_in(&self, bulk: &Bulk) -> Result<Vec<&Question>, Problem> {
        ensure_few(&bulk.ids)?;
        let mut questions = Vec::new();
        for id in bulk.ids.iter().unique() {
            match QuestionId::parse(id).and_then(|id| self.question(id)) {
                Some(question) => {
                    question.ensure_as_expected(bulk.expect.as_ref())?;
                    questions.push(question);
                }
                None if bulk.expect.is_some() => {
                    return Err(ErrorCode::Conflict.because("A question has been deleted."));
                }
                None => {}
            }
        }
        Ok(questions)
    }

    /// A verdict counts only until a moderator has acted, and never stands in for an approval that the owner asked for.
    pub(crate) fn screened(&self, id: QuestionId, verdict: Verdict) -> Vec<Kind> {
        let Some(question) = self.question(id).filter(|question| question.awaits_verdict()) else {
            return Vec::new();
        };
        let status = match verdict {
            Verdict::Allow if !self.settings.moderation => Status::Visible,
            Verdict::Allow | Verdict::Hold => Status::Pending,
            Verdict::Hide => Status::Hidden,
        };
        self.moderated(question, question.with_status(status))
    }

    /// The events for a change, if it is one. The highlight stays only while the status does, or becomes `visible`.
    pub(in crate::session) fn moderated(&self, question: &Question, moderation: Moderation) -> Vec<Kind> {
        if moderation == *question.moderation() {
            return Vec::new();
        }
        let mut events = Vec::new();
        if moderation.status != question.status && moderation.status != Status::Visible {
            events.extend(self.unhighlighted(&[question.id]));
        }
        events.push(moderation.into_event(question.id));
        events
    }
}

impl Moderation {
    pub(super) fn into_event(self, question: QuestionId) -> Kind {
        Kind::Moderated(Moderated {
            question: question.0,
            moderation: Some(self.to_record()),
        })
    }
}

impl Question {
    /// Whoever sets a status has judged the question, so it waits for the classifier no longer.
    pub(super) fn with_status(&self, status: Status) -> Moderation {
        let mut moderation = self.moderation().clone();
        moderation.screening = false;
        if status != self.status {
            moderation.status = status;
            moderation.merged_into = None;
            moderation.hidden_from = (status == Status::Hidden).then_some(self.status);
        }
        moderation
    }

    /// Format 1 did not keep what a hidden question was before, and sending it to review publishes nothing unread.
    fn restored_status(&self) -> Status {
        match self.status {
            Status::Hidden => self.moderation().hidden_from.unwrap_or(Status::Pending),
            status => status,
        }
    }

    fn ensure_as_expected(&self, expected: Option<&ExpectedQuestion>) -> Result<(), Problem> {
        let Some(expected) = expected else { return Ok(()) };
        self.ensure_status(expected.status.map(|_| expected.status()))?;
        self.ensure_reply(expected.reply.as_deref())
    }

    pub(in crate::session) fn ensure_status(&self, expected: Option<Status>) -> Result<(), Problem> {
        expect(expected, self.status, || {
            format!("That question is now {}.", spelled(self.status))
        })
    }

    /// An empty reply stands for none.
    pub(in crate::session) fn ensure_reply(&self, expected: Option<&str>) -> Result<(), Problem> {
        let reply = self.moderation().reply.as_deref().unwrap_or_default();
        expect(expected, reply, || "Someone has changed that question's reply.".into())
    }
}
