use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::{ComplexGaussian, Mixture};
use crate::entry::Entry;
use crate::error::require;
use crate::special::shares;
use crate::{Component, Error, Field, Level, Parameter, Posterior, Prior, Result, Spec, Structure};

pub(super) const ENTRIES: &[Entry<dyn Prior>] = &[
    Entry {
        example: "joint-bernoulli-gaussian:p=0.1,mean=0,var=1,columns=8",
        make: |spec| {
            let entry = Mixture::bernoulli_gaussian(
                spec.number("p")?,
                spec.number_or("mean", 0.0)?,
                spec.number_or("var", 1.0)?,
            )?;
            Ok(Arc::new(Joint::new(
                Arc::new(entry),
                spec.count("columns")?,
            )?))
        },
    },
    Entry {
        example: "joint-complex-bernoulli-gaussian:p=0.1,var=1,columns=8",
        make: |spec| {
            let entry = ComplexGaussian::sparse(spec.number("p")?, spec.number_or("var", 1.0)?)?;
            Ok(Arc::new(Joint::new(
                Arc::new(entry),
                spec.count("columns")?,
            )?))
        },
    },
];

/// Several signals with one support, listed row by row: a row is all 0, or all Gaussian.
#[derive(Clone, Debug)]
pub struct Joint {
    /// The law of one entry on its own, and its Gaussian.
    entry: Arc<dyn Prior>,
    active: Component,
    columns: usize,
}

impl Joint {
    /// The most signals.
    pub const MAX_COLUMNS: usize = 1 << 16;

    /// `columns` signals whose entries each have the law `entry`, which is an atom at 0 and a Gaussian.
    pub fn new(entry: Arc<dyn Prior>, columns: usize) -> Result<Self> {
        require((1..=Self::MAX_COLUMNS).contains(&columns), || {
            format!(
                "from 1 to {} signals may share a support, not {columns}",
                Self::MAX_COLUMNS
            )
        })?;
        match entry.components()[..] {
            [zero, active] if zero.is_zero() && entry.is_mixture() => Ok(Self { entry, active, columns }),
            _ => Err(Error::Parameter("signals with one support need `bernoulli-gaussian` or `complex-bernoulli-gaussian`, with p below 1".into())),
        }
    }

    /// A row's chances of being active and of being 0, from each entry's real part of r, |r|² and f.
    fn chances(&self, row: impl Iterator<Item = [f64; 3]>) -> (f64, f64) {
        let (
            Component {
                weight,
                mean,
                variance,
            },
            half_width,
        ) = (self.active, 0.5 * self.entry.field().width() as f64);
        let gain = |[re, square, f]: [f64; 3]| {
            (variance * square + mean * (2.0 * re - mean * f)) / (1.0 + variance * f)
                - (variance * f).ln_1p()
        };
        shares(
            half_width * row.map(gain).sum::<f64>(),
            weight,
            1.0 - weight,
        )
    }
}

impl Prior for Joint {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        self.entry.posterior(r, f)
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        let (
            Component {
                weight,
                mean,
                variance,
            },
            width,
        ) = (self.active, self.field().width());
        for row in x.chunks_mut(self.columns * width) {
            let is_active = rng.random_bool(weight);
            row.fill_with(|| {
                if is_active {
                    mean + (variance / width as f64).sqrt() * rng.sample::<f64, _>(StandardNormal)
                } else {
                    0.0
                }
            });
        }
    }

    fn spec(&self) -> Spec {
        let entry = self.entry.spec();
        entry
            .renamed(&format!("joint-{}", entry.name()))
            .with("columns", self.columns as f64)
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.entry.parameters()
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Prior>> {
        Ok(Arc::new(Self::new(
            self.entry.with_parameters(values)?,
            self.columns,
        )?))
    }

    fn field(&self) -> Field {
        self.entry.field()
    }

    fn structure(&self) -> Structure {
        Structure::Joint(self.columns)
    }

    fn activities(&self, r: &[f64], f: &[f64]) -> Option<Vec<f64>> {
        let rows = r.chunks(self.columns).zip(f.chunks(self.columns));
        Some(
            rows.flat_map(|(r, f)| {
                vec![
                    self.chances(r.iter().zip(f).map(|(&r, &f)| [r, r * r, f]))
                        .0;
                    r.len()
                ]
            })
            .collect(),
        )
    }

    fn is_symmetric(&self) -> bool {
        self.entry.is_symmetric()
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
        let (field, active) = (self.field(), self.active);
        let square = |values: &[f64]| values.iter().map(|part| part * part).sum::<f64>();
        for first in (0..variance.len()).step_by(self.columns) {
            let row =
                (first..first + self.columns).map(|index| (index, field.span(index..index + 1)));
            let (on, off) = self.chances(
                row.clone()
                    .map(|(index, span)| [r[span.start], square(&r[span]), f.at(index)]),
            );
            for (index, span) in row {
                let shrink = (1.0 + active.variance * f.at(index)).recip();
                span.clone().for_each(|part| {
                    mean[part] = shrink * (active.mean + active.variance * r[part])
                });
                variance[index] =
                    on * (shrink * active.variance + off * square(&mean[span.clone()]));
                mean[span].iter_mut().for_each(|part| *part *= on);
            }
        }
        Ok(())
    }
}
