//! Relaxed belief propagation, with a mean and a variance on each entry of a very sparse matrix.

use glm_core::{Complex64, Field, Level};
use rayon::prelude::*;
use sensing::{Matrix, Tile};

use crate::method::{Belief, Check, Method, Observed, Reading, Stepping, drift};
use crate::problem::Problem;
use crate::row::Row;
use crate::vector::{blend, energy, mean};
use crate::{MethodKind, Result};

/// Entries of one sign push every message the same way, by about the length of a column. Beyond this
/// length the step shrinks, or that push would ring.
const STABLE_LENGTH: f64 = 3.0;
/// The least share of a row's variance that is left without one of its entries, which is rounding.
const LEAST_SHARE: f64 = 1e-13;

/// The entries of a matrix that are not 0, column by column.
pub(crate) struct Graph {
    starts: Vec<usize>,
    edges: Vec<(usize, Complex64)>,
    /// The factor on the driver's step.
    stability: f64,
}

impl Graph {
    pub fn new(matrix: &Matrix<'_>) -> Self {
        let (mut entries, n) = (Vec::new(), matrix.shape()[1]);
        matrix.visit(|[row, column], [re, im]| entries.push((column, row, Complex64::new(re, im))));
        entries.par_sort_unstable_by_key(|entry| (entry.0, entry.1));
        let signs: Complex64 = entries.iter().map(|entry| entry.2 / entry.2.norm()).sum();
        let push = signs.norm_sqr() / (entries.len() as f64 * n as f64);
        Self {
            starts: (0..=n)
                .map(|column| entries.partition_point(|entry| entry.0 < column))
                .collect(),
            edges: entries
                .into_iter()
                .map(|entry| (entry.1, entry.2))
                .collect(),
            stability: (STABLE_LENGTH / push).min(1.0),
        }
    }

    fn columns(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.starts.windows(2).map(|ends| ends[0]..ends[1])
    }
}

fn get(values: &[f64], field: Field, index: usize) -> Complex64 {
    match field {
        Field::Real => values[index].into(),
        Field::Complex => Complex64::new(values[2 * index], values[2 * index + 1]),
    }
}

fn set(values: &mut [f64], field: Field, index: usize, value: Complex64) {
    values[field.span(index..index + 1)].copy_from_slice(&[value.re, value.im][..field.width()]);
}

/// Entries, each under the weight exp(rx − fx²/2), with the mean and the variance that it gives them.
#[derive(Clone)]
struct Nodes {
    r: Vec<f64>,
    f: Vec<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
}

impl Nodes {
    fn new(means: Vec<f64>, variance: f64, field: Field) -> Self {
        let count = means.len() / field.width();
        Self {
            r: vec![0.0; means.len()],
            f: vec![0.0; count],
            variances: vec![variance; count],
            means,
        }
    }

    fn denoise(&mut self, problem: &Problem<'_>) -> Result<()> {
        let least = problem.model.input.least_precision();
        self.f.iter_mut().for_each(|f| *f = f.max(least));
        let tile = Tile::new(
            problem.field,
            &mut self.r,
            &mut self.means,
            &mut self.variances,
        );
        Ok(tile.update(&|tile| problem.denoise(0, tile, Level::PerEntry(&self.f)))?)
    }
}

pub(crate) struct Propagation<'a> {
    graph: &'a Graph,
    rows: [Row; 1],
    /// Each unknown given all of its rows, and each entry's unknown given the other rows.
    unknowns: Nodes,
    cavities: Nodes,
    /// The damped means and variances that the rows hear.
    means: Vec<f64>,
    variances: Vec<f64>,
}

impl<'a> Propagation<'a> {
    pub fn new(problem: &Problem<'_>, graph: &'a Graph) -> Result<Self> {
        let (start, field) = (problem.start(0), problem.field);
        let columns = start.chunks(field.width()).zip(graph.columns());
        let means = columns.flat_map(|(x, edges)| x.repeat(edges.len()));
        let cavities = Nodes::new(means.collect(), problem.start_variance, field);
        Ok(Self {
            graph,
            rows: [Row::new(problem, 0)],
            unknowns: Nodes::new(start, problem.start_variance, field),
            means: cavities.means.clone(),
            variances: cavities.variances.clone(),
            cavities,
        })
    }

    /// Predicts and scores each row, with each variance changed by `adjust`.
    fn scored(&self, problem: &Problem<'_>, adjust: impl Fn(f64) -> f64) -> Result<Row> {
        let (mut row, field, floor) = (Row::new(problem, 0), problem.field, problem.rounding());
        let mut taus = vec![problem.tau(0, |_| 0.0); problem.layout.m()];
        for (edge, &(index, entry)) in self.graph.edges.iter().enumerate() {
            let p = get(&row.p, field, index) + entry * get(&self.means, field, edge);
            set(&mut row.p, field, index, p);
            taus[index] += entry.norm_sqr() * (adjust(self.variances[edge]) + floor);
        }
        row.score_each(problem, taus).map(|()| row)
    }

