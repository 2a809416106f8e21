//! A design or a user's matrix, made ready for the engines.

use std::cell::OnceCell;

use glm_core::{Denoiser, Field, Granularity};
use sc_design::Layout;
use sensing::{
    Basis, Design, DesignMap, Ensemble, InBasis, Matrix, Operator, Pools, Precision, Products,
    Spectrum, Survey,
};

use super::engines::{ByGamp, ByPropagation, ByVamp, is_within, size};
use super::pools::ByPools;
use super::regression::{add_errors, by_spike_slab};
use super::sampling::{BySampler, SMALL, pass_then_sample};
use crate::control::attempts::Engine;
use crate::control::outcome::Outcome;
use crate::job::{Job, Settings};
use crate::model::Model;
use crate::vector::energy;
use crate::{MethodChoice, Observer, Options, Result};

/// A matrix with a shorter side than this is cheap enough to try again with VAMP.
const CHEAP_SIDE: usize = 3000;
/// Columns with fewer entries than this need a variance for each entry.
const FEW_ENTRIES: f64 = 12.0;

/// A design's operator as a matrix of which only the products are known.
struct Whole<'a>(&'a dyn Operator);

impl Products for Whole<'_> {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> sensing::Result<()> {
        self.0.forward(x).map(|product| z.copy_from_slice(&product))
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> sensing::Result<()> {
        self.0.adjoint(s).map(|product| r.copy_from_slice(&product))
    }
}

