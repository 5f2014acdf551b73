//! Latencies, counts and faults, for a whole measurement and second by second.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use cpu_time::ProcessTime;
use hdrhistogram::Histogram;

use super::{Counts, Latency, Measure, Outcome, Second};
use crate::{
    check::{Batch, Faults},
    clock::{self, Micros},
};

/// Past this p99 of its own delay, the figures describe the simulator.
const LATE_MS: f64 = 50.0;
/// A full core alone proves nothing, because a busier reader reads more at a time. With a queue behind it, it does.
const BUSY: f64 = 0.9;
const BUSY_LATE_MS: f64 = 15.0;

/// Viewers who receive one batch within this span are all timed as the last of them.
const TOGETHER: Micros = 1_000;

/// Collects an [`Outcome`].
pub struct Meter {
    pub faults: Faults,
    pub(crate) counts: Counts,
    /// Indexed by `Measure`, to keep a lookup off the path of every delivery.
    series: Vec<Option<Series>>,
    /// Batches not yet in the histogram, with how many viewers each reached, and when the first and last arrived.
    batches: Vec<(Rc<Batch>, u64)>,
    batches_arrived: (Micros, Micros),
    timeline: Vec<Second>,
    whole: Stopwatch,
    lap: Stopwatch,
    /// The simulator's CPU use and the time taken, once the actions have ended.
    acted: Option<(f64, f64)>,
}

struct Series {
    measure: Measure,
    this_second: Histogram<u64>,
    earlier: Histogram<u64>,
}

#[derive(Clone, Copy)]
struct Stopwatch(Micros, ProcessTime);

impl Stopwatch {
    fn start() -> Self {
        Self(clock::now(), ProcessTime::now())
    }

    /// The share of a core used, and the seconds passed.
    fn read(self) -> (f64, f64) {
        let seconds = clock::seconds_since(self.0);
        (self.1.elapsed().as_secs_f64() / seconds.max(1e-3), seconds)
    }
}

impl Meter {
    pub(super) fn new() -> Self {
        Self {
            faults: Faults::default(),
            counts: Counts::default(),
            series: (0..=Measure::OwnDelay as usize).map(|_| None).collect(),
            batches: Vec::new(),
            batches_arrived: (0, 0),
            timeline: Vec::new(),
            whole: Stopwatch::start(),
            lap: Stopwatch::start(),
            acted: None,
        }
    }

    /// Records one delay.
    pub fn record(&mut self, measure: Measure, delay: Micros) {
        Series::record(&mut self.series[measure as usize], measure, delay);
    }

    /// The faults and a recorder of deliveries, to be used side by side.
    pub(super) fn deliveries(&mut self) -> (&mut Faults, impl FnMut(Micros)) {
        let series = &mut self.series[Measure::Delivery as usize];
        (&mut self.faults, |delay| {
            Series::record(series, Measure::Delivery, delay)
        })
    }

    /// Records the delivery of every question in a batch to one viewer.
    pub(super) fn deliver_batch(&mut self, batch: Rc<Batch>, now: Micros) {
        if now > self.batches_arrived.0 + TOGETHER {
            self.record_batches();
            self.batches_arrived.0 = now;
        }
        self.batches_arrived.1 = now;
        match self.batches.iter_mut().find(|(other, _)| Rc::ptr_eq(other, &batch)) {
            Some((_, viewers)) => *viewers += 1,
            None => self.batches.push((batch, 1)),
        }
    }

    fn record_batches(&mut self) {
        for (batch, viewers) in self.batches.drain(..) {
            let series = self.series[Measure::Delivery as usize].get_or_insert_with(|| Series::new(Measure::Delivery));
            for &due in &batch.dues {
                series
                    .this_second
                    .saturating_record_n(self.batches_arrived.1.saturating_sub(due), viewers);
            }
        }
    }

    /// How many delays so far exceeded `limit`.
    pub fn slower_than(&self, measure: Measure, limit: Duration) -> u64 {
        let histograms = self.series[measure as usize]
            .iter()
            .flat_map(|series| [&series.earlier, &series.this_second]);
        histograms
            .map(|histogram| histogram.len() - histogram.count_between(0, clock::micros(limit)))
            .sum()
    }

