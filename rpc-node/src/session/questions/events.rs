//! Questions to and from the log: applying their events, and writing them for a snapshot or an export.

use std::io;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use plenum_api::{QuestionId, Status};
use plenum_proto::log::event::Kind;
use plenum_proto::{Subject, log};

use super::{Content, Moderation, Question, Questions};
use crate::session::csv::Table;
use crate::session::decide::spelled;
use crate::session::snapshot::in_groups;
use crate::session::{Change, Visibility, text};

impl Moderation {
    pub(in crate::session) fn from_record(record: log::Moderation) -> Self {
        Self {
            status: record.status(),
            hidden_from: record.hidden_from.map(|_| record.hidden_from()),
            merged_into: record.merged_into.map(QuestionId),
            screening: record.screening,
            reply: record.reply.map(text::from_store),
        }
    }

    pub(in crate::session) fn to_record(&self) -> log::Moderation {
        log::Moderation {
            status: self.status.into(),
            reply: self.reply.clone(),
            merged_into: self.merged_into.map(|id| id.0),
            screening: self.screening,
            hidden_from: self.hidden_from.map(Into::into),
        }
    }
}

impl Content {
    pub(super) fn into_event(self, id: QuestionId) -> Kind {
        Kind::Asked(log::Question {
            id: id.0,
            author: self.author.0,
            text: self.text,
            name: self.name,
            created_ms: self.asked_us.div_euclid(1000),
            created_extra_us: Some(self.asked_us.rem_euclid(1000) as u32),
            moderation: Some(self.moderation.to_record()),
        })
    }

    fn from_record(record: log::Question) -> Self {
        let asked_us = match record.created_extra_us {
            Some(extra) => record.created_ms.saturating_mul(1000).saturating_add(extra.into()),
            // Format 1 showed whole seconds, and its questions keep the time that they were shown with.
            None => record.created_ms.div_euclid(1000).saturating_mul(1_000_000),
        };
        Self {
            author: Subject(record.author),
            text: text::from_store(record.text),
            name: record.name.map(text::from_store),
            asked_us,
            moderation: Moderation::from_record(record.moderation.unwrap_or_default()),
        }
    }
}

pub(super) fn votes(question: QuestionId, voters: &[Subject]) -> log::Votes {
    log::Votes {
        question: question.0,
        voters: voters.iter().map(|voter| voter.0).collect(),
    }
}

impl Questions {
    pub(in crate::session) fn apply_asked(&mut self, record: log::Question, changes: &mut Vec<Change>) {
        let id = QuestionId(record.id);
        let content = Content::from_record(record);
        let question = Question {
            id,
            votes: 0,
            status: content.moderation.status,
            muted: false,
            content: Arc::new(content),
        };
        self.add(question.clone());
        changes.push(Change::Mine(question.author()));
        changes.push(Change::Question {
            before: None,
            after: Some(question),
        });
    }

    pub(in crate::session) fn apply_moderated(&mut self, record: log::Moderated, changes: &mut Vec<Change>) {
        let id = QuestionId(record.question);
        let moderation = Moderation::from_record(record.moderation.unwrap_or_default());
        self.change(id, changes, |question| {
            Arc::make_mut(&mut question.content).moderation = moderation
        });
        self.tell_authors_of_duplicates(id, changes);
    }

    pub(in crate::session) fn apply_disowned(&mut self, id: QuestionId, changes: &mut Vec<Change>) {
        self.change(id, changes, |question| {
            let content = Arc::make_mut(&mut question.content);
            content.author = Subject::NOBODY;
            content.name = None;
        });
    }

    pub(in crate::session) fn apply_deleted(&mut self, deleted: log::Questions, changes: &mut Vec<Change>) {
        for id in deleted.ids.into_iter().map(QuestionId) {
            changes.extend(self.voters(id).map(Change::Mine));
            self.tell_authors_of_duplicates(id, changes);
            let Some(question) = self.remove(id) else { continue };
            changes.push(Change::Mine(question.author()));
            changes.push(Change::Question {
                before: Some(question),
                after: None,
            });
        }
    }

    pub(in crate::session) fn apply_votes(&mut self, votes: log::Votes, cast: bool, changes: &mut Vec<Change>) {
        let id = QuestionId(votes.question);
        let voters = votes.voters.into_iter().map(Subject);
        self.change_votes(id, voters.clone(), cast, changes);
        changes.extend(voters.map(Change::Mine));
    }

    pub(in crate::session) fn drop_votes_of(&mut self, voter: Subject, changes: &mut Vec<Change>) {
        for id in self.voted_by(voter).collect_vec() {
            self.change_votes(id, std::iter::once(voter), false, changes);
        }
    }

    fn change_votes(
        &mut self,
        id: QuestionId,
        voters: impl Iterator<Item = Subject>,
        cast: bool,
        changes: &mut Vec<Change>,
    ) {
        let Some(question) = self.set_votes(id, voters, cast) else {
            return;
        };
        changes.push(Change::Votes(id));
        // No tally tells its author, who sees a pending question only in their own part.
        if question.status == Status::Pending {
            changes.push(Change::Mine(question.author()));
        }
    }

    pub(super) fn change(&mut self, id: QuestionId, changes: &mut Vec<Change>, change: impl FnOnce(&mut Question)) {
        let Some((before, after)) = self.update(id, change) else {
            return;
        };
        changes.push(Change::Mine(before.author()));
        changes.push(Change::Question {
            before: Some(before),
            after: Some(after),
        });
    }

    /// Their own part names the question at the end of the chain of merges, which passes through this one.
    fn tell_authors_of_duplicates(&self, id: QuestionId, changes: &mut Vec<Change>) {
        let mut unvisited = self.duplicates(id).collect_vec();
        // Only a damaged log could make a loop.
        let mut visited = HashSet::default();
        while let Some(duplicate) = unvisited.pop() {
            if visited.insert(duplicate.id) {
                changes.push(Change::Mine(duplicate.author()));
                unvisited.extend(self.duplicates(duplicate.id));
            }
        }
    }

    pub(in crate::session) fn as_events(&self) -> impl Iterator<Item = Kind> {
        self.iter().flat_map(|question| {
            let asked = Content::clone(&question.content).into_event(question.id);
            let voted = in_groups(self.voters(question.id)).map(|voters| Kind::Voted(votes(question.id, &voters)));
            std::iter::once(asked).chain(voted)
        })
    }

    pub(in crate::session) fn write_csv(&self, table: &mut Table) -> io::Result<()> {
        table
            .value("id,text,name,votes,status,created_at,reply,merged_into")
            .end_row()?;
        for question in self.iter() {
            let view = question.view(Visibility::Staff);
            table
                .value(view.id)
                .text(&view.text)
                .text(&view.name.unwrap_or_default())
                .value(view.votes)
                .value(spelled(view.status))
                .value(view.created_at.0.display_with_offset(jiff::tz::Offset::UTC))
                .text(&view.reply.unwrap_or_default())
                .value(view.merged_into.iter().format(""))
                .end_row()?;
        }
        Ok(())
    }
}
