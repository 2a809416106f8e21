use std::f64::consts::{SQRT_2, TAU};
use std::sync::Arc;

use rand::{Rng, RngExt};

use super::Mixture;
use crate::entry::Entry;
use crate::error::require;
use crate::special::{exp, log_sum_exp};
use crate::{Complex64, Field, Level, Posterior, Prior, Result, Spec, Structure};

pub(super) const ENTRIES: &[Entry<dyn Prior>] = &[
    Entry {
        example: "qam:order=16",
        make: |spec| Ok(Arc::new(Constellation::qam(spec.count("order")?)?)),
    },
    Entry {
        example: "psk:order=8",
        make: |spec| Ok(Arc::new(Constellation::psk(spec.count("order")?)?)),
    },
];

/// Complex symbols of power 1, each as likely as any other.
#[derive(Clone, Debug)]
pub struct Constellation {
    symbols: Vec<Complex64>,
    /// The law of each part times √2, if the parts are independent.
    levels: Option<Arc<Mixture>>,
}

impl Constellation {
    /// A square grid of `order` symbols, listed by their real part and then their imaginary part.
    pub fn qam(order: usize) -> Result<Self> {
        let side = order.isqrt();
        require(side * side == order && (4..=4096).contains(&order), || {
            format!("order must be a square from 4 to 4096, such as 16 or 64, not {order}")
        })?;
        let step = (3.0 / (order - 1) as f64).sqrt();
        let levels =
            Vec::from_iter((0..side).map(|level| step * (2.0 * level as f64 + 1.0 - side as f64)));
        let symbols = levels
            .iter()
            .flat_map(|&re| {
                levels
                    .iter()
                    .map(move |&im| Complex64::new(re, im) / SQRT_2)
            })
            .collect();
        let parts = Vec::from_iter(
            levels
                .iter()
                .flat_map(|&level| [(side as f64).recip(), level, 0.0]),
        );
        Ok(Self {
            symbols,
            levels: Some(Arc::new(Mixture::free(&parts)?)),
        })
    }

    /// The symbols exp(2πik/`order`), from k = 0.
    pub fn psk(order: usize) -> Result<Self> {
        require((2..=256).contains(&order), || {
            format!("order must be from 2 to 256, not {order}")
        })?;
        Ok(Self {
            symbols: (0..order)
                .map(|k| Complex64::cis(TAU * k as f64 / order as f64))
                .collect(),
            levels: None,
        })
    }

    fn log_weights(&self, r: Complex64, f: f64) -> impl Iterator<Item = f64> + Clone {
        self.symbols
            .iter()
            .map(move |symbol| 2.0 * (r.conj() * symbol).re - f * symbol.norm_sqr())
    }

    /// The moments are taken about the likeliest symbol, so that a tiny variance keeps its digits.
    fn moments(&self, r: Complex64, f: f64) -> (Complex64, f64) {
        let weighed = self.log_weights(r, f).zip(&self.symbols);
        let (top, best) =
            weighed
                .clone()
                .fold((f64::MIN, Complex64::ZERO), |best, (own, &symbol)| {
                    if own > best.0 { (own, symbol) } else { best }
                });
        let (mut total, mut first, mut second) = (0.0, Complex64::ZERO, 0.0);
        for (weight, offset) in weighed.map(|(own, symbol)| (exp(own - top), symbol - best)) {
            (total, first, second) = (
                total + weight,
                first + weight * offset,
                second + weight * offset.norm_sqr(),
            );
        }
        (
            best + first / total,
            (second / total - (first / total).norm_sqr()).max(0.0),
        )
    }
}

impl Prior for Constellation {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        let (mean, variance) = self.moments(r.into(), f);
        Posterior {
            log_partition: log_sum_exp(self.log_weights(r.into(), f))
                - (self.symbols.len() as f64).ln(),
            mean: mean.re,
            variance,
        }
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        bytemuck::cast_slice_mut(x)
            .fill_with(|| self.symbols[rng.random_range(0..self.symbols.len())]);
    }

    fn spec(&self) -> Spec {
        Spec::named(if self.levels.is_some() { "qam" } else { "psk" })
            .with("order", self.symbols.len() as f64)
    }

    fn field(&self) -> Field {
        Field::Complex
    }

    fn mean(&self) -> f64 {
        0.0
    }

    fn variance(&self) -> f64 {
        1.0
    }

    fn structure(&self) -> Structure {
        self.levels
            .clone()
            .map_or(Structure::Ring(self.symbols.len()), |levels| {
                Structure::Parts(levels)
            })
    }

    fn symbols(&self) -> &[Complex64] {
        &self.symbols
    }

    fn is_symmetric(&self) -> bool {
        true
    }

    fn continuous_weight(&self) -> f64 {
        0.0
    }

    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        mean: &mut [f64],
        variance: &mut [f64],
    ) -> Result<()> {
        let Some(levels) = &self.levels else {
            let entries = bytemuck::cast_slice(r)
                .iter()
                .zip(bytemuck::cast_slice_mut(mean))
                .zip(variance);
            entries
                .enumerate()
                .for_each(|(index, ((&r, mean), variance))| {
                    (*mean, *variance) = self.moments(r, f.at(index))
                });
            return Ok(());
        };
        let (r, each) = (
            Vec::from_iter(r.iter().map(|r| SQRT_2 * r)),
            Vec::from_iter((0..r.len()).map(|part| f.at(part / 2))),
        );
        let mut both = vec![0.0; r.len()];
        levels.denoise(&r, Level::PerEntry(&each), mean, &mut both)?;
        mean.iter_mut().for_each(|part| *part /= SQRT_2);
        variance
            .iter_mut()
            .zip(both.chunks(2))
            .for_each(|(variance, both)| *variance = 0.5 * (both[0] + both[1]));
        Ok(())
    }
}
