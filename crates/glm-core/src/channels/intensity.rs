use std::sync::Arc;

use rand::Rng;
use rayon::prelude::*;

use super::poisson::{NODES, RULE, draw_count, log_poisson};
use crate::bessel::phase;
use crate::entry::Entry;
use crate::error::{require_non_negative, require_positive};
use crate::simd::{dispatch, on_moduli};
use crate::special::exp;
use crate::{Channel, Field, Level, Outputs, Parameter, Result, Role, Score, Spec};

pub(super) const ENTRIES: &[Entry<dyn Channel>] = &[Entry {
    example: "poisson-intensity:gain=1,background=1",
    make: |spec| {
        Ok(Arc::new(PoissonIntensity::new(
            spec.number_or("gain", 1.0)?,
            spec.number_or("background", 0.0)?,
        )?))
    },
}];

/// Gauss and Hermite's rule, with the Gaussian divided out of its weights. It serves where the
/// posterior's relative variance is below 1/`NARROW`.
const SHORT_RULE: [[f64; 8]; 2] = [
    [
        -4.1445471861258945,
        -2.8024858612875416,
        -1.636519042435108,
        -0.5390798113513751,
        0.5390798113513751,
        1.636519042435108,
        2.8024858612875416,
        4.1445471861258945,
    ],
    [
        1.5159381479120404,
        1.2257732914241637,
        1.1213158598987083,
        1.0812286757719958,
        1.0812286757719958,
        1.1213158598987083,
        1.2257732914241637,
        1.5159381479120404,
    ],
];
const NARROW: f64 = 100.0;
/// The mode only centres the rule, so it need not be exact.
const BISECTIONS: usize = 20;

/// y is a count whose mean is gain·|z|² + background, as on a detector of photons.
#[derive(Clone, Copy, Debug)]
pub struct PoissonIntensity {
    gain: f64,
    background: f64,
    field: Field,
}

/// The law of a phase or of a sign under the weight exp(κ·cos θ): its mass times exp(−κ), and 1 − E cos θ.
#[inline(always)]
fn direction<const IS_COMPLEX: bool>(kappa: f64) -> (f64, f64) {
    if IS_COMPLEX {
        let phase = phase(kappa);
        return (phase.mass, phase.shortfall);
    }
    let other = exp(-2.0 * kappa);
    (0.5 * (1.0 + other), 2.0 * other / (1.0 + other))
}

/// The posterior's mass, and the mean and the variance of z/mode − 1.
#[inline(always)]
fn moments<const IS_COMPLEX: bool, const N: usize>(
    [nodes, weights]: &[[f64; N]; 2],
    step: f64,
    [reduced, sharpness, kappa]: [f64; 3],
    log_weight: impl Fn(f64, f64) -> f64,
) -> [f64; 3] {
    let [mut masses, mut along, mut across] = [[0.0; N]; 3];
    for node in 0..N {
        let u = step * nodes[node];
        let (ratio, small) = (exp(u), u * (1.0 + u * (0.5 + u * (1.0 / 6.0 + u / 24.0))));
        let d = if u.abs() < 1e-3 { small } else { ratio - 1.0 };
        let (mass, shortfall) = direction::<IS_COMPLEX>(kappa * ratio);
        masses[node] =
            weights[node] * mass * exp(log_weight(u, d) - reduced * d - 0.5 * sharpness * d * d);
        (along[node], across[node]) = (
            d - ratio * shortfall,
            ratio * ratio * shortfall * (2.0 - shortfall),
        );
    }
    let total = masses.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let rise = (0..N).map(|node| masses[node] * along[node]).sum::<f64>() / total;
    let spreads = (0..N).map(|node| masses[node] * (across[node] + (along[node] - rise).powi(2)));
    [total, rise, spreads.sum::<f64>() / total]
}

