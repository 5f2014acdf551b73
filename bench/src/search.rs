//! The search for the highest rate held, in as few trials as it can.

/// Bounds a search that never finds both a rate that holds and one that doesn't.
const MOST_TRIALS: usize = 14;

pub(crate) struct Search {
    pub(crate) held: Option<f64>,
    /// The rates that failed, falling.
    failed: Vec<f64>,
    /// One stall of the machine would cap a whole search, so the lowest failure is tried once more at the end.
    retried: bool,
    start: f64,
    /// The search ends when the two rates are within this ratio.
    precision: f64,
    trials: usize,
}

impl Search {
    pub(crate) fn new(start: f64, precision: f64) -> Self {
        Self {
            held: None,
            failed: Vec::new(),
            retried: false,
            start,
            precision,
            trials: 0,
        }
    }

    /// The lowest rate that failed.
    pub(crate) fn failed(&self) -> Option<f64> {
        self.failed.last().copied()
    }

    pub(crate) fn next_rate(&self) -> Option<f64> {
        self.new_rate().or(self.failed().filter(|_| !self.retried))
    }

    /// A rate not tried yet, in two significant digits.
    fn new_rate(&self) -> Option<f64> {
        // Steps lengthen, so that a poor start costs few trials.
        let step = if self.trials < 2 { 1.3 } else { 1.7 };
        let rate = match (self.held, self.failed()) {
            (None, None) => self.start,
            (Some(held), None) => held * step,
            (None, Some(failed)) => failed / step,
            (Some(held), Some(failed)) if failed / held > self.precision => (held * failed).sqrt(),
            _ => return None,
        };
        let unit = 10f64.powf(rate.log10().floor() - 1.0).max(1.0);
        let rate = (rate / unit).round() * unit;
        let new = self.held.is_none_or(|held| rate > held) && self.failed().is_none_or(|failed| rate < failed);
        (new && self.trials < MOST_TRIALS).then_some(rate)
    }

    pub(crate) fn record(&mut self, rate: f64, held: bool) {
        self.trials += 1;
        self.retried |= self.failed.pop_if(|failed| *failed == rate).is_some();
        if held {
            self.held = Some(rate)
        } else {
            self.failed.push(rate)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(capacity: f64) -> Search {
        let mut search = Search::new(200.0, 1.1);
        while let Some(rate) = search.next_rate() {
            search.record(rate, rate <= capacity);
        }
        search
    }

    #[test]
    fn it_ends_just_under_the_capacity() {
        for capacity in [30.0, 170.0, 200.0, 250.0, 999.0, 5000.0] {
            let held = search(capacity).held.unwrap();
            assert!(held <= capacity && held * 1.1 >= capacity, "{held} for {capacity}");
        }
    }

    #[test]
    fn one_stall_does_not_cap_it() {
        let mut search = Search::new(200.0, 1.1);
        while let Some(rate) = search.next_rate() {
            search.record(rate, search.trials > 0 && rate <= 400.0);
        }
        assert!(search.held.unwrap() > 360.0);
    }

    #[test]
    fn it_ends_when_nothing_or_everything_holds() {
        assert_eq!(search(0.0).held, None);
        assert_eq!(search(f64::MAX).failed(), None);
    }
}
