//! The check of a whole run that was recorded, in which questions were only asked and voted on.
//!
//! It is stricter than a live check can be: the store gives the true order, and no snapshot excuses a gap or a repeat.

use std::collections::BTreeMap;

use super::ledger::WINDOW;
use super::marker::{self, Marker};
use super::store::{self, Asked};
use super::{Audit, Fault, Faults, Ledger, Tracker};
use crate::Screen;
use crate::views::Question;

/// What was sent, acknowledged, delivered and stored.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Indexed by marker.
    pub asked: Vec<Asked>,
    /// The export at the end, in the order asked.
    pub stored: Vec<Question<'static>>,
    pub viewers: Vec<Seen>,
}

/// What one viewer, who was there from the start, received.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// In the order of arrival.
    pub delivered: Vec<Marker>,
    pub screen: Screen,
}

impl History {
    pub fn faults(&self) -> Faults {
        let mut faults = Faults::default();
        store::compare(&self.asked, &self.stored, &mut faults);
        let mut ledger = self.ledger();
        let audit = Audit::take(&mut ledger);
        for viewer in &self.viewers {
            let tracker = replay(&viewer.delivered, &ledger, &mut faults);
            audit.judge(&tracker, &mut faults);
            self.compare_screen(&viewer.screen, &mut faults);
        }
        faults
    }

    /// Ranks each question by its place in the store.
    fn ledger(&self) -> Ledger {
        let mut ledger = Ledger::default();
        for asked in &self.asked {
            let marker = ledger.open(0);
            if asked.id.is_some() {
                ledger.accept(marker, None);
            }
        }
        for (question, rank) in self.stored.iter().zip(1..) {
            if let Some(marker) = marker::parse(question.text.as_bytes())
                && marker < self.asked.len()
            {
                ledger.place(marker, rank);
            }
        }
        ledger
    }

    fn compare_screen(&self, screen: &Screen, faults: &mut Faults) {
        // A snapshot may have left only the newest on the screen.
        for Question { id, .. } in self.stored.iter().rev().take(WINDOW) {
            if !screen.questions.contains_key(id) {
                faults.add(Fault::Diverged, || format!("question {id} is missing from a screen"));
            }
        }
        let stored: BTreeMap<_, _> = self.stored.iter().map(|question| (question.id, question)).collect();
        for (id, shown) in &screen.questions {
            let is_true = |stored: &&Question| stored.text == shown.text && stored.votes == shown.votes;
            if !stored.get(id).is_some_and(is_true) {
                faults.add(Fault::Diverged, || {
                    format!("question {id} is not shown as it is stored")
                });
            }
        }
    }
}

fn replay(delivered: &[Marker], ledger: &Ledger, faults: &mut Faults) -> Tracker {
    let mut tracker = Tracker::default();
    for &marker in delivered {
        match ledger.entries.get(marker).filter(|entry| entry.rank > 0) {
            Some(entry) => _ = tracker.question(marker, *entry, ledger, faults),
            None => faults.add(Fault::Diverged, || {
                format!("question {marker} reached a viewer, but is not stored")
            }),
        }
    }
    tracker
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{QuestionId, Status};

    const LENGTH: usize = 20;

    fn question(marker: Marker) -> Question<'static> {
        Question {
            id: QuestionId(marker as u32 + 1),
            text: marker::text(marker, LENGTH).into(),
            status: Status::Visible,
            ..Question::default()
        }
    }

    fn asked(question: &Question) -> Asked {
        Asked {
            id: Some(question.id),
            length: LENGTH,
            ..Asked::default()
        }
    }

    /// The kinds of fault in a clean run of three questions and two viewers, after `plant`.
    #[track_caller]
    fn check(plant: impl FnOnce(&mut History), expected: &[&str]) {
        let stored = Vec::from([0, 1, 2].map(question));
        let mut seen = Seen::default();
        seen.delivered.extend([0, 1, 2]);
        seen.screen.questions = stored.iter().map(|question| (question.id, question.clone())).collect();
        let mut history = History {
            asked: stored.iter().map(asked).collect(),
            stored,
            viewers: vec![seen.clone(), seen],
        };
        plant(&mut history);
        let kinds: Vec<_> = history.faults().found().into_iter().map(|(kind, _)| kind).collect();
        assert_eq!(kinds, expected);
    }

    #[test]
    fn a_write_whose_outcome_was_unknown_may_or_may_not_be_stored() {
        check(|history| history.asked[1].id = None, &[]);
        check(|history| history.asked.push(Asked::default()), &[]);
    }

    #[test]
    fn a_fault_in_the_store_is_caught() {
        check(|history| _ = history.stored.pop(), &["lost", "diverged"]);
        check(|history| history.asked[1].votes_accepted = 1, &["lost"]);
        check(|history| history.stored.push(question(2)), &["duplicated"]);
        check(|history| history.stored.push(question(7)), &["diverged"]);
        check(|history| history.stored.swap(0, 1), &["reordered"]);
    }

    #[test]
    fn a_fault_in_delivery_is_caught() {
        check(|history| _ = history.viewers[1].delivered.remove(1), &["lost"]);
        check(|history| history.viewers[0].delivered.push(2), &["duplicated"]);
        check(|history| history.viewers[1].delivered.swap(0, 1), &["reordered"]);
        check(|history| history.viewers[1].delivered.push(7), &["diverged"]);
    }

    #[test]
    fn a_question_that_was_shown_and_never_stored_is_caught() {
        let plant = |history: &mut History| {
            history.asked.push(Asked::default());
            history.viewers[0].delivered.push(3);
        };
        check(plant, &["diverged"]);
    }

    #[test]
    fn a_fault_on_a_screen_is_caught() {
        let id = QuestionId(1);
        let miscounted = Question {
            votes: 1,
            ..question(0)
        };
        check(
            |history| _ = history.viewers[1].screen.questions.insert(id, miscounted),
            &["diverged"],
        );
        check(
            |history| _ = history.viewers[1].screen.questions.remove(&id),
            &["diverged"],
        );
    }
}