    /// Gives each unknown the messages of its rows, and each entry those of the other rows.
    fn gather(&mut self, field: Field) {
        let ([row], mut heard) = (&self.rows, Vec::new());
        for (column, edges) in self.graph.columns().enumerate() {
            heard.clear();
            heard.extend(edges.clone().map(|edge| {
                let (index, entry) = self.graph.edges[edge];
                let f = entry.norm_sqr() * row.slopes[index];
                let r =
                    entry.conj() * get(&row.s, field, index) + f * get(&self.means, field, edge);
                let left = (1.0 - f * self.variances[edge]).max(LEAST_SHARE);
                (r / left, f / left)
            }));
            // Sums from each end, since a total less one term would lose the small terms.
            let (mut r, mut f) = (Complex64::ZERO, 0.0);
            for (edge, message) in edges.clone().zip(&heard) {
                set(&mut self.cavities.r, field, edge, r);
                self.cavities.f[edge] = f;
                (r, f) = (r + message.0, f + message.1);
            }
            set(&mut self.unknowns.r, field, column, r);
            self.unknowns.f[column] = f;
            (r, f) = (Complex64::ZERO, 0.0);
            for (edge, message) in edges.zip(&heard).rev() {
                let before = get(&self.cavities.r, field, edge);
                set(&mut self.cavities.r, field, edge, before + r);
                self.cavities.f[edge] += f;
                (r, f) = (r + message.0, f + message.1);
            }
        }
    }

    fn mse(&self) -> f64 {
        mean(&self.unknowns.variances)
    }

    fn energy(&self) -> f64 {
        energy(&self.unknowns.means) / self.unknowns.f.len() as f64
    }

    fn iterate(&mut self, problem: &Problem<'_>, step: f64) -> Result<Reading> {
        let row = self.scored(problem, |variance| variance)?;
        // Each row in units of its own noise, or the most certain rows would hide the rest.
        let (field, [old]) = (problem.field, std::mem::replace(&mut self.rows, [row]));
        let [row] = &self.rows;
        let moves = (0..row.slopes.len()).map(|index| {
            let (p, before) = (get(&row.p, field, index), get(&old.p, field, index));
            (p - before).norm_sqr() * row.slopes[index].abs()
        });
        let (movement, step) = (
            moves.sum::<f64>() / row.slopes.len() as f64,
            step * self.graph.stability,
        );
        let misfit = row.power / row.slope;
        self.gather(field);
        self.unknowns.denoise(problem)?;
        self.cavities.denoise(problem)?;
        blend(&mut self.means, 1.0 - step, &self.cavities.means, step);
        blend(
            &mut self.variances,
            1.0 - step,
            &self.cavities.variances,
            step,
        );
        let has_begun = old.tau > 0.0;
        let drift = drift(
            movement,
            problem.least_variance / self.mse().max(problem.rounding()),
        );
        Ok(Reading {
            drift: if has_begun {
                drift / self.graph.stability
            } else {
                f64::INFINITY
            },
            misfit: self.mse() * misfit.max(1.0),
            ..Reading::of_block(self.mse(), self.energy())
        })
    }
}

impl Method for Propagation<'_> {
    /// Undamped messages ring on a graph with short loops.
    const FIRST_STEP: f64 = 0.7;

    fn kind(&self) -> MethodKind {
        MethodKind::Propagation
    }

    fn step(runs: Vec<Stepping<'_, Self>>) -> Result<Vec<Reading>> {
        (runs.into_par_iter())
            .map(|run| run.method.iterate(run.problem, run.step))
            .collect()
    }

    fn restart(&mut self, problem: &Problem<'_>) -> Result<()> {
        Self::new(problem, self.graph).map(|fresh| *self = fresh)
    }

    fn belief(&self, _: &Problem<'_>) -> Belief {
        Belief::new(
            self.unknowns.means.clone(),
            self.unknowns.variances.clone(),
            self.mse(),
        )
    }

    fn block_mse(&self) -> Vec<f64> {
        vec![self.mse()]
    }

    fn rows(&self) -> &[Row] {
        &self.rows
    }

    fn observations(&self) -> Vec<Observed<'_>> {
        vec![Observed {
            r: &self.unknowns.r,
            f: Level::PerEntry(&self.unknowns.f),
            energy: self.energy(),
            mse: self.mse(),
        }]
    }

    fn check(&self, problem: &Problem<'_>) -> Result<Check> {
        let (factor, slack) = problem.allowance();
        let row = self.scored(problem, |variance| factor * variance + slack)?;
        Ok(Check {
            objection: row.objection(problem),
            inflation: 1.0,
            added_mse: 0.0,
            flaw: None,
        })
    }
}
