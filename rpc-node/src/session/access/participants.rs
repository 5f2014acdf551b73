//! Joining, and removing those who came in a flood.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use imbl::OrdMap;
use itertools::Itertools;
use plenum_api::answers::Surge;
use plenum_api::{ErrorCode, Problem, QuestionId, Time};
use plenum_proto::join::Credential;
use plenum_proto::log::event::Kind;
use plenum_proto::{Join, Subject, log};

use super::unknown_participant;
use crate::session::decide::{Decided, Decision, VOTES_PER_PART};
use crate::session::limits::ensure_room;
use crate::session::snapshot::in_groups;
use crate::session::{Change, Context, Session};

/// A join is quick if this many more follow it within a second.
const QUICK_JOINS: usize = 100;
const SECOND_US: i64 = 1_000_000;
/// A surge is over after this long without a quick join.
const LULL_US: i64 = 10 * SECOND_US;
const SMALLEST_SURGE: usize = 500;

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::session) struct Participants(OrdMap<Subject, Arrival>);

/// When someone joined. The default, for those whom format 1 stored, is before everything.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::session) struct Arrival {
    pub(in crate::session) at_us: i64,
    /// The last question asked by then, which orders the two whatever the clocks said.
    pub(in crate::session) after_question: QuestionId,
}

impl Session {
    pub(in crate::session) fn join(&self, newcomer: Subject, join: &Join, context: &Context) -> Decided {
        let is_invited = match &join.credential {
            Some(Credential::Code(code)) => *code == self.code.0,
            Some(Credential::Invite(secret)) => verify_slices_are_equal(secret, &self.invite).is_ok(),
            None => false,
        };
        if !self.exists() || !is_invited {
            return Err(Problem::wrong_code());
        }
        if self.participants.contains(newcomer) {
            return Ok(Decision::default());
        }
        if join.returning {
            return Err(unknown_participant());
        }
        if self.settings.locked {
            return Err(ErrorCode::JoiningLocked.because("The presenter has closed this session to new people."));
        }
        self.check_passcode(&join.passcode, context.limits)?;
        ensure_room(
            self.participants.len() + 1,
            context.limits.max_participants,
            "participants",
        )?;
        let arrival = Arrival {
            at_us: context.now_us,
            after_question: self.questions.last_id,
        };
        Ok(Decision::new([joined(vec![(&newcomer, &arrival)])]))
    }

    pub(crate) fn joined(&self) -> u32 {
        self.participants.len() as u32
    }

    /// As many of the `chosen` as one entry can remove with their votes and answers.
    pub(in crate::session) fn next_to_remove(&self, chosen: impl Fn(&Arrival) -> bool) -> Vec<u64> {
        let mut ids = Vec::new();
        let mut work = 0;
        for (participant, _) in self.participants.0.iter().filter(|(_, arrival)| chosen(arrival)) {
            ids.push(participant.0);
            work += 1 + self.questions.voted_by(*participant).count() + self.polls.len();
            if work >= VOTES_PER_PART {
                break;
            }
        }
        ids
    }

    pub(in crate::session) fn apply_removal(&mut self, removed: log::Participants, changes: &mut Vec<Change>) {
        for participant in removed.ids.into_iter().map(Subject) {
            self.participants.0.remove(&participant);
            self.questions.drop_votes_of(participant, changes);
            self.polls.drop_answers_of(participant, changes);
            self.keys.forget_participant(participant);
            changes.push(Change::Revoked(participant));
        }
    }
}

impl Participants {
    pub(in crate::session) fn contains(&self, participant: Subject) -> bool {
        self.0.contains_key(&participant)
    }

    pub(in crate::session) fn len(&self) -> usize {
        self.0.len()
    }

    pub(in crate::session) fn add(&mut self, stored: log::Participants) {
        for (index, id) in stored.ids.into_iter().enumerate() {
            let arrival = Arrival {
                at_us: stored.joined_us.get(index).copied().unwrap_or_default(),
                after_question: QuestionId(stored.after_question.get(index).copied().unwrap_or_default()),
            };
            self.0.insert(Subject(id), arrival);
        }
    }

    pub(in crate::session) fn last_surge(&self) -> Option<Surge> {
        let known = self.0.values().map(|arrival| arrival.at_us).filter(|at_us| *at_us > 0);
        let times = known.sorted_unstable().collect_vec();
        let is_quick = |index: &usize| times[index + QUICK_JOINS] - times[*index] < SECOND_US;
        let quick = (0..times.len().saturating_sub(QUICK_JOINS))
            .filter(is_quick)
            .collect_vec();
        let mut runs = quick.chunk_by(|earlier, later| times[*later] - times[*earlier] < LULL_US);
        let first = runs.rfind(|run| run.len() + QUICK_JOINS >= SMALLEST_SURGE)?[0];
        Some(Surge {
            since: Time::from_us(times[first]),
            joined: (times.len() - first) as u32,
        })
    }

    pub(in crate::session) fn as_events(&self) -> impl Iterator<Item = Kind> {
        in_groups(self.0.iter()).map(joined)
    }
}

fn joined(group: Vec<(&Subject, &Arrival)>) -> Kind {
    Kind::Joined(log::Participants {
        ids: group.iter().map(|(participant, _)| participant.0).collect(),
        joined_us: group.iter().map(|(_, arrival)| arrival.at_us).collect(),
        after_question: group.iter().map(|(_, arrival)| arrival.after_question.0).collect(),
    })
}
