//! The checks at the end of a run, which ask the server what it holds.

use std::time::Duration;

use plenum_api::{answers::Exported, views::Reading};

use super::{Ballot, Person, Sample, Stage};
use crate::{
    check::{Fault, store},
    clock,
    crowd::side_by_side,
};

/// Conflated values are promised within a second; the rest is for a loaded machine.
const CONVERGENCE: Duration = Duration::from_secs(5);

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
        let deadline = clock::now() + clock::micros(CONVERGENCE);
        loop {
            let reading: Reading = self.call(&sample.person, "GET", "", "").await?.json()?;
            let Some(difference) = sample.difference(&reading.state) else {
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

    async fn export(&self, presenter: &Person) -> anyhow::Result<Exported<'static>> {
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
