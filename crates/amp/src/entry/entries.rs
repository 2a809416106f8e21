//! A recovery under a prior for single entries or small groups.

use std::time::Instant;

use glm_core::{Field, Values};
use ndarray::IxDyn;

use super::assumptions::{model, prepared, prior_basis, signal_field, start_in};
use super::recovery::{Recovery, Source, refuse};
use super::regression::Centring;
use super::solutions::{Solutions, in_rows};
use super::sources::{on_design, on_matrix};
use crate::job::{Job, Settings, Table};
use crate::weights::Weights;
use crate::{Observer, Result};

pub(super) fn solve(
    recovery: &Recovery<'_>,
    y: Values<'_, IxDyn>,
    deadline: Option<Instant>,
    observer: &mut Observer<'_>,
) -> Result<Solutions> {
    let (y, storage) = in_rows(y, recovery.size())?;
    let shape = recovery.signal_shape()?;
    let (field, basis, [m, n]) = (
        signal_field(recovery, y.field()),
        prior_basis(recovery)?,
        recovery.size(),
    );
    let weights = recovery
        .weights
        .as_ref()
        .map(|weights| Weights::new(weights.view(), m))
        .transpose()?
        .flatten();
    let is_real = [field, recovery.own_field()] == [Field::Real; 2];
    let is_pooled = recovery
        .design()
        .is_some_and(|own| own.ensemble.has_pools());
    if (recovery.table.has_intercept || weights.is_some()) && (is_pooled || !is_real) {
        return refuse(
            "an intercept or weights need a real matrix and a real signal, and no pools",
        );
    }
    let table = Table {
        weights: weights.as_ref(),
        keeps_posterior: recovery.table.keeps_posterior
            && is_real
            && basis.is_none()
            && recovery.design().is_none(),
        ..recovery.table
    };
    let mut model = model(recovery, field, basis)?;
    // Gaussian noise on centred columns leaves the intercept to y's mean. Else the channel learns it.
    let is_centred = table.has_intercept && model.is_additive() && recovery.design().is_none();
    if table.has_intercept && !is_centred {
        model.channel = model.channel.with_intercept()?;
    }
    // Each part of a complex y is a real measurement of a real signal.
    let inner = model.field_of_run(field);
    let is_stacked = (recovery.own_field(), inner) == (Field::Complex, Field::Real);
    let output_field = if is_stacked {
        Field::Complex
    } else {
        model.output_field(inner)
    };
    let numbers = y.numbers_in(output_field, "y")?;
    let ys = numbers
        .chunks(m * output_field.width())
        .map(|y| prepared(y, output_field, &model));
    let (mut ys, mut centring) = (ys.collect::<Result<Vec<_>>>()?, Centring::default());
    if is_pooled && recovery.is_for_items() {
        ys.iter()
            .try_for_each(|y| super::plans::require_counts(y))?;
    }
    for y in ys.iter_mut().filter(|_| is_centred) {
        centring.centre(y.to_mut(), &table.counts(m));
    }
    let plan = basis.map(|basis| basis.plan(n, field)).transpose()?;
    let (start, seed) = (
        start_in(recovery, field, plan.as_ref(), n)?,
        recovery.options.seed,
    );
    let start = start.map(|start| {
        if model.is_on_real_axis {
            start.iter().flat_map(|&value| [value, 0.0]).collect()
        } else {
            start
        }
    });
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
            options: &recovery.options,
            deadline,
            keeps_observations: recovery.with_probabilities || recovery.design().is_none(),
            table,
        },
    );
    let outcomes = match &recovery.source {
        Source::Design(design, map) => on_design((design, *map), basis, setting, &jobs, observer)?,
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
        Source::Matrix(matrix) => on_matrix((matrix, inner), basis, setting, &jobs, observer)?,
    };
    let runs = outcomes.into_iter().enumerate().map(|(index, outcome)| {
        let mut solution = outcome.into_solution(plan.as_ref(), recovery.with_probabilities);
        solution.intercept.take_if(|_| !table.has_intercept);
        centring.restore(index, &mut solution);
        solution
    });
    Ok(Solutions {
        runs: runs.collect(),
        are_pooled: is_pooled && recovery.is_for_items(),
        storage,
        shape,
    })
}
