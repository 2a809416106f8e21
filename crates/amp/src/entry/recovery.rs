use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use glm_core::{ChannelFamily, Estimator, Field, PriorFamily, Values};
use ndarray::{Array1, ArrayView1, Dimension, IxDyn};
use sensing::{BasisKind, Design, DesignMap, Ensemble, Instrument, Matrix};

use super::assumptions::prior_basis;
use super::solutions::{Solutions, storage_of};
use super::{joint, pictures, plans};
use crate::job::Table;
use crate::{Error, Observer, Options, Result, Solution};

/// What the measurements were taken with.
#[derive(Clone)]
pub(super) enum Source<'a> {
    /// A design, and its matrix if that has been drawn.
    Design(&'a Design, Option<&'a DesignMap>),
    Matrix(Matrix<'a>),
}

/// The one way to a solver: for a design or a matrix, one y or a table, real or complex.
///
/// What the prior and the channel leave open is learned. Left out altogether, the prior is a
/// learned mixture, and the channel is `linear`.
#[derive(Clone)]
pub struct Recovery<'a> {
    pub(super) source: Source<'a>,
    pub(super) instrument: Option<&'a Instrument>,
    pub(super) prior: Option<PriorFamily>,
    pub(super) channel: Option<ChannelFamily>,
    pub(super) basis: Option<BasisKind>,
    shape: Option<[usize; 2]>,
    pub(super) is_colour: bool,
    pub(super) is_plan: bool,
    pub(super) is_joint: bool,
    pub(super) may_be_picture: bool,
    pub(super) options: Options,
    pub(super) start: Option<Values<'a, IxDyn>>,
    time_limit: Option<f64>,
    pub(super) with_probabilities: bool,
    pub(super) weights: Option<Array1<f64>>,
    pub(super) table: Table<'static>,
}

pub(super) fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(cause.into()))
}

impl<'a> Recovery<'a> {
    fn of(source: Source<'a>) -> Self {
        Self {
            source,
            prior: None,
            channel: None,
            basis: None,
            shape: None,
            instrument: None,
            is_colour: false,
            is_plan: false,
            is_joint: false,
            may_be_picture: true,
            options: Options::default(),
            start: None,
            time_limit: None,
            with_probabilities: false,
            weights: None,
            table: Table::default(),
        }
    }

    /// For measurements of an array, a view or any other [`Matrix`].
    pub fn with_matrix(matrix: impl Into<Matrix<'a>>) -> Self {
        Self::of(Source::Matrix(matrix.into()))
    }

    /// For measurements of an instrument. Where it has a mask, y may also be a whole picture, of which
    /// the rest is ignored.
    pub fn with_instrument(instrument: &'a Instrument) -> Self {
        Self {
            instrument: Some(instrument),
            ..Self::with_matrix(instrument.matrix())
        }
    }

    /// For pooled tests, where the matrix has a 1 wherever a pool holds an item. The prior is `bernoulli` unless
    /// another is given, and a result that is NaN is left out.
    pub fn with_plan(matrix: impl Into<Matrix<'a>>) -> Self {
        Self {
            is_plan: true,
            ..Self::with_matrix(matrix)
        }
    }

    /// For measurements of a design.
    pub fn with_design(design: &'a Design) -> Self {
        Self::of(Source::Design(design, None))
    }

    /// For measurements of a design whose matrix has been drawn already.
    pub fn with_map(map: &'a DesignMap) -> Self {
        Self::of(Source::Design(map.design(), Some(map)))
    }

    /// Sets the prior, or any other g_in.
    pub fn prior(self, prior: PriorFamily) -> Self {
        Self {
            prior: Some(prior),
            ..self
        }
    }

    /// Sets the channel, or any other g_out.
    pub fn channel(self, channel: ChannelFamily) -> Self {
        Self {
            channel: Some(channel),
            ..self
        }
    }

    /// Sets both, with nothing to learn.
    pub fn estimator(self, estimator: &Estimator) -> Self {
        self.prior(PriorFamily::known(estimator.input.clone()))
            .channel(ChannelFamily::known(estimator.output.clone()))
    }

    /// Makes the prior that of the signal's coefficients in a basis. A design may bring its own.
    pub fn basis(self, basis: impl Into<Option<BasisKind>>) -> Self {
        Self {
            basis: basis.into(),
            ..self
        }
    }

    /// Makes the signal a picture with these rows and columns.
    pub fn shape(self, shape: impl Into<Option<[usize; 2]>>) -> Self {
        Self {
            shape: shape.into(),
            ..self
        }
    }

