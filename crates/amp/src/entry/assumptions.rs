//! The model, the basis and the start that a user's choices amount to.

use std::borrow::Cow;

use glm_core::{Field, Granularity, PriorFamily, Role};
use sensing::{Basis, BasisPlan, Design};

use super::recovery::{Recovery, refuse};
use crate::Result;
use crate::model::Model;
use crate::vector::energy;

/// Where no prior says otherwise, the signal is complex if the matrix is, or a user's matrix
/// gave a complex y.
pub(super) fn signal_field(recovery: &Recovery<'_>, y: Field) -> Field {
    let stated = recovery
        .prior
        .as_ref()
        .and_then(|prior| prior.function().field());
    let from_y = (recovery.design().is_none() && y == Field::Complex).then_some(y);
    stated.or(from_y).unwrap_or(recovery.own_field())
}

/// The basis that the prior describes: the design's own, or the one asked for.
pub(super) fn prior_basis(recovery: &Recovery<'_>) -> Result<Option<Basis>> {
    let is_shuffled =
        |design: &Design| !design.layout.base().is_iid() || design.ensemble.has_pools();
    match (
        recovery.design().and_then(|design| design.basis),
        recovery.basis,
    ) {
        (Some(own), Some(kind)) if own.kind != kind => refuse(format!(
            "the design measures {} coefficients, so it cannot be solved in the {kind} basis",
            own.kind
        )),
        (None, Some(kind)) if recovery.design().is_some_and(is_shuffled) => refuse(format!(
            "this design acts on the signal's own entries; for the {kind} basis, make it with `design --basis`"
        )),
        (None, Some(kind)) => Ok(Some(Basis::new(
            kind,
            recovery.sides(),
            recovery.size()[1],
        )?)),
        (own, _) => Ok(own),
    }
}

pub(super) fn model(recovery: &Recovery<'_>, field: Field, basis: Option<Basis>) -> Result<Model> {
    let own_field = recovery.own_field();
    let prior = match (
        &recovery.prior,
        recovery.design().map(|design| design.ensemble),
    ) {
        (_, Some(_)) if (own_field, field) == (Field::Real, Field::Complex) => {
            return refuse(format!(
                "the design is {own_field}, but the prior is {field}"
            ));
        }
        (Some(prior), _) => prior.clone(),
        (None, _) if recovery.is_for_items() => "bernoulli".parse()?,
        (None, _) => PriorFamily::general(field)?,
    };
    if !super::joint::is_asked_for(recovery) {
        require_groups(recovery, prior.function().granularity())?;
    }
    let channel = recovery
        .channel
        .clone()
        .map_or_else(|| "linear".parse(), Ok)?;
    // Gaussian noise lets a matrix of one block be stacked instead, which VAMP makes more of.
    let is_additive = channel
        .function()
        .channel()
        .is_some_and(|own| own.is_additive());
    let is_on_real_axis = (own_field, field) == (Field::Complex, Field::Real)
        && !(is_additive
            && recovery
                .design()
                .is_none_or(|own| own.layout.base().is_iid()));
    let mut channel = channel.in_field(if is_on_real_axis { own_field } else { field })?;
    // Only under a prior does y tell the noise from the error.
    if prior.function().prior().is_none() && channel.learns(Role::Noise) {
        channel = channel.noiseless()?;
    }
    let model = Model {
        is_on_real_axis,
        is_general: recovery.prior.is_none() && !recovery.is_for_items(),
        ..Model::new(prior.clone(), channel)
    };
    Ok(match basis.filter(|_| prior.is_open()) {
        Some(basis) if recovery.prior.is_none() => {
            model.with_scales(basis.scales(), &PriorFamily::detail(field)?)
        }
        Some(basis) => model.with_scales(basis.scales(), &prior),
        None => model,
    })
}

/// Refuses a g_in whose groups the signal, or the design's blocks, would break.
fn require_groups(recovery: &Recovery<'_>, granularity: Granularity) -> Result<()> {
    let (n, is_coupled) = (
        recovery.size()[1],
        recovery
            .design()
            .is_some_and(|own| own.layout.columns().count() > 1),
    );
    match granularity {
        Granularity::Entry => Ok(()),
        Granularity::Group(size) if !n.is_multiple_of(size) => refuse(format!(
            "the {n} unknowns are no whole number of groups of {size}"
        )),
        Granularity::Group(size)
            if recovery
                .design()
                .is_some_and(|own| own.layout.section().is_multiple_of(size)) =>
        {
            Ok(())
        }
        _ if is_coupled => refuse(
            "a coupled design deals out single entries, but this denoiser needs several together; make it with `--section-size`",
        ),
        _ => Ok(()),
    }
}

/// The user's start, as the coefficients that the solver works on.
pub(super) fn start_in(
    recovery: &Recovery<'_>,
    field: Field,
    basis: Option<&BasisPlan>,
    n: usize,
) -> Result<Option<Vec<f64>>> {
    let Some(start) = &recovery.start else {
        return Ok(None);
    };
    let mut numbers = start.numbers_in(field, "the start")?.into_owned();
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

/// A y that has been checked, with labels 0 and 1 as ∓1 where the channel gives signs.
pub(super) fn prepared<'y>(y: &'y [f64], field: Field, model: &Model) -> Result<Cow<'y, [f64]>> {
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
