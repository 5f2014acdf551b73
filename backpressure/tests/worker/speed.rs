//! Holding back, probing and letting go.

use backpressure::{FailureController, LatencyController, Outcome};

use crate::{
    bucket::Bucket,
    rig::{CONCURRENCY, Rig, after},
};

#[tokio::test(start_paused = true)]
async fn a_quota_is_used_and_not_exceeded() {
    for (queue_millis, refusal_millis) in [(1, 0), (1, 20), (10, 0), (10, 20)] {
        let bucket = Bucket::full();
        let rig = Rig::start_with(
            FailureController::default(),
            queue_millis,
            4000,
            move |_| match bucket.status() {
                200 => after(20, 200),
                refusal => after(refusal_millis, refusal),
            },
        );
        let (early, late) = (rig.at(5.0).await, rig.at(19.0).await);
        let (successes, failures) = (late.successes - early.successes, late.failures - early.failures);
        let case = format!("queue {queue_millis} ms, 429 in {refusal_millis} ms: {successes} and {failures} failed");
        assert!(successes >= 14 * 195, "{case}");
        assert!(failures * 1000 < (successes + failures) * 14, "{case}");
        rig.at(24.0).await;
        rig.assert_each_done_once(4000);
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_burst_meets_the_quota_as_well_as_the_first() {
    for trickle in [0, 300, 2000] {
        let bucket = Bucket::full();
        let rig = Rig::start(1000, move |_| after(20, bucket.status()));
        for job in 0..trickle {
            rig.at(10.0 + job as f64 / 50.0).await;
            rig.queue.jobs.push([1000 + job]);
        }
        rig.at(60.0).await;
        rig.queue.jobs.push(1000 + trickle..3000 + trickle);
        rig.at(74.0).await;
        rig.assert_each_done_once(3000 + trickle);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_probed_and_its_backlog_delivered() {
    for (start, status, millis) in [
        (0.0, 503, 0),
        (0.0, 503, 20),
        (0.5, 503, 0),
        (0.5, 500, 20),
        (0.5, 429, 0),
    ] {
        let outage = start..start + 15.0;
        let rig = Rig::start(5000, move |it| {
            if outage.contains(&it.at) {
                after(millis, status)
            } else {
                after(20, 200)
            }
        });
        assert_eq!(rig.at(start + 14.0).await.factor, 1.0, "{status} from {start}");
        assert_eq!(rig.at(start + 27.0).await.factor, 0.0, "{status} from {start}");
        assert!(
            (1..=10).contains(&rig.requests(start + 5.0..start + 15.0).len()),
            "{status} from {start}"
        );
        rig.assert_each_done_once(5000);
    }
}

#[tokio::test(start_paused = true)]
async fn a_blip_does_not_leave_the_worker_slow() {
    for length in [0.05, 0.2, 0.45, 1.0] {
        let rig = Rig::start(8000, move |it| {
            after(20, if (0.5..0.5 + length).contains(&it.at) { 503 } else { 200 })
        });
        assert_eq!(rig.at(20.0).await.successes, 8000, "{length} s");
    }
}

#[tokio::test(start_paused = true)]
async fn probing_goes_on_after_a_bad_message() {
    let rig = Rig::start(1000, |it| match it.at {
        ..10.0 => after(20, 503),
        ..30.0 => after(20, 400),
        _ => after(20, 200),
    });
    let stats = rig.at(30.0).await;
    assert!(stats.bad_messages >= 3 && stats.factor == 1.0, "{stats:?}");
    assert_eq!(rig.at(40.0).await.successes, 1000);
}

#[tokio::test(start_paused = true)]
async fn probing_goes_on_after_the_queue_was_empty() {
    // Bad messages empty the queue and leave the worker backed off.
    let rig = Rig::start(30, |it| match it.at {
        ..20.0 => after(20, 503),
        ..1000.0 => after(20, 400),
        _ => after(20, 200),
    });
    let stats = rig.at(1000.0).await;
    assert_eq!((stats.dead_lettered, stats.factor), (30, 1.0));
    rig.queue.jobs.push(100..200);
    let stats = rig.at(1001.0).await;
    assert_eq!((stats.successes, stats.factor), (100, 0.0));
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_hangs_does_not_hide_a_recovery() {
    let rig = Rig::start(500, |it| match it.at {
        ..10.0 => after(20, 503),
        ..20.0 => after(60_000, 504),
        _ => after(20, 200),
    });
    assert!(rig.at(27.0).await.successes > 490);
}

#[tokio::test(start_paused = true)]
async fn retry_after_spaces_the_probes() {
    let rig = Rig::start(500, |_| (20, Outcome::from_http(503, Some("30"))));
    rig.at(200.0).await;
    let probes = rig.requests(10.0..200.0);
    assert!(probes.len() >= 5 && probes.windows(2).all(|pair| pair[1].at - pair[0].at >= 30.0));
}

#[tokio::test(start_paused = true)]
async fn the_latency_controller_keeps_a_slow_dependency_from_queueing() {
    // From the first second on, the receiver has only four threads.
    let rig = Rig::start_with(LatencyController::default(), 1, 10_000, |it| {
        after(
            if it.at < 1.0 {
                20
            } else {
                20.max(5 * it.in_flight as u64)
            },
            200,
        )
    });
    let (early, late) = (rig.at(20.0).await, rig.at(30.0).await);
    assert!(rig.requests(20.0..30.0).iter().all(|request| request.in_flight <= 12));
    assert!(late.successes - early.successes > 10 * 180);
}

#[tokio::test(start_paused = true)]
async fn the_latency_controller_lets_go_of_latency_that_load_does_not_cause() {
    let rig = Rig::start_with(LatencyController::default(), 1, 30_000, |it| {
        after(if it.at < 1.0 { 20 } else { 200 }, 200)
    });
    assert!(rig.at(8.0).await.factor > 0.5);
    assert_eq!(rig.at(60.0).await.permits, CONCURRENCY as f64);
}
