//! Questions: what one is, and who sees what of it. The other files here are what people do to them.

mod asking;
mod deleting;
mod events;
mod highlight;
mod index;
mod listing;
mod merging;
mod moderating;
mod mutes;
mod purging;

use std::sync::Arc;

use itertools::Itertools;
use plenum_api::{ErrorCode, Problem, QuestionId, Role, Status, Time, views};
use plenum_proto::{Caller, Subject};

pub(super) use index::Questions;
pub(super) use mutes::Mutes;
pub(super) use purging::purged;

use super::{Session, Visibility};

/// Cheap to clone: what changes with each vote is kept apart from the texts.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Question {
    pub(crate) id: QuestionId,
    pub(crate) votes: u32,
    /// A copy of its moderation's, so that the indexes follow no pointer.
    pub(crate) status: Status,
    /// Whether a mute was made through it.
    muted: bool,
    content: Arc<Content>,
}

#[derive(Clone, Debug, PartialEq)]
struct Content {
    /// Nobody, once its author has withdrawn it.
    author: Subject,
    text: String,
    name: Option<String>,
    asked_us: i64,
    moderation: Moderation,
}

/// The part of a question that staff change.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Moderation {
    pub(super) status: Status,
    pub(super) reply: Option<String>,
    merged_into: Option<QuestionId>,
    /// Whether it waits for the classifier.
    screening: bool,
    /// The status that it had before it was hidden.
    pub(super) hidden_from: Option<Status>,
}

impl Visibility {
    fn statuses(self) -> &'static [Status] {
        match self {
            Self::Audience => &[Status::Visible, Status::Answered],
            Self::Staff => &[Status::Pending, Status::Visible, Status::Answered, Status::Hidden],
        }
    }

    /// How many of the top questions a state holds, and how many of the newest.
    pub(crate) fn window_size(self) -> usize {
        match self {
            Self::Audience => 100,
            Self::Staff => 500,
        }
    }

    pub(crate) fn sees(self, question: &Question) -> bool {
        self.statuses().contains(&question.status)
    }
}

impl Question {
    pub(crate) fn author(&self) -> Subject {
        self.content.author
    }

    pub(crate) fn awaits_verdict(&self) -> bool {
        self.moderation().screening
    }

    pub(super) fn moderation(&self) -> &Moderation {
        &self.content.moderation
    }

    pub(super) fn is_seen_by(&self, caller: Caller) -> bool {
        let is_own = caller.role() == Role::Participant && self.author() == caller.who();
        Visibility::of_caller(caller).sees(self) || is_own && self.status == Status::Pending
    }

    /// Whether `later` no longer shows a name or a reply that this does.
    pub(crate) fn shows_more_than(&self, later: &Self) -> bool {
        let lost = |before: &Option<String>, after: &Option<String>| before.is_some() && before != after;
        lost(&self.content.name, &later.content.name) || lost(&self.moderation().reply, &later.moderation().reply)
    }

    pub(crate) fn view(&self, visibility: Visibility) -> views::Question<'_> {
        let content = &*self.content;
        let is_staff = visibility == Visibility::Staff;
        // A reply to a pending question is a draft.
        let reply = content.moderation.reply.as_deref().filter(|_| visibility.sees(self));
        views::Question {
            id: self.id,
            text: (&content.text).into(),
            name: content.name.as_deref().map(Into::into),
            votes: self.votes,
            status: self.status,
            created_at: Time::from_ms(content.asked_us.div_euclid(1000)),
            reply: reply.map(Into::into),
            merged_into: content.moderation.merged_into.filter(|_| is_staff),
            muted: self.muted && is_staff,
        }
    }

    fn bytes(&self) -> usize {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        self.content.text.len() + length(&self.content.name) + length(&self.moderation().reply)
    }
}

impl Session {
    pub(crate) fn question(&self, id: QuestionId) -> Option<&Question> {
        self.questions.get(id)
    }

    pub(crate) fn question_count(&self) -> usize {
        self.questions.len()
    }

    pub(crate) fn vote_count(&self) -> usize {
        self.questions.vote_count()
    }

    pub(crate) fn text_bytes(&self) -> usize {
        self.questions.bytes()
    }

    /// The ids of the questions that a state holds, in the order asked.
    pub(crate) fn window(&self, visibility: Visibility) -> Vec<QuestionId> {
        let statuses = visibility.statuses();
        let top = self.questions.top(statuses, None).take(visibility.window_size());
        let newest = self.questions.newest(statuses, None).take(visibility.window_size());
        let mut ids = top.chain(newest).chain(self.settings.highlighted).collect_vec();
        ids.sort();
        ids.dedup();
        ids
    }

    /// One that the caller may not see is as missing as one that was never asked.
    pub(super) fn find_question(&self, caller: Caller, id: &str) -> Result<&Question, Problem> {
        QuestionId::parse(id)
            .and_then(|id| self.question(id))
            .filter(|question| question.is_seen_by(caller))
            .ok_or_else(|| ErrorCode::QuestionNotFound.because("There is no such question. It may have been removed."))
    }
}

/// The most questions that one request lists, and that one entry deletes.
const MOST_IDS: usize = 1000;

fn ensure_few(ids: &[String]) -> Result<(), Problem> {
    if ids.len() > MOST_IDS {
        let detail = format!("One request may list {MOST_IDS} questions, and this has {}.", ids.len());
        return Err(ErrorCode::Invalid.because(detail));
    }
    Ok(())
}
