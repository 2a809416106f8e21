use glm_core::{Channel, Values};
use ndarray::{Dimension, IxDyn};
use sensing::{Design, DesignMap, Precision, Products};

use crate::seeds::Draw;
use crate::{Error, Result};

/// Takes a design's measurements of `x`, read row by row, with noise drawn from `seed`.
///
/// A picture with three colours along its last axis, and a pixel for each unknown, gives three values
/// for each measurement. [`measure_picture`] sets them out in columns.
pub fn measure<'a, D: Dimension>(
    design: &Design,
    channel: &dyn Channel,
    x: impl Into<Values<'a, D>>,
    seed: u64,
) -> Result<Values<'static>> {
    let x = x.into();
    let has_colours =
        matches!(*x.shape(), [rows, columns, 3] if rows * columns == design.layout.n());
    let shape = &x.shape()[..x.shape().len() - usize::from(has_colours)];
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
    if has_colours {
        return observe_each(&map, channel, (&x, 3), seed);
    }
    observe(&map, channel, &x, seed)
}

/// [`measure`], with a column for each colour where they were measured apart.
pub fn measure_picture<'a, D: Dimension>(
    design: &Design,
    channel: &dyn Channel,
    x: impl Into<Values<'a, D>>,
    seed: u64,
) -> Result<Values<'static, IxDyn>> {
    let (y, m) = (measure(design, channel, x, seed)?, design.layout.m());
    Ok(match y.shape() == [m] {
        true => y.into_dyn(),
        false => Values::from_numbers(y.field(), IxDyn(&[m, 3]), y.numbers().into_owned()),
    })
}

pub(crate) fn observe(
    map: &DesignMap,
    channel: &dyn Channel,
    x: &Values<'_>,
    seed: u64,
) -> Result<Values<'static>> {
    through(channel, map.forward(x)?, seed)
}

/// The same for `count` signals whose values alternate, as their measurements then do.
pub(crate) fn observe_each(
    map: &DesignMap,
    channel: &dyn Channel,
    (x, count): (&Values<'_>, usize),
    seed: u64,
) -> Result<Values<'static>> {
    let (field, matrix) = (map.design().ensemble.field(), map.matrix());
    let mut z = vec![0.0; count * map.design().layout.m() * field.width()];
    matrix
        .for_each_of(count)
        .forward(&x.numbers_in(field, "the signal")?, &mut z)?;
    through(channel, Values::vector(field, z), seed)
}

fn through(channel: &dyn Channel, z: Values<'_>, seed: u64) -> Result<Values<'static>> {
    let y = channel.measure(&mut Draw::Noise.rng(seed), &z)?;
    if !(z.numbers().iter().chain(y.numbers().iter())).all(|value| value.is_finite()) {
        return Err(Error::Invalid(
            "the signal is so large that its measurements overflow".into(),
        ));
    }
    Ok(y)
}
