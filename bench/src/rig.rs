//! One system, running, with its audience seated: the same trial then runs on it at any rate.

use std::{cell::Cell, collections::BTreeMap, rc::Rc, time::Duration};

use plenum_load::{
    Transport, clock,
    crowd::{Crowd, Measure, Outcome, Schedule},
    plenum::{Person, Stage},
};
use tokio::{join, time::sleep};

use crate::{CONNECTIONS, Settings, peer::Publisher, servers::Servers, system::System};

/// A rate is held if the p99 is within this and nothing is lost.
pub(crate) const HELD: Duration = Duration::from_millis(250);
/// A tally is promised within a second of the vote's being stored.
const TALLY_HELD_MS: f64 = 1250.0;
/// How long an overloaded system has to drain, before it is started afresh.
const PATIENCE: Duration = Duration::from_secs(4);
/// After 200 ms of silence Linux acknowledges a socket's next 16 segments at once, and on loopback the writer pays for
/// that. This pause starts every trial of every system in that same state.
const PAUSE: Duration = Duration::from_millis(300);
const VOTED_QUESTIONS: usize = 100;

/// What is offered, and to whom.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) sessions: usize,
    pub(crate) audience: usize,
    /// Votes in place of questions, which only Plenum has.
    pub(crate) votes: bool,
}

pub(crate) struct Rig {
    pub(crate) servers: Servers,
    crowd: Rc<Crowd>,
    driver: Driver,
    shape: Shape,
    /// The servers' memory before any session or subscriber.
    pub(crate) empty_bytes: f64,
    votes_cast: Cell<usize>,
}

enum Driver {
    Plenum(Stage, Vec<Person>),
    Peer(Publisher),
}

/// What a trial found.
pub(crate) struct Finding {
    pub(crate) outcome: Outcome,
    /// Each process's share of a core.
    pub(crate) server_cpu: BTreeMap<String, f64>,
    /// The delay that decides whether the rate was held.
    pub(crate) judged: Measure,
    /// Whether it ended early, already lost.
    pub(crate) abandoned: bool,
}

impl Finding {
    /// Whether the trial ran to its end, and everyone received everything.
    pub(crate) fn is_complete(&self) -> bool {
        !self.abandoned && self.outcome.faults.is_clean() && self.outcome.counts.skipped == 0
    }

    pub(crate) fn held(&self) -> bool {
        let latency = self.outcome.of(self.judged);
        let in_time = latency.count > 0 && latency.p99_ms <= HELD.as_secs_f64() * 1e3;
        self.is_complete() && in_time && self.outcome.of(Measure::Tally).p99_ms <= TALLY_HELD_MS
    }
}

/// Starts Plenum, with a stage for it that is patient with slow requests.
pub(crate) async fn start_stage(settings: &Settings, system: &System) -> anyhow::Result<(Servers, Stage)> {
    let servers = Servers::start(settings, system).await?;
    let crowd = Crowd::new(servers.endpoints().await?, CONNECTIONS, Duration::from_secs(30));
    let stage = new_stage(crowd, &servers, system);
    Ok((servers, stage))
}

fn new_stage(crowd: Rc<Crowd>, servers: &Servers, system: &System) -> Stage {
    Stage::new(
        crowd,
        servers.api_key.clone(),
        if system.sse { Transport::Sse } else { Transport::Ws },
    )
}

/// Runs `work`, and gives each process's share of a core meanwhile.
pub(crate) async fn with_cpu<T>(servers: &Servers, work: impl Future<Output = T>) -> (T, BTreeMap<String, f64>) {
    let (start, before) = (clock::now(), servers.cpu_seconds());
    let result = work.await;
    let seconds = clock::seconds_since(start);
    let used = servers.cpu_seconds().into_iter().zip(before);
    (
        result,
        used.map(|((name, after), (_, before))| (name, (after - before) / seconds))
            .collect(),
    )
}

