//! Piecewise Chebyshev interpolation in one or two variables, filled as it is used.
//!
//! A piece depends on the function alone, so neither the order of look-ups nor the thread that
//! fills it can change a value.

use std::f64::consts::PI;
use std::sync::{LazyLock, OnceLock};

use glm_core::simd::dispatch;
use rayon::prelude::*;

use crate::{Error, Result};

const TERMS: usize = 16;
/// The largest that the last two coefficients of a piece may be.
const TOLERANCE: f64 = 4e-9;
/// The same where the coefficients have stopped falling, at the function's own rounding error.
const NOISE_TOLERANCE: f64 = 1e-6;
const MAX_DEPTH: usize = 7;

type Line = [f64; TERMS];

struct Basis {
    nodes: Line,
    /// From values at the nodes to Chebyshev coefficients.
    analysis: [Line; TERMS],
    /// From Chebyshev coefficients to those of the powers.
    powers: [Line; TERMS],
}

static BASIS: LazyLock<Basis> = LazyLock::new(|| {
    use std::array::from_fn;
    let cosine =
        |order: usize, node: usize| (PI * order as f64 * (node as f64 + 0.5) / TERMS as f64).cos();
    let mut polynomials = [[0.0; TERMS]; TERMS];
    (polynomials[0][0], polynomials[1][1]) = (1.0, 1.0);
    for order in 2..TERMS {
        let (last, before) = (polynomials[order - 1], polynomials[order - 2]);
        polynomials[order] = from_fn(|k| if k > 0 { 2.0 * last[k - 1] } else { 0.0 } - before[k]);
    }
    let scale = |order| if order == 0 { 1.0 } else { 2.0 } / TERMS as f64;
    Basis {
        nodes: from_fn(|node| cosine(1, node)),
        analysis: from_fn(|order| from_fn(|node| scale(order) * cosine(order, node))),
        powers: from_fn(|power| from_fn(|order| polynomials[order][power])),
    }
});

/// Applies `matrix` along each axis of one line or of a square of lines.
fn transform(matrix: &[Line; TERMS], lines: &mut [Line]) {
    let apply = |line: Line| matrix.map(|row| row.iter().zip(line).map(|(a, b)| a * b).sum());
    lines.iter_mut().for_each(|line| *line = apply(*line));
    if lines.len() == TERMS {
        for k in 0..TERMS {
            let across: Line = apply(std::array::from_fn(|line| lines[line][k]));
            (lines.iter_mut().zip(across)).for_each(|(line, value)| line[k] = value);
        }
    }
}

/// Σ `c[k]`·xᵏ, by halving the degree so that the products do not wait for each other.
#[inline(always)]
fn polynomial(c: &Line, x: f64) -> f64 {
    let x2 = x * x;
    let x4 = x2 * x2;
    let x8 = x4 * x4;
    let eight: [f64; 8] = std::array::from_fn(|k| c[k] + x8 * c[k + 8]);
    let four: [f64; 4] = std::array::from_fn(|k| eight[k] + x4 * eight[k + 4]);
    (four[0] + x2 * four[2]) + x * (four[1] + x2 * four[3])
}

/// Σ `lines[j][k]`·xᵏ·yʲ.
fn surface(lines: &[Line], x: f64, y: f64) -> f64 {
    dispatch(
        #[inline(always)]
        move || {
            // The even and the odd lines make two chains, which do not wait for each other.
            let mut sums = [0f64; 2 * TERMS];
            for pair in lines
                .as_flattened()
                .as_chunks::<{ 2 * TERMS }>()
                .0
                .iter()
                .rev()
            {
                for (sum, &coefficient) in sums.iter_mut().zip(pair) {
                    *sum = sum.mul_add(y * y, coefficient);
                }
            }
            let mut line = [0.0; TERMS];
            for (k, value) in line.iter_mut().enumerate() {
                *value = sums[TERMS + k].mul_add(y, sums[k]);
            }
            polynomial(&line, x)
        },
    )
}

enum Piece {
    /// Coefficients of the powers: along a line for the first variable, across for the second.
    Fitted(Box<[Line]>),
    /// Halves along every axis.
    Split(Box<[OnceLock<Piece>]>),
}

fn unfilled(count: usize) -> Box<[OnceLock<Piece>]> {
    (0..count).map(|_| OnceLock::new()).collect()
}

/// The range of one variable, in equal cells.
#[derive(Clone, Copy)]
pub struct Axis {
    low: f64,
    cells_per_unit: f64,
    cells: usize,
}

impl Axis {
    /// From `low` to `high`, in cells of at most `width`.
    pub fn new(low: f64, high: f64, width: f64) -> Self {
        let cells = ((high - low) / width).ceil();
        Self {
            low,
            cells_per_unit: cells / (high - low),
            cells: cells as usize,
        }
    }
}

/// A function of `D` variables, where `D` is 1 or 2, to an absolute error of about 1e-9.
pub struct Table<const D: usize> {
    axes: [Axis; D],
    cells: Box<[OnceLock<Piece>]>,
    /// What the function's own error adds to the tolerance.
    roughness: f64,
}

