//! A poll in which each person picks one of its options, or several.

use std::sync::Arc;

use imbl::OrdMap;
use plenum_api::views::{self, OwnAnswer, PollResults};
use plenum_api::{ErrorCode, Problem};
use plenum_proto::{AnswerPoll, Subject, log};

use super::kind::Rules;
use crate::session::{Limits, text};

const MOST_OPTIONS: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Choice {
    options: Arc<[String]>,
    multiple: bool,
    /// Each participant's choices, with one bit for each option.
    answers: OrdMap<Subject, u32>,
    counts: Vec<u32>,
}

impl Choice {
    pub(super) fn from_request(typed: &[String], multiple: bool, limits: &Limits) -> Result<Self, Problem> {
        if !(2..=MOST_OPTIONS).contains(&typed.len()) {
            return Err(ErrorCode::Invalid.because(format!("A poll needs 2 to {MOST_OPTIONS} options.")));
        }
        let mut options = Vec::new();
        let mut identities = Vec::new();
        for (typed, number) in typed.iter().zip(1..) {
            let option = limits.text(&format!("Option {number}"), typed, limits.max_title_chars)?;
            let identity = text::identity(&option);
            if let Some(twin) = identities.iter().position(|earlier| *earlier == identity) {
                return Err(ErrorCode::Invalid.because(format!("Options {} and {number} are the same.", twin + 1)));
            }
            options.push(option);
            identities.push(identity);
        }
        Ok(Self {
            options: options.into(),
            multiple,
            ..Self::default()
        })
    }

    pub(super) fn from_record(record: log::Poll, old: Option<&Self>) -> Self {
        let mut choice = old.cloned().unwrap_or_default();
        let options = record.options.into_iter().take(u32::BITS as usize);
        choice.options = options.map(text::from_store).collect();
        choice.multiple = record.multiple;
        choice.counts.resize(choice.options.len(), 0);
        choice
    }

    fn choices_of(&self, participant: u64) -> u32 {
        self.answers.get(&Subject(participant)).copied().unwrap_or(0)
    }
}

impl Rules for Choice {
    fn write_definition(&self, record: &mut log::Poll) {
        record.options = self.options.to_vec();
        record.multiple = self.multiple;
    }

    fn show_definition<'a>(&'a self, view: &mut views::Poll<'a>) {
        view.options = (&*self.options).into();
        view.multiple = self.multiple;
    }

    fn decide_answer(&self, blank: log::PollAnswer, answer: &AnswerPoll) -> Result<Option<log::PollAnswer>, Problem> {
        // Taken apart whole, so that another kind's field has to be refused here.
        let AnswerPoll { choices: chosen } = answer;
        let mut choices = 0u32;
        for &choice in chosen {
            if choice as usize >= self.options.len() {
                let last = self.options.len().saturating_sub(1);
                return Err(ErrorCode::Invalid.because(format!("Choices run from 0 to {last}, not to {choice}.")));
            }
            choices |= 1 << choice;
        }
        if choices.count_ones() > 1 && !self.multiple {
            return Err(ErrorCode::Invalid.because("This poll takes one choice."));
        }
        let changes = choices != self.choices_of(blank.participant);
        Ok(changes.then_some(log::PollAnswer { choices, ..blank }))
    }

    fn apply_answer(&mut self, answer: &log::PollAnswer) {
        let participant = Subject(answer.participant);
        let before = match answer.choices {
            0 => self.answers.remove(&participant),
            choices => self.answers.insert(participant, choices),
        };
        for (option, count) in self.counts.iter_mut().enumerate() {
            let gained = answer.choices >> option & 1;
            let lost = before.unwrap_or(0) >> option & 1;
            *count = (*count + gained).saturating_sub(lost);
        }
    }

    fn voters(&self) -> Box<dyn Iterator<Item = Subject> + '_> {
        Box::new(self.answers.keys().copied())
    }

    fn stored_answer(&self, blank: log::PollAnswer) -> log::PollAnswer {
        let choices = self.choices_of(blank.participant);
        log::PollAnswer { choices, ..blank }
    }

    fn own_answer(&self, participant: Subject) -> Option<OwnAnswer> {
        let choices = self.answers.get(&participant)?;
        let chosen = (0..u32::BITS).filter(|option| choices >> option & 1 == 1);
        Some(OwnAnswer::Choices(chosen.collect()))
    }

    fn voter_count(&self) -> usize {
        self.answers.len()
    }

    fn show_results(&self, results: &mut PollResults) {
        results.counts = self.counts.clone();
    }

    fn rows(&self) -> Vec<(String, u32)> {
        self.options.iter().cloned().zip(self.counts.iter().copied()).collect()
    }
}
