//! A recovery of several signals with one support, as one signal whose rows are groups.

use std::time::Instant;

use glm_core::{Field, Structure, Values};
use ndarray::{Axis, IxDyn, Slice};
use sensing::{DesignMap, Precision, Repeated, Storage};

use super::assumptions::{model, prepared, signal_field};
use super::recovery::{Recovery, Source, refuse};
use super::solutions::{Solutions, storage_of};
use super::sources::{on_matrix, on_operator};
use crate::job::{Job, Settings};
use crate::{Observer, Result, Solution};

pub(super) fn is_asked_for(recovery: &Recovery<'_>) -> bool {
    let prior = recovery
        .prior
        .as_ref()
        .and_then(|family| family.function().prior());
    recovery.is_joint || prior.is_some_and(|prior| matches!(prior.structure(), Structure::Joint(_)))
}

/// One of the `count` signals whose values alternate in a solution.
fn column(whole: &Solution, index: usize, count: usize) -> Solution {
    let (own, field) = (
        Slice::new(index as isize, None, count as isize),
        whole.estimate.field(),
    );
    let numbers = whole
        .estimate
        .numbers()
        .chunks(field.width())
        .skip(index)
        .step_by(count)
        .flatten()
        .copied()
        .collect();
    let variances = whole.variances.slice_axis(Axis(0), own).to_owned();
    Solution {
        estimate: Values::vector(field, numbers),
        probabilities: whole
            .probabilities
            .as_ref()
            .map(|all| all.slice_axis(Axis(0), own).to_owned()),
        estimated_mse: variances.mean().unwrap_or(0.0),
        variances,
        intercept: None,
        posterior: None,
        prior: whole.prior.clone(),
        scale_priors: Vec::new(),
        channel: whole.channel.clone(),
        doubt: whole.doubt.clone(),
        ..*whole
    }
}

pub(super) fn solve(
    recovery: &Recovery<'_>,
    y: Values<'_, IxDyn>,
    deadline: Option<Instant>,
    observer: &mut Observer<'_>,
) -> Result<Solutions> {
    let (storage, shape) = (
        storage_of(y.shape(), recovery.size())?,
        recovery.signal_shape()?,
    );
    let has_own_basis = recovery
        .design()
        .is_some_and(|own| own.basis.is_some() || own.ensemble.has_pools());
    if recovery.table.has_intercept
        || recovery.weights.is_some()
        || recovery.basis.is_some()
        || recovery.start.is_some()
        || has_own_basis
    {
        return refuse(
            "signals with one support take no intercept, weights, start, basis or pools",
        );
    } else if y.shape().len() != 2 || storage.is_none() {
        return refuse("signals with one support need a table with a column of y for each");
    }
    let y = if storage == Some(Storage::Rows) {
        y.reversed_axes()
    } else {
        y
    };
    let (count, field) = (y.shape()[1], signal_field(recovery, y.field()));
    let default = if field == Field::Real {
        "bernoulli-gaussian"
    } else {
        "complex-bernoulli-gaussian"
    };
    let prior = recovery.prior.clone().map_or_else(|| default.parse(), Ok)?;
    if let Some(Structure::Joint(stated)) = prior
        .function()
        .prior()
        .map(|own| own.structure())
        .filter(|own| !matches!(own, Structure::Joint(stated) if *stated == count))
    {
        return refuse(format!(
            "the prior is for {stated} columns, but y has {count}"
        ));
    }
    let model = model(&recovery.clone().prior(prior.joint(count)?), field, None)?;
    let inner = model.field_of_run(field);
    let output = if (recovery.own_field(), inner) == (Field::Complex, Field::Real) {
        Field::Complex
    } else {
        model.output_field(inner)
    };
    let numbers = y.numbers_in(output, "y")?;
    let y = prepared(&numbers, output, &model)?;
    let jobs = [Job {
        y: &y,
        start: None,
        seed: recovery.options.seed,
    }];
    let setting = (
        &model,
        Settings {
            options: &recovery.options,
            deadline,
            keeps_observations: true,
            table: recovery.table,
        },
    );
    let mut outcomes = match &recovery.source {
        Source::Matrix(matrix) => on_matrix(
            (&matrix.for_each_of(count), inner),
            None,
            setting,
            &jobs,
            observer,
        )?,
        Source::Design(design, map) => {
            let drawn = map
                .is_none()
                .then(|| DesignMap::new((*design).clone(), Precision::Double))
                .transpose()?;
            let operator = map
                .or(drawn.as_ref())
                .expect("one of them is there")
                .operator();
            on_operator(
                (&Repeated::new(operator, count)?, None),
                false,
                None,
                setting,
                &jobs,
                observer,
            )?
        }
    };
    let whole = outcomes
        .remove(0)
        .into_solution(None, recovery.with_probabilities);
    Ok(Solutions {
        runs: (0..count)
            .map(|index| column(&whole, index, count))
            .collect(),
        storage,
        shape,
        are_pooled: false,
    })
}
