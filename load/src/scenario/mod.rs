//! The scenarios: who comes, and what they do when.

mod event;
mod plan;

use std::{cell::RefCell, collections::BTreeMap, pin::pin, rc::Rc, time::Duration};

pub use plan::Plan;
use tokio::{join, time::sleep};

use crate::{
    Scenario,
    check::Fault,
    clock,
    crowd::{Crowd, Measure, Outcome, SET_UP_WIDTH, Schedule, Second, Viewer, side_by_side},
    plenum::{Person, Session, Stage},
    report::Report,
};

const CUT_EVERY: Duration = Duration::from_secs(15);
const REFRESH_EVERY_SECONDS: f64 = 3.0;
/// The 100 most voted and the 100 newest: the largest snapshot that a participant gets.
const FULL_SNAPSHOT: usize = 200;
/// A server that answers nothing for this long, after the run's planned end, is taken for dead. That rides out a
/// failover, and leaves time to end within 30 seconds.
const DEAD_AFTER: Duration = Duration::from_secs(20);

/// One run of a plan, on sessions that exist.
struct Run<'a> {
    stage: &'a Stage,
    plan: Plan,
    sessions: &'a [Rc<Session>],
    progress: &'a dyn Fn(&Second),
    figures: RefCell<BTreeMap<&'static str, f64>>,
}

/// Plays `plan` on `sessions`, and checks the result.
pub async fn play(
    stage: &Stage,
    plan: Plan,
    sessions: &[Rc<Session>],
    progress: &dyn Fn(&Second),
) -> anyhow::Result<Report> {
    let run = Run {
        stage,
        plan,
        sessions,
        progress,
        figures: RefCell::default(),
    };
    let outcome = match plan.scenario {
        Scenario::Keynote | Scenario::Classrooms => run.questions().await,
        Scenario::VoteStorm => run.vote_storm().await,
        Scenario::JoinStorm => run.join_storm().await,
        Scenario::ReconnectStorm => run.reconnect_storm().await,
        Scenario::Polling => run.polling().await,
        Scenario::Event => run.event().await,
        Scenario::Poll => run.poll().await,
    }?;
    Ok(Report {
        passed: outcome.faults.is_clean(),
        plan,
        figures: run.figures.take(),
        outcome,
    })
}

