use std::borrow::Cow;

use glm_core::{Channel, Field};
use sensing::{Design, Operator, Precision};

use crate::seeds::Draw;
use crate::{Error, Result};

/// Takes a design's measurements of `x` through a channel, with noise drawn from `seed`.
pub fn measure(design: &Design, channel: &dyn Channel, x: &[f64], seed: u64) -> Result<Vec<f64>> {
    let field = design.ensemble.field();
    let converted = channel.for_complex().filter(|_| field == Field::Complex);
    let channel = converted.as_deref().unwrap_or(channel);
    if channel.field() != field {
        let (spec, ensemble) = (channel.spec(), design.ensemble);
        return Err(Error::Invalid(format!(
            "the `{ensemble}` ensemble is {field}, but the channel `{spec}` is not"
        )));
    }
    if let Some(index) = x.iter().position(|value| !value.is_finite()) {
        return Err(Error::Invalid(format!(
            "x[{index}] is {}, not a finite number",
            x[index]
        )));
    }
    let (mut x, n) = (Cow::Borrowed(x), design.layout.n());
    // A signal of the wrong length is left for the operator to refuse.
    if let Some(basis) = design.basis.filter(|_| x.len() == n * field.width()) {
        basis.plan(n, field)?.analyse(x.to_mut());
    }
    observe(&*design.operator(Precision::Double)?, channel, &x, seed)
}

pub(crate) fn observe(
    operator: &dyn Operator,
    channel: &dyn Channel,
    x: &[f64],
    seed: u64,
) -> Result<Vec<f64>> {
    let z = operator.forward(x)?;
    let mut y = vec![0.0; operator.layout().m() * channel.output_field().width()];
    channel.sample(&mut Draw::Noise.rng(seed), &z, &mut y);
    if !z.iter().chain(&y).all(|value| value.is_finite()) {
        return Err(Error::Invalid(
            "the signal is so large that its measurements overflow".into(),
        ));
    }
    Ok(y)
}
