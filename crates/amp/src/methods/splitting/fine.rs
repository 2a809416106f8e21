//! The second stage: the picture under its own denoiser, and its error.

use glm_core::Role;
use glm_core::pictures::{Canvas, Noisy};
use glm_core::simd::squared_distance;

use super::iterate::RELAXATION;
use super::rough::Rough;
use super::{Run, Watch};
use crate::control::outcome::Outcome;
use crate::control::verdict::Verdict;
use crate::method::Belief;
use crate::vector::{blend, energy, mean};
use crate::{MethodKind, Result, Status};

/// The round by which σ has fallen, that at which held-out measurements join the fit, the first that is
/// averaged for the result, and the end.
const ROUNDS: [usize; 4] = [20, 26, 30, 42];
/// σ at the start, and the least at the end, as shares of the contrast.
const DEVIATIONS: [f64; 2] = [0.5, 0.03];
/// σ at the end, as a share of the rough picture's error.
const REACH: f64 = 0.7;
/// What the denoiser's σ gains where y alone fixes the picture, and so hands it all of its noise.
const STRENGTH: f64 = 0.3;
/// The share of the noisy picture in the guide. The rest is the last clean one.
const FRESHNESS: f64 = 0.55;
/// The error of the fine picture over its distance from the rough one, on photographs.
const DISAGREEMENT: f64 = 1.6;
/// The log-likelihood by which held-out measurements must tell an error from a tenth of it.
const TELLING: f64 = 8.0;
const FEWEST_HELD: usize = 16;
/// The denoiser is not expected to leave less than this share of the rough picture's error.
const BEST_GAIN: f64 = 0.3;
/// The doubt about a size that y does not tell, as a share of its square.
const SIZE_DOUBT: f64 = 0.1;
/// The error in a hole, as a share of the picture's variance.
const HOLE_DOUBT: f64 = 0.5;
/// Learned noise this many times above the stated one objects to it.
const MISFIT: f64 = 4.0;

/// The mean of some of the iterates.
struct Average(Vec<f64>, f64);

impl Average {
    fn add(&mut self, values: &[f64]) {
        self.1 += 1.0;
        blend(&mut self.0, 1.0 - self.1.recip(), values, self.1.recip());
    }
}

/// Deals an error out to the entries: in part evenly, and in part where two estimates differ.
fn variances(canvas: Canvas, [fine, rough]: [&[f64]; 2], mse: f64) -> Vec<f64> {
    const EVEN: f64 = 0.3;
    let width = canvas.field.width();
    let gaps = fine.chunks(width).zip(rough.chunks(width));
    let mut gaps = Vec::from_iter(gaps.map(|(fine, rough)| {
        fine.iter()
            .zip(rough)
            .map(|(a, b)| (a - b).powi(2))
            .sum::<f64>()
    }));
    for step in [canvas.colours, canvas.colours * canvas.shape[1]].repeat(3) {
        let near = |place: usize| {
            [place.saturating_sub(step), place, place + step]
                .map(|other| *gaps.get(other).unwrap_or(&gaps[place]))
        };
        gaps = (0..gaps.len())
            .map(|place| near(place).iter().sum::<f64>() / 3.0)
            .collect();
    }
    let usual = mean(&gaps);
    let share = |gap: &f64| {
        if usual > 0.0 {
            EVEN + (1.0 - EVEN) * gap / usual
        } else {
            1.0
        }
    };
    gaps.iter().map(|gap| mse * share(gap)).collect()
}

