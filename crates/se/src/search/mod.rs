//! The search for a design by state evolution.
//!
//! State evolution alone would choose ever more and smaller blocks. A [`Margin`] charges for them,
//! so a search ends at a design that suits one n. No margin is right for every model: search under
//! a few, and let trials choose.

mod goal;
mod margin;
mod shape;

use std::ops::ControlFlow;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

pub use self::goal::{Goal, allowance, exact};
use self::margin::Handicapped;
pub use self::margin::{Margin, SparseEnsemble, Sparsity};
pub use self::shape::Shape;
use self::shape::Step;
use crate::error::require_delta;
use crate::{Error, Limits, Outcome, Result, Stop, Target, Theory};

/// The relative precision of a δ.
const WIDTH: f64 = 1e-3;
/// The n for which the tolls on a design's blocks are stated.
const USUAL_N: f64 = 20_000.0;
/// No design is looked for below this δ.
const LEAST_DELTA: f64 = 1e-6;

/// The designs that a search may return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Flat (ω, Λ) bands with equal blocks.
    Flat,
    /// Every [`Shape`] whose columns have equal powers.
    Shaped,
    /// Every shape.
    Allocated,
}

/// A design, and the δ that it needs under the margin of its search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    /// The design.
    pub shape: Shape,
    /// The δ at which it reaches the goal.
    pub delta: f64,
}

/// A search for one model, one goal and one size.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    theory: &'a Theory,
    goal: Goal,
    n: usize,
    iid_delta: f64,
    sparse: Option<SparseEnsemble<'a>>,
    observer: &'a (dyn Fn() -> ControlFlow<()> + Sync),
}

impl<'a> Search<'a> {
    /// A search for `n` unknowns. It calls `observer` at each step, which may interrupt it.
    pub fn new(
        theory: &'a Theory,
        goal: Goal,
        n: usize,
        observer: &'a (dyn Fn() -> ControlFlow<()> + Sync),
    ) -> Result<Self> {
        Ok(Self {
            theory,
            goal,
            n,
            iid_delta: goal.iid_delta(theory)?,
            sparse: None,
            observer,
        })
    }

    /// The same search for an ensemble with few entries in a column.
    pub fn sparse(self, sparse: Option<SparseEnsemble<'a>>) -> Self {
        Self { sparse, ..self }
    }

    /// The design of a family that needs the least δ under `margin`, after `steps` steps. It is
    /// `None` if n is too small for any of them, or none comes near the iid design.
    pub fn fewest_measurements(
        &self,
        family: Family,
        margin: Margin,
        steps: usize,
    ) -> Result<Option<Candidate>> {
        let rate = f64::from(family != Family::Flat) * self.toll(margin);
        let toll = |shape: &Shape| ((shape.omega() * shape.lambda()) as f64).powf(rate);
        let cost = |shape: &Shape, to_beat: f64| {
            let delta = self.delta_below(shape, margin, to_beat / toll(shape))?;
            Ok(delta.map(|delta| delta * toll(shape)))
        };
        let best = self.descend(family, margin, None, 3.0 * self.iid_delta, steps, cost)?;
        Ok(best.map(|(shape, cost)| Candidate {
            shape,
            delta: cost / toll(&shape),
        }))
    }

    /// The share of δ that a shaped design must save for each factor of e in its number of blocks.
    fn toll(&self, margin: Margin) -> f64 {
        let (size, caution) = ((self.n as f64 / USUAL_N).max(1.0), margin.front.max(2.0));
        if self.theory.channel().exact_share() > 0.0 {
            // Small blocks under a steep taper fail more often than a margin allows for.
            (0.03 * caution / size).max(0.005)
        } else {
            // Under noise the last percent makes a long chain, which is several times slower to solve.
            0.005 * caution * size.powf(0.1)
        }
    }

    /// The design of a family with the lowest error at `delta` under `margin`, and that error.
    /// It keeps `start` unless another is clearly better.
    pub fn lowest_error(
        &self,
        family: Family,
        margin: Margin,
        start: Option<Shape>,
        delta: f64,
        steps: usize,
    ) -> Result<Option<(Shape, f64)>> {
        require_delta(delta)?;
        let floor = 0.1 * exact(self.theory);
        let cost = |shape: &Shape, to_beat: f64| {
            let Some(design) = self.handicap(shape, margin)?.filter(|_| to_beat > floor) else {
                return Ok(None);
            };
            let outcome = self.evolve(&design, shape, delta, floor)?;
            let mse = outcome.map(|outcome| outcome.mse.max(floor));
            Ok(mse.filter(|&mse| mse < 0.99 * to_beat))
        };
        self.descend(family, margin, start, f64::INFINITY, steps, cost)
    }

