use std::ops::Range;

use glm_core::{Field, Granularity, Level};
use sc_design::Layout;
use sensing::{Gains, Operator, Tile, derive_seed};

use crate::job::{Job, Settings};
use crate::model::Model;
use crate::vector::{filled, sum, total};
use crate::{Error, Options, Result};

/// Without a mean to lean on, a sign-blind channel never leaves x̂ = 0, so the start gets random
/// signs of this relative size. While x̂ is that small GAMP is linear: it is the power iteration of
/// the optimal spectral method, and only the leading eigenvector grows to full size. A larger start
/// saturates before then, and can lock on to a false solution.
const NUDGE: f64 = 1e-5;
/// The true error may be this many times the estimate before y objects.
const ALLOWANCE: f64 = 2.0;
/// A sign-blind channel has false solutions, far from x, which y fits nearly as well as claimed.
const SIGN_BLIND_ALLOWANCE: f64 = 1.2;
/// And it may be larger by this share of Var X: a few wrong atoms, or else the rounding of y.
const DISCRETE_SLACK: f64 = 1e-4;
const SLACK: f64 = 1e-9;

/// One y on one operator, with the model as it stands.
pub(crate) struct Problem<'a> {
    pub operator: &'a dyn Operator,
    pub layout: &'a Layout,
    pub gains: Option<&'a Gains>,
    /// The mean gain of each column block.
    pub block_gains: Vec<f64>,
    pub model: Model,
    pub settings: Settings<'a>,
    pub options: &'a Options,
    pub job: Job<'a>,
    pub field: Field,
    pub y: &'a [f64],
    pub output_field: Field,
    /// The x̂ and v of the start. Every floor and tolerance is relative to them.
    pub mean: f64,
    pub variance: f64,
    /// The lesser of the first Var X and the learned one, against which an error counts as negligible.
    pub least_variance: f64,
    /// The error of the start, which a user's guess makes smaller.
    pub start_variance: f64,
    /// Whether y is sign-blind and |X| varies, so that the variances react strongly to τ.
    pub is_touchy: bool,
}

/// A row of zeros counts for nothing in any mean, but g_out still needs a τ for it.
pub(crate) fn usable(gain: f64) -> f64 {
    if gain > 0.0 { gain } else { 1.0 }
}

