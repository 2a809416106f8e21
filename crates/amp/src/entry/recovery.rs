use std::borrow::Cow;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use glm_core::{ChannelFamily, Estimator, Field, Granularity, PriorFamily, Role, Values};
use ndarray::{Array1, ArrayView1, Dimension, IxDyn};
use sensing::{Basis, BasisKind, BasisPlan, Design, DesignMap, Ensemble, Matrix, Storage};

use super::regression::Centring;
use super::solutions::{Solutions, storage_of};
use super::sources::{on_design, on_matrix};
use crate::job::{Job, Settings, Table};
use crate::model::Model;
use crate::vector::energy;
use crate::weights::Weights;
use crate::{Error, Observer, Options, Result, Solution};

/// What the measurements were taken with.
#[derive(Clone)]
enum Source<'a> {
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
    source: Source<'a>,
    prior: Option<PriorFamily>,
    channel: Option<ChannelFamily>,
    basis: Option<BasisKind>,
    shape: Option<[usize; 2]>,
    options: Options,
    start: Option<Values<'a, IxDyn>>,
    time_limit: Option<f64>,
    with_probabilities: bool,
    weights: Option<Array1<f64>>,
    table: Table<'static>,
}

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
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
            return self.prior_basis().ok()?.is_none().then_some(1);
        };
        let prior = family.function().prior()?;
        let (parts, has_zero) = (prior.components(), prior.null_component().is_some());
        let is_discrete = parts.iter().all(|part| part.variance == 0.0);
        let count = if has_zero { 1 } else { parts.len() };
        ((has_zero || is_discrete) && self.prior_basis().ok()?.is_none()).then_some(count)
    }

    /// m and n.
    pub fn size(&self) -> [usize; 2] {
        match &self.source {
            Source::Design(design, _) => [design.layout.m(), design.layout.n()],
            Source::Matrix(matrix) => matrix.shape(),
        }
    }

    /// The shape of an estimate.
    pub fn signal_shape(&self) -> Result<Vec<usize>> {
        let own = self
            .design()
            .and_then(|design| design.basis)
            .map(|basis| basis.shape);
        match (
            self.shape.or(own.filter(|shape| shape[0] > 1)),
            self.size()[1],
        ) {
            (None, n) => Ok(vec![n]),
            (Some(shape @ [rows, columns]), n) if rows.checked_mul(columns) == Some(n) => {
                Ok(shape.into())
            }
            (Some([rows, columns]), n) => refuse(format!(
                "the shape {rows}x{columns} does not hold the {n} unknowns"
            )),
        }
    }

    /// Whether an array of this shape is a table of several y.
    pub fn is_table(&self, shape: &[usize]) -> Result<bool> {
        Ok(storage_of(shape, self.size())?.is_some())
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
        self.solve_array(y.into().into_dyn(), observer)
    }

    fn solve_array(&self, y: Values<'_, IxDyn>, observer: &mut Observer<'_>) -> Result<Solutions> {
        self.options.check()?;
        if let Source::Matrix(matrix) = &self.source {
            matrix.check_shape()?;
        }
        let (storage, shape) = (storage_of(y.shape(), self.size())?, self.signal_shape()?);
        let y = if storage == Some(Storage::Columns) {
            y.reversed_axes()
        } else {
            y
        };
        let (field, basis, [m, n]) = (
            self.signal_field(y.field()),
            self.prior_basis()?,
            self.size(),
        );
        let weights = self
            .weights
            .as_ref()
            .map(|weights| Weights::new(weights.view(), m))
            .transpose()?
            .flatten();
        let is_real = [field, self.own_field()] == [Field::Real; 2];
        let is_pooled = self
            .design()
            .is_some_and(|own| own.ensemble == Ensemble::Pooling);
        if (self.table.has_intercept || weights.is_some()) && (is_pooled || !is_real) {
            return refuse(
                "an intercept or weights need a real matrix and a real signal, and no pools",
            );
        }
        let table = Table {
            weights: weights.as_ref(),
            keeps_posterior: self.table.keeps_posterior
                && is_real
                && basis.is_none()
                && self.design().is_none(),
            ..self.table
        };
        let mut model = self.model(field, basis)?;
        // Gaussian noise on centred columns leaves the intercept to y's mean. Else the channel learns it.
        let is_centred = table.has_intercept && model.is_additive() && self.design().is_none();
        if table.has_intercept && !is_centred {
            model.channel = model.channel.with_intercept()?;
        }
        // Each part of a complex y is a real measurement of a real signal.
        let is_stacked = (self.own_field(), field) == (Field::Complex, Field::Real);
        let output_field = if is_stacked {
            Field::Complex
        } else {
            model.output_field(field)
        };
        let numbers = y.numbers_in(output_field, "y")?;
        let ys = numbers
            .chunks(m * output_field.width())
            .map(|y| prepared(y, output_field, &model));
        let (mut ys, mut centring) = (ys.collect::<Result<Vec<_>>>()?, Centring::default());
        for y in ys.iter_mut().filter(|_| is_centred) {
            centring.centre(y.to_mut(), &table.counts(m));
        }
        let plan = basis.map(|basis| basis.plan(n, field)).transpose()?;
        let (start, seed) = (self.start_in(field, plan.as_ref())?, self.options.seed);
        let jobs: Vec<_> = ys
            .iter()
            .map(|y| Job {
                y,
                start: start.as_deref(),
                seed,
            })
            .collect();
        let setting = (
            &model,
            Settings {
                options: &self.options,
                deadline: self.deadline()?,
                keeps_observations: self.with_probabilities || self.design().is_none(),
                table,
            },
        );
        let outcomes = match &self.source {
            Source::Design(design, map) => {
                on_design((design, *map), basis, setting, &jobs, observer)?
            }
            Source::Matrix(matrix) if table.has_intercept => {
                centring.means = matrix.column_means(&table.counts(m))?;
                on_matrix(
                    (&matrix.less(centring.means.clone()), field),
                    basis,
                    setting,
                    &jobs,
                    observer,
                )?
            }
            Source::Matrix(matrix) => on_matrix((matrix, field), basis, setting, &jobs, observer)?,
        };
        let runs = outcomes.into_iter().enumerate().map(|(index, outcome)| {
            let mut solution = outcome.into_solution(plan.as_ref(), self.with_probabilities);
            solution.intercept.take_if(|_| !table.has_intercept);
            centring.restore(index, &mut solution);
            solution
        });
        Ok(Solutions {
            runs: runs.collect(),
            storage,
            shape,
        })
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

    /// The user's start, as the coefficients that the solver works on.
    fn start_in(&self, field: Field, basis: Option<&BasisPlan>) -> Result<Option<Vec<f64>>> {
        let Some(start) = &self.start else {
            return Ok(None);
        };
        let (mut numbers, n) = (
            start.numbers_in(field, "the start")?.into_owned(),
            self.size()[1],
        );
        let count = numbers.len() / field.width();
        if count != n {
            return refuse(format!(
                "the start has {count} values, but there are {n} unknowns"
            ));
        }
        if !energy(&numbers).is_finite() {
            return refuse("the start has values that are not finite, or far too large");
        }
        basis.inspect(|basis| basis.analyse(&mut numbers));
        // Zeros are no guess, and would hold a sign-blind channel still.
        Ok(Some(numbers).filter(|numbers| numbers.iter().any(|&value| value != 0.0)))
    }

    fn design(&self) -> Option<&Design> {
        match self.source {
            Source::Design(design, _) => Some(design),
            Source::Matrix(_) => None,
        }
    }

    /// Whether the matrix is real or complex.
    fn own_field(&self) -> Field {
        match &self.source {
            Source::Design(design, _) => design.ensemble.field(),
            Source::Matrix(matrix) => matrix.field(),
        }
    }

    /// Where no prior says otherwise, the signal is complex if the matrix is, or a user's matrix
    /// gave a complex y.
    fn signal_field(&self, y: Field) -> Field {
        let stated = self
            .prior
            .as_ref()
            .and_then(|prior| prior.function().field());
        let from_y = (self.design().is_none() && y == Field::Complex).then_some(y);
        stated.or(from_y).unwrap_or(self.own_field())
    }

    /// The basis that the prior describes: the design's own, or the one asked for.
    fn prior_basis(&self) -> Result<Option<Basis>> {
        let is_shuffled = |design: &Design| {
            !design.layout.base().is_iid() || design.ensemble == Ensemble::Pooling
        };
        match (self.design().and_then(|design| design.basis), self.basis) {
            (Some(own), Some(kind)) if own.kind != kind => refuse(format!(
                "the design measures {} coefficients, so it cannot be solved in the {kind} basis",
                own.kind
            )),
            (None, Some(kind)) if self.design().is_some_and(is_shuffled) => refuse(format!(
                "this design acts on the signal's own entries; for the {kind} basis, make it with `design --basis`"
            )),
            (None, Some(kind)) => Ok(Some(Basis::new(kind, self.shape, self.size()[1])?)),
            (own, _) => Ok(own),
        }
    }

    fn model(&self, field: Field, basis: Option<Basis>) -> Result<Model> {
        let own_field = self.own_field();
        let prior = match (&self.prior, self.design().map(|design| design.ensemble)) {
            (_, Some(_)) if field != own_field => {
                return refuse(format!(
                    "the design is {own_field}, but the prior is {field}"
                ));
            }
            (Some(prior), _) => prior.clone(),
            (None, Some(Ensemble::Pooling)) => "bernoulli".parse()?,
            (None, _) => PriorFamily::general(field)?,
        };
        self.require_groups(prior.function().granularity())?;
        let channel = self.channel.clone().map_or_else(|| "linear".parse(), Ok)?;
        let mut channel = channel.in_field(field)?;
        // Only under a prior does y tell the noise from the error.
        if prior.function().prior().is_none() && channel.learns(Role::Noise) {
            channel = channel.noiseless()?;
        }
        let model = Model {
            is_general: self.prior.is_none()
                && self
                    .design()
                    .is_none_or(|own| own.ensemble != Ensemble::Pooling),
            ..Model::new(prior.clone(), channel)
        };
        if (own_field, field) == (Field::Complex, Field::Real) && !model.is_additive() {
            return refuse(
                "with a complex matrix, this channel needs a complex prior, such as complex-gaussian",
            );
        }
        Ok(match basis.filter(|_| prior.is_open()) {
            Some(basis) if self.prior.is_none() => {
                model.with_scales(basis.scales(), &PriorFamily::detail(field)?)
            }
            Some(basis) => model.with_scales(basis.scales(), &prior),
            None => model,
        })
    }

    /// Refuses a g_in whose groups the signal, or the design's blocks, would break.
    fn require_groups(&self, granularity: Granularity) -> Result<()> {
        let (n, is_coupled) = (
            self.size()[1],
            self.design()
                .is_some_and(|own| own.layout.columns().count() > 1),
        );
        match granularity {
            Granularity::Entry => Ok(()),
            Granularity::Group(size) if !n.is_multiple_of(size) => refuse(format!(
                "the {n} unknowns are no whole number of groups of {size}"
            )),
            _ if is_coupled => refuse(
                "a coupled design deals out single entries, but this denoiser needs several together",
            ),
            _ => Ok(()),
        }
    }
}

/// A y that has been checked, with labels 0 and 1 as ∓1 where the channel gives signs.
fn prepared<'y>(y: &'y [f64], field: Field, model: &Model) -> Result<Cow<'y, [f64]>> {
    if let Some(index) = y.iter().position(|value| !value.is_finite()) {
        let (value, index) = (y[index], index / field.width());
        return refuse(format!("y[{index}] is {value}, not a finite number"));
    }
    Ok(
        match model.gives_signs() && y.iter().all(|&label| label == 0.0 || label == 1.0) {
            true => y.iter().map(|label| 2.0 * label - 1.0).collect(),
            false => y.into(),
        },
    )
}
