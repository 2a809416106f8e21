//! The fewest measurements that reach a goal.
//!
//! The designs of a family race. The one with the fewest measurements is tried, and each failure
//! gives it more, until one has a long run of successes. Most trials are thus spent near the answer.

use sc_design::Coupling;
use se::search::{Candidate, Family, Goal, Shape};
use se::{Limits, Target, Theory};

use super::proposals::Proposer;
use super::trials::{Bench, Choice, Series};
use crate::seeds::Draw;
use crate::{Error, Result};

/// No design is given more than this many times the iid design's threshold, plus `SPARE`
/// measurements for the sake of a tiny n.
const CEILING: f64 = 6.0;
const SPARE: f64 = 200.0;
/// Strides by which a race starts below its proposal. A failure costs far less than a run of successes.
const LEAD: f64 = 5.0;
/// Strides added to a winner, since the first of many attempts to pass has had some luck.
const SAFETY: f64 = 0.25;
/// A proposal this many times above a measured δ cannot win. At a large n, none that is above it can.
const OUTCLASSED: f64 = 1.02;
/// The same above a δ that is only proposed.
const FAR_BEHIND: f64 = 1.3;
/// State evolution is followed for at most this many iterations.
const SLOWEST: usize = 2000;
/// A design leaves the race after this many failures, unless it is the last.
const MOST_FAILURES: usize = 16;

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
        let lead = f64::from(candidate.shape != Shape::IID) * LEAD;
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
        let patience = if self.shape == Shape::IID { 4 } else { 7 };
        self.climb(1.0 + self.failures.saturating_sub(patience) as f64 / 4.0);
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
            max_iterations: None,
        })
    }

    /// The successes in a row that a runner must show.
    fn run(&self, runner: &Runner) -> Result<usize> {
        let (delta, n) = (self.delta(runner.m), self.bench.optimizer.n);
        let target = Target::Mean(self.goal.for_trials(self.theory, n, delta)?);
        let limits = Limits::reaching(target, SLOWEST);
        let outcome = self.theory.evolve(&runner.coupling, delta, &limits)?;
        Ok(self.bench.run_of(outcome.iterations))
    }

    /// The first of `candidates` to have a run of successes, with fewer measurements than `ceiling`.
    fn winner(&self, candidates: &[Candidate], ceiling: usize) -> Result<Option<Runner>> {
        let runner = |&candidate: &Candidate| Runner::new(candidate, self.bench.optimizer.n);
        let mut runners = candidates.iter().map(runner).collect::<Result<Vec<_>>>()?;
        while let Some(mut runner) = take_least(&mut runners, ceiling) {
            let run = self.run(&runner)?;
            let record = self.bench.test(self.series(&runner, "trying", run)?)?;
            if record.has_passed {
                runner.climb(SAFETY + self.bench.shortfall(run));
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

/// What the families' races leave.
struct Finalists {
    winners: Vec<Runner>,
    /// State evolution's δ, for the iid design and the flat band if they were too far behind to race.
    iid_estimate: Option<f64>,
    flat_estimate: Option<f64>,
}

fn finalists(race: &Race<'_>, iid: Candidate, ceiling: usize) -> Result<Finalists> {
    let Race {
        theory,
        goal,
        bench,
    } = *race;
    let proposer = |family| Proposer {
        theory,
        goal,
        bench,
        family,
    };
    // A design that is less simple must win by more than chance.
    let to_beat = |simpler: Option<&Runner>| {
        simpler.map_or(ceiling, |best| {
            (best.m as f64 * (-stride(best.m as f64)).exp()) as usize
        })
    };
    let (shapes, flat_estimate) = rayon::join(
        || proposer(bench.shapes()).fewest_measurements(),
        || proposer(Family::Flat).estimate(),
    );
    let shapes = shapes?;
    // A design that is far behind is only reported, and state evolution's δ will do for that.
    let is_behind = |delta: &f64, bar: Option<f64>| bar.is_some_and(|bar| *delta > bar);
    let proposed = shapes.first().map(|shape| FAR_BEHIND * shape.delta);
    let iid_estimate =
        Some(iid.delta).filter(|delta| bench.is_large() && is_behind(delta, proposed));
    let iid = match iid_estimate {
        Some(_) => None,
        None => race.winner(&[iid], ceiling)?,
    };
    let shaped = race.winner(&shapes, to_beat(iid.as_ref()))?;
    let leeway = if bench.is_large() { 1.0 } else { OUTCLASSED };
    let measured = (shaped.as_ref()).map(|shaped| leeway * race.delta(shaped.m));
    let flat_estimate = flat_estimate?.filter(|delta| is_behind(delta, measured));
    let flat = match flat_estimate {
        Some(_) => None,
        None => race.winner(
            &proposer(Family::Flat).fewest_measurements()?,
            to_beat(iid.as_ref()),
        )?,
    };
    let shaped = shaped.filter(|shaped| shaped.m < to_beat(flat.as_ref()));
    Ok(Finalists {
        winners: [iid, flat, shaped].into_iter().flatten().collect(),
        iid_estimate,
        flat_estimate,
    })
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
    let Finalists {
        winners,
        iid_estimate,
        flat_estimate,
    } = finalists(&race, iid, ceiling)?;
    let choice = race.confirm(winners, ceiling)?.map(|choice| Choice {
        iid: choice.iid.or(iid_estimate),
        flat: [choice.flat, flat_estimate, iid_estimate]
            .into_iter()
            .flatten()
            .reduce(f64::min),
        ..choice
    });
    choice.ok_or_else(|| {
        Error::Invalid(format!(
            "no design with delta up to {:.3} reached the target in {}% of trials at n = {}; \
             raise the target MSE or lower the success rate",
            race.delta(ceiling),
            100.0 * optimizer.success(),
            optimizer.n
        ))
    })
}
