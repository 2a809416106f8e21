//! A basis as a denoiser of whole pictures.

use glm_core::pictures::{Noisy, PictureDenoiser};
use glm_core::{Error, Result, Spec};
use sensing::{Basis, BasisKind, derive_seed};

/// Wavelets are tried at this many shifts, since their grid would show in the result.
const SHIFTS: usize = 4;

/// Wiener's filter on a basis's coefficients, each with the power that it has in the guide.
#[derive(Debug)]
pub(crate) struct Shrinkage(pub Basis);

impl PictureDenoiser for Shrinkage {
    fn clean(
        &self,
        Noisy {
            canvas,
            values,
            deviation,
            guide,
            round,
        }: Noisy<'_>,
    ) -> Result<Vec<f64>> {
        let ([rows, columns], depth) = (canvas.shape, canvas.depth());
        let plan = self
            .0
            .plan(rows * columns, glm_core::Field::Real)
            .map_err(|cause| Error::Parameter(cause.to_string()))?;
        let (count, mut clean) = (
            if self.0.kind == BasisKind::Wavelet {
                SHIFTS
            } else {
                1
            },
            vec![0.0; values.len()],
        );
        for trial in 0..count {
            let [down, across] = [0, 1].map(|axis| {
                usize::from(count > 1)
                    * (derive_seed((round * count + trial) as u64, axis) % 64) as usize
            });
            let row = |row: usize| {
                (0..columns)
                    .map(move |column| (row + down) % rows * columns + (column + across) % columns)
            };
            let places = Vec::from_iter((0..rows).flat_map(row));
            for part in 0..depth {
                let [mut own, guide] = [values, guide].map(|picture| {
                    let mut plane =
                        Vec::from_iter(places.iter().map(|place| picture[place * depth + part]));
                    plan.analyse(&mut plane);
                    plane
                });
                own.iter_mut()
                    .zip(guide)
                    .for_each(|(own, guide)| *own /= 1.0 + (deviation / guide).powi(2));
                plan.synthesise(&mut own);
                places
                    .iter()
                    .zip(own)
                    .for_each(|(place, value)| clean[place * depth + part] += value / count as f64);
            }
        }
        Ok(clean)
    }

    fn spec(&self) -> Option<Spec> {
        Some(Spec::named(&format!("{}-shrinkage", self.0.kind)))
    }
}
