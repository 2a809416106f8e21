//! A recovery under a prior for whole pictures, and the choice between that and a prior for entries.

use std::sync::Arc;
use std::time::Instant;

use glm_core::pictures::{Canvas, Picture, Whole};
use glm_core::{Field, PriorFamily, Values};
use ndarray::IxDyn;
use sensing::{
    Basis, DesignMap, Ensemble, Matrix, Precision, Spectrum, Storage, Survey, require_memory,
};

use super::assumptions::{prepared, start_in};
use super::entries;
use super::recovery::{Recovery, Source, refuse};
use super::solutions::{Solutions, storage_of};
use crate::control::outcome::Outcome;
use crate::job::{Job, Settings};
use crate::methods::splitting::{self, Reading, Shrinkage, Signs};
use crate::model::Model;
use crate::vector::{energy, sum};
use crate::{MethodChoice, Observer, Result, Solution, Status};

/// A signal with a shorter side is not taken for a picture unasked.
const LEAST_SIDE: usize = 16;
/// Up to this many unknowns, a prior for entries is cheap to try on any matrix.
const CHEAP: usize = 2500;
/// An error below this share of the signal's power is one that a picture's prior will not beat.
const SHARP: f64 = 1e-4;
const EXACT: f64 = 1e-7;
/// The iterations that a prior for entries gets on a large matrix, once there is a good picture.
const BRIEF: usize = 100;
/// The memory that a solve takes for each number of x or of y.
const BYTES: f64 = 200.0;

/// The g_in of each field that the signal may have, the real one first.
fn candidates(recovery: &Recovery<'_>, shape: [usize; 2], y: Field) -> Vec<(Field, PriorFamily)> {
    let is_complex = [recovery.own_field(), y].contains(&Field::Complex);
    let fields = [Field::Real, Field::Complex]
        .into_iter()
        .take(1 + usize::from(is_complex));
    match (&recovery.prior, recovery.basis) {
        (Some(prior), _) => vec![(prior.function().field().unwrap_or_default(), prior.clone())],
        (None, Some(kind)) => fields
            .map(|field| {
                (
                    field,
                    PriorFamily::known(Arc::new(Whole(Shrinkage(Basis { kind, shape })))),
                )
            })
            .collect(),
        (None, None) => fields
            .map(|field| {
                (
                    field,
                    PriorFamily::known(Arc::new(Whole(Picture::of(field)))),
                )
            })
            .collect(),
    }
}

/// A problem whose signal is taken for a picture.
struct Scene<'a> {
    recovery: &'a Recovery<'a>,
    matrix: &'a Matrix<'a>,
    is_isotropic: bool,
    deadline: Option<Instant>,
}

