//! The squared norms of a matrix's rows and columns.

use glm_core::simd::{dot, sum};

use super::{Matrix, Storage, Store, require};
use crate::kernels::stream::{Purpose, Stream};
use crate::{Gains, Result};

/// Products spent on each side of a matrix-free matrix: at first, and if its norms then differ.
const FEW_PROBES: usize = 16;
const MANY_PROBES: usize = 128;

/// A real rank-one part `left`·`right`ᵀ of a matrix, such as its mean.
pub(super) struct Spike {
    pub left: Vec<f64>,
    pub right: Vec<f64>,
}

impl Spike {
    /// Takes the spike's share out of the `products` of each row, or each column, with `vector`.
    pub fn remove(&self, along: Storage, vector: &[f64], products: &mut [f64]) {
        let [own, other] = along.orient([&self.left, &self.right]);
        let overlap = dot(other, vector);
        products
            .iter_mut()
            .zip(own)
            .for_each(|(product, own)| *product -= own * overlap);
    }
}

/// Σ|A_ij|² along each row and each column.
#[derive(Clone)]
pub(super) struct Energies(pub [Vec<f64>; 2]);

/// Random signs, scaled so that each entry of a vector of the matrix's field has size 1.
pub(super) fn probe(matrix: &Matrix<'_>, entries: usize, index: usize) -> Vec<f64> {
    let width = matrix.field.width();
    let mut signs = vec![0; entries * width];
    Stream::new(0, Purpose::Probe, index).fill_signs(&mut signs);
    let size = (width as f64).sqrt().recip();
    signs
        .into_iter()
        .map(|sign| f64::from(sign) * size)
        .collect()
}

impl From<&Gains> for Energies {
    fn from(gains: &Gains) -> Self {
        let mean = sum(&gains.columns) / gains.rows.len() as f64;
        Self([
            gains.rows.iter().map(|gain| gain * mean).collect(),
            gains.columns.clone(),
        ])
    }
}

impl Energies {
    pub fn of(matrix: &Matrix<'_>) -> Result<Self> {
        let energies = match &matrix.store {
            Store::Dense(stored) => Self(stored.energies()),
            Store::Free(_) => Self::probed(matrix, None)?,
            Store::Centred(_) => {
                // Rows that differ matter little beside columns that do, and would cost a reading.
                let [m, _] = matrix.shape;
                let columns = matrix.column_energies(&vec![1.0; m])?;
                Self([vec![sum(&columns) / m as f64; m], columns])
            }
            Store::Sparse(_) => {
                let [mut rows, mut columns] = matrix.shape.map(|side| vec![0.0; side]);
                matrix.visit(|[row, column], [re, im]| {
                    rows[row] += re * re + im * im;
                    columns[column] += re * re + im * im;
                });
                Self([rows, columns])
            }
        };
        let total = sum(&energies.0[1]);
        require(total.is_finite(), || {
            "the matrix has entries that are not finite, or far too large".into()
        })?;
        let size = (total / matrix.shape[1] as f64).sqrt();
        require((1e-40..=1e40).contains(&size), || {
            format!(
                "the matrix's columns have a mean norm of {size:.1e}, which must lie between 1e-40 and 1e40"
            )
        })?;
        Ok(energies)
    }

    /// The energies of the matrix less a spike.
    pub fn without(&self, matrix: &Matrix<'_>, spike: &Spike) -> Result<Self> {
        if let Store::Free(_) = matrix.store {
            return Self::probed(matrix, Some(spike));
        }
        let mut rest = self.clone();
        for (along, energies) in [Storage::Rows, Storage::Columns]
            .into_iter()
            .zip(&mut rest.0)
        {
            let [own, other] = along.orient([&spike.left, &spike.right]);
            let (mut overlaps, size) = (vec![0.0; own.len()], dot(other, other));
            matrix.multiply(along, other, &mut overlaps)?;
            for ((energy, own), overlap) in energies.iter_mut().zip(own).zip(overlaps) {
                *energy = (*energy + own * (own * size - 2.0 * overlap)).max(1e-12 * *energy);
            }
        }
        Ok(rest)
    }

    fn probed(matrix: &Matrix<'_>, spike: Option<&Spike>) -> Result<Self> {
        let side = |along: Storage| -> Result<Vec<f64>> {
            let ([count, length], width) = (along.orient(matrix.shape), matrix.field.width());
            let (mut energies, mut products) = (vec![0.0; count], vec![0.0; count * width]);
            let mut add = |vector: Vec<f64>, energies: &mut [f64]| -> Result<()> {
                matrix.multiply(along, &vector, &mut products)?;
                spike.inspect(|spike| spike.remove(along, &vector, &mut products));
                for (energy, parts) in energies.iter_mut().zip(products.chunks(width)) {
                    *energy += parts.iter().map(|part| part * part).sum::<f64>();
                }
                Ok(())
            };
            if length <= MANY_PROBES {
                for place in 0..length {
                    let mut unit = vec![0.0; length * width];
                    unit[place * width] = 1.0;
                    add(unit, &mut energies)?;
                }
                return Ok(energies);
            }
            for probes in 1..=MANY_PROBES {
                add(probe(matrix, length, probes), &mut energies)?;
                let (mean, noise) = (sum(&energies) / count as f64, 2.0 / (probes * width) as f64);
                let spread = dot(&energies, &energies) / (count as f64 * mean * mean) - 1.0;
                if probes == FEW_PROBES && spread < noise * (1.05 + 6.0 / (count as f64).sqrt()) {
                    return Ok(vec![mean / probes as f64; count]);
                }
            }
            Ok(shrunk(energies, MANY_PROBES, width))
        };
        Ok(Self([side(Storage::Rows)?, side(Storage::Columns)?]))
    }

    /// The gains under which one block has these energies.
    pub fn gains(&self, spike: Option<&Spike>) -> Gains {
        let [rows, columns] = &self.0;
        let mean = sum(rows) / rows.len() as f64;
        let shares = spike.map(|Spike { right, .. }| {
            let total = dot(right, right);
            right.iter().map(|part| part * part / total).collect()
        });
        let common = spike.map(|spike| {
            let scale = (dot(&spike.right, &spike.right) / mean).sqrt();
            spike.left.iter().map(|left| left * scale).collect()
        });
        Gains {
            rows: rows.iter().map(|energy| energy / mean).collect(),
            columns: columns.clone(),
            common,
            common_shares: shares.unwrap_or_default(),
        }
    }
}

/// Means over probes, drawn towards their median by as much as chance explains their spread.
fn shrunk(sums: Vec<f64>, probes: usize, width: usize) -> Vec<f64> {
    let noise = 2.0 / (probes * width) as f64;
    let mut sorted = sums.clone();
    let median = *sorted
        .select_nth_unstable_by(sums.len() / 2, f64::total_cmp)
        .1;
    let near = |energy: &f64| Some((energy / median).ln()).filter(|gap| gap * gap < 20.0 * noise);
    let gaps: Vec<f64> = sums.iter().filter_map(near).collect();
    let kept = (1.0 - noise * gaps.len() as f64 / dot(&gaps, &gaps)).max(0.0);
    let shrink = |energy: &f64| near(energy).map_or(*energy, |gap| median * (kept * gap).exp());
    sums.iter()
        .map(|energy| shrink(energy) / probes as f64)
        .collect()
}
