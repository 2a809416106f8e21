//! Solving for a user's data: any matrix or design, and whatever is known of the model.

use std::borrow::Cow;

use amp::{Model, Observer, Options, Solution};
use glm_core::simd::dot;
use glm_core::{Field, Outputs};
use sensing::{Basis, Design, Ensemble, InBasis, Matrix, Operator, Precision, Survey};

use crate::{Assumptions, Error, Result, precision_for};

/// What the measurements were taken with.
#[derive(Clone, Copy)]
pub enum Sensing<'a> {
    /// A design.
    Design(&'a Design),
    /// A user's own matrix.
    Matrix(&'a Matrix<'a>),
}

impl Sensing<'_> {
    /// m and n.
    pub fn shape(self) -> [usize; 2] {
        match self {
            Self::Design(design) => [design.layout.m(), design.layout.n()],
            Self::Matrix(matrix) => matrix.shape(),
        }
    }

    /// The basis that the prior describes: the design's own, or the one assumed.
    fn basis(self, assumptions: &Assumptions) -> Result<Option<Basis>> {
        let Self::Design(design) = self else {
            return assumptions.basis_for(self.shape()[1]);
        };
        match (design.basis, assumptions.basis) {
            (Some(own), Some(kind)) if own.kind != kind => Err(Error::Invalid(format!(
                "the design measures {} coefficients, so it cannot be solved in the {kind} basis",
                own.kind
            ))),
            (None, Some(kind))
                if !design.layout.base().is_iid() || design.ensemble == Ensemble::Pooling =>
            {
                Err(Error::Invalid(format!(
                    "this design acts on the signal's own entries; for the {kind} basis, make it with `design --basis`"
                )))
            }
            (None, _) => assumptions.basis_for(self.shape()[1]),
            (own, _) => Ok(own),
        }
    }
}

/// Recovers x from `y`, whose numbers are of `field`, and learns what the assumptions leave out.
///
/// ```
/// use std::ops::ControlFlow::Continue;
/// use scgamp::{Assumptions, Matrix, Options, Sensing, Storage, glm_core::Field::Real};
///
/// let entries: Vec<f64> = (0..100 * 200u64).map(|k| (scgamp::sensing::derive_seed(1, k) % 2) as f64).collect();
/// let y: Vec<f64> = entries.chunks(200).map(|row| 3.0 * row[7] - 5.0 * row[90]).collect();
/// let matrix = Matrix::dense([100, 200], Real, Storage::Rows, &entries[..])?;
///
/// let (unknown, options) = (Assumptions::new(None, "linear"), Options::default());
/// let found = scgamp::solve_data(Sensing::Matrix(&matrix), &unknown, &y, Real, &options, &mut |_| Continue(()))?;
/// assert!((found.estimate[90] + 5.0).abs() < 1e-4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn solve_data(
    sensing: Sensing<'_>,
    assumptions: &Assumptions,
    y: &[f64],
    field: Field,
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Solution> {
    Ok(solve_many(sensing, assumptions, &[y], field, options, observer)?.remove(0))
}

/// [`solve_data`] for several y, each with a model of its own. They share every reading of a stored
/// matrix, and any factorisation. The observer sees one run at a time, in the basis if there is one.
pub fn solve_many(
    sensing: Sensing<'_>,
    assumptions: &Assumptions,
    ys: &[&[f64]],
    field: Field,
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Vec<Solution>> {
    options.check()?;
    let (basis, [m, n]) = (sensing.basis(assumptions)?, sensing.shape());
    if let Some(y) = ys.iter().find(|y| y.len() != m * field.width()) {
        let count = y.len() / field.width();
        return Err(Error::Invalid(format!(
            "y has {count} values, but there are {m} measurements"
        )));
    }
    let mut solutions = match sensing {
        Sensing::Design(design) => {
            with_design(design, assumptions, basis, (ys, field), options, observer)?
        }
        Sensing::Matrix(matrix) => {
            with_matrix(matrix, assumptions, basis, (ys, field), options, observer)?
        }
    };
    if let Some((basis, first)) = basis.zip(solutions.first()) {
        let plan = basis.plan(n, first.field)?;
        solutions
            .iter_mut()
            .for_each(|solution| crate::solve::leave_basis(&plan, solution));
    }
    Ok(solutions)
}

/// Each y as the model's channel gives it: complex if it must be, and with labels 0 and 1 as ∓1.
fn as_outputs<'a>(model: &Model, ys: &[&'a [f64]], field: Field) -> Result<Vec<Cow<'a, [f64]>>> {
    let channel = model.estimator.output.channel();
    let wanted = channel.map_or(field, |channel| channel.output_field());
    let gives_signs =
        channel.is_some_and(|channel| channel.outputs() == Outputs::only(vec![-1.0, 1.0]));
    let convert = |&y: &&'a [f64]| match (field, wanted) {
        (Field::Complex, Field::Real) => Err(Error::Invalid(
            "y is complex, but the model needs real values".into(),
        )),
        (Field::Real, Field::Complex) => Ok(y.iter().flat_map(|&value| [value, 0.0]).collect()),
        _ if gives_signs && y.iter().all(|&label| label == 0.0 || label == 1.0) => {
            Ok(y.iter().map(|label| 2.0 * label - 1.0).collect())
        }
        _ => Ok(Cow::Borrowed(y)),
    };
    ys.iter().map(convert).collect()
}