    /// A random descent from the best of a grid. `cost` gives a shape's cost only if it is below
    /// the one to beat, which one run of state evolution can rule out.
    fn descend(
        &self,
        family: Family,
        margin: Margin,
        start: Option<Shape>,
        mut least: f64,
        steps: usize,
        cost: impl Fn(&Shape, f64) -> Result<Option<f64>>,
    ) -> Result<Option<(Shape, f64)>> {
        let most_depth = (0.5 / self.faintest(margin)).ln().max(0.0);
        let mut best = None;
        let mut improves = |shape: Shape, best: &mut Option<Shape>| {
            let found = cost(&shape, least)?;
            if let Some(cost) = found {
                (*best, least) = (Some(shape), cost);
            }
            Ok::<_, Error>(found.is_some())
        };
        for shape in start.into_iter().chain(grid(family, most_depth)) {
            improves(shape, &mut best)?;
        }
        let (mut rng, mut repeat) = (Xoshiro256PlusPlus::seed_from_u64(0), None);
        for index in 0..steps {
            if (self.observer)().is_break() {
                return Err(Error::Interrupted);
            }
            let Some(shape) = best else { continue };
            let size = 0.2f64.powf(index as f64 / steps as f64);
            let is_fresh = repeat.is_none();
            let step = (repeat.take()).unwrap_or_else(|| Step::draw(&mut rng, size, family));
            let next = shape.moved(&step, most_depth);
            if next != shape && improves(next, &mut best)? {
                repeat = Some(step);
            } else if is_fresh {
                repeat = Some(step.reversed());
            }
        }
        Ok(best.map(|shape| (shape, least)))
    }

    /// A prior's mean adds to a measurement's size, and so to its rounding error.
    fn faintest(&self, margin: Margin) -> f64 {
        margin.faintest * self.theory.mmse.power / self.theory.variance()
    }

    fn handicap(&self, shape: &Shape, margin: Margin) -> Result<Option<Handicapped>> {
        let coupling = shape.coupling()?;
        let (base, faintest) = (coupling.base(), self.faintest(margin));
        let is_heard = |row: usize| {
            let weights = base.row(row).iter().map(|entry| entry.1);
            weights.clone().fold(f64::MAX, f64::min) > faintest * weights.sum::<f64>()
        };
        let is_resolved = shape.is_flat() || (0..base.row_count()).all(is_heard);
        Ok(is_resolved.then(|| Handicapped::new(coupling, self.n, self.iid_delta, margin)))
    }

    fn evolve(
        &self,
        design: &Handicapped,
        shape: &Shape,
        delta: f64,
        mse: f64,
    ) -> Result<Option<Outcome>> {
        let limits = Limits {
            // A third of the solver's default limit: its skipping and damping cost iterations.
            max_iterations: 300 + 15 * shape.lambda(),
            target: Some(Target::Mean(mse)),
            tolerance: 1e-4,
        };
        design.evolve(self.theory, self.sparse, delta, &limits)
    }

    fn reaches_goal(&self, design: &Handicapped, shape: &Shape, delta: f64) -> Result<bool> {
        let mse = self.goal.for_evolution(self.theory, self.n, delta)?;
        let outcome = self.evolve(design, shape, delta, mse)?;
        Ok(outcome.is_some_and(|outcome| outcome.stop == Stop::Reached))
    }

    /// Whether a shape reaches the goal at `delta` under `margin`.
    pub fn reaches(&self, shape: &Shape, margin: Margin, delta: f64) -> Result<bool> {
        require_delta(delta)?;
        let design = self.handicap(shape, margin)?;
        design.map_or(Ok(false), |design| self.reaches_goal(&design, shape, delta))
    }

    /// The δ that a shape needs under `margin`, if that is below `to_beat`.
    pub fn delta_below(&self, shape: &Shape, margin: Margin, to_beat: f64) -> Result<Option<f64>> {
        let Some(design) = self.handicap(shape, margin)? else {
            return Ok(None);
        };
        // Strides grow while they succeed, and then halve.
        let (mut least, mut stride, mut is_bracketed) = (None, WIDTH, false);
        while stride >= WIDTH {
            let delta = least.unwrap_or(to_beat) * (-stride).exp();
            if delta > LEAST_DELTA && self.reaches_goal(&design, shape, delta)? {
                least = Some(delta);
            } else {
                is_bracketed = true;
            }
            stride *= if is_bracketed { 0.5 } else { 4.0 };
        }
        Ok(least)
    }
}

/// The shapes that a descent may start from.
fn grid(family: Family, most_depth: f64) -> Vec<Shape> {
    let sizes = [(6, 40), (10, 30), (12, 120), (4, 12), (3, 24), (2, 4)];
    let flat = sizes.map(|(omega, lambda)| Shape::flat(omega, lambda));
    let tapered = [0.6, 0.3, 0.1, 0.0]
        .into_iter()
        .flat_map(|share| flat.map(|shape| shape.tapered(share * most_depth)));
    match family {
        Family::Flat => flat.to_vec(),
        Family::Shaped => tapered.chain([Shape::steep(most_depth)]).collect(),
        Family::Allocated => tapered
            .flat_map(|shape| [shape.allocated(), shape])
            .collect(),
    }
}
