//! The scenarios and their targets. The first two model incidents that Canva described; the workloads are our own.

use std::{cell::OnceCell, ops::Range};

use rand::{RngExt, SeedableRng, rngs::SmallRng};

use crate::{
    engine::simulate,
    measure::{
        Measure, Run,
        Target::{self, AtLeast, AtMost},
    },
    strategy::Strategy,
    world::{ALWAYS, Fault, Quota, Supply, World},
};

/// Two million an hour.
pub(crate) const QUOTA: f64 = 2e6 / 3600.0;
/// The speed at which 19% of requests are over the quota.
const FULL_SPEED: f64 = QUOTA / 0.81;
const SLOTS: usize = 400;
const FLEETS: &[usize] = &[1, 10, 100];
const INCIDENT: Range<usize> = 300..900;
const SPIKE_PERIOD: usize = 1200;

pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) world: World,
    pub(crate) fleets: &'static [usize],
    /// The length of the run in tests.
    pub(crate) quick_seconds: usize,
    pub(crate) measures: Vec<Measure>,
}

impl Row {
    fn new(name: &'static str, world: World, quick_seconds: usize, measures: impl Into<Vec<Measure>>) -> Self {
        Self {
            name,
            world,
            fleets: FLEETS,
            quick_seconds,
            measures: measures.into(),
        }
    }

    /// The value of each measure, in a run of at most `seconds`.
    pub(crate) fn run(&self, strategy: Strategy, fleet: usize, seconds: usize, seed: u64) -> Vec<f64> {
        let world = &World {
            seconds: seconds.min(self.world.seconds),
            ..self.world.clone()
        };
        let record = &simulate(world, strategy, fleet, seed);
        let greedy = OnceCell::new();
        let greedy = &|| greedy.get_or_init(|| simulate(world, Strategy::Greedy, fleet, seed));
        self.measures
            .iter()
            .map(|measure| (measure.read)(&Run { fleet, record, greedy }))
            .collect()
    }
}

pub(crate) fn rows(seed: u64) -> Vec<Row> {
    let half_fails = vec![incident(0.5, 500)];
    let tight_quota = Quota {
        during: seconds(INCIDENT),
        ..quota(429)
    };
    vec![
        long_quota("Quota for 32.5 h, 19% over", 0.19),
        long_quota("Quota for 32.5 h, 75% over", 0.75),
        spikes(seed),
        outage(),
        noise(
            "3% noise, 10 min outage",
            World {
                faults: vec![incident(1.0, 503)],
                ..steady(2700)
            },
        ),
        noise(
            "3% noise, 10 min of 50% errors",
            World {
                faults: half_fails,
                ..steady(2700)
            },
        ),
        noise(
            "3% noise, 10 min 75% over a quota",
            World {
                quota: Some(tight_quota),
                ..over_quota(2700, 0.75)
            },
        ),
        bad_messages("10% bad messages, 400", 400, 95.0),
        bad_messages("10% bad messages, 500", 500, 80.0),
        small_quota("One receiver, quota of 200/s, slow 429s", 0.02),
        small_quota("One receiver, quota of 200/s, instant 429s", 0.0005),
        short_outage(),
        unlabelled_quota(),
    ]
}

/// A fleet with an endless backlog and a healthy dependency.
pub(crate) fn steady(seconds: usize) -> World {
    let latency = SLOTS as f64 / FULL_SPEED;
    let supply = Supply::Backlog(u64::MAX);
    let (bad_messages, quota, faults) = ((0.0, 400), None, Vec::new());
    World {
        seconds,
        slots: SLOTS,
        latency,
        failure_latency: latency,
        supply,
        bad_messages,
        quota,
        faults,
    }
}

/// A fleet so fast that, greedy, it would fail `excess` of its requests.
pub(crate) fn over_quota(seconds: usize, excess: f64) -> World {
    let latency = SLOTS as f64 * (1.0 - excess) / QUOTA;
    World {
        latency,
        failure_latency: latency,
        quota: Some(quota(429)),
        ..steady(seconds)
    }
}