    /// Gives the timeline its next point.
    pub(super) fn tick(&mut self, connected: usize) -> &Second {
        self.record_batches();
        let latency = self
            .series
            .iter_mut()
            .flatten()
            .map(|series| (series.measure, series.fold()))
            .collect();
        let (own_cpu, _) = std::mem::replace(&mut self.lap, Stopwatch::start()).read();
        self.timeline.push(Second {
            at_seconds: self.whole.read().1,
            connected,
            own_cpu,
            latency,
        });
        &self.timeline[self.timeline.len() - 1]
    }

    /// Keeps the wait for stragglers, and the checks, out of the rates.
    pub(super) fn actions_ended(&mut self) {
        self.acted = Some(self.whole.read());
    }

    pub(super) fn finish(mut self) -> Outcome {
        self.record_batches();
        let total = |series: &mut Series| {
            series.fold();
            (series.measure, summarise(&series.earlier))
        };
        let latency: BTreeMap<_, _> = self.series.iter_mut().flatten().map(total).collect();
        let (own_cpu, seconds) = self.acted.unwrap_or_else(|| self.whole.read());
        let own_limit = own_limit(
            own_cpu,
            latency.get(&Measure::OwnDelay).map_or(0.0, |delay| delay.p99_ms),
        );
        let Self {
            faults,
            counts,
            timeline,
            ..
        } = self;
        Outcome {
            seconds,
            faults,
            counts,
            latency,
            own_cpu,
            own_limit,
            timeline,
        }
    }
}

impl Series {
    #[cold]
    fn new(measure: Measure) -> Self {
        let histogram = Histogram::new_with_bounds(1, 3_600_000_000, 3).expect("an hour to 3 digits is a valid range");
        Self {
            measure,
            this_second: histogram.clone(),
            earlier: histogram,
        }
    }

    fn record(series: &mut Option<Self>, measure: Measure, delay: Micros) {
        series
            .get_or_insert_with(|| Self::new(measure))
            .this_second
            .saturating_record(delay);
    }

    fn fold(&mut self) -> Latency {
        let latency = summarise(&self.this_second);
        self.earlier += &self.this_second;
        self.this_second.reset();
        latency
    }
}

fn summarise(histogram: &Histogram<u64>) -> Latency {
    let [p50_ms, p90_ms, p99_ms, p999_ms, max_ms] =
        [0.5, 0.9, 0.99, 0.999, 1.0].map(|quantile| histogram.value_at_quantile(quantile) as f64 / 1e3);
    Latency {
        count: histogram.len(),
        p50_ms,
        p90_ms,
        p99_ms,
        p999_ms,
        max_ms,
    }
}

fn own_limit(cpu: f64, delay_ms: f64) -> Option<String> {
    (delay_ms > if cpu > BUSY { BUSY_LATE_MS } else { LATE_MS }).then(|| {
        format!(
            "it used {:.0}% of its core, and its own delay had a p99 of {delay_ms:.0} ms",
            cpu * 100.0
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_total_covers_every_second() {
        let mut meter = Meter::new();
        (1..=99).for_each(|_| meter.record(Measure::Ask, 1_000));
        assert_eq!(meter.tick(0).latency[&Measure::Ask].count, 99);
        meter.record(Measure::Ask, 2_000);
        assert_eq!(meter.slower_than(Measure::Ask, Duration::from_millis(1)), 1);
        let total = meter.finish().of(Measure::Ask);
        assert_eq!((total.count, total.p50_ms, total.max_ms), (100, 1.0, 2.0));
    }

    #[test]
    fn a_batch_counts_once_for_each_question_and_viewer() {
        let (mut meter, mut ledger) = (Meter::new(), crate::check::Ledger::default());
        let message = [10_000, 10_500]
            .map(|due| crate::check::marker::text(ledger.open(due), 2000))
            .concat();
        for now in [10_900, 11_000, 12_000] {
            meter.deliver_batch(ledger.batch(message.as_bytes(), |_| None).unwrap(), now);
        }
        let total = meter.finish().of(Measure::Delivery);
        assert_eq!((total.count, total.p50_ms, total.max_ms), (6, 1.0, 2.0));
    }

    #[test]
    fn a_busy_or_late_simulator_says_so() {
        assert!(own_limit(0.5, 20.0).is_none());
        assert!(own_limit(0.97, 20.0).is_some());
        assert!(own_limit(0.5, 80.0).is_some());
    }
}
