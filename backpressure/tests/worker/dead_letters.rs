//! Which failures spend attempts, and when a job is given up.

use backpressure::Outcome;

use crate::rig::{Rig, after};

const HOUR: f64 = 3600.0;

#[tokio::test(start_paused = true)]
async fn a_job_that_alone_fails_is_dead_after_five_tries() {
    for (jobs, status) in [(1, 500), (1, 400), (100, 500), (100, 400)] {
        let rig = Rig::start(jobs, move |it| after(20, if it.id == 0 { status } else { 200 }));
        let stats = rig.at(16.0).await;
        assert_eq!(
            (stats.dead_lettered, stats.successes, stats.factor),
            (1, jobs - 1, 0.0),
            "{status} among {jobs}"
        );
        assert_eq!(stats.failures + stats.bad_messages, 5);
    }
}

#[tokio::test(start_paused = true)]
async fn bad_jobs_left_at_the_end_of_a_backlog_are_no_outage() {
    for millis in [0, 20] {
        let rig = Rig::start(300, move |it| {
            if it.id % 10 == 3 {
                after(millis, 500)
            } else {
                after(20, 200)
            }
        });
        let stats = rig.at(30.0).await;
        assert_eq!((stats.dead_lettered, stats.successes), (30, 270));
    }
}

#[tokio::test(start_paused = true)]
async fn a_past_outage_does_not_excuse_a_bad_job() {
    let rig = Rig::start(100, |it| after(20, if it.at < 15.0 || it.id == 0 { 500 } else { 200 }));
    let stats = rig.at(90.0).await;
    assert_eq!((stats.dead_lettered, stats.successes), (1, 99));
}

#[tokio::test(start_paused = true)]
async fn a_job_that_times_out_while_others_succeed_is_given_up() {
    let rig = Rig::start(1, |it| {
        if it.id == 0 {
            (10_000, Outcome::UNREACHABLE)
        } else {
            after(20, 200)
        }
    });
    for second in 1..80 {
        rig.at(second as f64).await;
        rig.queue.jobs.push([second]);
    }
    assert_eq!(rig.at(80.0).await.dead_lettered, 1);
}

#[tokio::test(start_paused = true)]
async fn an_outage_spends_no_attempts_until_a_job_is_72_hours_old() {
    for (jobs, status) in [(1, 503), (1, 429), (3, 500)] {
        let rig = Rig::start(jobs, move |_| after(20, status));
        assert_eq!(rig.at(71.9 * HOUR).await.dead_lettered, 0, "{status}");
        assert_eq!(rig.at(72.1 * HOUR).await.dead_lettered, jobs, "{status}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_for_retry_after_up_to_an_hour() {
    for (header, wait) in [("40", 40.0), ("99999999999999999999", HOUR)] {
        let rig = Rig::start(1, move |_| (20, Outcome::from_http(429, Some(header))));
        assert_eq!(rig.at(wait).await.failures, 1);
        assert_eq!(rig.at(wait + 2.0).await.failures, 2);
    }
}

#[tokio::test(start_paused = true)]
async fn retries_are_jittered() {
    let rig = Rig::start(50, |_| after(0, 400));
    rig.at(1.1).await;
    let halves = [0.5..0.75, 0.75..1.01].map(|seconds| rig.requests(seconds).len());
    assert!(halves.iter().all(|&retries| retries >= 10), "{halves:?}");
}