impl Scene<'_> {
    fn solve(
        &self,
        y: Values<'_, IxDyn>,
        observer: &mut Observer<'_>,
    ) -> Result<(Solutions, Vec<Signs>)> {
        let (recovery, has_colours) = (self.recovery, self.recovery.has_colours(y.shape()));
        let (mut shape, coloured) = (recovery.signal_shape()?, self.matrix.for_each_of(3));
        let matrix = if has_colours { &coloured } else { self.matrix };
        let storage = if has_colours {
            None
        } else {
            storage_of(y.shape(), matrix.shape())?
        };
        shape.extend(has_colours.then_some(3));
        if recovery.is_colour && shape.len() < 3 {
            return refuse(format!(
                "y has the shape {:?}, but a colour picture needs red, green and blue along its last axis",
                y.shape()
            ));
        }
        let y = if storage == Some(Storage::Columns) {
            y.reversed_axes()
        } else {
            y
        };
        let ([m, n], sides) = (
            matrix.shape(),
            recovery.sides().unwrap_or([1, matrix.shape()[1]]),
        );
        require_memory(
            BYTES * ((m + n) * matrix.field().width()) as f64,
            || format!("a picture of {n} values"),
            "",
        )?;
        let channel = recovery
            .channel
            .clone()
            .map_or_else(|| "linear".parse(), Ok)?;
        let mut models = Vec::new();
        for (field, prior) in candidates(recovery, sides, y.field()) {
            let z = if field == Field::Complex {
                field
            } else {
                matrix.field()
            };
            let model = Model::new(prior, channel.in_field(z)?);
            // A complex y of a real matrix has no real signal, nor has a complex start.
            let start = recovery.start.as_ref().map_or(Field::Real, Values::field);
            let is_possible = model.output_field(z).width() >= y.field().width()
                && field.width() >= start.width();
            if is_possible || field == Field::Complex || recovery.prior.is_some() {
                models.push((
                    field,
                    model.output_field(z),
                    start_in(recovery, field, None, n)?,
                    model,
                ));
            }
        }
        let (output, converted) = (models[0].1, matrix.for_other_field());
        let settings = Settings {
            options: &recovery.options,
            deadline: self.deadline,
            keeps_observations: false,
            table: recovery.table,
        };
        let (mut runs, mut signs) = (Vec::new(), Vec::new());
        for y in y.numbers_in(output, "y")?.chunks(m * output.width()) {
            let y = prepared(y, output, &models[0].3)?;
            let readings = models.iter().map(|(field, _, start, model)| Reading {
                matrix: if *field == matrix.field() {
                    matrix
                } else {
                    &converted
                },
                canvas: Canvas {
                    shape: sides,
                    colours: shape.get(2).copied().unwrap_or(1),
                    field: *field,
                },
                model,
                job: Job {
                    y: &y,
                    start: start.as_deref(),
                    seed: recovery.options.seed,
                },
                is_isotropic: self.is_isotropic,
            });
            let (mut outcome, own) =
                splitting::solve(&readings.collect::<Vec<_>>(), settings, observer)?;
            if recovery.start.is_none() {
                turn_bright(&mut outcome);
            }
            runs.push(Solution {
                intercept: None,
                ..outcome.into_solution(None, false)
            });
            signs.push(own);
        }
        Ok((
            Solutions {
                runs,
                storage,
                shape,
                are_pooled: false,
            },
            signs,
        ))
    }

    /// Solves under both kinds of prior, as far as each may be the better, and keeps the better for each y.
    fn contest(&self, y: Values<'_, IxDyn>, observer: &mut Observer<'_>) -> Result<Solutions> {
        let by_entries = |recovery: &Recovery<'_>, observer: &mut Observer<'_>| {
            entries::solve(recovery, y.clone(), self.deadline, observer)
        };
        let is_late = || self.deadline.is_some_and(|end| Instant::now() >= end);
        let is_within = |run: &Solution, share: f64| {
            is_vouched_for(run) && run.estimated_mse <= share * power(run)
        };
        let is_cheap = self.is_isotropic || self.matrix.shape()[1] <= CHEAP;
        let first =
            match is_cheap
                .then(|| by_entries(self.recovery, observer))
                .transpose()?
            {
                Some(first)
                    if first.runs.iter().all(|run| {
                        is_within(run, if self.is_isotropic { SHARP } else { EXACT })
                    }) || is_late() =>
                {
                    return Ok(first);
                }
                first => first,
            };
        let (pictures, signs) = self.solve(y.clone(), observer)?;
        let has_basis = self.recovery.basis.is_some();
        let may_lose = |(run, signs): (&Solution, &Signs)| {
            signs.is_poor
                || if has_basis {
                    signs.is_noiseless
                } else {
                    is_mostly_background(run)
                }
        };
        let mut kept = match first {
            Some(first) => first,
            None if pictures.runs.iter().zip(&signs).any(may_lose) && !is_late() => {
                let mut brief = self.recovery.clone();
                if !signs.iter().any(|signs| signs.is_poor) {
                    brief.options.max_iterations.get_or_insert(BRIEF);
                }
                by_entries(&brief, observer)?
            }
            None => return Ok(pictures),
        };
        for ((kept, picture), signs) in kept.runs.iter_mut().zip(pictures.runs).zip(signs) {
            let is_credible = is_vouched_for(&picture) && (self.is_isotropic || !signs.is_poor);
            // Where a coherent matrix lets y be interpolated, only an exact answer shows that a basis's prior holds.
            let is_unproven = has_basis && signs.is_noiseless && !is_within(kept, EXACT);
            if is_credible
                && (!is_vouched_for(kept)
                    || is_unproven
                    || picture.estimated_mse < kept.estimated_mse)
            {
                *kept = picture;
            }
        }
        Ok(kept)
    }
}