fn with_design(
    design: &Design,
    assumptions: &Assumptions,
    basis: Option<Basis>,
    (ys, field): (&[&[f64]], Field),
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Vec<Solution>> {
    let usual_prior = (design.ensemble == Ensemble::Pooling).then_some("bernoulli");
    let model = assumptions.model(design.ensemble.field(), usual_prior, basis)?;
    let ys = as_outputs(&model, ys, field)?;
    let ys: Vec<&[f64]> = ys.iter().map(|y| &y[..]).collect();
    // Where the prior is still to be learned, only y tells whether single precision has the range.
    let is_moderate = |y: &&[f64]| (1e-10..1e10).contains(&(dot(y, y) / y.len() as f64));
    let operator = design.operator(match model.priors.is_none() || ys.iter().all(is_moderate) {
        true => precision_for(&design.layout, &model.estimator, options),
        false => Precision::Double,
    })?;
    if let Some(pools) = operator.pools() {
        return ys
            .iter()
            .map(|counts| crate::pooling::learn(pools, &model, counts, options, observer))
            .collect();
    }
    Ok(match basis.filter(|_| design.basis.is_none()) {
        Some(basis) => {
            let in_basis = InBasis::<dyn Operator>::new(
                &*operator,
                basis,
                design.layout.n(),
                operator.field(),
            )?;
            amp::recover(&in_basis, &model, &ys, options, observer)?
        }
        None => amp::recover(&*operator, &model, &ys, options, observer)?,
    })
}

fn with_matrix(
    matrix: &Matrix<'_>,
    assumptions: &Assumptions,
    basis: Option<Basis>,
    (ys, field): (&[&[f64]], Field),
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Vec<Solution>> {
    let usual = if field == Field::Complex {
        field
    } else {
        matrix.field()
    };
    let mut model = assumptions.model(usual, None, basis)?;
    let signal = model
        .estimator
        .output
        .channel()
        .map_or(usual, |channel| channel.field());
    let is_stacked = (signal, matrix.field()) == (Field::Real, Field::Complex);
    let ys = if is_stacked {
        // Each part of y is a real measurement, with half of the noise.
        let complex = assumptions.channel_in(Field::Complex)?;
        if complex.output_field() != Field::Complex {
            return Err(Error::Invalid(format!(
                "with a complex matrix, `{}` needs a complex prior, such as complex-gaussian",
                complex.spec().name()
            )));
        }
        let (whole, noise) = (
            Model::from(&glm_core::Estimator::with_denoiser(
                model.estimator.input.clone(),
                complex.clone(),
            )),
            complex.spec().number("noise-var")?,
        );
        model = Model {
            learns_noise: model.learns_noise,
            ..model.with_noise(noise / 2.0)?
        };
        as_outputs(&whole, ys, field)?
    } else {
        as_outputs(&model, ys, field)?
    };
    let ys: Vec<&[f64]> = ys.iter().map(|y| &y[..]).collect();
    let converted = (signal != matrix.field())
        .then(|| matrix.for_other_field())
        .transpose()?;
    let matrix = converted.as_ref().unwrap_or(matrix);
    let in_basis = basis.map(|basis| matrix.in_basis(basis)).transpose()?;
    let survey = Survey::new(in_basis.as_ref().unwrap_or(matrix))?;
    let mut solutions = amp::recover_with_matrix(&survey, &model, &ys, options, observer)?;
    if is_stacked {
        solutions
            .iter_mut()
            .try_for_each(|solution| multiply_noise(solution, 2.0))?;
    }
    Ok(solutions)
}

/// Puts a solution's `noise-var` back into the user's units.
pub(crate) fn multiply_noise(solution: &mut Solution, factor: f64) -> Result<()> {
    if let Some(spec) = solution.channel.take() {
        let noise = spec.number("noise-var")?;
        solution.channel = Some(spec.with("noise-var", factor * noise));
    }
    Ok(())
}