pub(super) fn refine(mut run: Run<'_>, rough: Rough, watch: &mut Watch<'_, '_>) -> Result<Outcome> {
    let (mut iterate, contrast) = (rough.iterate.clone(), rough.contrast);
    let (model, canvas, width) = (run.model, run.canvas, run.linear.field.width() as f64);
    let denoiser = model
        .input
        .picture()
        .expect("a reading has a picture's g_in");
    let (first, learned) = (iterate.x.clone(), iterate.noise);
    if model.is_additive() {
        match run
            .family
            .noise()
            .filter(|_| !model.channel.learns(Role::Noise))
        {
            Some(stated) => iterate.noise = (stated / width).max(1e-6 * learned),
            None => run.family = run.family.with_noise(learned * width)?,
        }
    } else {
        // The old target would be read at a σ that it was not made for.
        (iterate.target, iterate.noise) = (iterate.z.clone(), f64::INFINITY);
    }
    iterate.release();
    // Rows that favour no frequency can be spared for a while, and bound the error.
    let is_bounded = run.linear.held.is_empty() && rough.is_white(&run);
    if is_bounded {
        run.linear.hold_out(canvas.colours);
    }
    // The denoiser must look as far as the error, in what y does not see or sees through noise.
    let ([high, least], unseen) = (
        DEVIATIONS.map(|share| share * contrast),
        (1.0 - run.y.len() as f64 / first.len() as f64).max(0.0),
    );
    let low = (REACH
        * (unseen * rough.prediction_error)
            .max(0.5 * rough.passed_noise)
            .sqrt())
    .max(least)
    .min(high);
    // A user's denoiser may magnify a change, which a longer step would turn into a blow-up.
    let relaxation = if denoiser.spec().is_some() {
        RELAXATION
    } else {
        1.0
    };
    let strength = 1.0 + STRENGTH * rough.determined.powi(2);
    let ([fallen, joined, averaged, end], mut tested) = (ROUNDS, None);
    let (mut x, mut z) = (Average(first.clone(), 0.0), Average(iterate.z.clone(), 0.0));
    for round in 0..if watch.is_stopped { 0 } else { end } {
        let deviation = high * (low / high).powf((round as f64 / fallen as f64).min(1.0));
        if !model.is_additive() {
            run.observe(&mut iterate, deviation)?;
        }
        if round == joined && !run.linear.held.is_empty() {
            let (tau, evidence) = run.test(&z.0, low * low * run.row_energy)?;
            // They show the error only where noise does not drown it.
            tested = (evidence - run.evidence(&z.0, tau / 10.0)? > TELLING
                && run.linear.held.len() >= FEWEST_HELD)
                .then_some(tau);
            run.linear.held.clear();
        }
        iterate.step(&run.linear, deviation, relaxation, |values, clean| {
            let mut guide = clean.to_vec();
            blend(&mut guide, 1.0 - FRESHNESS, values, FRESHNESS);
            Ok(run.bounded(denoiser.clean(Noisy {
                canvas,
                values,
                deviation: deviation * strength,
                guide: &guide,
                round,
            })?))
        })?;
        if round >= fallen {
            z.add(&iterate.z);
        }
        x.1 *= f64::from(round > averaged);
        x.add(&iterate.x);
        if !watch.goes_on(&iterate.x, deviation * deviation)? && round + 1 < end {
            break;
        }
    }
    let is_finished = x.1 == (end - averaged) as f64;
    let (fine, rough_error) = (
        run.bounded(x.0),
        unseen * rough.prediction_error + rough.passed_noise,
    );
    let distance = squared_distance(&fine, &first) / first.len() as f64;
    let has_diverged = distance > (contrast * contrast).max(MISFIT * rough_error);
    // The rough picture's error is known on isotropic rows, so one far from it is known to be worse.
    let excess = if run.is_isotropic {
        (distance.sqrt() - rough_error.sqrt()).max(0.0).powi(2)
    } else {
        0.0
    };
    let keeps_rough = has_diverged || denoiser.spec().is_some() && excess > MISFIT * rough_error;
    let estimate = if keeps_rough { first.clone() } else { fine };

    let apart = (DISAGREEMENT * distance).max(rough.passed_noise);
    let flat_energy = energy(&run.linear.forward(&run.flat())?);
    let error = match tested {
        _ if keeps_rough => rough_error,
        Some(tau) if run.is_isotropic => (tau / run.row_energy).max(excess),
        Some(tau) if is_bounded => apart.min(tau / rough.gain).max(rough.passed_noise),
        Some(tau) => apart.max(tau / rough.gain),
        None if run.is_isotropic && rough.is_interpolated => apart.max(BEST_GAIN * rough_error),
        None => apart,
    };
    let mean_doubt = (flat_energy / learned + (2.0 * contrast).powi(-2)).recip();
    let size_doubt = run.size.map_or(0.0, |size| SIZE_DOUBT * size * size);
    let mse = (error + mean_doubt + size_doubt + HOLE_DOUBT * run.dark_share * contrast * contrast)
        * canvas.field.width() as f64;

    let is_misfit = model.is_additive()
        && rough.is_plainly_noisy
        && learned > MISFIT * iterate.noise
        && rough.passed_noise > 0.1 * error;
    let (status, cause) = match rough.fault {
        _ if !is_finished => (
            Status::IterationLimit,
            Some("the limit came before the picture was finished".into()),
        ),
        Some(_) => (Status::ModelMismatch, None),
        None if has_diverged => (Status::Diverged, Some("the denoiser made the iteration blow up, so this is the picture under total variation".into())),
        None if is_misfit => {
            let cause = format!(
                "y has noise, or a texture as fine, of a variance near {:.2e}; leave out `noise-var` to learn it",
                learned * width
            );
            (Status::ModelMismatch, Some(cause))
        }
        None => (Status::Converged, None),
    };
    Ok(Outcome {
        belief: Belief::new(
            estimate.clone(),
            variances(canvas, [&estimate, &first], mse),
            mse,
        ),
        model: model.with_channel(run.family),
        kind: MethodKind::Admm,
        iterations: watch.iterations,
        verdict: Verdict {
            status,
            cause,
            in_y: rough.fault.filter(|_| is_finished),
            ..Verdict::VOUCHED
        },
        is_suspect: false,
        seen: None,
        held_out: None,
        replaced: None,
    })
}
