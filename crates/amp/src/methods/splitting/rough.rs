//! The first stage: a rough picture under total variation, with the noise and the contrast.

use glm_core::Role;
use glm_core::pictures::Variation;
use glm_core::simd::squared_distance;

use super::iterate::Iterate;
use super::{Run, Watch, signs};
use crate::Result;
use crate::control::verdict::{Fault, RELATED};
use crate::vector::{blend, dot, energy};

/// σ as a share of the contrast, which sets only the speed here.
const DEVIATION: f64 = 0.15;
/// Total variation is the log-prior of gradients whose mean size is the contrast over this.
const SHARPNESS: f64 = 6.0;
/// The noise falls by this factor from one rung to the next, after this many iterations.
const DESCENT: f64 = 3.0;
const ITERATIONS: usize = 8;
const MOST_RUNGS: usize = 20;
/// With less than this share of y's freedom left unfitted, y is as good as interpolated.
const LEAST_LEFT: f64 = 0.03;
/// The iterations over which any other channel's σ falls, and those that follow.
const ANNEALING: [usize; 2] = [60, 20];
/// The noises that are tried for it, as shares of y's power.
const NOISES: [f64; 6] = [6e-2, 1.5e-2, 4e-3, 1e-3, 1e-4, 1e-8];
/// The root mean square that is given to a picture whose scale y does not tell.
const USUAL_SIZE: f64 = 0.5;
/// Where a stated blur does tell it, z starts with this many times the blur's variance.
const CLARITY: f64 = 25.0;
/// The share of a usual picture's power that is not in its mean.
const USUAL_DETAIL: f64 = 0.2;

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
    /// Whether y shows no noise.
    pub is_interpolated: bool,
    pub fault: Option<Fault>,
}

impl Rough {
    /// Whether there are fewer rows than unknowns, and they favour no frequency.
    pub fn is_white(&self, run: &Run<'_>) -> bool {
        /// Rows are white if a picture gives them less than this times the variance that white noise would.
        const WHITE: f64 = 1.5;
        self.gain < WHITE * run.row_energy && run.y.len() < self.iterate.x.len()
    }
}

