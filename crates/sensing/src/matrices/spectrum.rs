//! What a few products tell of a matrix's singular values.

use glm_core::simd::dot;

use super::norms::{Spike, probe};
use super::{Matrix, Scaled, Storage};
use crate::{Gains, Result};

/// How the singular values compare with a Gaussian matrix's, once rows and columns are scaled to
/// equal norms and any mean is set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spectrum {
    /// They are closer together, as with orthogonal rows.
    Narrow,
    /// They are alike, which is what GAMP needs.
    Gaussian,
    /// They are further apart, as with correlated columns.
    Wide,
}

fn fused_side(matrix: &Matrix<'_>) -> (Storage, usize) {
    let along = matrix.storage().unwrap_or(Storage::Rows);
    (along, along.orient(matrix.shape)[1])
}

/// Compares the sum of the singular values' fourth powers with the Marchenko–Pastur law's.
pub(super) fn classify(
    matrix: &Matrix<'_>,
    gains: &Gains,
    spike: Option<&Spike>,
) -> Result<Spectrum> {
    let scaled = Scaled::new(matrix, &gains.rows, &gains.columns);
    let [m, n] = [&gains.rows, &gains.columns]
        .map(|gains| gains.iter().filter(|&&gain| gain > 0.0).count() as f64);
    let (along, length) = fused_side(matrix);
    let count = (8000.0 / m.min(n)).clamp(1.0, 64.0).round();
    let probes: Vec<_> = (0..count as usize)
        .map(|index| probe(matrix, length, index))
        .collect();
    let images = scaled.deflated_gram_times(along, &probes, spike)?;
    let fourth = images.iter().map(|image| dot(image, image)).sum::<f64>() / count;
    let energy = n * m / gains.rows.len() as f64;
    let excess = fourth / (energy * energy * (1.0 / m + 1.0 / n)) - 1.0;
    let allowed = 0.03 + 6.0 / (count * m.min(n)).sqrt();
    Ok(match excess {
        _ if excess.abs() <= allowed => Spectrum::Gaussian,
        ..0.0 => Spectrum::Narrow,
        _ => Spectrum::Wide,
    })
}

/// The leading singular pair of a real matrix with these gains scaled away, if it stands well apart
/// from the others.
pub(super) fn spike(matrix: &Matrix<'_>, rows: &[f64], columns: &[f64]) -> Result<Option<Spike>> {
    const STEPS: usize = 8;
    if matrix.field.width() > 1 {
        return Ok(None);
    }
    let (scaled, (along, length)) = (Scaled::new(matrix, rows, columns), fused_side(matrix));
    let mut vector = probe(matrix, length, 0);
    for _ in 0..STEPS {
        let mut next = scaled.gram_times(along, &vector)?;
        let size = dot(&next, &next).sqrt();
        next.iter_mut().for_each(|value| *value /= size);
        let alignment = dot(&next, &vector).powi(2) / dot(&vector, &vector);
        vector = next;
        if alignment > 1.0 - 1e-5 {
            let image = scaled.multiply(along, &vector)?;
            let [mut left, mut right] = along.orient([image, vector]);
            for (values, gains) in [(&mut left, rows), (&mut right, columns)] {
                values
                    .iter_mut()
                    .zip(gains)
                    .for_each(|(value, gain)| *value *= gain.sqrt());
            }
            return Ok(Some(Spike { left, right }));
        }
    }
    Ok(None)
}