impl Run<'_> {
    async fn questions(&self) -> anyhow::Result<Outcome> {
        let people = self.seat().await?;
        Ok(self.measure(self.ask(&people)).await)
    }

    async fn vote_storm(&self) -> anyhow::Result<Outcome> {
        let (Self { stage, plan, .. }, questions) = (self, self.plan.questions_to_vote_on());
        self.fill(questions).await?;
        let people = self.seat().await?;
        let votes = stage.vote_in_turn(&people, questions, 0, plan.schedule(plan.rate));
        // Tallies are checked on the sample; a trickle of questions shows that every other socket keeps up too.
        let trickle = stage.ask_in_turn(&people, plan.schedule(plan.asks_allowed().min(1.0)));
        Ok(self.measure(async { join!(votes, trickle).0 }).await)
    }

    async fn join_storm(&self) -> anyhow::Result<Outcome> {
        self.fill(FULL_SNAPSHOT).await?;
        let storm = async {
            let start = clock::now();
            let arrived = self.arrive(Schedule::at_once(self.plan.audience)).await;
            self.figure("all_joined_seconds", clock::seconds_since(start));
            let people: Vec<_> = arrived.into_iter().map(|(person, _)| person).collect();
            if !people.is_empty() {
                self.ask(&people).await;
            }
        };
        Ok(self.measure(storm).await)
    }

    async fn reconnect_storm(&self) -> anyhow::Result<Outcome> {
        let (people, crowd, span) = (self.seat().await?, &self.stage.crowd, self.plan.span());
        let cuts = async {
            let (start, mut at) = (clock::now(), CUT_EVERY.min(span / 2));
            while at < span {
                clock::sleep_until(start + clock::micros(at)).await;
                crowd.each_viewer(|viewer| viewer.cut(crowd));
                at += CUT_EVERY;
            }
        };
        Ok(self.measure(async { join!(self.ask(&people), cuts).0 }).await)
    }

    async fn polling(&self) -> anyhow::Result<Outcome> {
        let Self {
            stage, plan, sessions, ..
        } = self;
        let enter = async |index: usize| {
            let person = stage.join(&sessions[index % sessions.len()]).await?;
            let (viewer, _) = stage.viewer(&person, Crowd::is_sampled(index, plan.audience));
            stage.refresh(&person, &viewer).await?;
            Ok((person, viewer))
        };
        let (people, viewers): (Vec<_>, Vec<_>) = side_by_side(plan.audience, SET_UP_WIDTH, enter)
            .await?
            .into_iter()
            .unzip();
        let refresh = async |index: usize, due| {
            let turn = index % people.len();
            stage.crowd.conclude(
                Measure::Refresh,
                due,
                stage.refresh(&people[turn], &viewers[turn]).await,
            );
        };
        let per_second = plan.audience as f64 / REFRESH_EVERY_SECONDS;
        let talk = async {
            join!(self.ask(&people), stage.crowd.pace(plan.schedule(per_second), &refresh));
            // One more round shows everyone the last question, and another allows for a cached state.
            for _ in 0..2 {
                if !stage.crowd.is_settled() {
                    stage
                        .crowd
                        .pace(
                            Schedule {
                                per_second,
                                count: plan.audience,
                            },
                            &refresh,
                        )
                        .await;
                }
            }
        };
        Ok(self.measure(talk).await)
    }

    async fn poll(&self) -> anyhow::Result<Outcome> {
        let Self {
            stage, plan, sessions, ..
        } = self;
        let (people, projector) = (self.seat().await?, stage.project(&sessions[0]).await?);
        let ballot = stage.open_poll(&sessions[0]).await?;
        let people = &people[..plan.schedule(plan.rate).count.min(people.len())];
        let answers = async {
            let start = clock::now();
            stage.answer_in_turn(&ballot, people, plan.rate).await;
            let last_answer = clock::now();
            self.figure("all_answered_seconds", clock::seconds_since(start));
            let complete = async || projector.poll_peak.get().voters as usize == people.len();
            if clock::eventually(Duration::from_secs(5), complete).await {
                self.figure(
                    "projector_lag_ms",
                    projector.poll_peak.get().since.saturating_sub(last_answer) as f64 / 1e3,
                );
            } else {
                stage
                    .crowd
                    .fault(Fault::Diverged, || "the projector never showed every answer".to_owned());
            }
            stage.verify_poll(&ballot).await;
        };
        Ok(self.measure(answers).await)
    }

    async fn seat(&self) -> anyhow::Result<Vec<Person>> {
        self.stage.seat(self.sessions, self.plan.audience).await
    }

    /// Has presenters ask the questions that each session starts with.
    async fn fill(&self, each: usize) -> anyhow::Result<()> {
        let presenters: Vec<_> = self.sessions.iter().map(Session::presenter).collect();
        self.stage.fill(&presenters, each * presenters.len()).await
    }

    /// Has people join and open a stream on schedule, timed. Gives those who got in.
    async fn arrive(&self, schedule: Schedule) -> Vec<(Person, Rc<Viewer>)> {
        let arrived = RefCell::new(Vec::new());
        let enter = async |index: usize| {
            let person = self.stage.join(&self.sessions[index % self.sessions.len()]).await?;
            let viewer = self
                .stage
                .watch(&person, Crowd::is_sampled(index, schedule.count))
                .await?;
            Ok((person, viewer))
        };
        let arrive = async |index, due| {
            let entered = self.stage.crowd.conclude(Measure::Join, due, enter(index).await);
            arrived.borrow_mut().extend(entered);
        };
        self.stage.crowd.pace(schedule, arrive).await;
        arrived.take()
    }

    async fn ask(&self, people: &[Person]) {
        self.stage.ask_in_turn(people, self.plan.schedule(self.plan.rate)).await;
    }

    async fn measure(&self, actions: impl Future<Output = ()>) -> Outcome {
        let crowd = &self.stage.crowd;
        let mut measurement = pin!(crowd.measure(actions, self.stage.verify(), self.progress));
        let death = async {
            sleep(self.plan.span()).await;
            self.stage.outage(DEAD_AFTER).await;
        };
        tokio::select! {
            outcome = &mut measurement => return outcome,
            () = death => crowd.abandon("the server stopped answering, so the checks could not finish"),
        }
        measurement.await
    }

    /// Waits for a share of the run's length.
    async fn wait(&self, share: f64) {
        sleep(self.plan.span().mul_f64(share)).await;
    }

    fn figure(&self, name: &'static str, value: f64) {
        self.figures.borrow_mut().insert(name, value);
    }
}
