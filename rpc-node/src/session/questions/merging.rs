//! Merging duplicates into one question.

use std::iter::successors;

use itertools::Itertools;
use plenum_api::{ErrorCode, Problem, QuestionId, Status};
use plenum_proto::Caller;
use plenum_proto::log::event::Kind;

use super::events::votes;
use super::{Question, ensure_few};
use crate::session::decide::{Decided, Decision, VOTES_PER_PART};
use crate::session::{Progress, Session, Visibility};

/// A question that gives up its votes, and the one that gets them, if any does.
pub(super) struct Transfer<'a> {
    pub(super) from: &'a Question,
    pub(super) to: Option<QuestionId>,
}

impl Session {
    /// The votes move first, so a merge that is cut short loses none and can be sent again.
    pub(in crate::session) fn merge(&self, caller: Caller, into: &Question, from: &[String]) -> Decided {
        let duplicates = self.mergeable(caller, into, from)?;
        let to = Some(into.id);
        let transfers = duplicates.iter().map(|from| Transfer { from, to }).collect_vec();
        let mut events = self.first_transfers(&transfers);
        if !fit_one_part(&transfers) {
            return Ok(Decision::part(events, Progress::default()));
        }
        if duplicates
            .iter()
            .any(|duplicate| Some(duplicate.id) == self.settings.highlighted)
        {
            events.extend(self.highlighted(to));
        }
        for duplicate in &duplicates {
            let mut merged = duplicate.with_status(Status::Hidden);
            merged.merged_into = to;
            events.push(merged.into_event(duplicate.id));
        }
        // A reply that the audience has not seen is a draft, and stays behind.
        let published = duplicates
            .iter()
            .filter(|duplicate| Visibility::Audience.sees(duplicate));
        let mut kept = into.moderation().clone();
        let mut replies = published.filter_map(|duplicate| duplicate.moderation().reply.clone());
        kept.reply = kept.reply.or_else(|| replies.next());
        events.extend(self.moderated(into, kept));
        Ok(Decision::new(events).with_result(into.id))
    }

    fn mergeable(&self, caller: Caller, into: &Question, from: &[String]) -> Result<Vec<&Question>, Problem> {
        let invalid = |detail: &'static str| Err(ErrorCode::Invalid.because(detail));
        ensure_few(from)?;
        if into.status == Status::Hidden {
            return invalid("Questions can't be merged into one that is hidden, or was itself merged.");
        }
        let duplicates: Vec<_> = from
            .iter()
            .unique()
            .map(|id| self.find_question(caller, id))
            .try_collect()?;
        if duplicates.is_empty() || duplicates.iter().any(|duplicate| duplicate.id == into.id) {
            return invalid("`from` must list other questions than the one that they join.");
        }
        for duplicate in &duplicates {
            self.ensure_unmerged(duplicate)?;
            if Visibility::Audience.sees(duplicate) && !Visibility::Audience.sees(into) {
                return invalid(
                    "A live question can't be merged into one that awaits approval. Approve it, or keep the live one.",
                );
            }
        }
        Ok(duplicates)
    }

    /// The events that move as many of these votes as one entry may.
    pub(super) fn first_transfers(&self, transfers: &[Transfer]) -> Vec<Kind> {
        let mut events = Vec::new();
        let mut room = VOTES_PER_PART;
        for transfer in transfers {
            let voters = self.questions.voters(transfer.from.id).take(room).collect_vec();
            if voters.is_empty() {
                continue;
            }
            room -= voters.len();
            events.push(Kind::Unvoted(votes(transfer.from.id, &voters)));
            // Votes are a set, so whoever voted for both counts once.
            events.extend(transfer.to.map(|to| Kind::Voted(votes(to, &voters))));
        }
        events
    }

    /// In format 1, the question that it was merged into may have been deleted.
    pub(super) fn merged_into(&self, question: &Question) -> Option<&Question> {
        self.question(question.moderation().merged_into?)
    }

    pub(super) fn is_merged(&self, question: &Question) -> bool {
        self.merged_into(question).is_some()
    }

    pub(in crate::session) fn ensure_unmerged(&self, question: &Question) -> Result<(), Problem> {
        if self.is_merged(question) {
            return Err(ErrorCode::Conflict.because("That question has already been merged into another."));
        }
        Ok(())
    }

    /// A question, the one that it was merged into, and so on. Only a damaged log could make a loop.
    pub(super) fn chain_of_merges<'a>(&'a self, first: &'a Question) -> impl Iterator<Item = &'a Question> {
        successors(Some(first), |step| self.merged_into(step)).take(self.question_count())
    }

    /// The question that the audience sees in place of a hidden one.
    pub(in crate::session) fn successor(&self, id: QuestionId) -> Option<QuestionId> {
        let last = self.chain_of_merges(self.question(id)?).last()?;
        Visibility::Audience.sees(last).then_some(last.id)
    }
}

pub(super) fn fit_one_part(transfers: &[Transfer]) -> bool {
    let votes: usize = transfers.iter().map(|transfer| transfer.from.votes as usize).sum();
    votes <= VOTES_PER_PART
}
