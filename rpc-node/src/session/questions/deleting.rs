//! Deleting and withdrawing. Neither may take with it what belongs to other questions.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use plenum_api::{ErrorCode, QuestionId, Status};
use plenum_proto::log::event::Kind;
use plenum_proto::{Caller, log};

use super::Question;
use super::merging::{Transfer, fit_one_part};
use crate::session::decide::{Decided, Decision};
use crate::session::{Progress, Session};

/// What becomes of the duplicates of questions that are deleted.
#[derive(Default)]
struct Succession {
    /// For a deleted question at the end of a chain of merges, the duplicate that takes its votes.
    heirs: BTreeMap<QuestionId, QuestionId>,
    events: Vec<Kind>,
}

impl Session {
    pub(in crate::session) fn delete_or_withdraw(&self, caller: Caller, question: &Question) -> Decided {
        if caller.role().is_staff() {
            return Ok(self.delete_all(&[question]));
        }
        if question.author() != caller.who() {
            return Err(ErrorCode::Forbidden.because("Only its author or staff may delete a question."));
        }
        let is_no_longer_theirs_alone = self.questions.duplicates(question.id).next().is_some()
            || question.moderation().reply.is_some()
            || question.status == Status::Answered
            || self.settings.ended;
        if is_no_longer_theirs_alone {
            return Ok(Decision::new([Kind::Disowned(question.id.0)]));
        }
        Ok(self.delete_all(&[question]))
    }

    /// Its result is how many it deleted, which is none until their votes fit one entry.
    pub(super) fn delete_all(&self, doomed: &[&Question]) -> Decision {
        if doomed.is_empty() {
            return Decision::default();
        }
        let succession = self.succession(doomed);
        let transfer = |from: &&'_ Question| succession.heirs.get(&from.id).copied();
        let mut transfers = doomed
            .iter()
            .map(|from| Transfer {
                from,
                to: transfer(from),
            })
            .collect_vec();
        if !fit_one_part(&transfers) {
            return Decision::part(self.first_transfers(&transfers), Progress::default());
        }
        // The other votes go with their questions.
        transfers.retain(|transfer| transfer.to.is_some());
        let ids = doomed.iter().map(|question| question.id).collect_vec();
        let mut events = self.first_transfers(&transfers);
        events.extend(succession.events);
        events.extend(self.unhighlighted(&ids));
        events.push(Kind::Deleted(log::Questions {
            ids: ids.iter().map(|id| id.0).collect(),
        }));
        Decision::new(events).with_result(ids.len() as u64)
    }

    /// A duplicate follows its chain to the first question that stays. Where none does, the oldest duplicate is no longer
    /// merged, and the others join it.
    fn succession(&self, doomed: &[&Question]) -> Succession {
        let doomed_ids: BTreeSet<_> = doomed.iter().map(|question| question.id).collect();
        let stays = |question: &&Question| !doomed_ids.contains(&question.id);
        let orphans = doomed
            .iter()
            .flat_map(|question| self.questions.duplicates(question.id))
            .filter(stays);
        let mut succession = Succession::default();
        for orphan in orphans.sorted_by_key(|orphan| orphan.id) {
            let ancestors = || self.chain_of_merges(orphan).skip(1);
            let target = match (ancestors().find(stays), ancestors().last()) {
                (Some(staying), _) => staying.id,
                (None, Some(last)) => *succession.heirs.entry(last.id).or_insert(orphan.id),
                (None, None) => orphan.id,
            };
            let mut moderation = orphan.moderation().clone();
            moderation.merged_into = Some(target).filter(|target| *target != orphan.id);
            succession.events.push(moderation.into_event(orphan.id));
        }
        succession
    }
}
