//! The first stage: a rough picture under total variation, with the noise and the contrast.

use glm_core::pictures::Variation;
use glm_core::simd::squared_distance;

use super::iterate::{Iterate, RELAXATION};
use super::{Run, Watch, signs};
use crate::Result;
use crate::control::verdict::Fault;
use crate::vector::{blend, dot, energy};

/// σ as a share of the contrast, which sets only the speed here.
pub(super) const DEVIATION: f64 = 0.15;
/// Total variation is the log-prior of gradients whose mean size is the contrast over this.
const SHARPNESS: f64 = 6.0;
/// The noise falls by this factor from one rung to the next, after this many iterations.
const DESCENT: f64 = 3.0;
const ITERATIONS: usize = 8;
const MOST_RUNGS: usize = 20;
/// With less than this share of y's freedom left unfitted, y is as good as interpolated.
const LEAST_LEFT: f64 = 0.03;
/// With less than this share left, the picture's own fine detail passes for noise as often as not.
const PLAINLY_LEFT: f64 = 0.25;

/// What the first stage has found.
pub(super) struct Rough {
    pub iterate: Iterate,
    /// The deviation of the picture's numbers about the mean of their colour.
    pub contrast: f64,
    /// The variance in each number of the picture that y's noise causes.
    pub passed_noise: f64,
    /// The mean square error with which a number of z is predicted from the others, in the picture's units.
    pub prediction_error: f64,
    /// The variance that the picture's contrast gives to z, if each of its numbers has the variance 1.
    pub gain: f64,
    /// The log-likelihood of predictions, to compare two stages on one y.
    pub evidence: f64,
    /// The share of the picture's numbers that y determines.
    pub determined: f64,
    /// Whether y shows no noise, and whether it plainly shows some.
    pub is_interpolated: bool,
    pub is_plainly_noisy: bool,
    pub fault: Option<Fault>,
}

impl Rough {
    /// Multiplies the picture by a factor.
    pub fn rescale(&mut self, factor: f64) {
        self.iterate.rescale(factor);
        self.contrast *= factor;
        self.passed_noise *= factor * factor;
        self.prediction_error *= factor * factor;
    }

    /// Whether there are fewer rows than unknowns, and they favour no frequency and no place.
    pub fn is_white(&self, run: &Run<'_>) -> bool {
        /// Rows are white if a picture gives them less than this times the variance that white noise would.
        const WHITE: f64 = 1.5;
        run.dark_share == 0.0
            && self.gain < WHITE * run.row_energy
            && run.y.len() < self.iterate.x.len()
    }
}

pub(super) fn step(
    run: &Run<'_>,
    (iterate, variation): &mut (Iterate, Variation),
    deviation: f64,
    contrast: f64,
) -> Result<()> {
    let weight = SHARPNESS * deviation * deviation / contrast;
    // Under a channel that loses the sign, a long step can overshoot through 0, and settle on a false picture.
    let relaxation = if run.channel().is_symmetric() {
        1.0
    } else {
        RELAXATION
    };
    iterate.step(&run.linear, deviation, relaxation, |noisy, _| {
        Ok(run.bounded(variation.clean(noisy, weight)))
    })
}

/// The flat picture that fits y best, and the mean square that it leaves.
fn flat_fit(run: &Run<'_>) -> Result<(Vec<f64>, f64)> {
    let (depth, mut left) = (run.canvas.depth(), run.y.to_vec());
    let mut levels = vec![0.0; depth];
    for (part, level) in levels.iter_mut().enumerate() {
        let unit =
            Vec::from_iter((0..run.canvas.numbers()).map(|place| f64::from(place % depth == part)));
        let image = run.linear.forward(&unit)?;
        // A mean that the matrix barely sees is not read from y.
        *level = dot(&image, &left)
            / (energy(&image) + run.row_energy * 1e-3 * left.len() as f64 / depth as f64);
        blend(&mut left, 1.0, &image, -*level);
    }
    Ok((
        levels.repeat(run.canvas.numbers() / depth),
        energy(&left) / left.len() as f64,
    ))
}

