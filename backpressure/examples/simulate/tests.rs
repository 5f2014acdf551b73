//! Every row of the table at a reduced scale, and cases that the table leaves out.

use rayon::prelude::*;

use crate::{
    engine::simulate,
    rows::{QUOTA, over_quota, quota, rows, steady},
    strategy::Strategy::{self, Backpressure, Greedy},
    world::{ALWAYS, Fault, Quota, World},
};

const SEED: u64 = 101;

#[test]
fn every_row_meets_its_targets() {
    rows(SEED).par_iter().for_each(|row| {
        for &fleet in row.fleets {
            for (measure, value) in row
                .measures
                .iter()
                .zip(row.run(Backpressure, fleet, row.quick_seconds, SEED))
            {
                let (scenario, name, target) = (row.name, measure.name, measure.target);
                assert!(
                    target.is_met_by(value),
                    "{scenario}, fleet of {fleet}: {name} is {value}, not {target}"
                );
            }
        }
    });
}

#[test]
fn greedy_workers_fail_as_much_as_the_model_says() {
    for excess in [0.19, 0.75] {
        let percent = simulate(&over_quota(120, excess), Greedy, 10, SEED).failure_percent(0..120);
        assert!((percent - 100.0 * excess).abs() < 0.5, "{percent}");
    }
}

#[test]
fn a_seed_decides_a_run() {
    for strategy in Strategy::RIVALS.into_iter().chain([Backpressure]) {
        let run = |seed| simulate(&over_quota(10, 0.75), strategy, 10, seed);
        assert_eq!(run(1), run(1));
        assert_ne!(run(1), run(2));
    }
}

#[test]
fn failures_that_slowing_does_not_cure_are_let_go() {
    for (ratio, status, settled) in [
        (0.1, 500, 60),
        (0.1, 503, 60),
        (0.1, 429, 120),
        (0.3, 500, 700),
        (0.5, 503, 1400),
    ] {
        let world = World {
            faults: vec![Fault {
                during: ALWAYS,
                ratio,
                status,
                fifth: None,
            }],
            ..steady(settled + 200)
        };
        assert_keeps_up_with_greedy(&world, settled);
    }
}

#[test]
fn random_429s_do_not_prolong_a_quota() {
    let noise = Fault {
        during: ALWAYS,
        ratio: 0.03,
        status: 429,
        fifth: None,
    };
    let quota = Some(Quota {
        during: 0.0..60.0,
        ..quota(429)
    });
    assert_keeps_up_with_greedy(
        &World {
            quota,
            faults: vec![noise],
            ..steady(800)
        },
        600,
    );
}

#[test]
fn a_quota_is_found_again_after_an_outage() {
    let outage = Fault {
        during: 60.0..120.0,
        ratio: 1.0,
        status: 503,
        fifth: None,
    };
    let record = simulate(
        &World {
            faults: vec![outage],
            ..over_quota(400, 0.75)
        },
        Backpressure,
        10,
        SEED,
    );
    assert!(record.failure_percent(200..400) < 1.38);
    assert!(record.successes(200..400) > 0.95 * 200.0 * QUOTA);
}

#[test]
fn an_outage_of_any_kind_dead_letters_nothing() {
    for (ratio, status) in [(1.0, 500), (1.0, 404), (1.0, 429), (0.97, 500), (0.8, 503)] {
        let outage = Fault {
            during: 10.0..310.0,
            ratio,
            status,
            fifth: None,
        };
        let record = simulate(
            &World {
                faults: vec![outage],
                ..steady(400)
            },
            Backpressure,
            10,
            SEED,
        );
        assert_eq!(record.healthy_dead, 0, "{ratio} of {status}");
        let rate = record.requests(40..310) / 270.0;
        assert!(rate < 0.05 * QUOTA, "{ratio} of {status}: {rate} requests a second");
        assert!(record.successes(390..400) > 10.0 * QUOTA, "{ratio} of {status}");
    }
}

#[test]
fn bad_messages_noise_and_an_outage_together_leave_no_trace() {
    let noise = Fault {
        during: ALWAYS,
        ratio: 0.03,
        status: 500,
        fifth: None,
    };
    let outage = Fault {
        during: 30.0..150.0,
        ratio: 1.0,
        ..noise.clone()
    };
    assert_keeps_up_with_greedy(
        &World {
            bad_messages: (0.1, 500),
            faults: vec![noise, outage],
            ..steady(600)
        },
        300,
    );
}

fn assert_keeps_up_with_greedy(world: &World, from: usize) {
    let [ours, greedy] = [Backpressure, Greedy].map(|it| simulate(world, it, 10, SEED).successes(from..world.seconds));
    let Fault { ratio, status, .. } = world.faults[0];
    assert!(ours > 0.95 * greedy, "{ratio} of {status}: {ours} against {greedy}");
}
