//! The one kind of average that the crate keeps.

/// The plain mean of the first `window` samples, and an exponential moving average from then on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Average {
    value: f64,
    samples: f64,
    window: f64,
}

impl Average {
    pub(crate) const fn new(window: f64) -> Self {
        Self::seeded(window, 0.0, 0.0)
    }

    /// Starts as if `samples` samples had averaged `value`.
    pub(crate) const fn seeded(window: f64, value: f64, samples: f64) -> Self {
        Self { value, samples, window }
    }

    pub(crate) fn add(&mut self, sample: impl Into<f64>) {
        self.samples = (self.samples + 1.0).min(self.window);
        self.value += (sample.into() - self.value) / self.samples;
        // A long run of zeros would decay into subnormal numbers, which are slow.
        if self.value < 1e-12 {
            self.value = 0.0;
        }
    }

    pub(crate) fn get(&self) -> f64 {
        self.value
    }

    pub(crate) fn is_full(&self) -> bool {
        self.samples >= self.window
    }
}
