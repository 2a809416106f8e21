use std::ops::Range;

use glm_core::{Estimator, Field, Level};
use sc_design::Layout;
use sensing::{Gains, Operator, derive_seed};

use crate::learning::Learning;
use crate::vector::{sum, total};
use crate::{Error, Method, Model, Options, Result, Solution, Status};

/// Without a mean to lean on, a sign-blind channel never leaves x̂ = 0, so the start gets random
/// signs of this relative size. While x̂ is that small GAMP is linear: it is the power iteration of
/// the optimal spectral method, and only the leading eigenvector grows to full size. A larger start
/// saturates before then, and can lock on to a false solution.
const NUDGE: f64 = 1e-5;

/// The checked inputs of a run, with what has been learned so far.
pub(crate) struct Problem<'a> {
    pub operator: &'a dyn Operator,
    pub layout: &'a Layout,
    pub gains: Option<&'a Gains>,
    /// The mean gain of each column block.
    pub block_gains: Vec<f64>,
    /// With a prior for each scale, g_in is that of their mixture.
    pub estimator: Estimator,
    pub learning: Learning,
    /// Both as they were at the start, if anything is learned.
    pub first_guess: Option<(Estimator, Learning)>,
    pub options: Options,
    pub field: Field,
    pub y: &'a [f64],
    pub output_field: Field,
    /// The x̂ and v of the start. Every floor and tolerance is relative to them.
    pub mean: f64,
    pub variance: f64,
    /// Whether y is sign-blind and |X| varies, so that the variances react strongly to τ.
    pub is_touchy: bool,
}

impl<'a> Problem<'a> {
    pub fn new(
        operator: &'a dyn Operator,
        model: &Model,
        y: &'a [f64],
        options: &Options,
    ) -> Result<Self> {
        options.check()?;
        let (estimator, layout, gains) = (&model.estimator, operator.layout(), operator.gains());
        let (field, channel) = (operator.field(), estimator.output.channel());
        let fields = [
            ("prior", estimator.input.prior().map(|prior| prior.field())),
            ("channel", channel.map(|channel| channel.field())),
        ];
        for (part, other) in fields {
            if let Some(other) = other.filter(|&other| other != field) {
                return Err(Error::Invalid(format!(
                    "the design is {field}, but the {part} is {other}"
                )));
            }
        }
        let output_field = channel.map_or(field, |channel| channel.output_field());
        operator.require_measurements(y, output_field)?;
        if let Some(index) = y.iter().position(|value| !value.is_finite()) {
            let (value, index) = (y[index], index / output_field.width());
            return Err(Error::Invalid(format!(
                "y[{index}] is {value}, not a finite number"
            )));
        }
        let block_gain = |block: usize| {
            let columns = layout.columns().range(block);
            gains.map_or(1.0, |gains| {
                sum(&gains.columns[columns.clone()]) / columns.len() as f64
            })
        };
        let mut problem = Self {
            operator,
            layout,
            gains,
            block_gains: (0..layout.columns().count()).map(block_gain).collect(),
            estimator: estimator.clone(),
            learning: Learning::default(),
            first_guess: None,
            options: options.clone(),
            field,
            y,
            output_field,
            mean: 0.0,
            variance: 1.0,
            is_touchy: false,
        };
        problem.start_learning(model)?;
        let (mean, variance) = problem.estimator.input.start();
        if !(mean.is_finite() && variance.is_finite() && variance > 0.0) {
            return Err(Error::Invalid(format!(
                "g_in must start from a finite mean and a positive variance, not {mean} and {variance}"
            )));
        }
        let parts = problem
            .estimator
            .input
            .prior()
            .map(|prior| prior.components())
            .unwrap_or_default();
        let size_varies = parts
            .iter()
            .any(|part| part.variance > 0.0 || part.mean.abs() != parts[0].mean.abs());
        Ok(Self {
            mean,
            variance,
            is_touchy: size_varies && problem.is_sign_blind(),
            ..problem
        })
    }

    /// E|X|².
    pub fn power(&self) -> f64 {
        self.variance + self.mean * self.mean
    }

    /// Whether y is blind to the sign of x.
    pub fn is_sign_blind(&self) -> bool {
        (self.estimator.output.channel()).is_some_and(|channel| channel.is_symmetric())
    }

    /// Whether the solver may correct τ by what y shows. Only for a Bayes estimator does τ stand
    /// for the error of p.
    pub fn widens(&self) -> bool {
        !self.options.plain && self.estimator.model().is_some()
    }

