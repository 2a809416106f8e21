//! Orthonormal bases in which pictures and series are sparse.

mod operator;
mod wavelet;

use std::fmt;
use std::str::FromStr;

use glm_core::Field;
use rayon::prelude::*;

pub use self::operator::InBasis;
use crate::designs::fast::{Dct, Transform};
use crate::{Error, Result};

/// A side is halved by the wavelet transform while it is at least this long.
const SHORTEST_SPLIT: usize = 16;
/// A scale with fewer coefficients joins the next, since little could be learned from it.
const SMALLEST_SCALE: usize = 48;

/// A family of bases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BasisKind {
    /// The DCT-II along each side.
    Dct,
    /// Periodic Symlet-4 wavelets.
    Wavelet,
}

impl fmt::Display for BasisKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dct => "dct",
            Self::Wavelet => "wavelet",
        })
    }
}

impl FromStr for BasisKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = |kind: &Self| kind.to_string().eq_ignore_ascii_case(name.trim());
        let unknown =
            || Error::Invalid(format!("unknown basis `{name}`; choose from dct, wavelet"));
        [Self::Dct, Self::Wavelet]
            .into_iter()
            .find(named)
            .ok_or_else(unknown)
    }
}

/// A basis for signals of one shape, which are read row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Basis {
    /// The family.
    pub kind: BasisKind,
    /// Rows and columns. A series has one row.
    pub shape: [usize; 2],
}

impl Basis {
    /// The basis for `n` values in this `shape`, or in a series if there is none.
    pub fn new(kind: BasisKind, shape: Option<[usize; 2]>, n: usize) -> Result<Self> {
        let shape @ [rows, columns] = shape.unwrap_or([1, n]);
        match rows.checked_mul(columns) == Some(n) && n > 0 {
            true => Ok(Self { kind, shape }),
            false => Err(Error::Invalid(format!(
                "the shape {rows}x{columns} does not hold the {n} unknowns"
            ))),
        }
    }

    /// Plans the transforms, for `n` values of `field`.
    pub fn plan(self, n: usize, field: Field) -> Result<BasisPlan> {
        Self::new(self.kind, Some(self.shape), n)?;
        let cosines =
            (self.kind == BasisKind::Dct).then(|| self.shape.map(|side| Dct::plan(side, 0)));
        Ok(BasisPlan {
            basis: self,
            field,
            cosines,
        })
    }

    /// The corner that each level of the wavelet transform works on, and the one that is left.
    fn corners(self) -> Vec<[usize; 2]> {
        let halve = |side: usize| {
            if side >= SHORTEST_SPLIT {
                side.div_ceil(2)
            } else {
                side
            }
        };
        let next = |corner: &[usize; 2]| Some(corner.map(halve)).filter(|next| next != corner);
        std::iter::successors(Some(self.shape), next).collect()
    }

    /// The scale of each coefficient, counted from the coarsest: a wavelet's level and direction,
    /// or half an octave of frequencies.
    pub fn scales(self) -> Vec<u8> {
        let ([rows, columns], corners) = (self.shape, self.corners());
        let label = |index: usize| {
            let (row, column) = (index / columns, index % columns);
            if self.kind == BasisKind::Dct {
                let [down, across] = [row as f64 / rows as f64, column as f64 / columns as f64];
                return (down.hypot(across) * rows.max(columns) as f64)
                    .powi(2)
                    .max(1.0)
                    .log2() as u8;
            }
            let beyond = |corner: &[usize; 2]| {
                2 * u8::from(row >= corner[0]) + u8::from(column >= corner[1])
            };
            let directions = corners
                .iter()
                .rev()
                .map(beyond)
                .take_while(|&direction| direction > 0);
            directions
                .zip(0..)
                .last()
                .map_or(0, |(direction, level)| 3 * level + direction)
        };
        let labels: Vec<u8> = (0..rows * columns).into_par_iter().map(label).collect();
        let (mut counts, mut scales) = ([0; 256], [0; 256]);
        labels
            .iter()
            .for_each(|&label| counts[usize::from(label)] += 1);
        let (mut scale, mut size, mut left) = (0, 0, labels.len());
        for (label, count) in counts.into_iter().enumerate() {
            if size >= SMALLEST_SCALE && left >= SMALLEST_SCALE {
                (scale, size) = (scale + 1, 0);
            }
            (scales[label], size, left) = (scale, size + count, left - count);
        }
        labels
            .into_iter()
            .map(|label| scales[usize::from(label)])
            .collect()
    }
}