fn step(
    run: &Run<'_>,
    (iterate, variation): &mut (Iterate, Variation),
    deviation: f64,
    contrast: f64,
) -> Result<()> {
    let weight = SHARPNESS * deviation * deviation / contrast;
    iterate.step(&run.linear, deviation, |noisy, _| {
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
            if !watch.goes_on(&own.0.x, deviation)? {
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

/// For any other channel. Predictions that lean on their own measurements say little of its noise, so
/// that is lowered from run to run, until held-out measurements object.
pub(super) fn by_annealing(run: &mut Run<'_>, watch: &mut Watch<'_, '_>) -> Result<Rough> {
    if !run.model.channel.learns(Role::Noise) {
        return anneal(run, watch);
    }
    let (first, power, mut best) = (
        run.family.clone(),
        energy(run.y) / run.y.len() as f64,
        None::<(Rough, _)>,
    );
    for share in NOISES {
        run.family = first.with_noise(share * power)?;
        let rough = anneal(run, watch)?;
        let gained = best
            .as_ref()
            .map_or(f64::INFINITY, |best| rough.evidence - best.0.evidence);
        if gained > RELATED / 2.0 {
            best = Some((rough, run.family.clone()));
        }
        if gained < -RELATED || watch.is_stopped {
            break;
        }
    }
    let rough;
    (rough, run.family) = best.expect("the first noise is kept");
    if run.family.noise() < Some(NOISES[3] * power) {
        return Ok(rough);
    }
    // As in cross-validation, the noise lies midway between the misfits inside and outside the fit. Too little
    // of it does more harm than too much.
    let m = run.linear.numbers()[0] / run.linear.field.width();
    let inside = misfit(run, &rough, (0..m).step_by(m.div_ceil(2048)))?;
    let outside = misfit(run, &rough, run.linear.held.iter().copied())?;
    let noise = (inside * outside)
        .sqrt()
        .max(run.family.noise().unwrap_or(0.0));
    run.family = run.family.with_noise(1.4 * noise)?;
    Ok(rough)
}

/// The noise that would explain these measurements, if the picture were exact.
fn misfit(run: &Run<'_>, rough: &Rough, rows: impl Iterator<Item = usize>) -> Result<f64> {
    let predictions = run.predictions(&rough.iterate.z, 1e-6 * rough.iterate.noise, rows);
    let (mut family, floor) = (
        run.family.learning_noise(),
        run.family.noise().unwrap_or(0.0),
    );
    for _ in 0..20 {
        if predictions.y.is_empty()
            || !predictions.refit_if(&mut family, floor, |role| role == Role::Noise)?
        {
            break;
        }
    }
    Ok(family.noise().unwrap_or(floor))
}

/// The variance by which the channel is known to blur z.
pub(super) fn stated_blur(run: &Run<'_>) -> Option<f64> {
    let is_learned = [Role::Noise, Role::Scale]
        .into_iter()
        .any(|role| run.model.channel.learns(role));
    Some(run.channel().blur()).filter(|&blur| blur > 0.0 && !is_learned)
}

/// The factor on `z` that held-out signs favour, if a stated blur gives them a scale. The iteration
/// cannot find it, since the prior would shrink the picture.
fn told_factor(run: &Run<'_>, z: &[f64]) -> Result<f64> {
    let Some(blur) = stated_blur(run).filter(|_| !run.linear.held.is_empty()) else {
        return Ok(1.0);
    };
    let mut best = (1.0, f64::NEG_INFINITY);
    // From a signal that the blur hides, to one of which it flips next to nothing.
    let least = 0.1 * (blur * z.len() as f64 / energy(z)).sqrt();
    for factor in (0..80).map(|step| least * 1.1f64.powi(step)) {
        let scaled = Vec::from_iter(z.iter().map(|z| z * factor));
        let evidence = run.evidence(&scaled, 1e-6 * blur)?;
        best = if evidence > best.1 {
            (factor, evidence)
        } else {
            best
        };
    }
    Ok(best.0)
}

/// σ falls from the contrast, and with it the doubt about z.
fn anneal(run: &mut Run<'_>, watch: &mut Watch<'_, '_>) -> Result<Rough> {
    let (flat, width) = (run.flat(), run.linear.field.width());
    let image = run.linear.forward(&flat)?;
    let mut blind = run.predictions(&vec![0.0; image.len()], 0.0, 0..image.len() / width);
    for (tau, z) in blind.tau.iter_mut().zip(image.chunks(width)) {
        let own: f64 = z.iter().map(|part| part * part).sum();
        *tau = (1.0 - USUAL_DETAIL) * own + USUAL_DETAIL * run.row_energy * width as f64;
    }
    let power = blind.best_scale(run.channel())?;
    let usual_size =
        stated_blur(run).map_or(USUAL_SIZE, |blur| (CLARITY * blur / run.row_energy).sqrt());
    run.size =
        (power.is_none() && run.channel().outputs().density_from.is_none()).then_some(usual_size);
    let power = power.unwrap_or(usual_size * usual_size);
    let level = ((1.0 - USUAL_DETAIL) * power).sqrt();
    let start = run.job.start.map_or_else(
        || flat.iter().map(|unit| unit * level).collect(),
        <[f64]>::to_vec,
    );
    let mut own = (
        Iterate::new(&run.linear, run.bounded(start))?,
        Variation::new(run.canvas),
    );
    let usual = (USUAL_DETAIL * power).sqrt();
    let (mut contrast, [falling, rest]) = (usual, ANNEALING);
    // Signs say so little that a falling contrast would flatten the picture, and so fall further.
    let least: f64 = if run.size.is_some() { 1.0 } else { 0.1 };
    for round in 0..falling + rest {
        let progress = (round as f64 / falling as f64).min(1.0);
        contrast = run
            .contrast(&own.0.clean)
            .clamp(usual * least.powf(progress), 2.0 * power.sqrt());
        let deviation = contrast * DEVIATION.powf(progress);
        run.observe(&mut own.0, deviation)?;
        step(run, &mut own, deviation, contrast)?;
        if !watch.goes_on(&own.0.x, deviation)? {
            break;
        }
    }
    if let Some(size) = run.size {
        let factor = told_factor(run, &own.0.z)?;
        own.0.rescale(factor);
        (run.size, contrast) = (Some(size * factor), contrast * factor);
    }
    let (tau, evidence) = run.test(&own.0.z, power * run.row_energy)?;
    let gained = evidence - run.test(&vec![0.0; image.len()], power * run.row_energy)?.1;
    let precision = run.row_energy * image.len() as f64 / (flat.len() as f64 * own.0.noise);
    let gain = run.row_energy.max(energy(&image) / image.len() as f64);
    // A false solution of a sign-blind channel shrinks, and leaves y to the noise.
    let has_collapsed = run.channel().is_symmetric()
        && energy(&own.0.x) < 0.5 * power * (flat.len() / run.canvas.field.width()) as f64;
    Ok(Rough {
        gain,
        passed_noise: 0.25 / (precision + (DEVIATION * contrast).powi(-2)),
        prediction_error: tau / gain,
        iterate: own.0,
        contrast,
        evidence,
        determined: (run.y.len() as f64 / flat.len() as f64).min(1.0)
            * (precision / (precision + (DEVIATION * contrast).powi(-2))).sqrt(),
        is_interpolated: false,
        fault: (gained < RELATED || has_collapsed).then_some(Fault::Unrelated),
    })
}