/// For Gaussian noise. The assumed noise goes down a ladder until cross-validation objects. A twin, on
/// a slightly disturbed y, tells how much of y the fit absorbs.
pub(super) fn by_ladder(run: &Run<'_>, watch: &mut Watch<'_, '_>) -> Result<Rough> {
    let (linear, y, (flat, detail)) = (&run.linear, run.y, flat_fit(run)?);
    let (power, count) = (
        energy(y) / y.len() as f64,
        (y.len() - linear.held.len() * linear.field.width()) as f64,
    );
    let detail = detail.max(1e-12 * power).max(1e-200);
    let [fitted, _] = linear.fit(y, &flat, 0.0, &mut vec![0.0; flat.len()])?;
    // Least squares finds only the share of the picture that the rows span, unless they favour smooth ones.
    let (white, spanned) = (
        (detail / run.row_energy).sqrt(),
        (y.len() as f64 / flat.len() as f64).min(1.0),
    );
    let guess = (run.contrast(&fitted) / spanned.sqrt()).max(1e-3 * white);
    let start = Iterate {
        target: y.to_vec(),
        noise: detail / 4.0,
        ..Iterate::new(linear, run.job.start.map_or(flat, <[f64]>::to_vec))?
    };
    let mut own = (start, Variation::new(run.canvas));
    let (mut twin, probe, size) = (
        own.clone(),
        signs(y.len(), run.job.seed),
        0.004 * detail.sqrt(),
    );
    blend(&mut twin.0.target, 1.0, &probe, size);
    let (mut best, mut contrast) = (None::<(f64, Rough)>, guess);
    for rung in 0..MOST_RUNGS {
        let deviation = DEVIATION * contrast;
        for _ in 0..ITERATIONS * (1 + usize::from(rung == 0)) {
            step(run, &mut own, deviation, contrast)?;
            step(run, &mut twin, deviation, contrast)?;
            if !watch.goes_on(&own.0.x, deviation * deviation)? {
                break;
            }
        }
        let absorbed = dot(&probe, &linear.residual(&twin.0.z, &own.0.z)) / (size * count);
        let left = (1.0 - absorbed).clamp(1e-3, 1.0);
        let error = energy(&linear.residual(y, &own.0.z)) / (count * left * left);
        contrast = run
            .contrast(&own.0.clean)
            .max(guess * 0.8f64.powi(rung as i32 + 1));
        match &best {
            Some((lowest, _)) if error > 1.01 * lowest => break,
            // On a plateau, random rows lose nothing by less noise, but an instrument's weak directions do.
            Some((lowest, _)) if error >= *lowest && !run.is_isotropic => {}
            _ => {
                // Where most of y is absorbed, so is some of its noise.
                let is_interpolated = left < 2.0 * LEAST_LEFT || error < 1e-6 * detail;
                let noise = (error
                    * left
                    * if is_interpolated && run.is_isotropic {
                        0.01
                    } else {
                        1.0 + 0.8 * (1.0 - left)
                    })
                .max(1e-12 * detail);
                let response =
                    squared_distance(&twin.0.x, &own.0.x) / (size * size * own.0.x.len() as f64);
                let is_unrelated =
                    power > 0.0 && error > power * (1.0 - 4.0 / count.sqrt()).max(0.5);
                let rough = Rough {
                    iterate: Iterate {
                        noise,
                        ..own.0.clone()
                    },
                    contrast,
                    passed_noise: noise * response,
                    prediction_error: error * contrast * contrast / detail,
                    gain: detail / (contrast * contrast),
                    determined: ((1.0 - left) * count / own.0.x.len() as f64).min(1.0),
                    evidence: -0.5 * count * error.ln(),
                    is_interpolated,
                    is_plainly_noisy: left > PLAINLY_LEFT && !is_interpolated,
                    fault: is_unrelated.then_some(Fault::Unrelated),
                };
                best = Some((best.map_or(error, |best| best.0.min(error)), rough));
            }
        }
        if left < LEAST_LEFT || watch.is_stopped {
            break;
        }
        own.0.noise /= DESCENT;
        twin.0.noise /= DESCENT;
    }
    Ok(best.expect("the first rung is kept").1)
}
