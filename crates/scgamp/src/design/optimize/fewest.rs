//! The fewest measurements that reach a goal.
//!
//! The designs of a family race. The one with the fewest measurements is tried, and each failure
//! gives it more, until one has a long run of successes. Most trials are thus spent near the answer.

use sc_design::Coupling;
use se::Theory;
use se::search::{Candidate, Family, Goal, Shape};

use super::proposals::Proposer;
use super::trials::{Bench, Choice, Series};
use crate::seeds::Draw;
use crate::{Error, Result};

/// No design is given more than this many times the iid design's threshold, plus `SPARE`
/// measurements for the sake of a tiny n.
const CEILING: f64 = 6.0;
const SPARE: f64 = 200.0;
/// Strides added to a winner, since the first of many attempts to pass has had some luck.
const SAFETY: f64 = 0.25;
/// A proposal this many times above a measured δ cannot win.
const OUTCLASSED: f64 = 1.2;
/// A design leaves the race after this many failures, unless it is the last.
const MOST_FAILURES: usize = 14;

/// A design in a race.
struct Runner {
    shape: Shape,
    coupling: Coupling,
    m: usize,
    failures: usize,
}

impl Runner {
    /// Starts a little below the proposal, since a margin may be more than the model needs.
    fn new(candidate: Candidate, n: usize) -> Result<Self> {
        let m = candidate.delta * n as f64;
        let lead = if candidate.shape == Shape::IID {
            0.0
        } else {
            3.0
        };
        Ok(Self {
            shape: candidate.shape,
            coupling: candidate.shape.coupling()?,
            m: (m * (-lead * stride(m)).exp()).ceil() as usize,
            failures: 0,
        })
    }

    fn climb(&mut self, strides: f64) {
        let m = self.m as f64;
        self.m = (m * (strides * stride(m)).exp()).ceil() as usize;
    }

    /// The strides grow, for a design that is far from what state evolution said.
    fn fail(&mut self) {
        self.climb(1.0 + self.failures.saturating_sub(4) as f64 / 4.0);
        self.failures += 1;
    }
}

/// The relative rise in `m` that makes a failure about e times rarer.
fn stride(m: f64) -> f64 {
    0.12 * m.max(1.0).powf(-0.25)
}

struct Race<'a> {
    theory: &'a Theory,
    goal: Goal,
    bench: &'a Bench<'a>,
}

impl Race<'_> {
    fn delta(&self, m: usize) -> f64 {
        m as f64 / self.bench.optimizer.n as f64
    }

    /// A run that ends at its first failure.
    fn series<'a>(&self, runner: &'a Runner, verb: &str, count: usize) -> Result<Series<'a>> {
        let (n, delta) = (self.bench.optimizer.n, self.delta(runner.m));
        Ok(Series {
            stage: format!(
                "{verb} the {} design at δ = {delta:.4}",
                runner.shape.kind()
            ),
            draw: Draw::Search,
            channel: self.bench.optimizer.channel.clone(),
            coupling: &runner.coupling,
            m: runner.m,
            count,
            target_mse: self.goal.for_trials(self.theory, n, delta)?,
            failures: 0,
        })
    }

    /// The first of `candidates` to succeed `run` times in a row, with fewer measurements than
    /// `ceiling`.
    fn winner(
        &self,
        candidates: &[Candidate],
        ceiling: usize,
        run: usize,
    ) -> Result<Option<Runner>> {
        let runner = |&candidate: &Candidate| Runner::new(candidate, self.bench.optimizer.n);
        let mut runners = candidates.iter().map(runner).collect::<Result<Vec<_>>>()?;
        // A run that was cut short to save time is made up for with measurements.
        let shortfall = (self.bench.wanted_run() as f64 / run as f64).ln().max(0.0);
        while let Some(mut runner) = take_least(&mut runners, ceiling) {
            if self
                .bench
                .test(self.series(&runner, "trying", run)?)?
                .has_passed
            {
                runner.climb(SAFETY + shortfall);
                return Ok(Some(runner).filter(|runner| runner.m < ceiling));
            }
            runner.fail();
            if runner.failures < MOST_FAILURES || runners.is_empty() {
                runners.push(runner);
            }
        }
        Ok(None)
    }

    /// Tries the families' winners on fresh seeds, until one has the wanted success rate.
    fn confirm(&self, mut winners: Vec<Runner>, ceiling: usize) -> Result<Option<Choice>> {
        let count = self.bench.confirmations();
        let successes = (self.bench.optimizer.success() * count as f64 - 1e-9).ceil() as usize;
        while let Some(mut runner) = take_least(&mut winners, ceiling) {
            let series = Series {
                draw: Draw::Confirmation,
                failures: count - successes,
                ..self.series(&runner, "confirming", count)?
            };
            let target_mse = series.target_mse;
            let record = self.bench.test(series)?;
            if record.has_passed {
                let least = |is_member: fn(&Shape) -> bool| {
                    let members = winners
                        .iter()
                        .chain([&runner])
                        .filter(|r| is_member(&r.shape));
                    members.map(|member| member.m).min().map(|m| self.delta(m))
                };
                return Ok(Some(Choice {
                    shape: runner.shape,
                    m: runner.m,
                    target_mse,
                    record,
                    iid: least(|shape| *shape == Shape::IID),
                    flat: least(Shape::is_flat),
                    cost: self.delta(runner.m),
                }));
            }
            runner.fail();
            winners.push(runner);
        }
        Ok(None)
    }
}

