use glm_core::{Estimator, Field};
use sc_design::Layout;
use sensing::Operator;

use crate::{Error, Options, Result};

/// The checked inputs of a run.
pub(super) struct Problem<'a> {
    pub operator: &'a dyn Operator,
    pub layout: &'a Layout,
    pub estimator: Estimator,
    pub options: Options,
    pub field: Field,
    y: &'a [f64],
    output_field: Field,
    /// The x̂ and v of the start. Every floor and tolerance is relative to them.
    pub mean: f64,
    pub variance: f64,
}

impl<'a> Problem<'a> {
    pub fn new(
        operator: &'a dyn Operator,
        estimator: &Estimator,
        y: &'a [f64],
        options: &Options,
    ) -> Result<Self> {
        options.check()?;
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
        channel.map_or(Ok(()), |channel| channel.check(y))?;
        let (mean, variance) = estimator.input.start();
        if !(mean.is_finite() && variance.is_finite() && variance > 0.0) {
            return Err(Error::Invalid(format!(
                "g_in must start from a finite mean and a positive variance, not {mean} and {variance}"
            )));
        }
        Ok(Self {
            operator,
            layout: operator.layout(),
            estimator: estimator.clone(),
            options: options.clone(),
            field,
            y,
            output_field,
            mean,
            variance,
        })
    }

    /// E|X|².
    pub fn power(&self) -> f64 {
        self.variance + self.mean * self.mean
    }

    /// Whether y is blind to the sign of x.
    pub fn is_sign_blind(&self) -> bool {
        self.estimator
            .output
            .channel()
            .is_some_and(|channel| channel.is_symmetric())
    }

    /// Some of the measurements of a row block.
    pub fn y(&self, row: usize, range: std::ops::Range<usize>) -> &'a [f64] {
        let block = &self.y[self.output_field.span(self.layout.rows().range(row))];
        &block[self.output_field.span(range)]
    }

    /// τ of a row block, given each column block's variance. It is never below the operator's
    /// rounding error.
    pub fn tau(&self, row: usize, variance: impl Fn(usize) -> f64) -> f64 {
        let floor = self.operator.precision().resolution().powi(2) * self.power();
        self.layout
            .row_variance(row, |column| variance(column) + floor)
    }
}
