use glm_core::{Channel, Values};
use ndarray::Dimension;
use sensing::{Design, DesignMap, Precision};

use crate::seeds::Draw;
use crate::{Error, Result};

/// Takes a design's measurements of `x`, read row by row, with noise drawn from `seed`.
pub fn measure<'a, D: Dimension>(
    design: &Design,
    channel: &dyn Channel,
    x: impl Into<Values<'a, D>>,
    seed: u64,
) -> Result<Values<'static>> {
    let x = x.into();
    let shape = x.shape();
    let is_vector = shape.contains(&shape.iter().product());
    let wanted = design.basis.map(|basis| basis.shape);
    if let Some([rows, columns]) = wanted.filter(|wanted| !is_vector && shape != wanted) {
        return Err(Error::Invalid(format!(
            "the signal has the shape {shape:?}, but the design's basis is for {rows}x{columns}"
        )));
    }
    let x = x.into_vector();
    let numbers = x.numbers();
    if let Some(index) = numbers.iter().position(|value| !value.is_finite()) {
        let (value, index) = (numbers[index], index / x.field().width());
        return Err(Error::Invalid(format!(
            "x[{index}] is {value}, not a finite number"
        )));
    }
    let map = DesignMap::new(design.clone(), Precision::Double)?;
    observe(&map, channel, &x, seed)
}

pub(crate) fn observe(
    map: &DesignMap,
    channel: &dyn Channel,
    x: &Values<'_>,
    seed: u64,
) -> Result<Values<'static>> {
    let z = map.forward(x)?;
    let y = channel.measure(&mut Draw::Noise.rng(seed), &z)?;
    if !(z.numbers().iter().chain(y.numbers().iter())).all(|value| value.is_finite()) {
        return Err(Error::Invalid(
            "the signal is so large that its measurements overflow".into(),
        ));
    }
    Ok(y)
}
