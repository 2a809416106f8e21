/// Watches for a run that is getting nowhere.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    least_mse: f64,
    least_drift: f64,
    idle: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            least_mse: f64::INFINITY,
            least_drift: f64::INFINITY,
            idle: 0,
        }
    }
}

impl Pace {
    /// Iterations without progress that make a stall.
    const PATIENCE: usize = 25;

    /// Notes an iteration, and tells whether the run has stalled. Progress is a new low in the
    /// error, by a small part of one block's share, or in the drift.
    pub fn is_stalled(&mut self, mse: f64, drift: f64, blocks: usize) -> bool {
        self.idle += 1;
        if mse < self.least_mse * (1.0 - 0.003 / blocks as f64) {
            *self = Self {
                least_mse: mse,
                least_drift: drift,
                idle: 0,
            };
        } else if drift < 0.7 * self.least_drift {
            (self.least_drift, self.idle) = (drift, 0);
        }
        let is_stalled = self.idle >= Self::PATIENCE;
        if is_stalled {
            *self = Self::default();
        }
        is_stalled
    }
}