/// The transforms of a [`Basis`].
pub struct BasisPlan {
    basis: Basis,
    field: Field,
    cosines: Option<[Dct<f64>; 2]>,
}

type LineStep<'a> = dyn Fn(&mut [f64], &mut Vec<f64>) + Sync + 'a;

impl BasisPlan {
    /// Replaces a signal by its coefficients.
    pub fn analyse(&self, values: &mut [f64]) {
        self.on_parts(values, |values| {
            self.transform(values, true, &wavelet::taps())
        });
    }

    /// Replaces coefficients by their signal.
    pub fn synthesise(&self, values: &mut [f64]) {
        self.on_parts(values, |values| {
            self.transform(values, false, &wavelet::taps())
        });
    }

    /// Replaces the variances of coefficients by roughly those of the signal, with the same mean.
    pub fn spread_variances(&self, variances: &mut [f64]) {
        match self.basis.kind {
            BasisKind::Dct => {
                variances.fill(glm_core::simd::sum(variances) / variances.len() as f64)
            }
            BasisKind::Wavelet => self.transform(
                variances,
                false,
                &wavelet::taps().map(|tap| tap.map(|weight| weight * weight)),
            ),
        }
    }

    fn on_parts(&self, values: &mut [f64], step: impl Fn(&mut [f64])) {
        if self.field == Field::Real {
            return step(values);
        }
        for index in 0..2 {
            let mut part: Vec<f64> = values[index..].iter().step_by(2).copied().collect();
            step(&mut part);
            values[index..]
                .iter_mut()
                .step_by(2)
                .zip(part)
                .for_each(|(value, part)| *value = part);
        }
    }

    fn transform(&self, values: &mut [f64], analyses: bool, taps: &wavelet::Taps) {
        if let Some(cosines) = &self.cosines {
            for (axis, cosine) in cosines
                .iter()
                .enumerate()
                .filter(|&(axis, _)| self.basis.shape[axis] > 1)
            {
                self.along(values, self.basis.shape, axis, &|line, scratch| {
                    scratch.resize(cosine.scratch_length(), 0.0);
                    if analyses {
                        cosine.apply(line, scratch)
                    } else {
                        cosine.invert(line, scratch)
                    }
                });
            }
            return;
        }
        let mut corners = self.basis.corners();
        if !analyses {
            corners.reverse();
        }
        let step = if analyses {
            wavelet::split
        } else {
            wavelet::merge
        };
        for corner in corners {
            for axis in (0..2).filter(|&axis| corner[axis] >= SHORTEST_SPLIT) {
                self.along(values, corner, axis, &|line, scratch| {
                    step(line, scratch, taps)
                });
            }
        }
    }

    /// Applies `step` to each column (axis 0) or row (axis 1) of the top left `corner`.
    fn along(
        &self,
        values: &mut [f64],
        [rows, columns]: [usize; 2],
        axis: usize,
        step: &LineStep<'_>,
    ) {
        /// Columns that are turned into rows together, so that they share their cache lines.
        const STRIP: usize = 8;
        let stride = self.basis.shape[1];
        let values = &mut values[..rows * stride];
        let least_rows = (1 << 13) / columns + 1;
        if axis == 1 {
            let lines = values.par_chunks_mut(stride).with_min_len(least_rows);
            return lines.for_each_init(Vec::new, |scratch, line| {
                step(&mut line[..columns], scratch)
            });
        }
        let mut turned = vec![0.0; rows * columns];
        let strips = turned
            .par_chunks_mut(STRIP * rows)
            .enumerate()
            .with_min_len((1 << 10) / rows + 1);
        strips.for_each_init(Vec::new, |scratch, (strip, lines)| {
            for (row, source) in values.chunks(stride).enumerate() {
                (lines.chunks_mut(rows).zip(&source[strip * STRIP..]))
                    .for_each(|(line, &value)| line[row] = value);
            }
            lines.chunks_mut(rows).for_each(|line| step(line, scratch));
        });
        let strips = values
            .par_chunks_mut(STRIP * stride)
            .enumerate()
            .with_min_len(least_rows / STRIP + 1);
        strips.for_each(|(strip, lines)| {
            for (column, source) in turned.chunks(rows).enumerate() {
                (lines.chunks_mut(stride).zip(&source[strip * STRIP..]))
                    .for_each(|(line, &value)| line[column] = value);
            }
        });
    }
}