/// Where neither y nor the prior can tell a real picture from its negative, takes the one with a positive mean.
fn turn_bright(Outcome { belief, model, .. }: &mut Outcome) {
    let denoiser = model.input.picture();
    // A user's own denoiser has no name, and may know the sign.
    let is_even =
        denoiser.is_some_and(|own| own.spec().is_some() && own.bounds()[0] == -own.bounds()[1]);
    if is_even
        && model.is_sign_blind()
        && belief.field() == Field::Real
        && sum(&belief.estimate) < 0.0
    {
        belief
            .estimate
            .iter_mut()
            .for_each(|value| *value = -*value);
    }
}

fn is_vouched_for(run: &Solution) -> bool {
    run.status == Status::Converged
}

fn power(run: &Solution) -> f64 {
    energy(&run.estimate.numbers()) / run.variances.len() as f64
}

/// Whether most values lie within their error of two levels, as stars or print do.
fn is_mostly_background(run: &Solution) -> bool {
    const MOST: f64 = 0.7;
    let mut values = run.estimate.numbers().into_owned();
    values.sort_unstable_by(f64::total_cmp);
    let (count, span) = (values.len(), 2.0 * run.estimated_mse.sqrt());
    for _ in 0..2 {
        let windows = (0..values.len())
            .map(|first| first..values.partition_point(|&value| value <= values[first] + span));
        if let Some(fullest) = windows.max_by_key(ExactSizeIterator::len) {
            values.drain(fullest);
        }
    }
    (values.len() as f64) < (1.0 - MOST) * count as f64
}

/// Solves under the user's prior, or else under whichever kind does better.
pub(super) fn solve(
    recovery: &Recovery<'_>,
    y: Values<'_, IxDyn>,
    deadline: Option<Instant>,
    observer: &mut Observer<'_>,
) -> Result<Solutions> {
    let (options, design) = (&recovery.options, recovery.design());
    let is_colour = recovery.is_colour || recovery.has_colours(y.shape());
    let is_asked_for = recovery.is_for_pictures() && (is_colour || recovery.prior.is_some());
    let is_unhindered = options.method == MethodChoice::Auto
        && !options.plain
        && !recovery.table.has_intercept
        && recovery.weights.is_none();
    if is_colour && !is_asked_for {
        return refuse("a colour picture needs the `picture` prior, or none");
    } else if is_asked_for
        && (!is_unhindered || recovery.prior.is_some() && recovery.basis.is_some())
    {
        return refuse(
            "a picture's prior takes no basis, intercept or weights, and no method but auto",
        );
    } else if is_asked_for && recovery.sides().is_none() {
        return refuse(
            "a picture's prior needs the shape, such as 256x256, or 1x5000 for a series",
        );
    }
    // A design's basis or pools say what it was made for.
    let is_open = design.is_none_or(|own| match own.ensemble {
        Ensemble::Picture => true,
        ensemble => !ensemble.has_pools() && own.basis.is_none() && recovery.basis.is_none(),
    });
    let is_large = recovery
        .sides()
        .is_some_and(|sides| sides[0].min(sides[1]) >= LEAST_SIDE);
    let may_be =
        recovery.may_be_picture && recovery.prior.is_none() && is_unhindered && is_open && is_large;
    if !(is_asked_for || may_be) {
        return entries::solve(recovery, y, deadline, observer);
    }
    recovery.signal_shape()?;
    let (drawn, whole);
    let (matrix, is_isotropic) = match &recovery.source {
        Source::Design(design, map) => {
            drawn = map
                .is_none()
                .then(|| DesignMap::new((*design).clone(), Precision::Double))
                .transpose()?;
            whole = map
                .or(drawn.as_ref())
                .expect("one of them is there")
                .matrix();
            (
                &whole,
                design.ensemble != Ensemble::Picture && !design.ensemble.has_pools(),
            )
        }
        Source::Matrix(matrix) => (
            matrix,
            recovery.instrument.is_none() && Survey::new(matrix)?.spectrum() == Spectrum::Gaussian,
        ),
    };
    let scene = Scene {
        recovery,
        matrix,
        is_isotropic,
        deadline,
    };
    match is_asked_for {
        true => Ok(scene.solve(y, observer)?.0),
        // Message passing learns a basis's scales well where the matrix is random.
        false if is_isotropic && recovery.basis.is_some() => {
            entries::solve(recovery, y, deadline, observer)
        }
        false => scene.contest(y, observer),
    }
}
