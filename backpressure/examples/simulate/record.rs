//! What happened in a run, second by second.

use std::ops::Range;

use backpressure::{Attempts, Settlement};

#[derive(Debug, PartialEq)]
pub(crate) struct Record {
    successes: Vec<u32>,
    failures: Vec<u32>,
    /// Jobs that were due and unclaimed, at the second's last arrival.
    pub(crate) waiting: Vec<usize>,
    pub(crate) healthy_dead: u64,
    /// Healthy jobs that failed five times for any reason, which is Canva's rule for a dead letter.
    pub(crate) healthy_failed_five_times: u64,
    pub(crate) bad_dead: u64,
    pub(crate) bad_seen: u64,
    pub(crate) last_success: f64,
}

impl Record {
    pub(crate) fn new(seconds: usize) -> Self {
        Self {
            successes: vec![0; seconds],
            failures: vec![0; seconds],
            waiting: vec![0; seconds],
            healthy_dead: 0,
            healthy_failed_five_times: 0,
            bad_dead: 0,
            bad_seen: 0,
            last_success: 0.0,
        }
    }

    pub(crate) fn waiting(&mut self, now: f64, jobs: usize) {
        self.waiting[now as usize] = jobs;
    }

    pub(crate) fn settled(&mut self, now: f64, is_bad: bool, before: Attempts, settlement: Settlement) {
        if settlement == Settlement::Done {
            self.successes[now as usize] += 1;
            self.last_success = now;
            return;
        }
        self.failures[now as usize] += 1;
        let (failures, is_dead) = (before.spent + before.excused + 1, settlement == Settlement::Dead);
        if is_bad {
            self.bad_seen += u64::from(failures == 1);
            self.bad_dead += u64::from(is_dead);
        } else {
            self.healthy_failed_five_times += u64::from(failures == 5);
            self.healthy_dead += u64::from(is_dead);
        }
    }

    pub(crate) fn end(&self) -> usize {
        self.successes.len()
    }

    pub(crate) fn successes(&self, seconds: Range<usize>) -> f64 {
        self.successes[seconds].iter().copied().map(f64::from).sum()
    }

    pub(crate) fn failures(&self, seconds: Range<usize>) -> f64 {
        self.failures[seconds].iter().copied().map(f64::from).sum()
    }

    pub(crate) fn requests(&self, seconds: Range<usize>) -> f64 {
        self.successes(seconds.clone()) + self.failures(seconds)
    }

    pub(crate) fn failure_percent(&self, seconds: Range<usize>) -> f64 {
        100.0 * self.failures(seconds.clone()) / self.requests(seconds).max(1.0)
    }

    /// Seconds from `from` to the end of the first second with `rate` successes. Infinite if there is none.
    pub(crate) fn time_to_reach(&self, rate: f64, from: usize) -> f64 {
        let reached = self.successes[from..]
            .iter()
            .position(|&successes| f64::from(successes) >= rate);
        reached.map_or(f64::INFINITY, |second| second as f64 + 1.0)
    }
}
