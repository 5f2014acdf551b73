//! The checks at the end of a run, which ask the server what it holds.

use std::time::Duration;

use serde::Deserialize;

use super::{Ballot, Person, Stage, dialect::Sample};
use crate::{
    check::{
        Fault, marker,
        screen::{Poll, Question, State},
        store::{self, Fate},
    },
    clock,
    crowd::side_by_side,
};

/// Conflated values are promised within a second; the rest is for a loaded machine.
const CONVERGENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Export {
    questions: Vec<Question>,
    polls: Vec<Poll>,
}

impl Stage {
    /// Compares each sampled screen with the server's state, and each session's export with what was acknowledged.
    pub async fn verify(&self) {
        let (samples, sessions) = (self.samples.borrow().clone(), self.sessions.borrow().clone());
        let screens = side_by_side(samples.len(), samples.len().max(1), async |index| {
            let (sample, viewer) = &samples[index];
            if viewer.has_left() {
                Ok(())
            } else {
                self.verify_screen(sample).await
            }
        });
        self.must(screens.await);
        let stores = side_by_side(sessions.len(), 8, async |index| {
            let stored = self.export(&sessions[index].presenter()).await?.questions;
            store::compare(&sessions[index].asked.borrow(), &stored, &mut self.crowd.meter().faults);
            Ok(())
        });
        self.must(stores.await);
    }

    /// The stored result must be exactly the answers acknowledged.
    pub(crate) async fn verify_poll(&self, ballot: &Ballot) {
        let Some(export) = self.must(self.export(&ballot.session.presenter()).await) else {
            return;
        };
        let stored = export
            .polls
            .into_iter()
            .find(|poll| poll.id == ballot.id)
            .and_then(|poll| poll.results);
        store::compare_poll(&ballot.counts.borrow(), stored.as_ref(), &mut self.crowd.meter().faults);
    }

    async fn verify_screen(&self, sample: &Sample) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct Fetched {
            state: State,
        }
        let person = Person {
            session: sample.session.clone(),
            token: sample.token.clone(),
        };
        let gone = |question: &Question| {
            let asked = sample.session.asked.borrow();
            let fate = marker::parse(question.text.as_bytes())
                .and_then(|at| asked.get(at))
                .map(|asked| asked.fate);
            fate == Some(Fate::Deleted) || (fate == Some(Fate::Hidden) && !sample.is_staff)
        };
        let deadline = clock::now() + clock::micros(CONVERGENCE);
        loop {
            let Fetched { state } = self.call(&person, "GET", "", "").await?.json()?;
            let Some(difference) = sample.screen.borrow().difference(&state, gone) else {
                return Ok(());
            };
            if clock::now() > deadline {
                self.crowd
                    .fault(Fault::Diverged, || format!("on a screen, {difference}"));
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(150)).await;
        }
    }

    async fn export(&self, presenter: &Person) -> anyhow::Result<Export> {
        self.call(presenter, "GET", "/export?format=json", "").await?.json()
    }

    fn must<T>(&self, result: anyhow::Result<T>) -> Option<T> {
        result
            .inspect_err(|error| {
                self.crowd
                    .fault(Fault::Failed, || format!("a check could not run: {error:#}"))
            })
            .ok()
    }
}