impl<const D: usize> Table<D> {
    pub fn new(axes: [Axis; D]) -> Self {
        let cells = unfilled(axes.iter().map(|axis| axis.cells).product());
        Self {
            axes,
            cells,
            roughness: 0.0,
        }
    }

    /// The table of a function that has an error of this size.
    pub fn coarser(self, roughness: f64) -> Self {
        Self { roughness, ..self }
    }

    /// The value of `f` at a point within the axes. Every call must pass the same function.
    #[inline]
    pub fn get(&self, at: [f64; D], f: impl Fn([f64; D]) -> Result<f64> + Sync) -> Result<f64> {
        // The position within the current piece, from −1 to 1.
        let mut local = [0.0; D];
        let mut index = 0;
        for (k, axis) in self.axes.iter().enumerate() {
            let position = (at[k] - axis.low) * axis.cells_per_unit;
            let cell = (position as i32).clamp(0, axis.cells as i32 - 1);
            local[k] = 2.0 * (position - f64::from(cell)) - 1.0;
            index = index * axis.cells + cell as usize;
        }
        let (mut slot, mut depth) = (&self.cells[index], 0);
        loop {
            match slot.get() {
                Some(Piece::Fitted(lines)) if D == 1 => return Ok(polynomial(&lines[0], local[0])),
                Some(Piece::Fitted(lines)) => return Ok(surface(lines, local[0], local[D - 1])),
                Some(Piece::Split(halves)) => {
                    let mut half = 0;
                    for x in &mut local {
                        half = 2 * half + usize::from(*x >= 0.0);
                        *x = 2.0 * *x - if *x >= 0.0 { 1.0 } else { -1.0 };
                    }
                    (slot, depth) = (&halves[half], depth + 1);
                }
                None => {
                    // Fitting outside the lock keeps an error or an interrupt out of the table.
                    let piece = self.fit(at, depth, &f)?;
                    slot.get_or_init(|| piece);
                }
            }
        }
    }

    /// The piece that holds `at` after `depth` halvings of its cell.
    #[cold]
    fn fit(
        &self,
        at: [f64; D],
        depth: usize,
        f: &(dyn Fn([f64; D]) -> Result<f64> + Sync),
    ) -> Result<Piece> {
        let parts = f64::from(1 << depth);
        let node = |k: usize, index: usize| {
            let axis = self.axes[k];
            let position = (at[k] - axis.low) * axis.cells_per_unit * parts;
            let start = position.floor().clamp(0.0, axis.cells as f64 * parts - 1.0);
            axis.low + (start + 0.5 + 0.5 * BASIS.nodes[index]) / (axis.cells_per_unit * parts)
        };
        let mut lines = vec![[0.0; TERMS]; if D == 1 { 1 } else { TERMS }];
        for (across, line) in lines.iter_mut().enumerate() {
            let sample = |along| f(std::array::from_fn(|k| node(k, [along, across][k])));
            // Only surfaces are costly enough to share out.
            let samples: Vec<_> = match D {
                1 => (0..TERMS).map(sample).collect(),
                _ => (0..TERMS).into_par_iter().map(sample).collect(),
            };
            for (value, sample) in line.iter_mut().zip(samples) {
                *value = sample?;
            }
        }
        if !lines.as_flattened().iter().all(|value| value.is_finite()) {
            return Err(Error::inaccurate(
                "the model gave a value that is not finite",
            ));
        }
        transform(&BASIS.analysis, &mut lines);
        let largest_from = |order: usize| {
            let coefficients = lines.as_flattened().iter().enumerate();
            let late =
                coefficients.filter(|(index, _)| (index / TERMS).max(index % TERMS) >= order);
            late.fold(0.0, |largest, (_, c)| c.abs().max(largest))
        };
        let last = largest_from(TERMS - 2);
        let is_noise = last < NOISE_TOLERANCE && largest_from(TERMS - 6) < 10.0 * last;
        if last < TOLERANCE + self.roughness || is_noise {
            transform(&BASIS.powers, &mut lines);
            Ok(Piece::Fitted(lines.into()))
        } else if depth < MAX_DEPTH {
            Ok(Piece::Split(unfilled(1 << D)))
        } else {
            Err(Error::inaccurate("it is too rough to tabulate"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steep_surface_is_met_everywhere() {
        let surface = |[x, y]: [f64; 2]| Ok((6.0 * x - y).tanh());
        let table = Table::new([Axis::new(-3.0, 3.0, 2.0), Axis::new(0.0, 5.0, 2.0)]);
        for step in 0..=600 {
            let at = [f64::from(step) * 0.01 - 3.0, f64::from(step % 51) * 0.1];
            assert!((table.get(at, surface).unwrap() - surface(at).unwrap()).abs() < 4e-9);
        }
    }

    #[test]
    fn a_jump_is_an_error() {
        let table = Table::new([Axis::new(0.0, 1.0, 1.0)]);
        assert!(table.get([0.3], |[x]| Ok((x - 0.3).signum())).is_err());
    }
}
