//! A session's questions and votes, with the indexes that keep every operation logarithmic.

use std::cmp::Reverse;
use std::ops::Bound::{Excluded, Included};

use imbl::{OrdMap, OrdSet};
use itertools::Itertools;
use plenum_api::{QuestionId, Status};
use plenum_proto::Subject;

use super::Question;

/// Most votes first, then the oldest.
pub(in crate::session) type Rank = (Reverse<u32>, QuestionId);

const FIRST_RANK: Rank = (Reverse(u32::MAX), QuestionId::MIN);
const LAST_RANK: Rank = (Reverse(0), QuestionId::MAX);

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::session) struct Questions {
    pub(in crate::session) last_id: QuestionId,
    bytes: usize,
    by_id: OrdMap<QuestionId, Question>,
    by_rank: OrdSet<(Status, Rank)>,
    by_age: OrdSet<(Status, QuestionId)>,
    /// With each status, so that listing a participant's own needs no look-up for most.
    by_author: OrdMap<(Subject, QuestionId), Status>,
    /// (the question that stayed, its duplicate)
    by_merge: OrdSet<(QuestionId, QuestionId)>,
    votes_by_question: OrdSet<(QuestionId, Subject)>,
    votes_by_voter: OrdSet<(Subject, QuestionId)>,
}

impl Question {
    pub(in crate::session) fn rank(&self) -> Rank {
        (Reverse(self.votes), self.id)
    }
}

impl Questions {
    pub(super) fn get(&self, id: QuestionId) -> Option<&Question> {
        self.by_id.get(&id)
    }

    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn vote_count(&self) -> usize {
        self.votes_by_voter.len()
    }

    /// In the order asked.
    pub(in crate::session) fn iter(&self) -> impl DoubleEndedIterator<Item = &Question> {
        self.by_id.values()
    }

    pub(super) fn top(&self, statuses: &[Status], after: Option<Rank>) -> impl Iterator<Item = QuestionId> {
        let after = after.unwrap_or(FIRST_RANK);
        let run = |&status| {
            self.by_rank
                .range((Excluded((status, after)), Included((status, LAST_RANK))))
        };
        let merged = statuses.iter().map(run).kmerge_by(|a, b| a.1 < b.1);
        merged.map(|(_, (_, id))| *id)
    }

    pub(super) fn newest(&self, statuses: &[Status], before: Option<QuestionId>) -> impl Iterator<Item = QuestionId> {
        let before = before.unwrap_or(QuestionId::MAX);
        let run = |&status| self.by_age.range((status, QuestionId::MIN)..(status, before)).rev();
        let merged = statuses.iter().map(run).kmerge_by(|a, b| a.1 > b.1);
        merged.map(|(_, id)| *id)
    }

    pub(super) fn oldest(&self, statuses: &[Status], after: Option<QuestionId>) -> impl Iterator<Item = QuestionId> {
        let after = after.unwrap_or(QuestionId::MIN);
        let run = |&status| {
            self.by_age
                .range((Excluded((status, after)), Included((status, QuestionId::MAX))))
        };
        let merged = statuses.iter().map(run).kmerge_by(|a, b| a.1 < b.1);
        merged.map(|(_, id)| *id)
    }

    pub(in crate::session) fn asked_by(&self, author: Subject) -> impl Iterator<Item = (QuestionId, Status)> {
        let theirs = self
            .by_author
            .range((author, QuestionId::MIN)..=(author, QuestionId::MAX));
        theirs.map(|((_, id), status)| (*id, *status))
    }

    pub(in crate::session) fn voted_by(&self, voter: Subject) -> impl Iterator<Item = QuestionId> {
        let theirs = self
            .votes_by_voter
            .range((voter, QuestionId::MIN)..=(voter, QuestionId::MAX));
        theirs.map(|(_, id)| *id)
    }

    pub(super) fn voters(&self, id: QuestionId) -> impl Iterator<Item = Subject> {
        let votes = self.votes_by_question.range((id, Subject::MIN)..=(id, Subject::MAX));
        votes.map(|(_, voter)| *voter)
    }

    pub(super) fn has_vote(&self, id: QuestionId, voter: Subject) -> bool {
        self.votes_by_voter.contains(&(voter, id))
    }

    /// Those that were merged straight into it, the oldest first.
    pub(super) fn duplicates(&self, id: QuestionId) -> impl Iterator<Item = &Question> {
        let merges = self.by_merge.range((id, QuestionId::MIN)..=(id, QuestionId::MAX));
        merges.filter_map(|(_, duplicate)| self.get(*duplicate))
    }

    pub(super) fn add(&mut self, question: Question) {
        // Only a damaged log repeats an id, and the indexes must agree even then.
        if question.id <= self.last_id {
            self.remove(question.id);
        }
        self.last_id = self.last_id.max(question.id);
        self.list(question);
    }

    /// Changes a question, and returns it as it was and as it is.
    pub(super) fn update(
        &mut self,
        id: QuestionId,
        change: impl FnOnce(&mut Question),
    ) -> Option<(Question, Question)> {
        let before = self.unlist(id)?;
        let mut after = before.clone();
        change(&mut after);
        after.status = after.moderation().status;
        self.list(after.clone());
        Some((before, after))
    }

    pub(super) fn remove(&mut self, id: QuestionId) -> Option<Question> {
        let question = self.unlist(id)?;
        for voter in self.voters(id).collect_vec() {
            self.votes_by_question.remove(&(id, voter));
            self.votes_by_voter.remove(&(voter, id));
        }
        Some(question)
    }

    pub(super) fn set_votes(
        &mut self,
        id: QuestionId,
        voters: impl Iterator<Item = Subject>,
        cast: bool,
    ) -> Option<&Question> {
        let question = self.by_id.get_mut(&id)?;
        self.by_rank.remove(&(question.status, question.rank()));
        for voter in voters {
            if cast && self.votes_by_question.insert((id, voter)).is_none() {
                self.votes_by_voter.insert((voter, id));
                question.votes += 1;
            } else if !cast && self.votes_by_question.remove(&(id, voter)).is_some() {
                self.votes_by_voter.remove(&(voter, id));
                question.votes -= 1;
            }
        }
        self.by_rank.insert((question.status, question.rank()));
        Some(question)
    }

    fn list(&mut self, question: Question) {
        self.bytes += question.bytes();
        self.by_rank.insert((question.status, question.rank()));
        self.by_age.insert((question.status, question.id));
        self.by_author.insert((question.author(), question.id), question.status);
        if let Some(target) = question.moderation().merged_into {
            self.by_merge.insert((target, question.id));
        }
        self.by_id.insert(question.id, question);
    }

    fn unlist(&mut self, id: QuestionId) -> Option<Question> {
        let question = self.by_id.remove(&id)?;
        self.bytes -= question.bytes();
        self.by_rank.remove(&(question.status, question.rank()));
        self.by_age.remove(&(question.status, id));
        self.by_author.remove(&(question.author(), id));
        if let Some(target) = question.moderation().merged_into {
            self.by_merge.remove(&(target, id));
        }
        Some(question)
    }
}
