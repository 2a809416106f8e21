/// Each stall multiplies the step by this, until it falls below `LEAST_STEP`.
pub(crate) const DAMPING: f64 = 0.7;
pub(crate) const LEAST_STEP: f64 = 0.2;
/// An estimate with this many times the prior's power has blown up.
pub(crate) const BLOW_UP: f64 = 1e12;

/// How far r has drifted, from its squared `movement` in units of its noise and from f·Var X.
pub(crate) fn drift(movement: f64, clarity: f64) -> f64 {
    /// Errors below this share of Var X count for less, so that exact recovery settles.
    const NEGLIGIBLE: f64 = 1e-6;
    (movement / (1.0 + NEGLIGIBLE * clarity.abs())).sqrt()
}

/// What is watched for progress.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub mse: f64,
    /// The largest mean of |x̂|² in a block.
    pub energy: f64,
    /// The largest drift of a block.
    pub drift: f64,
}

/// Watches for a run that is getting nowhere.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pace {
    best: Option<Reading>,
    idle: usize,
}

impl Pace {
    /// Iterations without progress that make a stall.
    const PATIENCE: usize = 25;

    /// Notes an iteration, and tells whether the run has stalled. Progress is a new low in the
    /// error, by a small part of one block's share; a random start that grows; or less drift.
    pub fn is_stalled(&mut self, now: Reading, blocks: usize) -> bool {
        let best = self.best.get_or_insert(now);
        self.idle += 1;
        if now.mse < best.mse * (1.0 - 0.003 / blocks as f64) || now.energy > 2.0 * best.energy {
            (*best, self.idle) = (
                Reading {
                    mse: now.mse.min(best.mse),
                    ..now
                },
                0,
            );
        } else if now.drift < 0.7 * best.drift {
            (best.drift, self.idle) = (now.drift, 0);
        }
        let is_stalled = self.idle >= Self::PATIENCE;
        if is_stalled {
            *self = Self::default();
        }
        is_stalled
    }
}
