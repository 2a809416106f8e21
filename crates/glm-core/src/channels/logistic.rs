use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_8};
use std::sync::Arc;

use rand::{Rng, RngExt};

use crate::entry::Entry;
use crate::error::require_positive;
use crate::fold::Fold;
use crate::simd::{dispatch, sum_in_batches};
use crate::special::{erfcx, exp, larger, ln};
use crate::{Channel, Level, Outputs, Result, Score, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "logistic:gain=1",
    make: |spec| Ok(Arc::new(Logistic::new(spec.number_or("gain", 1.0)?)?)),
}];

const TERMS: usize = 20;

/// Σ cₖwᵏ = 1/(1 + w) to 1e-15 for w from 0 to 1: the geometric series, accelerated by the method
/// of Cohen, Rodriguez Villegas and Zagier.
const SERIES: [f64; TERMS] = {
    // The sizes of the coefficients of the Chebyshev polynomial T(1 − 2w), summed from the top.
    let (mut series, mut size, mut tail, mut k) =
        ([0.0; TERMS], (1u64 << (2 * TERMS - 1)) as f64, 0.0, TERMS);
    while k > 0 {
        tail += size;
        k -= 1;
        series[k] = if k % 2 == 0 { tail } else { -tail };
        size *= (k as f64 + 0.5) * (k + 1) as f64 / ((TERMS + k) * (TERMS - k)) as f64;
    }
    while k < TERMS {
        series[k] /= tail + size;
        k += 1;
    }
    series
};

/// y = +1 with probability 1/(1 + exp(−gain·z)), else −1.
#[derive(Clone, Copy, Debug)]
pub struct Logistic {
    gain: f64,
}

/// E[exp(−kT); T > 0] for T ~ N(`mean`, `variance`), as a factor and an exponent.
#[inline(always)]
fn moment(k: f64, mean: f64, variance: f64) -> (f64, f64) {
    let u = (mean - k * variance) * variance.sqrt().recip();
    let tail = 0.5 * erfcx(u.abs() * FRAC_1_SQRT_2);
    if u < 0.0 {
        (tail, -0.5 * mean * mean / variance)
    } else {
        (
            1.0 - tail * exp(-0.5 * u * u),
            k * (0.5 * k * variance - mean),
        )
    }
}

impl Logistic {
    /// The channel with this gain, which must be above 0.
    pub fn new(gain: f64) -> Result<Self> {
        require_positive("gain", gain).map(|()| Self { gain })
    }
}

/// On each side of 0 the sigmoid is a power series in exp(−|t|), whose terms have Gaussian means in
/// closed form. So the accuracy is the same at every τ, and far into the tails.
///
/// The state is y, the mean of t = gain·y·z, the evidence's exponent, and then its factor and two
/// derivatives.
impl Fold<6> for Logistic {
    type Step = (f64, f64);

    #[inline(always)]
    fn steps(self) -> impl Iterator<Item = (f64, f64)> {
        (0..).map(f64::from).zip(SERIES)
    }

    #[inline(always)]
    fn start(self, p: f64, y: f64, tau: f64) -> [f64; 6] {
        let (mean, variance) = (self.gain * y * p, self.gain * self.gain * tau);
        let top = larger(
            moment(0.0, mean, variance).1,
            moment(1.0, -mean, variance).1,
        );
        [y, mean, top, 0.0, 0.0, 0.0]
    }

    #[inline(always)]
    fn advance(
        self,
        [y, mean, top, total, first, second]: [f64; 6],
        (k, coefficient): (f64, f64),
        tau: f64,
    ) -> [f64; 6] {
        let (next, variance) = (k + 1.0, self.gain * self.gain * tau);
        let ((above, above_exponent), (below, below_exponent)) =
            (moment(k, mean, variance), moment(next, -mean, variance));
        let above = coefficient * above * exp(above_exponent - top);
        let below = coefficient * below * exp(below_exponent - top);
        [
            y,
            mean,
            top,
            total + (below + above),
            first + (next * below - k * above),
            second + (next * next * below + k * k * above),
        ]
    }

    #[inline(always)]
    fn finish(self, [y, _, _, total, first, second]: [f64; 6], tau: f64) -> (f64, f64) {
        let (first, second) = (first / total, second / total);
        let slope = self.gain * self.gain * larger(first * first - second, 0.0);
        // The sigmoid is log-concave, which bounds the slope where rounding would not.
        (self.gain * y * first, slope.min(tau.recip()))
    }
}

impl Channel for Logistic {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let state @ [_, _, exponent, factor, ..] = dispatch(
            #[inline(always)]
            || self.fold_one(p, y, tau),
        );
        let (s, slope) = self.finish(state, tau);
        Score {
            log_evidence: factor.ln() + exponent,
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
        self.fold_entries((p, y), tau, (s, slope));
        Ok(())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        for (y, z) in y.iter_mut().zip(z) {
            let is_positive = rng.random::<f64>() * (1.0 + (-self.gain * z).exp()) < 1.0;
            *y = if is_positive { 1.0 } else { -1.0 };
        }
    }

    /// The blur lowers the gain, as in MacKay's approximation.
    fn log_likelihood(&self, z: &[f64], y: &[f64], tau: f64) -> f64 {
        let gain = self.gain / (1.0 + FRAC_PI_8 * self.gain * self.gain * tau).sqrt();
        sum_in_batches(
            (z, y),
            |_, _| true,
            #[inline(always)]
            move |z, y| {
                let t = gain * y * z;
                -larger(-t, 0.0) - ln(1.0 + exp(-t.abs()))
            },
        )
    }

    fn spec(&self) -> Spec {
        Spec::named("logistic").with("gain", self.gain)
    }

    fn blur(&self) -> f64 {
        std::f64::consts::PI.powi(2) / (3.0 * self.gain * self.gain)
    }

    fn is_sampled_quickly(&self) -> bool {
        true
    }

    fn outputs(&self) -> Outputs {
        Outputs::only(vec![-1.0, 1.0])
    }
}