    /// The x̂ from which a column block starts.
    pub fn start(&self, block: usize) -> Vec<f64> {
        let width = self.field.width();
        let mut estimate = vec![0.0; self.layout.columns().size(block) * width];
        if self.mean != 0.0 {
            estimate
                .iter_mut()
                .step_by(width)
                .for_each(|x| *x = self.mean);
        }
        let nudge = NUDGE * self.variance.sqrt();
        if !self.options.plain && self.is_sign_blind() && self.mean.abs() < nudge {
            let seed = derive_seed(self.options.seed, block as u64);
            for (position, x) in (0..).zip(&mut estimate) {
                *x += if derive_seed(seed, position) & 1 == 0 {
                    nudge
                } else {
                    -nudge
                };
            }
        }
        estimate
    }

    /// Counts an iteration, and ends the run at the limit.
    pub fn count(&self, iterations: &mut usize, ending: &mut Option<Status>) {
        *iterations += 1;
        if *iterations >= self.options.iteration_limit(self.layout) {
            ending.get_or_insert(Status::IterationLimit);
        }
    }

    /// Some of the measurements of a row block.
    pub fn y(&self, row: usize, range: Range<usize>) -> &'a [f64] {
        let block = &self.y[self.output_field.span(self.layout.rows().range(row))];
        &block[self.output_field.span(range)]
    }

    /// The gains of a row block's rows, if they differ.
    pub fn row_gains(&self, row: usize) -> Option<&'a [f64]> {
        Some(&self.gains?.rows[self.layout.rows().range(row)])
    }

    /// The gains of a column block's columns, if they differ.
    pub fn column_gains(&self, block: usize) -> Option<&'a [f64]> {
        Some(&self.gains?.columns[self.layout.columns().range(block)])
    }

    /// The mean variance of z in a row block, given that of x in each column block.
    pub fn row_variance(&self, row: usize, variance: impl Fn(usize) -> f64) -> f64 {
        (self.layout).row_variance(row, |column| self.block_gains[column] * variance(column))
    }

    /// τ of a row block, given each column block's variance. It is never below the operator's
    /// rounding error.
    pub fn tau(&self, row: usize, variance: impl Fn(usize) -> f64) -> f64 {
        let floor = self.operator.precision().resolution().powi(2) * self.power();
        self.row_variance(row, |column| variance(column) + floor)
    }

    /// The estimated MSE of entries that g_in has made `estimate` and `variances` of. The mean of
    /// s² was `inflation` times the slope.
    pub fn mse(
        &self,
        (r, f): (&[f64], Level<'_>),
        (estimate, variances): (&[f64], &[f64]),
        inflation: f64,
    ) -> f64 {
        let size = variances.len() as f64;
        if self.estimator.input.prior().is_some() {
            return sum(variances) / size;
        }
        // Stein's estimate, which takes r/f as x plus Gaussian noise.
        let least = self.estimator.input.least_precision();
        let risks = variances.iter().enumerate().map(|(index, variance)| {
            let (f, span) = (f.at(index), self.field.span(index..index + 1));
            let distance: f64 = (estimate[span.clone()].iter().zip(&r[span]))
                .map(|(x, r)| (x - r / f).powi(2))
                .sum();
            if f > least {
                distance + inflation * (2.0 * variance - f.recip())
            } else {
                self.variance
            }
        });
        (risks.sum::<f64>() / size).clamp(0.0, f64::INFINITY)
    }

    /// The mean of a column block's `variances`, each weighted by its column's gain.
    pub fn weighted_mean(&self, block: usize, variances: &[f64]) -> f64 {
        let weighted = match self.column_gains(block) {
            Some(gains) => {
                total(variances, gains, |variance, gain| variance * gain)
                    / self.block_gains[block].max(f64::MIN_POSITIVE)
            }
            None => sum(variances),
        };
        weighted / variances.len() as f64
    }

    /// The solution with these values and the model as it stands.
    pub fn solution(
        &self,
        (estimate, variances): (Vec<f64>, Vec<f64>),
        estimated_mse: f64,
        (status, iterations, method): (Status, usize, Method),
    ) -> Solution {
        Solution {
            estimate,
            variances,
            estimated_mse,
            status,
            iterations,
            field: self.field,
            method,
            prior: self.estimator.input.prior().map(|prior| prior.spec()),
            scale_priors: self.learning.scale_priors(),
            channel: self
                .estimator
                .output
                .channel()
                .map(|channel| channel.spec()),
            doubt: status.advice().map(String::from),
        }
    }
}
