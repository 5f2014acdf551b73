//! Clearing a flood: its questions, and perhaps those who joined with it. It goes in parts, so that no entry, frame or
//! batch of webhooks is larger than a bulk action's.

use itertools::Itertools;
use plenum_api::answers::Purged;
use plenum_api::{ErrorCode, Problem, QuestionId};
use plenum_proto::log::event::Kind;
use plenum_proto::{Caller, Purge, log};

use super::{MOST_IDS, Question};
use crate::session::access::Arrival;
use crate::session::decide::{Decided, Decision};
use crate::session::{Context, Progress, Session};

/// Where the flood began.
#[derive(Clone, Copy)]
enum Start {
    Time { since_us: i64 },
    Question(QuestionId),
}

impl Start {
    fn covers_question(self, question: &Question) -> bool {
        match self {
            Self::Time { since_us } => question.content.asked_us >= since_us,
            Self::Question(first) => question.id >= first,
        }
    }

    fn covers_arrival(self, arrival: &Arrival) -> bool {
        match self {
            Self::Time { since_us } => arrival.at_us >= since_us,
            Self::Question(first) => arrival.after_question >= first,
        }
    }
}

impl Session {
    /// The people go first, so that they add no more. The first question goes last, so that a retry still finds it.
    pub(in crate::session) fn purge(
        &self,
        caller: Caller,
        purge: &Purge,
        mut progress: Progress,
        context: &Context,
    ) -> Decided {
        let start = self.start_of(caller, purge)?;
        if purge.joined && progress.last_question.is_none() {
            let began_us = *progress.began_us.get_or_insert(context.now_us);
            let ids = self.next_to_remove(|arrival| start.covers_arrival(arrival) && arrival.at_us <= began_us);
            if !ids.is_empty() {
                progress.removed += ids.len() as u32;
                let removed = log::Participants {
                    ids,
                    ..log::Participants::default()
                };
                return Ok(Decision::part(vec![Kind::Removed(removed)], progress));
            }
        }

        let last = *progress.last_question.get_or_insert(self.questions.last_id);
        let newest_first = self.questions.iter().rev();
        let mut flood = newest_first.filter(|question| question.id <= last && start.covers_question(question));
        let part = self.delete_all(&flood.by_ref().take(MOST_IDS).collect_vec());
        progress.deleted += part.result as u32;
        if part.unfinished.is_some() || flood.next().is_some() {
            return Ok(Decision::part(part.events, progress));
        }
        // A key keeps one number for a retry, so both counts share it.
        Ok(part.with_result(u64::from(progress.removed) << 32 | u64::from(progress.deleted)))
    }

    fn start_of(&self, caller: Caller, purge: &Purge) -> Result<Start, Problem> {
        match (purge.since_ms, &purge.from) {
            (Some(since_ms), None) => Ok(Start::Time {
                since_us: since_ms
                    .saturating_mul(1000)
                    .saturating_add(purge.since_extra_us.into()),
            }),
            (None, Some(id)) => Ok(Start::Question(self.find_question(caller, id)?.id)),
            _ => Err(ErrorCode::Invalid.because("Give either `since` or `from`.")),
        }
    }
}

pub(in crate::session) fn purged(purge: &Purge, result: u64) -> Purged {
    Purged {
        changed: result as u32,
        removed: purge.joined.then_some((result >> 32) as u32),
    }
}