/// Takes out the runner with the fewest measurements, if it has fewer than `ceiling`.
fn take_least(runners: &mut Vec<Runner>, ceiling: usize) -> Option<Runner> {
    let least = (0..runners.len()).min_by_key(|&index| runners[index].m)?;
    (runners[least].m < ceiling).then(|| runners.remove(least))
}

pub(super) fn choose(theory: &Theory, bench: &Bench<'_>) -> Result<Choice> {
    let optimizer = bench.optimizer;
    let goal = Goal::new(theory, optimizer.target_mse)?;
    let iid = Candidate {
        shape: Shape::IID,
        delta: goal.iid_delta(theory)?,
    };
    let ceiling = (CEILING * iid.delta * optimizer.n as f64 + SPARE) as usize;
    let race = Race {
        theory,
        goal,
        bench,
    };
    let propose = |family| {
        Proposer {
            theory,
            goal,
            bench,
            family,
        }
        .fewest_measurements()
    };
    // A design that is less simple must win by more than chance.
    let to_beat = |simpler: Option<&Runner>| {
        simpler.map_or(ceiling, |best| {
            (best.m as f64 * (-stride(best.m as f64)).exp()) as usize
        })
    };
    let iid = race.winner(&[iid], ceiling, bench.run())?;
    let shaped = race.winner(
        &propose(Family::Shaped)?,
        to_beat(iid.as_ref()),
        bench.run(),
    )?;
    let bands = propose(Family::Flat)?;
    // A band that is far behind is measured only for the report.
    let is_outclassed = (shaped.as_ref().zip(bands.first()))
        .is_some_and(|(shaped, band)| band.delta > OUTCLASSED * race.delta(shaped.m));
    let run = if is_outclassed {
        bench.short_run()
    } else {
        bench.run()
    };
    let flat = race.winner(&bands, to_beat(iid.as_ref()), run)?;
    let shaped = shaped.filter(|shaped| shaped.m < to_beat(flat.as_ref()));
    let winners = [iid, flat, shaped].into_iter().flatten().collect();
    race.confirm(winners, ceiling)?.ok_or_else(|| {
        Error::Invalid(format!(
            "no design with delta up to {:.3} reached the target in {}% of trials at n = {}; \
             raise the target MSE or lower the success rate",
            race.delta(ceiling),
            100.0 * optimizer.success(),
            optimizer.n
        ))
    })
}