pub(crate) fn quota(status: u16) -> Quota {
    Quota {
        during: ALWAYS,
        rate: QUOTA,
        burst: QUOTA / 10.0,
        status,
    }
}

fn incident(ratio: f64, status: u16) -> Fault {
    Fault {
        during: seconds(INCIDENT),
        ratio,
        status,
        fifth: None,
    }
}

fn seconds(range: Range<usize>) -> Range<f64> {
    range.start as f64..range.end as f64
}

const DEAD: Measure = Measure::new("healthy jobs dead-lettered", AtMost(0.0), 0, |run| {
    run.record.healthy_dead as f64
});
const DEAD_BY_CANVAS_RULE: Measure = Measure::new("the same if every failure counts", Target::None, 0, |run| {
    run.record.healthy_failed_five_times as f64
});
const FAILURES: Measure = Measure::new("failures, %", AtMost(1.38), 2, |run| {
    run.record.failure_percent(whole(run))
});
const QUOTA_USED: Measure = Measure::new("quota used, %", AtLeast(95.0), 1, |run| {
    100.0 * run.record.successes(whole(run)) / (QUOTA * run.record.end() as f64)
});

fn whole(run: &Run) -> Range<usize> {
    0..run.record.end()
}

fn percent_of_greedy(run: &Run, seconds: Range<usize>) -> f64 {
    100.0 * run.record.successes(seconds.clone()) / (run.greedy)().successes(seconds)
}

fn long_quota(name: &'static str, excess: f64) -> Row {
    let worst_minute = Measure::new("worst minute after the first 5, %", AtMost(1.85), 2, |run| {
        (300..=run.record.end() - 60)
            .map(|start| run.record.failure_percent(start..start + 60))
            .fold(0.0, f64::max)
    });
    Row::new(
        name,
        over_quota(117_000, excess),
        2400,
        [FAILURES, worst_minute, QUOTA_USED, DEAD, DEAD_BY_CANVAS_RULE],
    )
}

/// Every 20 minutes, a fifth of the workers (or the only one) fail 10% to 50% of their requests for 2 to 6 minutes.
fn spikes(seed: u64) -> Row {
    let mut rng = SmallRng::seed_from_u64(seed);
    let spike = |(index, ratio)| {
        let start = index * SPIKE_PERIOD + 300;
        let during = seconds(start..start + rng.random_range(120..=360));
        Fault {
            during,
            ratio,
            status: 500,
            fifth: Some(rng.random_range(0..5)),
        }
    };
    let faults = (0..12)
        .zip([0.5, 0.2, 0.4, 0.1, 0.3].into_iter().cycle())
        .map(spike)
        .collect();
    let world = World {
        supply: Supply::Arrivals(1.6e6 / 14_400.0),
        faults,
        ..steady(14_400)
    };
    let measures = [
        Measure {
            target: Target::None,
            ..FAILURES
        },
        Measure::new("failures, % of greedy's", AtMost(50.0), 0, |run| {
            100.0 * run.record.failures(whole(run)) / (run.greedy)().failures(whole(run))
        }),
        Measure::new("most jobs waiting between spikes", AtMost(0.0), 0, |run| {
            run.record
                .waiting
                .iter()
                .skip(SPIKE_PERIOD - 1)
                .step_by(SPIKE_PERIOD)
                .fold(0, |a, &b| a.max(b)) as f64
        }),
        DEAD,
        DEAD_BY_CANVAS_RULE,
    ];
    Row::new("Spikes for 4 h", world, 5 * SPIKE_PERIOD, measures)
}

fn outage() -> Row {
    let measures = [
        Measure::new("requests a second per worker", AtMost(1.0), 2, |run| {
            let settled = INCIDENT.start + 5..INCIDENT.end;
            run.record.requests(settled.clone()) / (settled.len() * run.fleet) as f64
        }),
        Measure::new("seconds to 90% of full speed", AtMost(10.0), 0, |run| {
            run.record.time_to_reach(0.9 * FULL_SPEED, INCIDENT.end)
        }),
        DEAD,
        DEAD_BY_CANVAS_RULE,
    ];
    Row::new(
        "Outage of 10 min",
        World {
            faults: vec![incident(1.0, 503)],
            ..steady(1200)
        },
        930,
        measures,
    )
}

