use std::f64::consts::TAU;
use std::sync::{Arc, LazyLock};

use rand::{Rng, RngExt};

use crate::entry::Entry;
use crate::error::{require_non_negative, require_positive};
use crate::simd::{dispatch, dot, sum};
use crate::special::{exp, hazard, log_normal_cdf, log_normal_density, polynomial};
use crate::{Channel, Outputs, Parameter, Result, Role, Score, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "poisson:gain=1,background=1",
    make: |spec| {
        Ok(Arc::new(Poisson::new(
            spec.number_or("gain", 1.0)?,
            spec.number_or("background", 0.0)?,
        )?))
    },
}];

pub(super) const NODES: usize = 64;

/// The nodes and weights of a trapezoid rule in ln t, in deviations from the mode. They spread out
/// on the left, where the posterior falls only as a power of t.
pub(super) static RULE: LazyLock<[[f64; NODES]; 2]> = LazyLock::new(|| {
    const STEP: f64 = 0.35;
    let x = |node: usize| STEP * (node as f64 - 32.0);
    [
        std::array::from_fn(|node| 0.75 * x(node) - 0.6 * (-0.4 * x(node)).exp_m1()),
        std::array::from_fn(|node| STEP * (0.75 + 0.24 * (-0.4 * x(node)).exp())),
    ]
});

/// y is a count whose mean is t = gain·z + background, or 0 where that is negative.
#[derive(Clone, Copy, Debug)]
pub struct Poisson {
    gain: f64,
    background: f64,
}

/// ln P(`count` | `mean`), with no cancellation at large counts.
pub(super) fn log_poisson(count: f64, mean: f64) -> f64 {
    if count < 100.0 {
        return count * mean.ln() - mean - libm::lgamma(count + 1.0);
    }
    let (excess, inverse) = ((mean - count) / count, count.recip());
    let log_ratio = if excess > -0.5 {
        excess.ln_1p()
    } else {
        (mean / count).ln()
    };
    let stirling = inverse * polynomial(inverse * inverse, &[1.0 / 12.0, -1.0 / 360.0]);
    count * (log_ratio - excess) - 0.5 * (TAU * count).ln() - stirling
}

/// A count of this mean.
pub(super) fn draw_count(rng: &mut dyn Rng, mean: f64) -> f64 {
    // The law refuses a mean of 0, and one so large that its spread is below rounding.
    rand_distr::Poisson::new(mean).map_or(mean.max(0.0).round(), |law| rng.sample(law))
}

/// The score of no count, for t ~ N(`mean`, `variance`). The posterior is two truncated Gaussians.
fn of_none(mean: f64, variance: f64) -> Score {
    let deviation = variance.sqrt();
    let (u, tilted) = (mean / deviation, (mean - variance) / deviation);
    // Each hazard with its excess over its argument, which their sum would lose.
    let [(dark, below), (lit, above)] = [-tilted, u].map(|u| {
        let (h, derivative) = hazard(u);
        (h, if u > 0.0 { derivative / h } else { h - u })
    });
    let (off, on) = (dark / (dark + lit), lit / (dark + lit));
    Score {
        log_evidence: match on > 0.5 {
            true => 0.5 * variance - mean + log_normal_cdf(tilted) - on.ln(),
            false => log_normal_cdf(-u) - off.ln(),
        },
        s: -on,
        slope: on * off * (below + above) / deviation,
    }
}

/// The score of a count above 0, by quadrature over t = mode·(1 + d).
#[inline(always)]
fn of_count(mean: f64, count: f64, variance: f64) -> Score {
    const EXP_M1: [f64; 6] = [
        1.0,
        1.0 / 2.0,
        1.0 / 6.0,
        1.0 / 24.0,
        1.0 / 120.0,
        1.0 / 720.0,
    ];
    let (half, power) = (0.5 * (mean - variance), count + 1.0);
    let root = (half * half + power * variance).sqrt();
    let mode = if half > 0.0 {
        half + root
    } else {
        power * variance / (root - half)
    };
    let sharpness = mode * mode / variance;
    let (width, [nodes, weights]) = ((power + sharpness).sqrt().recip(), &*RULE);
    let [mut masses, mut rises, mut falls] = [[0.0; NODES]; 3];
    for node in 0..NODES {
        let u = width * nodes[node];
        let ratio = exp(u);
        let d = if u.abs() < 0.01 {
            u * polynomial(u, &EXP_M1)
        } else {
            ratio - 1.0
        };
        masses[node] = weights[node] * exp(power * (u - d) - 0.5 * sharpness * d * d);
        (rises[node], falls[node]) = (d * masses[node], d / ratio);
    }
    let total = sum(&masses);
    let (rise, fall) = (sum(&rises) / total, dot(&masses, &falls) / total);
    let shift = if variance > mode {
        mode - mean
    } else {
        variance * (power / mode - 1.0)
    };
    Score {
        log_evidence: log_poisson(count, mode)
            + log_normal_density(shift, variance)
            + (mode * width * total).ln(),
        // Each form cancels where the other does not.
        s: if variance > mode {
            (shift + mode * rise) / variance
        } else {
            count / mode * (1.0 - fall) - 1.0
        },
        slope: count * (dot(&rises, &falls) / total - rise * fall) / variance,
    }
}

impl Poisson {
    /// The channel with a `gain` above 0 and a `background` of at least 0.
    pub fn new(gain: f64, background: f64) -> Result<Self> {
        require_positive("gain", gain)?;
        require_non_negative("background", background).map(|()| Self { gain, background })
    }
}

impl Channel for Poisson {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let Self { gain, background } = *self;
        let (mean, variance) = (gain * p + background, gain * gain * tau);
        let own = dispatch(
            #[inline(always)]
            || {
                if y > 0.0 {
                    of_count(mean, y, variance)
                } else {
                    of_none(mean, variance)
                }
            },
        );
        Score {
            s: gain * own.s,
            slope: gain * gain * own.slope,
            ..own
        }
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        for (y, z) in y.iter_mut().zip(z) {
            *y = draw_count(rng, self.gain * z + self.background);
        }
    }

    fn spec(&self) -> Spec {
        (Spec::named("poisson").with("gain", self.gain)).with("background", self.background)
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::new("gain", self.gain, Role::Scale),
            Parameter::new("background", self.background, Role::Background),
        ]
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(Self::new(values[0], values[1])?))
    }

    fn outputs(&self) -> Outputs {
        Outputs::NON_NEGATIVE
    }

    fn gives_counts(&self) -> bool {
        true
    }

    fn corners(&self) -> Vec<f64> {
        vec![-self.background / self.gain]
    }
}
