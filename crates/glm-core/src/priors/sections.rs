use std::sync::Arc;

use rand::{Rng, RngExt};

use super::Mixture;
use crate::entry::Entry;
use crate::error::require;
use crate::simd::{dispatch, sum};
use crate::special::{exp, larger};
use crate::{Component, Level, Posterior, Prior, Result, Spec, Structure};

pub(super) const ENTRIES: &[Entry<dyn Prior>] = &[Entry {
    example: "sections:size=512",
    make: |spec| Ok(Arc::new(Sections::new(spec.count("size")?)?)),
}];

/// The message of a sparse regression code: in each run of `size` entries, one is √size and the rest are 0.
#[derive(Clone, Debug)]
pub struct Sections {
    size: usize,
    /// The law of one entry on its own.
    entry: Mixture,
}

impl Sections {
    /// The largest size.
    pub const MAX_SIZE: usize = 1 << 24;

    /// Sections of this size, which is at least 2.
    pub fn new(size: usize) -> Result<Self> {
        require((2..=Self::MAX_SIZE).contains(&size), || {
            format!("size must be from 2 to {}, not {size}", Self::MAX_SIZE)
        })?;
        let share = (size as f64).recip();
        Ok(Self {
            size,
            entry: Mixture::free(&[1.0 - share, 0.0, 0.0, share, (size as f64).sqrt(), 0.0])?,
        })
    }
}

#[inline(always)]
fn greatest(values: &[f64]) -> f64 {
    let ((chunks, rest), mut tops) = (values.as_chunks::<16>(), [f64::MIN; 16]);
    for chunk in chunks {
        for lane in 0..16 {
            tops[lane] = larger(chunk[lane], tops[lane]);
        }
    }
    tops.iter()
        .chain(rest)
        .fold(f64::MIN, |top, &value| larger(value, top))
}

impl Prior for Sections {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        self.entry.posterior(r, f)
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        x.fill(0.0);
        for section in x.chunks_exact_mut(self.size) {
            section[rng.random_range(0..self.size)] = (self.size as f64).sqrt();
        }
    }

    fn spec(&self) -> Spec {
        Spec::named("sections").with("size", self.size as f64)
    }

    fn structure(&self) -> Structure {
        Structure::Sections(self.size)
    }

    fn activities(&self, r: &[f64], f: &[f64]) -> Option<Vec<f64>> {
        let (mut means, mut variances) = (r.to_vec(), r.to_vec());
        self.denoise(r, Level::PerEntry(f), &mut means, &mut variances)
            .ok()?;
        Some(
            means
                .iter()
                .map(|mean| (mean / (self.size as f64).sqrt()).min(1.0))
                .collect(),
        )
    }

    fn components(&self) -> Vec<Component> {
        self.entry.components()
    }

    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        mean: &mut [f64],
        variance: &mut [f64],
    ) -> Result<()> {
        let (size, height) = (self.size, (self.size as f64).sqrt());
        let sections = r
            .chunks(size)
            .zip(mean.chunks_mut(size).zip(variance.chunks_mut(size)));
        dispatch(
            #[inline(always)]
            || {
                for (start, (r, (mean, variance))) in (0..).step_by(size).zip(sections) {
                    let scores = match f {
                        Level::Uniform(_) => r,
                        Level::PerEntry(f) => {
                            variance
                                .iter_mut()
                                .zip(r.iter().zip(&f[start..]))
                                .for_each(|(score, (r, f))| *score = r - 0.5 * height * f);
                            &*variance
                        }
                    };
                    let top = greatest(scores);
                    mean.iter_mut().zip(scores).for_each(|(mean, score)| {
                        *mean = exp(larger(height * (score - top), -200.0))
                    });
                    let scale = height / sum(mean);
                    for (mean, variance) in mean.iter_mut().zip(variance) {
                        // Smaller means would slow a product in single precision, and change nothing.
                        *mean = if *mean > 1e-25 { *mean * scale } else { 0.0 };
                        *variance = larger(*mean * (height - *mean), 0.0);
                    }
                }
            },
        );
        Ok(())
    }
}