impl<'a> Problem<'a> {
    pub fn new(
        operator: &'a dyn Operator,
        model: &Model,
        job: Job<'a>,
        settings: Settings<'a>,
    ) -> Result<Self> {
        let (layout, gains, field) = (operator.layout(), operator.gains(), operator.field());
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
            model: model.clone().in_order(operator.order()),
            settings,
            options: settings.options,
            job,
            field,
            y: job.y,
            start_variance: 1.0,
            least_variance: 1.0,
            output_field: model.output_field(field),
            mean: 0.0,
            variance: 1.0,
            is_touchy: false,
        };
        problem.start_from_model()?;
        Ok(problem)
    }

    /// Takes the start, and with it every scale, from the model as it stands.
    pub fn start_from_model(&mut self) -> Result<()> {
        let (mean, variance) = self.model.input.start();
        if !(mean.is_finite() && variance.is_finite() && variance > 0.0) {
            return Err(Error::Invalid(format!(
                "g_in must start from a finite mean and a positive variance, not {mean} and {variance}"
            )));
        }
        let prior = self.model.prior().filter(|_| self.model.is_sign_blind());
        let parts = prior.map(|prior| prior.components()).unwrap_or_default();
        self.is_touchy = (parts.iter())
            .any(|part| part.variance > 0.0 || part.mean.abs() != parts[0].mean.abs());
        (self.mean, self.variance) = (mean, variance);
        (self.start_variance, self.least_variance) = (variance, variance);
        Ok(())
    }

    /// E|X|².
    pub fn power(&self) -> f64 {
        self.variance + self.mean * self.mean
    }

    /// Whether the solver may correct τ by what y shows. Only for a Bayes estimator does τ stand
    /// for the error of p, and only without weights does s show that error.
    pub fn widens(&self) -> bool {
        !self.options.plain && self.model.bayes().is_some() && self.settings.table.weights.is_none()
    }

    /// `count` entries at the prior's mean.
    pub fn prior_mean(&self, count: usize) -> Vec<f64> {
        match self.field {
            Field::Real => filled(self.mean, count),
            Field::Complex => [self.mean, 0.0].repeat(count),
        }
    }

    /// The x̂ from which a column block starts.
    pub fn start(&self, block: usize) -> Vec<f64> {
        if let Some(start) = self.job.start {
            let place = |place| {
                self.operator
                    .order()
                    .map_or(place, |order| order[place] as usize)
            };
            let places = self.layout.columns().range(block).map(place);
            return places
                .flat_map(|place| &start[self.field.span(place..place + 1)])
                .copied()
                .collect();
        }
        let mut estimate = self.prior_mean(self.layout.columns().size(block));
        let nudge = NUDGE * self.variance.sqrt();
        if !self.options.plain && self.model.is_sign_blind() && self.mean.abs() < nudge {
            let seed = derive_seed(self.job.seed, block as u64);
            for (position, x) in (0..).zip(&mut estimate) {
                *x += [nudge, -nudge][derive_seed(seed, position) as usize & 1];
            }
        }
        estimate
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

    /// The direction in which the matrix's mean moves a row block, if it has one there.
    pub fn common(&self, row: usize) -> Option<&'a [f64]> {
        let common = &self.gains?.common.as_ref()?[self.layout.rows().range(row)];
        common.iter().any(|&part| part != 0.0).then_some(common)
    }

    /// The mean variance of z in a row block, given that of x in each column block.
    pub fn row_variance(&self, row: usize, variance: impl Fn(usize) -> f64) -> f64 {
        (self.layout).row_variance(row, |column| self.block_gains[column] * variance(column))
    }

    /// The variance that the operator's rounding adds to each unknown.
    pub fn rounding(&self) -> f64 {
        self.operator.precision().resolution().powi(2) * self.power()
    }

    /// τ of a row block, given each column block's variance.
    pub fn tau(&self, row: usize, variance: impl Fn(usize) -> f64) -> f64 {
        let floor = self.rounding();
        self.row_variance(row, |column| variance(column) + floor)
    }

    /// The τ of each row of a block, or none if they are all alike.
    pub fn taus(&self, row: usize, tau: f64) -> Vec<f64> {
        let gains = self.row_gains(row).unwrap_or_default();
        gains.iter().map(|&gain| tau * usable(gain)).collect()
    }

    /// Applies g_out to a tile of a row block.
    pub fn score(&self, row: usize, tile: Tile<'_>, tau: Level<'_>) -> sensing::Result<()> {
        let (y, tau) = (self.y(row, tile.range()), tau.slice(tile.range()));
        let first = self.layout.rows().range(row).start + tile.range().start;
        (self.model.output()).scores(tile.input, y, tau, tile.output, tile.derivative)?;
        let counts = self
            .settings
            .table
            .weights
            .map_or(&[][..], |own| &own.counts[first..]);
        for (place, (slope, count)) in tile.derivative.iter_mut().zip(counts).enumerate() {
            // This is exact for Gaussian noise, whose variance the count divides.
            let factor = count / (1.0 + (count - 1.0) * (tau.at(place) * *slope).clamp(0.0, 1.0));
            *slope *= factor;
            tile.output[self.field.span(place..place + 1)]
                .iter_mut()
                .for_each(|s| *s *= factor);
        }
        Ok(())
    }

    /// Applies g_in to a tile of a column block, whose entries have the precisions `f`.
    pub fn denoise(&self, block: usize, tile: Tile<'_>, f: Level<'_>) -> sensing::Result<()> {
        let (offset, f) = (
            self.layout.columns().range(block).start,
            f.slice(tile.range()),
        );
        Ok(self.model.denoise(offset, tile, f)?)
    }

    /// The entries that g_in must see together.
    pub fn group(&self) -> usize {
        match self.model.input.granularity() {
            Granularity::Entry => 1,
            Granularity::Group(size) => size,
            Granularity::Whole => self.layout.n(),
        }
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
        if self.model.prior().is_some() {
            return sum(variances) / size;
        }
        // Stein's estimate, which takes r/f as x plus Gaussian noise.
        let least = self.model.input.least_precision();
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

    /// The largest true error that is held to agree with an estimated one.
    pub fn allowed_error(&self, estimated: f64) -> f64 {
        let (factor, slack) = self.allowance();
        factor * estimated + slack
    }

    /// The factor on an estimated error that makes it generous, and what is then added.
    pub fn allowance(&self) -> (f64, f64) {
        let is_continuous = (self.model.bayes()).is_some_and(|(prior, channel)| {
            prior.continuous_weight() > 0.0 && channel.exact_share() == 0.0
        });
        let allowance = match self.model.is_sign_blind() {
            true => SIGN_BLIND_ALLOWANCE,
            false => ALLOWANCE,
        };
        (
            allowance,
            self.variance * if is_continuous { SLACK } else { DISCRETE_SLACK },
        )
    }
}
