use crate::method::Reading;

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

/// Watches for a run that has nothing left to gain, although it still moves. Damping does not calm it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Jitter {
    /// The reading since which nothing has changed, and the iterations since then.
    since: Option<(Reading, usize)>,
}

impl Jitter {
    const PATIENCE: usize = 10;
    const DRIFT: f64 = 0.15;

    /// Whether a mixed run only jitters, far within its own error, or any run only creeps at an error below
    /// `negligible`, as a steep taper does on its way to the rounding.
    pub fn is_all_that_is_left(&mut self, now: Reading, negligible: f64) -> bool {
        let is_alike = |then: &Reading| {
            let change = (now.mse / then.mse - 1.0).abs();
            (now.is_mixed && change < 0.02 || now.mse < negligible && change < 0.3)
                && (0.1 * then.drift..Self::DRIFT).contains(&now.drift)
        };
        let since = self.since.filter(|(then, _)| is_alike(then));
        let (then, count) = since.map_or((now, 0), |(then, count)| (then, count + 1));
        self.since = Some((then, count));
        count >= Self::PATIENCE
    }
}
