//! A talk. Half the audience is there throughout and takes part; the rest drift in late, and half of those leave early.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
};

use tokio::join;

use super::Run;
use crate::{
    check::store::Fate,
    clock,
    crowd::{Measure, Outcome, Schedule},
    plenum::Person,
};

const VOTES_PER_QUESTION: f64 = 10.0;
/// People vote among the questions near the top of "newest".
const RECENT: usize = 30;
/// What the presenter does with every fourth question, in turn.
const FATES: [Fate; 4] = [Fate::Answered, Fate::Deleted, Fate::Answered, Fate::Hidden];

impl Run<'_> {
    pub(super) async fn event(&self) -> anyhow::Result<Outcome> {
        let (stage, session) = (self.stage, &self.sessions[0]);
        let people = stage.seat(self.sessions, self.plan.audience.div_ceil(2)).await?;
        stage.watch(&session.presenter(), true).await?;
        stage.project(session).await?;
        let talk = async {
            let (votes, reactions, poll) = (self.vote(&people), self.react(&people), self.hold_poll(&people));
            join!(
                self.ask(&people),
                votes,
                reactions,
                poll,
                self.moderate(),
                self.come_and_go()
            );
        };
        Ok(self.measure(talk).await)
    }

    async fn come_and_go(&self) {
        let (count, seconds) = (self.plan.audience / 2, f64::from(self.plan.seconds));
        let latecomers = self
            .arrive(Schedule {
                per_second: count as f64 / (seconds * 0.5),
                count,
            })
            .await;
        self.wait(0.2).await;
        let leaving = Schedule {
            per_second: count as f64 / (seconds * 0.5),
            count: latecomers.len() / 2,
        };
        self.stage
            .crowd
            .pace(leaving, async |index, _| latecomers[index].1.leave())
            .await;
    }

    async fn vote(&self, people: &[Person]) {
        let (stage, session, cast) = (self.stage, &self.sessions[0], RefCell::new(HashSet::new()));
        let vote = async |index: usize, due| {
            let voter = index % people.len();
            let Some(marker) = session.questions_sent().checked_sub(rand::random_range(1..=RECENT)) else {
                return;
            };
            if session.question_id(marker).is_some() && cast.borrow_mut().insert((voter, marker)) {
                stage
                    .crowd
                    .conclude(Measure::Vote, due, stage.vote(&people[voter], marker, due).await);
            }
        };
        let per_second = (self.plan.rate * VOTES_PER_QUESTION).min(people.len() as f64 * 5.0);
        stage.crowd.pace(self.plan.schedule(per_second), vote).await;
    }

    async fn react(&self, people: &[Person]) {
        let react = async |index: usize, due| {
            self.stage.crowd.conclude(
                Measure::React,
                due,
                self.stage.react(&people[index % people.len()]).await,
            );
        };
        self.stage
            .crowd
            .pace(self.plan.schedule((people.len() as f64 / 20.0).max(1.0)), react)
            .await;
    }

    async fn moderate(&self) {
        let (stage, presenter, next) = (self.stage, self.sessions[0].presenter(), Cell::new(0));
        let moderate = async |_, due| {
            if presenter.session.question_id(next.get()).is_some() {
                let marker = next.replace(next.get() + 4);
                let moderated = stage
                    .moderate(&presenter, marker, FATES[marker / 4 % FATES.len()])
                    .await;
                stage.crowd.conclude(Measure::Moderate, due, moderated);
            }
        };
        stage
            .crowd
            .pace(self.plan.schedule((self.plan.rate / 4.0).clamp(1.0, 100.0)), moderate)
            .await;
    }

    async fn hold_poll(&self, people: &[Person]) {
        self.wait(0.4).await;
        let due = clock::now();
        let opened = self.stage.open_poll(&self.sessions[0]).await;
        if let Some(ballot) = self.stage.crowd.conclude(Measure::Moderate, due, opened) {
            let per_second = people.len() as f64 / (f64::from(self.plan.seconds) * 0.3);
            self.stage.answer_in_turn(&ballot, people, per_second).await;
            self.stage.verify_poll(&ballot).await;
        }
    }
}