/// The score for a gain of 1 and `p` ≥ 0, by quadrature over |z| = mode·(1 + d).
///
/// The factor exp(−|z|²) just narrows the Gaussian, which leaves the weight (|z|² + background)^count.
#[inline(always)]
fn of_count<const IS_COMPLEX: bool>(p: f64, count: f64, tau: f64, background: f64) -> Score {
    let width = if IS_COMPLEX { 2.0 } else { 1.0 };
    let narrowing = (1.0 + 2.0 * tau / width).recip();
    let (centre, variance) = (p * narrowing, tau / width * narrowing);
    // The phase's mass falls as 1/√κ, once κ is large.
    let least = width - 0.5 * (width - 1.0) * centre * centre / (centre * centre + variance);
    // The mode's distance from the centre, if z has given this share of the count.
    let excess = |share: f64| {
        let pull = (2.0 * count * share + least) * variance;
        2.0 * pull / (centre + (centre * centre + 4.0 * pull).sqrt())
    };
    let share_at = |mode: f64| mode * mode / (mode * mode + background);
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..if background > 0.0 { BISECTIONS } else { 0 } {
        let middle = 0.5 * (low + high);
        *(if share_at(centre + excess(middle)) > middle {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    let (excess, reduced) = (excess(high), 2.0 * count * high + least);
    let (mode, share) = (centre + excess, share_at(centre + excess));
    let (sharpness, kappa) = (mode * mode / variance, centre * mode / variance);
    let curvature = (reduced + sharpness - 4.0 * count * share * (1.0 - share))
        .max((reduced + sharpness).sqrt());
    let (step, shape, power) = (
        curvature.sqrt().recip(),
        [reduced, sharpness, kappa],
        2.0 * count + width,
    );
    let [total, rise, spread] = match (background > 0.0, curvature > NARROW) {
        (false, true) => moments::<IS_COMPLEX, 8>(&SHORT_RULE, step, shape, |u, _| power * u),
        (false, false) => moments::<IS_COMPLEX, NODES>(&RULE, step, shape, |u, _| power * u),
        (true, is_narrow) => {
            let weight = |u: f64, d: f64| {
                width * u + count * (share * d * (2.0 + d)).max(-1.0 + f64::EPSILON).ln_1p()
            };
            match is_narrow {
                true => moments::<IS_COMPLEX, 8>(&SHORT_RULE, step, shape, weight),
                false => moments::<IS_COMPLEX, NODES>(&RULE, step, shape, weight),
            }
        }
    };
    // The posterior's variance for each part of z, over the narrowed Gaussian's.
    let spread = sharpness * spread / width;
    let shift = excess + mode * rise;
    // Far below the count's own noise those moments cancel, and the likelihood's derivatives take over.
    let is_certain = sharpness > 1e7 * power;
    let (pull, curvature) = match is_certain {
        true => (
            2.0 * count * share / mode,
            2.0 * count * share * (2.0 * share - width) / (width * mode * mode),
        ),
        false => (shift / variance, (1.0 - spread) / variance),
    };
    let normaliser = match IS_COMPLEX {
        true => mode * mode / (0.5 * tau),
        false => mode * (2.0 / (std::f64::consts::PI * tau)).sqrt(),
    };
    let gap = excess - p * 2.0 * tau / width * narrowing;
    Score {
        log_evidence: log_poisson(count, mode * mode + background) - 0.5 * width * gap * gap / tau
            + (normaliser * step * total).ln(),
        s: narrowing * (pull - 2.0 * p) / width,
        slope: narrowing * (2.0 + narrowing * curvature) / width,
    }
}

impl PoissonIntensity {
    /// The channel for real z, with a `gain` above 0 and a `background` of at least 0.
    pub fn new(gain: f64, background: f64) -> Result<Self> {
        require_non_negative("background", background)?;
        require_positive("gain", gain).map(|()| Self {
            gain,
            background,
            field: Field::Real,
        })
    }
}

impl Channel for PoissonIntensity {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let (root, tau) = (self.gain.sqrt(), self.gain * tau);
        let own = dispatch(
            #[inline(always)]
            || match self.field {
                Field::Real => of_count::<false>(root * p.abs(), y, tau, self.background),
                Field::Complex => of_count::<true>(root * p.abs(), y, tau, self.background),
            },
        );
        Score {
            s: root * own.s * p.signum(),
            slope: self.gain * own.slope,
            ..own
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
        const CHUNK: usize = 1024;
        let each =
            |(p, y): (&[f64], &[f64]), tau: Level<'_>, (s, slope): (&mut [f64], &mut [f64])| {
                for (index, (&p, &y)) in p.iter().zip(y).enumerate() {
                    let score = self.score(p, y, tau.at(index));
                    (s[index], slope[index]) = (score.s, score.slope);
                }
            };
        let numbers = CHUNK * self.field.width();
        let inputs = p.par_chunks(numbers).zip(y.par_chunks(CHUNK));
        let outputs = s.par_chunks_mut(numbers).zip(slope.par_chunks_mut(CHUNK));
        inputs
            .zip(outputs)
            .enumerate()
            .for_each(|(chunk, (inputs, outputs))| {
                let tau = tau.slice(chunk * CHUNK..chunk * CHUNK + inputs.1.len());
                match self.field {
                    Field::Real => each(inputs, tau, outputs),
                    Field::Complex => on_moduli(inputs, tau, outputs, each),
                }
            });
        Ok(())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        for (y, z) in y.iter_mut().zip(z.chunks(self.field.width())) {
            *y = draw_count(
                rng,
                self.background + self.gain * z.iter().map(|part| part * part).sum::<f64>(),
            );
        }
    }

    fn spec(&self) -> Spec {
        Spec::named("poisson-intensity")
            .with("gain", self.gain)
            .with("background", self.background)
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::new("gain", self.gain, Role::Scale),
            Parameter::new("background", self.background, Role::Background),
        ]
    }

    fn with_parameters(&self, values: &[f64]) -> Result<Arc<dyn Channel>> {
        Ok(Arc::new(Self {
            field: self.field,
            ..Self::new(values[0], values[1])?
        }))
    }

    fn field(&self) -> Field {
        self.field
    }

    fn for_complex(&self) -> Option<Arc<dyn Channel>> {
        Some(Arc::new(Self {
            field: Field::Complex,
            ..*self
        }))
    }

    fn outputs(&self) -> Outputs {
        Outputs::NON_NEGATIVE
    }

    fn gives_counts(&self) -> bool {
        true
    }

    fn is_symmetric(&self) -> bool {
        true
    }
}