    /// Gives the picture red, green and blue along a last axis. Either the matrix takes all three at once,
    /// or it has measured each, and y has them along its last axis.
    pub fn colour(self, is_colour: bool) -> Self {
        Self { is_colour, ..self }
    }

    /// Whether the `picture` prior may take the place of the learned mixture, where there is a shape and
    /// no prior. By default it may.
    pub fn may_be_picture(self, may_be_picture: bool) -> Self {
        Self {
            may_be_picture,
            ..self
        }
    }

    /// Says that the signals behind a table of y have one support.
    pub fn joint(self, is_joint: bool) -> Self {
        Self { is_joint, ..self }
    }

    /// Sets how the solver runs.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Begins from a guess at the signal, read row by row. It serves every y of a table.
    pub fn start<D: Dimension>(self, start: impl Into<Values<'a, D>>) -> Self {
        Self {
            start: Some(start.into().into_dyn()),
            ..self
        }
    }

    /// Ends a call after about this many seconds, with the best estimate so far.
    pub fn time_limit(self, seconds: impl Into<Option<f64>>) -> Self {
        Self {
            time_limit: seconds.into(),
            ..self
        }
    }

    /// Makes z = Ax + b, with b unknown and unpenalised.
    pub fn intercept(mut self, is_wanted: bool) -> Self {
        self.table.has_intercept = is_wanted;
        self
    }