fn noise(name: &'static str, mut world: World) -> Row {
    world.faults.push(Fault {
        during: ALWAYS,
        ..incident(0.03, 500)
    });
    let measures = [
        Measure::new("throughput before, % of greedy's", AtLeast(98.0), 1, |run| {
            percent_of_greedy(run, 0..INCIDENT.start)
        }),
        Measure::new("from 5 min after it", AtLeast(98.0), 1, |run| {
            percent_of_greedy(run, INCIDENT.end + 300..run.record.end())
        }),
        Measure::new("seconds to 90% of the former speed", Target::None, 0, |run| {
            let usual = run.record.successes(0..INCIDENT.start) / INCIDENT.start as f64;
            run.record.time_to_reach(0.9 * usual, INCIDENT.end)
        }),
    ];
    Row::new(name, world, 1500, measures)
}

fn bad_messages(name: &'static str, status: u16, least_percent: f64) -> Row {
    let measures = [
        Measure::new("healthy throughput, % of greedy's", AtLeast(least_percent), 1, |run| {
            percent_of_greedy(run, whole(run))
        }),
        // The rest are between retries when the run ends.
        Measure::new("bad messages dead-lettered, %", AtLeast(95.0), 1, |run| {
            100.0 * run.record.bad_dead as f64 / run.record.bad_seen as f64
        }),
    ];
    Row::new(
        name,
        World {
            bad_messages: (0.1, status),
            ..steady(3600)
        },
        600,
        measures,
    )
}

const RECEIVER_JOBS: u64 = 6000;

/// One worker with a concurrency of 64, before a receiver that answers in 20 ms.
fn receiver(failure_latency: f64) -> World {
    World {
        slots: 64,
        latency: 0.02,
        failure_latency,
        supply: Supply::Backlog(RECEIVER_JOBS),
        ..steady(120)
    }
}

fn delivered_at(run: &Run) -> f64 {
    if run.record.successes(whole(run)) == RECEIVER_JOBS as f64 {
        run.record.last_success
    } else {
        f64::INFINITY
    }
}

fn small_quota(name: &'static str, failure_latency: f64) -> Row {
    let world = World {
        quota: Some(Quota {
            rate: 200.0,
            burst: 20.0,
            ..quota(429)
        }),
        ..receiver(failure_latency)
    };
    let measures = [
        Measure::new("failures from 8 s on, %", AtMost(2.76), 2, |run| {
            run.record.failure_percent(8..28)
        }),
        Measure::new("quota used from 8 s on, %", AtLeast(90.0), 1, |run| {
            run.record.successes(8..28) / 40.0
        }),
        Measure::new("seconds beyond the quota's 30", AtMost(10.0), 1, |run| {
            delivered_at(run) - 30.0
        }),
    ];
    Row {
        fleets: &[1],
        ..Row::new(name, world, 120, measures)
    }
}

fn short_outage() -> Row {
    let world = World {
        faults: vec![Fault {
            during: 0.0..15.0,
            ..incident(1.0, 503)
        }],
        ..receiver(0.0005)
    };
    let measures = [
        Measure::new("requests a second from 5 s on", AtMost(5.0), 1, |run| {
            run.record.requests(5..15) / 10.0
        }),
        Measure::new("seconds from recovery to empty", AtMost(25.0), 1, |run| {
            delivered_at(run) - 15.0
        }),
    ];
    Row {
        fleets: &[1],
        ..Row::new("One receiver, 503 for 15 s", world, 120, measures)
    }
}

/// The known weak case: overload that the dependency does not call by its name.
fn unlabelled_quota() -> Row {
    let world = World {
        quota: Some(quota(503)),
        ..over_quota(3600, 0.75)
    };
    let measures = [FAILURES, QUOTA_USED].map(|measure| Measure {
        target: Target::None,
        ..measure
    });
    Row::new(
        "Quota answered with 503, 75% over",
        world,
        300,
        measures.into_iter().chain([DEAD]).collect::<Vec<_>>(),
    )
}
