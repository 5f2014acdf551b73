//! A session's questions and votes, with the indexes that keep every operation logarithmic.

use std::cmp::Reverse;
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use itertools::Itertools;
use plenum_proto::Status;
use plenum_proto::log::{self, Standing};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Question {
    pub(crate) record: Arc<log::Question>,
    pub(crate) status: Status,
    pub(crate) votes: u32,
    pub(super) muted: bool,
}

/// Most votes first, then the oldest.
pub(super) type Rank = (Reverse<u32>, u32);

impl Question {
    pub(crate) fn id(&self) -> u32 {
        self.record.id
    }

    pub(crate) fn standing(&self) -> &Standing {
        self.record
            .standing
            .as_ref()
            .expect("`Questions::add` gives every question a standing")
    }

    pub(super) fn rank(&self) -> Rank {
        (Reverse(self.votes), self.id())
    }

    fn bytes(&self) -> usize {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        self.record.text.len() + length(&self.record.name) + length(&self.standing().reply)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Questions {
    pub(super) last_id: u32,
    pub(super) bytes: usize,
    by_id: OrdMap<u32, Question>,
    by_rank: OrdSet<(Status, Rank)>,
    by_age: OrdSet<(Status, u32)>,
    /// With each status, so that listing a participant's own needs no look-up for most.
    by_author: OrdMap<(u64, u32), Status>,
    votes_by_question: OrdSet<(u32, u64)>,
    votes_by_voter: OrdSet<(u64, u32)>,
}

impl Questions {
    pub(super) fn get(&self, id: u32) -> Option<&Question> {
        self.by_id.get(&id)
    }

    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn vote_count(&self) -> usize {
        self.votes_by_voter.len()
    }

    /// In the order asked.
    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &Question> {
        self.by_id.values()
    }

    pub(super) fn top(&self, statuses: &[Status], after: Option<Rank>) -> impl Iterator<Item = u32> {
        let after = after.unwrap_or((Reverse(u32::MAX), 0));
        let run = |&status| {
            self.by_rank
                .range((Excluded((status, after)), Included((status, (Reverse(0), u32::MAX)))))
        };
        statuses
            .iter()
            .map(run)
            .kmerge_by(|a, b| a.1 < b.1)
            .map(|(_, (_, id))| *id)
    }

    pub(super) fn newest(&self, statuses: &[Status], before: Option<u32>) -> impl Iterator<Item = u32> {
        let run = |&status| {
            self.by_age
                .range((status, 0)..(status, before.unwrap_or(u32::MAX)))
                .rev()
        };
        statuses.iter().map(run).kmerge_by(|a, b| a.1 > b.1).map(|(_, id)| *id)
    }

    pub(super) fn oldest(&self, statuses: &[Status], after: Option<u32>) -> impl Iterator<Item = u32> {
        let run = |&status| {
            self.by_age
                .range((Excluded((status, after.unwrap_or(0))), Included((status, u32::MAX))))
        };
        statuses.iter().map(run).kmerge_by(|a, b| a.1 < b.1).map(|(_, id)| *id)
    }

    pub(super) fn asked_by(&self, author: u64) -> impl Iterator<Item = (u32, Status)> {
        self.by_author
            .range((author, 0)..=(author, u32::MAX))
            .map(|((_, id), status)| (*id, *status))
    }

    pub(super) fn voted_by(&self, voter: u64) -> impl Iterator<Item = u32> {
        self.votes_by_voter
            .range((voter, 0)..=(voter, u32::MAX))
            .map(|(_, id)| *id)
    }

    pub(super) fn voters(&self, id: u32) -> impl Iterator<Item = u64> {
        self.votes_by_question
            .range((id, 0)..=(id, u64::MAX))
            .map(|(_, voter)| *voter)
    }

    pub(super) fn has_vote(&self, id: u32, voter: u64) -> bool {
        self.votes_by_voter.contains(&(voter, id))
    }

    pub(super) fn add(&mut self, mut record: log::Question) -> Question {
        // Only a damaged log repeats an id, and the indexes must agree even then.
        self.remove(record.id);
        let status = record.standing.get_or_insert_default().status();
        self.last_id = self.last_id.max(record.id);
        let question = Question {
            record: Arc::new(record),
            status,
            votes: 0,
            muted: false,
        };
        self.list(question.clone());
        question
    }

    /// Changes a question, and returns it as it was and as it is.
    pub(super) fn update(&mut self, id: u32, change: impl FnOnce(&mut Question)) -> Option<(Question, Question)> {
        let before = self.unlist(id)?;
        let mut after = before.clone();
        change(&mut after);
        after.status = after.standing().status();
        self.list(after.clone());
        Some((before, after))
    }

    pub(super) fn remove(&mut self, id: u32) -> Option<Question> {
        let question = self.unlist(id)?;
        self.by_author.remove(&(question.record.author, id));
        for voter in self.voters(id).collect_vec() {
            self.votes_by_question.remove(&(id, voter));
            self.votes_by_voter.remove(&(voter, id));
        }
        Some(question)
    }

    pub(super) fn set_votes(&mut self, id: u32, voters: &[u64], cast: bool) {
        let Some(question) = self.by_id.get_mut(&id) else {
            return;
        };
        self.by_rank.remove(&(question.status, question.rank()));
        for &voter in voters {
            if cast && self.votes_by_question.insert((id, voter)).is_none() {
                self.votes_by_voter.insert((voter, id));
                question.votes += 1;
            } else if !cast && self.votes_by_question.remove(&(id, voter)).is_some() {
                self.votes_by_voter.remove(&(voter, id));
                question.votes -= 1;
            }
        }
        self.by_rank.insert((question.status, question.rank()));
    }

    fn list(&mut self, question: Question) {
        self.bytes += question.bytes();
        self.by_rank.insert((question.status, question.rank()));
        self.by_age.insert((question.status, question.id()));
        self.by_author
            .insert((question.record.author, question.id()), question.status);
        self.by_id.insert(question.id(), question);
    }

    fn unlist(&mut self, id: u32) -> Option<Question> {
        let question = self.by_id.remove(&id)?;
        self.bytes -= question.bytes();
        self.by_rank.remove(&(question.status, question.rank()));
        self.by_age.remove(&(question.status, id));
        Some(question)
    }
}
