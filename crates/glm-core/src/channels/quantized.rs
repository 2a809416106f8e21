use std::ops::Range;
use std::sync::Arc;

use rand::Rng;

use super::noise::{Noise, noise_parameter, noise_var};
use crate::entry::Entry;
use crate::error::{require, require_finite};
use crate::simd::{dispatch, map_entries};
use crate::special::{exp, hazard, log_normal_cdf, log_normal_density};
use crate::{Channel, Level, Outputs, Result, Score, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "quantized:thresholds=-1/0/1,noise-var=0.01",
    make: |spec| {
        Ok(Arc::new(Quantized::new(
            spec.list("thresholds")?,
            noise_var(spec)?,
        )?))
    },
}];

/// Stands for the open end of the first and the last bin, and has a finite square at any scale.
const FAR: f64 = 1e90;

/// Deviations past which a bin has no mass that matters.
const REACH: f64 = 8.0;

/// y is the index, from 0, of the bin that holds z + ε. A threshold belongs to the bin above it.
#[derive(Clone, Debug)]
pub struct Quantized {
    /// The thresholds, between −`FAR` and `FAR`.
    edges: Vec<f64>,
    noise: Noise,
}

/// A standard normal on an interval, turned so that the interval leans to the positive side.
pub(crate) struct Bin {
    pub side: f64,
    near: f64,
    width: f64,
    /// The mass beyond the far edge, as a share of that beyond the near one.
    beyond: f64,
    pub mean: f64,
    /// 1 − the variance.
    pub narrowing: f64,
    /// Whether differences of tails would cancel, so that a series about the centre is used.
    is_thin: bool,
}

impl Bin {
    #[inline(always)]
    pub fn new(low: f64, high: f64, p: f64, root_precision: f64) -> Self {
        let (width, low, high) = (
            (high - low) * root_precision,
            (low - p) * root_precision,
            (high - p) * root_precision,
        );
        let (side, near, far) = if low + high < 0.0 {
            (-1.0, -high, -low)
        } else {
            (1.0, low, high)
        };
        let ((near_mean, near_slope), (far_mean, far_slope)) = (hazard(near), hazard(far));
        let beyond = exp(-0.5 * width * (near + far)) * near_mean / far_mean;
        // The bin is one tail minus another: a mixture with a negative weight.
        let (excess, gap) = (beyond / (1.0 - beyond), far_mean - near_mean);
        let (is_thin, kept) = (width * (1.0 + far) < 0.01, 1.0 - width * width / 12.0);
        let narrowing = near_slope - excess * (far_slope - near_slope - (1.0 + excess) * gap * gap);
        Self {
            side,
            near,
            width,
            beyond,
            mean: if is_thin {
                0.5 * (near + far) * kept
            } else {
                near_mean - excess * gap
            },
            narrowing: if is_thin { kept } else { narrowing },
            is_thin,
        }
    }

    pub fn log_mass(&self) -> f64 {
        if self.is_thin {
            let centre = self.near + 0.5 * self.width;
            log_normal_density(centre, 1.0)
                + self.width.ln()
                + (centre * centre - 1.0) * self.width.powi(2) / 24.0
        } else {
            log_normal_cdf(-self.near) + (-self.beyond).ln_1p()
        }
    }
}

impl Quantized {
    /// The most thresholds that a quantiser may have.
    pub const MAX_THRESHOLDS: usize = 4095;

    /// The quantiser with these rising thresholds, after noise of this variance.
    pub fn new(thresholds: &[f64], noise_var: f64) -> Result<Self> {
        require(
            (1..=Self::MAX_THRESHOLDS).contains(&thresholds.len()),
            || {
                format!(
                    "there must be from 1 to {} thresholds",
                    Self::MAX_THRESHOLDS
                )
            },
        )?;
        thresholds
            .iter()
            .try_for_each(|&threshold| require_finite("a threshold", threshold))?;
        require(thresholds.is_sorted_by(|a, b| a < b), || {
            "the thresholds must rise".into()
        })?;
        Ok(Self {
            edges: [&[-FAR], thresholds, &[FAR]].concat(),
            noise: Noise::new(noise_var)?,
        })
    }

    fn thresholds(&self) -> &[f64] {
        &self.edges[1..self.edges.len() - 1]
    }

    /// The edges of bin `y`.
    #[inline(always)]
    fn bounds(&self, y: f64) -> (f64, f64) {
        let index = (y as usize).min(self.edges.len() - 2);
        (self.edges[index], self.edges[index + 1])
    }
}

/// The bin, s and the slope.
#[inline(always)]
fn bin((low, high): (f64, f64), p: f64, variance: f64) -> (Bin, f64, f64) {
    let root = variance.sqrt().recip();
    let bin = Bin::new(low, high, p, root);
    let (s, slope) = (bin.side * bin.mean * root, bin.narrowing * root * root);
    (bin, s, slope)
}

impl Channel for Quantized {
    noise_parameter!();

    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let (bin, s, slope) = dispatch(
            #[inline(always)]
            || bin(self.bounds(y), p, tau + self.noise.variance),
        );
        Score {
            log_evidence: bin.log_mass(),
            s,
            slope,
        }
    }

    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        // The edges are looked up first, since a lookup would keep the kernel from vectorising.
        let from_p = |(&p, &y)| {
            let (low, high) = self.bounds(y);
            (low - p, high - p)
        };
        let (lows, highs): (Vec<f64>, Vec<f64>) = p.iter().zip(y).map(from_p).unzip();
        let noise = self.noise.variance;
        map_entries(
            (&lows, &highs),
            tau,
            (s, slope),
            #[inline(always)]
            move |low, high, tau| {
                let (_, s, slope) = bin((low, high), 0.0, tau + noise);
                (s, slope)
            },
        );
        Ok(())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        let index = |z: f64, noise: f64| {
            self.thresholds().partition_point(|&edge| edge <= z + noise) as f64
        };
        self.noise.apply(rng, z, y, index);
    }

    fn spec(&self) -> Spec {
        let spec = Spec::named("quantized").with_list("thresholds", self.thresholds().to_vec());
        spec.with("noise-var", self.noise.variance)
    }

    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        super::parts::OnParts::of(Arc::new(self.clone()))
    }

    /// Far from every threshold, the next bins still hold all the information that there is.
    fn likely_atoms(&self, p: f64, tau: f64) -> Range<usize> {
        let reach = REACH * (tau + self.noise.variance).sqrt();
        let bin = |z: f64| self.thresholds().partition_point(|&edge| edge <= z);
        bin(p - reach).saturating_sub(1)..bin(p + reach) + 2
    }

    fn outputs(&self) -> Outputs {
        Outputs::only(
            (0..self.edges.len() - 1)
                .map(|index| index as f64)
                .collect(),
        )
    }
}
