//! Properties of the throttle under any run of outcomes.

use std::time::Duration;

use backpressure::{Admission, Attempts, Job, LatencyController, Outcome, Throttle};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

struct NewJob;

impl Job for NewJob {
    fn age(&self) -> Duration {
        Duration::ZERO
    }

    fn attempts(&self) -> Attempts {
        Attempts::default()
    }
}

/// Runs one job as soon as it is admitted, and returns how long that took.
fn step(throttle: &mut Throttle, now: &mut Duration, latency: Duration, outcome: Outcome) -> Duration {
    let asked = *now;
    if let Admission::WaitUntil(time) = throttle.admit(*now) {
        *now = time;
    }
    assert!(matches!(throttle.admit(*now), Admission::Claim(1..)));
    let (waited, permit) = (*now - asked, throttle.start(*now));
    *now += latency;
    throttle.finish(*now, permit, &NewJob, outcome);
    waited
}

#[test]
fn no_outcome_allocates_or_stops_the_probes() {
    for seed in 0..20 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut throttle = Throttle::new(rng.random_range(1..100), seed);
        if seed % 2 == 0 {
            throttle = throttle.with_controller(LatencyController::default());
        }
        let (mut now, mut seen) = (Duration::ZERO, [false; 3]);
        let allocations = allocation_counter::measure(|| {
            for _phase in 0..100 {
                let ratio = *[0.0, 0.03, 0.2, 0.5, 1.0].choose(&mut rng).unwrap();
                let status = *[400, 429, 500, 503].choose(&mut rng).unwrap();
                let latency = Duration::from_millis(*[0, 1, 20, 10_000].choose(&mut rng).unwrap());
                for _ in 0..300 {
                    let outcome = Outcome::from_http(if rng.random_bool(ratio) { status } else { 200 }, Some("1"));
                    assert!(step(&mut throttle, &mut now, latency, outcome) <= Duration::from_millis(5250));
                    seen[usize::from(throttle.factor() > 0.0) + usize::from(throttle.factor() == 1.0)] = true;
                }
            }
        });
        assert_eq!(allocations.count_total, 0);
        assert_eq!(seen, [true; 3], "full speed, holding back and probing were all reached");
    }
}

#[test]
fn failures_up_to_the_set_point_never_hold_back() {
    for status in [429, 500, 503] {
        let (mut throttle, mut now) = (Throttle::new(8, 1), Duration::ZERO);
        for job in 0..100_000 {
            let outcome = Outcome::from_http(if job % 100 < 5 { status } else { 200 }, None);
            step(&mut throttle, &mut now, Duration::from_millis(20), outcome);
            assert_eq!(throttle.factor(), 0.0);
        }
    }
}