fn on_map(
    map: &DesignMap,
    basis: Option<Basis>,
    setting: (&Model, Settings<'_>),
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    let (design, basis) = (map.design(), basis.filter(|_| map.design().basis.is_none()));
    let is_uneven = matches!(design.ensemble, Ensemble::Picture | Ensemble::Plan { .. });
    on_operator(
        (map.operator(), map.pools()),
        is_uneven,
        basis,
        setting,
        jobs,
        observer,
    )
}

/// Solves on a design's operator. One that `is_uneven` is treated as a user's matrix.
pub(super) fn on_operator(
    (operator, pools): (&dyn Operator, Option<&Pools>),
    is_uneven: bool,
    basis: Option<Basis>,
    setting @ (model, settings): (&Model, Settings<'_>),
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    let (shape @ [_, n], field) = (
        [operator.layout().m(), operator.layout().n()],
        operator.field(),
    );
    let signal = model.field_of_run(model.input.field().unwrap_or(field));
    if signal != field || settings.options.method == MethodChoice::Vamp || is_uneven {
        let matrix = Matrix::from_products(shape, field, operator.precision(), Whole(operator));
        return on_matrix((&matrix, signal), basis, setting, jobs, observer);
    }
    let in_basis = basis.map(|basis| InBasis::<dyn Operator>::new(operator, basis, n, field));
    let in_basis = in_basis.transpose()?;
    let operator = in_basis.as_ref().map_or(operator, |own| own);
    let gamp = ByGamp {
        operator,
        survey: None,
        settings,
    };
    let sampler = BySampler {
        operator,
        is_coherent: false,
        takes_counts: pools.is_some(),
        settings,
    };
    match pools {
        Some(pools) => pass_then_sample(
            (&[&ByPools { pools, settings }], None),
            &sampler,
            model,
            jobs,
            observer,
        ),
        None => pass_then_sample(
            (&[&gamp], Some(&gamp as &dyn Engine)),
            &sampler,
            model,
            jobs,
            observer,
        ),
    }
}

/// Solves on a design, whose matrix may have been `drawn` already.
pub(super) fn on_design(
    (design, drawn): (&Design, Option<&DesignMap>),
    basis: Option<Basis>,
    setting @ (model, settings): (&Model, Settings<'_>),
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    if let Some(map) = drawn {
        return on_map(map, basis, setting, jobs, observer);
    }
    // Where the prior is still to be learned, only y tells whether single precision has the range.
    let precision =
        |job: &Job<'_>| match (1e-10..1e10).contains(&(energy(job.y) / job.y.len() as f64)) {
            false if model.priors[0].is_open() => Precision::Double,
            _ => precision_for(&design.layout, &*model.input, settings.options),
        };
    let mut outcomes = Vec::new();
    for jobs in jobs.chunk_by(|a, b| precision(a) == precision(b)) {
        let map = DesignMap::new(design.clone(), precision(&jobs[0]))?;
        outcomes.extend(on_map(&map, basis, setting, jobs, observer)?);
    }
    Ok(outcomes)
}

/// Solves with a user's matrix, first by the method that its structure calls for.
fn on_survey(
    survey: &Survey<'_>,
    (model, settings): (&Model, Settings<'_>),
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    // With additive noise VAMP is exact for any rows, and scaling them would colour the noise.
    let (whole, [m, n]) = (&survey.as_one_block(model.is_additive()), size(survey));
    let (level, is_banded) = (
        &survey.as_one_block(true),
        survey.layout().columns().count() > 1,
    );
    let is_sparse = survey
        .column_entries()
        .is_some_and(|count| count < FEW_ENTRIES.min(m as f64 / 4.0))
        && model.input.granularity() == Granularity::Entry
        && model.prior().is_some();
    let own = survey.as_one_block(false);
    let gamp = ByGamp {
        operator: survey,
        survey: (!is_banded).then_some(&own),
        settings,
    };
    let propagation = ByPropagation {
        whole: level,
        graph: OnceCell::new(),
        settings,
    };
    let vamp = ByVamp {
        whole,
        inverse: OnceCell::new(),
        follows_mismatch: is_banded || is_sparse,
        is_cheap: m.min(n) < CHEAP_SIDE,
        settings,
    };
    let sampler = BySampler {
        operator: whole,
        is_coherent: is_sparse || survey.spectrum() == Spectrum::Wide,
        takes_counts: false,
        settings,
    };
    let passing: Vec<&dyn Engine> = match settings.options.method {
        _ if settings.options.plain => vec![&gamp],
        MethodChoice::Gamp => vec![&gamp],
        MethodChoice::Vamp => vec![&vamp],
        _ if is_sparse => vec![&propagation, &vamp],
        _ if survey.spectrum() == Spectrum::Gaussian => vec![&gamp, &vamp],
        _ => vec![&vamp, &gamp],
    };
    let linear = passing[usize::from(is_sparse).min(passing.len() - 1)];
    pass_then_sample((&passing, Some(linear)), &sampler, model, jobs, observer)
}

/// Solves on a matrix, for a signal of `field`.
pub(super) fn on_matrix(
    (matrix, field): (&Matrix<'_>, Field),
    basis: Option<Basis>,
    (model, settings): (&Model, Settings<'_>),
    jobs: &[Job<'_>],
    observer: &mut Observer<'_>,
) -> Result<Vec<Outcome>> {
    // Each part of a complex y has half of its noise.
    let parts = (matrix.field().width() as f64 / field.width() as f64).max(1.0);
    let noise = model.channel.noise().filter(|_| parts > 1.0);
    let halved = noise
        .map(|noise| model.channel.with_noise(noise / parts))
        .transpose()?;
    let own = model.with_channel(halved.unwrap_or(model.channel.clone()));
    let converted = (field != matrix.field()).then(|| matrix.for_other_field());
    let matrix = converted.as_ref().unwrap_or(matrix);
    let in_basis = basis.map(|basis| matrix.in_basis(basis)).transpose()?;
    let matrix = in_basis.as_ref().unwrap_or(matrix);
    if parts == 1.0
        && let Some(outcomes) = by_spike_slab(matrix, (model, settings), jobs, observer)?
    {
        return Ok(outcomes);
    }
    let mut survey = Survey::new(matrix)?;
    if model.input.granularity() != Granularity::Entry {
        survey = survey.as_one_block(false);
    }
    let mut outcomes = on_survey(&survey, (&own, settings), jobs, observer)?;
    (outcomes.iter_mut()).try_for_each(|outcome| outcome.restore_noise(model, parts))?;
    let is_coherent = survey.spectrum() != Spectrum::Gaussian || is_within(&survey, SMALL);
    add_errors(&mut outcomes, is_coherent.then_some(matrix), settings)?;
    Ok(outcomes)
}

/// The arithmetic of a design's products: single precision, unless its range or its rounding would
/// show in the result.
pub fn precision_for(layout: &Layout, input: &dyn Denoiser, options: &Options) -> Precision {
    let (mean, variance) = input.start();
    let weights = layout
        .base()
        .columns()
        .iter()
        .flat_map(|column| &column.weights);
    let faintest = weights
        .copied()
        .filter(|&weight| weight > 0.0)
        .fold(1.0, f64::min);
    // Rounding error relative to Var X, which a large mean inflates.
    let rounding = Precision::Single.resolution().powi(2) * (1.0 + mean * mean / variance);
    let is_fine = options.tolerance > 0.0 && options.tolerance < 1e-9;
    match (1e-20..1e20).contains(&variance) && rounding < (1e-6 * faintest).min(1e-10) && !is_fine {
        true => Precision::Single,
        false => Precision::Double,
    }
}
