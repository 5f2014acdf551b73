//! Concurrency, shutdown and a failing queue.

use std::sync::atomic::Ordering::Relaxed;

use backpressure::FailureController;

use crate::rig::{CONCURRENCY, Rig, after};

#[tokio::test(start_paused = true)]
async fn a_healthy_dependency_gets_the_whole_concurrency_and_no_more() {
    let rig = Rig::start(3000, |it| after(10 + it.id % 21, 200));
    rig.at(1.1).await;
    rig.assert_each_done_once(3000);
    assert_eq!(
        rig.requests(0.0..2.0).iter().map(|request| request.in_flight).max(),
        Some(CONCURRENCY)
    );
}

#[tokio::test(start_paused = true)]
async fn settling_does_not_hold_a_slot() {
    // A round takes 50 ms to claim and 20 ms to handle. Waiting for the settlement would add 50 more.
    let rig = Rig::start_with(FailureController::default(), 50, 5000, |_| after(20, 200));
    assert_eq!(rig.at(0.73).await.successes, 10 * CONCURRENCY as u64);
}

#[tokio::test(start_paused = true)]
async fn shutdown_finishes_claimed_jobs_and_claims_no_more() {
    // During the first claim, and during the first jobs.
    for seconds in [0.05, 1.0] {
        let rig = Rig::start_with(FailureController::default(), 100, 1000, |_| after(5000, 200));
        rig.at(seconds).await;
        let done = rig.queue.done.clone();
        let stats = rig.shut_down().await;
        assert_eq!(
            (stats.successes, stats.in_flight, done.lock().len()),
            (CONCURRENCY as u64, 0, CONCURRENCY)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_queue_that_fails_for_seconds_loses_nothing() {
    let rig = Rig::start(5000, |_| after(20, 200));
    for (from, fails) in [(0.1, &rig.queue.claims_fail), (3.3, &rig.queue.settles_fail)] {
        let before = rig.at(from).await;
        fails.store(true, Relaxed);
        let during = rig.at(from + 3.0).await;
        fails.store(false, Relaxed);
        assert!(during.successes - before.successes <= 4 * CONCURRENCY as u64);
        assert!(during.queue_errors > before.queue_errors);
        assert_eq!(during.factor, 0.0);
    }
    rig.at(10.0).await;
    rig.assert_each_done_once(5000);
}

#[tokio::test(start_paused = true)]
async fn shutdown_does_not_wait_for_a_dead_queue() {
    let rig = Rig::start(1, |_| after(20, 200));
    rig.queue.settles_fail.store(true, Relaxed);
    rig.at(0.1).await;
    assert_eq!(rig.shut_down().await.queue_errors, 8);
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_the_handler_is_a_bad_message() {
    let rig = Rig::start(10, |it| {
        if it.id == 0 {
            panic!("a bug in the handler")
        } else {
            after(20, 200)
        }
    });
    let stats = rig.at(20.0).await;
    assert_eq!(
        (
            stats.successes,
            stats.bad_messages,
            stats.dead_lettered,
            stats.in_flight
        ),
        (9, 5, 1, 0)
    );
}