impl Rig {
    pub(crate) async fn start(settings: &Settings, system: &System, shape: Shape) -> anyhow::Result<Self> {
        let servers = Servers::start(settings, system).await?;
        // A server is still setting itself up just after it starts to listen.
        sleep(Duration::from_millis(200)).await;
        let empty_bytes = servers.memory_bytes();
        let crowd = Crowd::new(servers.endpoints().await?, CONNECTIONS, PATIENCE);
        let Shape {
            sessions,
            audience,
            votes,
        } = shape;
        let driver = match system.peer {
            Some(peer) => {
                Driver::Peer(Publisher::seat(peer, crowd.clone(), &servers.backend(), sessions, audience).await?)
            }
            None => {
                let stage = new_stage(crowd.clone(), &servers, system);
                let sessions = stage.open_sessions(sessions).await?;
                stage
                    .fill(&[sessions[0].presenter()], if votes { VOTED_QUESTIONS } else { 0 })
                    .await?;
                let people = stage.seat(&sessions, audience).await?;
                Driver::Plenum(stage, people)
            }
        };
        crowd.http.close_idle();
        Ok(Self {
            servers,
            crowd,
            driver,
            shape,
            empty_bytes,
            votes_cast: Cell::new(0),
        })
    }

    /// Sets the size of a peer's events. Plenum's are what they are.
    pub(crate) fn set_event_bytes(&self, bytes: usize) {
        if let Driver::Peer(publisher) = &self.driver {
            publisher.event_bytes.set(bytes);
        }
    }

    /// Whether there are enough new votes left for `schedule`.
    pub(crate) fn has_room_for(&self, schedule: Schedule) -> bool {
        !self.shape.votes || self.votes_cast.get() + schedule.count <= self.shape.audience * VOTED_QUESTIONS
    }

    /// Offers `schedule`, and abandons it once its p99 is sure to exceed `give_up_at`.
    pub(crate) async fn trial(&self, schedule: Schedule, give_up_at: Option<Duration>) -> Finding {
        let Shape {
            sessions,
            audience,
            votes,
        } = self.shape;
        let (judged, each) = if votes {
            (Measure::Vote, 1)
        } else {
            (Measure::Delivery, audience / sessions)
        };
        let (abandoned, mut server_cpu) = (Cell::new(false), BTreeMap::new());
        let referee = async {
            let allowed = (schedule.count * each / 100) as u64;
            while give_up_at.is_none_or(|limit| self.crowd.meter().slower_than(judged, limit) <= allowed) {
                sleep(Duration::from_millis(50)).await;
            }
            abandoned.set(true);
            self.crowd.stop();
            std::future::pending().await
        };
        let refereed = async {
            tokio::select! {
                () = self.offer(schedule) => {}
                () = referee => {}
            }
        };
        let actions = async { server_cpu = with_cpu(&self.servers, refereed).await.1 };
        let checks = async {
            if let (Driver::Plenum(stage, _), false) = (&self.driver, abandoned.get()) {
                stage.verify().await;
            }
        };
        sleep(PAUSE).await;
        let outcome = self.crowd.measure(actions, checks, |_| {}).await;
        Finding {
            outcome,
            server_cpu,
            judged,
            abandoned: abandoned.get(),
        }
    }

    async fn offer(&self, schedule: Schedule) {
        match &self.driver {
            Driver::Peer(publisher) => publisher.publish_in_turn(schedule).await,
            Driver::Plenum(stage, people) if self.shape.votes => {
                let first = self.votes_cast.replace(self.votes_cast.get() + schedule.count);
                // One question a second shows that every socket is still being served.
                let trickle = Schedule::lasting(
                    Duration::from_secs_f64(schedule.count as f64 / schedule.per_second),
                    1.0,
                );
                join!(
                    stage.vote_in_turn(people, VOTED_QUESTIONS, first, schedule),
                    stage.ask_in_turn(people, trickle)
                );
            }
            Driver::Plenum(stage, people) => stage.ask_in_turn(people, schedule).await,
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.crowd.dismiss();
    }
}