    /// Weighs each measurement of a real signal. Whole numbers count copies; any others give ratios.
    pub fn weights<'w>(self, weights: impl Into<Option<ArrayView1<'w, f64>>>) -> Self {
        Self {
            weights: weights.into().map(|own| own.to_owned()),
            ..self
        }
    }

    /// Says that each y of a table marks the rows of one class, and that every row is in exactly one.
    /// The `spike-slab` sampler then weighs the classes against each other.
    pub fn classes(mut self, are_classes: bool) -> Self {
        self.table.are_classes = are_classes;
        self
    }

    /// Asks for [`Solution::posterior`].
    pub fn with_posterior(mut self, is_wanted: bool) -> Self {
        self.table.keeps_posterior = is_wanted;
        self
    }

    /// Asks for [`Solution::probabilities`].
    pub fn with_probabilities(self, wanted: bool) -> Self {
        Self {
            with_probabilities: wanted,
            ..self
        }
    }

    /// Whether the prior has [`Solution::probabilities`], and if so how many for each entry.
    pub fn probabilities_per_entry(&self) -> Option<usize> {
        let Some(family) = &self.prior else {
            return prior_basis(self).ok()?.is_none().then_some(1);
        };
        let prior = family.function().prior()?;
        if !prior.symbols().is_empty() {
            return Some(prior.symbols().len());
        }
        let (parts, has_zero) = (prior.components(), prior.null_component().is_some());
        let is_discrete = parts.iter().all(|part| part.variance == 0.0);
        let count = if has_zero { 1 } else { parts.len() };
        ((has_zero || is_discrete) && prior_basis(self).ok()?.is_none()).then_some(count)
    }

    /// m and n.
    pub fn size(&self) -> [usize; 2] {
        match &self.source {
            Source::Design(design, _) => [design.layout.m(), design.layout.n()],
            Source::Matrix(matrix) => matrix.shape(),
        }
    }

    /// The shape of an estimate, without any colours that were measured apart.
    pub fn signal_shape(&self) -> Result<Vec<usize>> {
        match (self.sides(), self.size()[1]) {
            (None, n) if !self.is_colour => Ok(vec![n]),
            (None, _) => refuse("a colour picture needs a shape"),
            (Some(shape @ [rows, columns]), n) => match rows.checked_mul(columns) {
                Some(pixels) if pixels == n => Ok(shape.into()),
                Some(pixels) if self.is_colour && pixels.checked_mul(3) == Some(n) => {
                    Ok(vec![rows, columns, 3])
                }
                _ => refuse(format!(
                    "the shape {rows}x{columns} does not hold the {n} unknowns"
                )),
            },
        }
    }

    /// The rows and columns that the user, the design or the instrument has given.
    pub(super) fn sides(&self) -> Option<[usize; 2]> {
        let own = self
            .design()
            .and_then(|design| design.basis)
            .map(|basis| basis.shape);
        (self.shape.or(own.filter(|shape| shape[0] > 1))).or(self.instrument.map(Instrument::shape))
    }

    /// Whether the unknowns are items that are 0 or 1, so that y may be the results of pooled tests.
    pub fn is_for_items(&self) -> bool {
        plans::has_items(self)
    }

    /// Whether each y is a test's yes or no.
    pub fn is_for_yes_or_no(&self) -> bool {
        plans::is_yes_or_no(self)
    }

    /// Whether the signal is known to be a picture, so that three y are its colours.
    pub fn is_for_pictures(&self) -> bool {
        let is_made_for = self.instrument.is_some()
            || self
                .design()
                .is_some_and(|own| own.ensemble == Ensemble::Picture);
        match &self.prior {
            Some(prior) => prior.function().picture().is_some(),
            None => self.is_colour || is_made_for && self.may_be_picture,
        }
    }

    /// Whether an array of this shape holds one y for each colour of a picture.
    pub fn has_colours(&self, shape: &[usize]) -> bool {
        let (count, [m, n]) = (shape.iter().product::<usize>(), self.size());
        let is_masked = self.instrument.is_some_and(|own| {
            shape == [own.shape()[0], own.shape()[1], 3] && !own.kept().is_empty()
        });
        self.is_for_pictures()
            && shape.last() == Some(&3)
            && (count == 3 * m || is_masked)
            && self
                .sides()
                .is_some_and(|[rows, columns]| rows.checked_mul(columns) == Some(n))
    }

    /// The measurements in `y`, which is all of it unless it is the whole picture behind a mask.
    pub fn measured<'y>(&self, y: Values<'y, IxDyn>) -> Values<'y, IxDyn> {
        let colours = if self.has_colours(y.shape()) {
            &[3][..]
        } else {
            &[]
        };
        let is_whole = |own: &&Instrument| {
            !own.kept().is_empty() && y.shape() == [&own.shape(), colours].concat()
        };
        let Some(kept) = self.instrument.filter(is_whole).map(Instrument::kept) else {
            return y;
        };
        let (numbers, depth) = (
            y.numbers(),
            y.field().width() * colours.first().unwrap_or(&1),
        );
        let picked = kept
            .iter()
            .flat_map(|place| &numbers[place * depth..][..depth]);
        Values::from_numbers(
            y.field(),
            IxDyn(&[&[kept.len()], colours].concat()),
            picked.copied().collect(),
        )
    }

    /// Whether an array of this shape is a table of several y.
    pub fn is_table(&self, shape: &[usize]) -> Result<bool> {
        Ok(!self.has_colours(shape) && storage_of(shape, self.size())?.is_some())
    }

    /// Recovers x from `y`.
    pub fn solve<'y>(&self, y: impl Into<Values<'y>>) -> Result<Solution> {
        let mut solutions = self.solve_all(y, &mut |_| ControlFlow::Continue(()))?;
        Ok(solutions.runs.remove(0))
    }

    /// Recovers x from each y of an array, while `observer` watches.
    ///
    /// An array of m values is one y. Any other holds one in each column, or else in each row or
    /// picture. They share every reading of a stored matrix, and any factorisation, but each learns
    /// its own model.
    pub fn solve_all<'y, D: Dimension>(
        &self,
        y: impl Into<Values<'y, D>>,
        observer: &mut Observer<'_>,
    ) -> Result<Solutions> {
        self.options.check()?;
        if self
            .channel
            .as_ref()
            .and_then(|family| family.function().channel()?.snr())
            .is_some()
        {
            return refuse(
                "`snr` is for trials and theory; give `noise-var`, or leave it out to learn it",
            );
        }
        if let Source::Matrix(matrix) = &self.source {
            matrix.check_shape()?;
        }
        let (y, deadline) = (self.measured(y.into().into_dyn()), self.deadline()?);
        if joint::is_asked_for(self) {
            return joint::solve(self, y, deadline, observer);
        }
        match plans::plan_for(self, &y)? {
            Some(plan) => plans::solve(self, &plan, y, deadline, observer),
            None => pictures::solve(self, y, deadline, observer),
        }
    }

    fn deadline(&self) -> Result<Option<Instant>> {
        match self.time_limit {
            Some(seconds) if seconds.is_nan() || seconds <= 0.0 => refuse(format!(
                "the time limit must be above 0 seconds, not {seconds}"
            )),
            // A limit too long to represent is none.
            limit => Ok(limit.and_then(|seconds| {
                Instant::now().checked_add(Duration::try_from_secs_f64(seconds).ok()?)
            })),
        }
    }

    pub(super) fn design(&self) -> Option<&Design> {
        match self.source {
            Source::Design(design, _) => Some(design),
            Source::Matrix(_) => None,
        }
    }

    /// Whether the matrix is real or complex.
    pub(super) fn own_field(&self) -> Field {
        match &self.source {
            Source::Design(design, _) => design.ensemble.field(),
            Source::Matrix(matrix) => matrix.field(),
        }
    }
}
