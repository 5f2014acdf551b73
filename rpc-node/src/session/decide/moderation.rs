//! What staff, and the classifier, do to questions.

use itertools::Itertools;
use plenum_proto::log::event::Kind;
use plenum_proto::log::{Moderated, Mute, Questions, Standing, Votes};
use plenum_proto::{Bulk, BulkAction, Caller, Code, Moderate, Ordinal, Problem, Status, Verdict};

use super::{Decided, Decision, decided, ensure_room, unchanged};
use crate::session::{Limits, Question, Session, Sight};

const MOST_IDS: usize = 1000;

impl Session {
    pub(super) fn moderate(&self, question: &Question, change: &Moderate, limits: &Limits) -> Decided {
        let mut standing = match change.status {
            Some(_) => with_status(question, change.status()),
            None if change.reply.is_some() => question.standing().clone(),
            None => return Err(Code::Invalid.because("Give a status, a reply, or both.")),
        };
        if let Some(reply) = &change.reply {
            standing.reply = limits.optional_text("The reply", reply, limits.max_text_chars)?;
            let growth = standing.reply().len().saturating_sub(question.standing().reply().len());
            ensure_room(self.questions.bytes + growth, limits.max_session_bytes, "bytes of text")?;
        }
        decided(question.id(), self.moderated(question, standing))
    }

    /// A verdict counts only until a moderator has acted, and never stands in for an approval that the owner asked for.
    pub(super) fn screen(&self, question: &Question, verdict: Verdict) -> Decided {
        if !question.standing().screening {
            return unchanged();
        }
        let status = match verdict {
            Verdict::Allow if !self.settings.moderation => Status::Visible,
            Verdict::Allow | Verdict::Hold => Status::Pending,
            Verdict::Hide => Status::Hidden,
        };
        decided(0u8, self.moderated(question, with_status(question, status)))
    }

    pub(super) fn highlight(&self, question: &Question, on: bool) -> Decided {
        if !on {
            return decided(0u8, self.unhighlighted(&[question.id()]));
        }
        if !Sight::Audience.sees(question) {
            return Err(Code::Invalid.because("Only a question that the audience can see can be highlighted."));
        }
        decided(
            0u8,
            self.reconfigured(|settings| settings.highlighted = Some(question.id())),
        )
    }

    pub(super) fn merge(&self, caller: Caller, into: &Question, from: &[String]) -> Decided {
        ensure_few(from)?;
        if into.status == Status::Hidden {
            return Err(Code::Invalid.because("Questions can't be merged into a hidden one."));
        }
        let duplicates: Vec<_> = from
            .iter()
            .unique()
            .map(|id| self.find_question(caller, id))
            .try_collect()?;
        if duplicates.is_empty() || duplicates.iter().any(|duplicate| duplicate.id() == into.id()) {
            return Err(Code::Invalid.because("`from` must list other questions than the one that they join."));
        }
        let mut events = Vec::new();
        for duplicate in duplicates {
            let standing = Standing {
                merged_into: Some(into.id()),
                ..with_status(duplicate, Status::Hidden)
            };
            events.extend(self.moderated(duplicate, standing));
            let voters = self.questions.voters(duplicate.id()).collect_vec();
            if !voters.is_empty() {
                events.push(Kind::Unvoted(Votes {
                    question: duplicate.id(),
                    voters: voters.clone(),
                }));
                // Votes are a set, so whoever voted for both counts once.
                events.push(Kind::Voted(Votes {
                    question: into.id(),
                    voters,
                }));
            }
        }
        decided(into.id(), events)
    }

    pub(super) fn mute(&self, question: &Question, on: bool) -> Decided {
        let mute = Mute {
            author: question.record.author,
            question: question.id(),
        };
        if !self.participants.contains(&mute.author) {
            return Err(Code::Invalid.because("Staff asked this question, and can't be muted."));
        }
        decided(
            0u8,
            (question.muted != on).then_some(if on { Kind::Muted(mute) } else { Kind::Unmuted(mute) }),
        )
    }

    pub(super) fn unmute_all(&self) -> Decided {
        // In the order asked: an order by author would show which questions share one.
        let mutes = self.mutes.iter().sorted_by_key(|(_, question)| question);
        decided(
            0u8,
            mutes.map(|&(author, question)| Kind::Unmuted(Mute { author, question })),
        )
    }

    pub(super) fn bulk(&self, bulk: &Bulk) -> Decided {
        ensure_few(&bulk.ids)?;
        let questions = bulk
            .ids
            .iter()
            .unique()
            .filter_map(|id| self.question(Ordinal::parse(id)?.0));
        let status = match bulk.action() {
            BulkAction::Pending => Status::Pending,
            BulkAction::Visible => Status::Visible,
            BulkAction::Answered => Status::Answered,
            BulkAction::Hidden => Status::Hidden,
            BulkAction::Delete => return self.delete_all(questions),
        };
        let changing = questions.filter(|question| question.status != status).collect_vec();
        let events = changing
            .iter()
            .flat_map(|question| self.moderated(question, with_status(question, status)));
        decided(changing.len() as u64, events)
    }

    /// In parts, so that clearing a flood makes no entry, frame or batch of webhooks larger than a bulk action's.
    pub(super) fn purge(&self, since_ms: i64, progress: u64) -> Decided {
        let mut flood = self
            .questions
            .iter()
            .rev()
            .filter(|question| question.record.created_ms >= since_ms);
        let part = self.delete_all(flood.by_ref().take(MOST_IDS))?;
        Ok(Decision {
            result: progress + part.result,
            unfinished: flood.next().is_some(),
            ..part
        })
    }

    fn delete_all<'a>(&self, questions: impl Iterator<Item = &'a Question>) -> Decided {
        let ids = questions.map(Question::id).collect_vec();
        if ids.is_empty() {
            unchanged()
        } else {
            decided(ids.len() as u64, self.deleted(ids))
        }
    }

    pub(super) fn deleted(&self, ids: Vec<u32>) -> impl Iterator<Item = Kind> {
        self.unhighlighted(&ids)
            .into_iter()
            .chain([Kind::Deleted(Questions { ids })])
    }

    fn moderated(&self, question: &Question, standing: Standing) -> Vec<Kind> {
        if standing == *question.standing() {
            return Vec::new();
        }
        let leaves_view = !Sight::Audience.statuses().contains(&standing.status());
        let unhighlighted = self.unhighlighted(&[question.id()]).filter(|_| leaves_view);
        let moderated = Kind::Moderated(Moderated {
            question: question.id(),
            standing: Some(standing),
        });
        unhighlighted.into_iter().chain([moderated]).collect()
    }

    fn unhighlighted(&self, ids: &[u32]) -> Option<Kind> {
        self.settings.highlighted.filter(|id| ids.contains(id))?;
        self.reconfigured(|settings| settings.highlighted = None)
    }
}

fn with_status(question: &Question, status: Status) -> Standing {
    let old = question.standing();
    let merged_into = old.merged_into.filter(|_| status == Status::Hidden);
    Standing {
        status: status.into(),
        reply: old.reply.clone(),
        merged_into,
        screening: false,
    }
}

fn ensure_few(ids: &[String]) -> Result<(), Problem> {
    match ids.len() {
        ..=MOST_IDS => Ok(()),
        count => Err(Code::Invalid.because(format!(
            "One request may list {MOST_IDS} questions, and this has {count}."
        ))),
    }
}
