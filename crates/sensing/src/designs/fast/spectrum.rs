//! A Gaussian matrix's singular values. Only +, −, ×, ÷ and √ are used, which every processor
//! rounds alike, because stored designs depend on these numbers.

const CELLS: usize = 1024;

/// The `rank` singular values of a `rank` × `long` matrix of unit-variance entries, in rising
/// order: quantiles of the Marchenko–Pastur law, scaled so that their squares sum to `rank`·`long`.
pub(super) fn singular_values(rank: usize, long: usize) -> Vec<f64> {
    let reach = (rank as f64 / long as f64).sqrt();
    let (low, high) = (1.0 - reach, 1.0 + reach);
    let width = (high - low) / CELLS as f64;
    let mut masses = vec![0.0];
    for cell in 0..CELLS {
        let s = low + (cell as f64 + 0.5) * width;
        masses.push(masses[cell] + ((high * high - s * s) * (s * s - low * low)).sqrt() / s);
    }
    let mut cell = 0;
    let quantiles = (0..rank).map(|index| {
        let mass = (index as f64 + 0.5) / rank as f64 * masses[CELLS];
        while masses[cell + 1] < mass {
            cell += 1;
        }
        low + (cell as f64 + (mass - masses[cell]) / (masses[cell + 1] - masses[cell])) * width
    });
    let mut values: Vec<f64> = quantiles.collect();
    let energy: f64 = values.iter().map(|value| value * value).sum();
    let scale = (rank as f64 * long as f64 / energy).sqrt();
    values.iter_mut().for_each(|value| *value *= scale);
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_moments_are_marchenko_pasturs() {
        for (rank, long) in [(5000, 5000), (5000, 20_000)] {
            let (values, ratio) = (singular_values(rank, long), rank as f64 / long as f64);
            let moment = |k| {
                values
                    .iter()
                    .map(|s| (s * s / long as f64).powi(k))
                    .sum::<f64>()
                    / rank as f64
            };
            assert!((moment(1) - 1.0).abs() < 1e-12);
            assert!((moment(2) / (1.0 + ratio) - 1.0).abs() < 1e-3);
            assert!((moment(3) / (1.0 + 3.0 * ratio + ratio * ratio) - 1.0).abs() < 1e-3);
        }
    }
}
