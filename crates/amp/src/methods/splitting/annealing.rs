//! The first stage for any channel but Gaussian noise.

use glm_core::Role;
use glm_core::pictures::Variation;

use super::iterate::Iterate;
use super::rough::{DEVIATION, Rough, step};
use super::{Run, SUBSAMPLE, Watch};
use crate::Result;
use crate::control::verdict::{Fault, RELATED};
use crate::vector::energy;

/// The iterations over which σ falls, and those that follow.
const ANNEALING: [usize; 2] = [60, 20];
/// The noises that are tried, as shares of y's power, or of z's where a stated blur sets the picture's size.
const NOISES: [f64; 6] = [6e-2, 1.5e-2, 4e-3, 1e-3, 1e-4, 1e-8];
/// The root mean square that is given to a picture whose scale y does not tell.
const USUAL_SIZE: f64 = 0.5;
/// The share of a usual picture's power that is not in its mean.
const USUAL_DETAIL: f64 = 0.2;

/// Predictions that lean on their own measurements say little of the noise, so that is lowered from run
/// to run, until held-out measurements object. Under signs with a stated blur, the picture grows instead.
pub(super) fn by_annealing(run: &mut Run<'_>, watch: &mut Watch<'_, '_>) -> Result<Rough> {
    let (first, power) = (run.family.clone(), energy(run.y) / run.y.len() as f64);
    let learns_noise = run.model.channel.learns(Role::Noise);
    let blur = Some(run.channel().blur()).filter(|&blur| blur > 0.0 && !learns_noise);
    let mut best = None::<(Rough, _, _)>;
    for share in NOISES {
        if learns_noise {
            run.family = first.with_noise(share * power)?;
        }
        let rough = anneal(
            run,
            blur.map_or(USUAL_SIZE, |blur| (blur / (share * run.row_energy)).sqrt()),
            watch,
        )?;
        let gained = (best.as_ref()).map_or(f64::INFINITY, |best| rough.evidence - best.0.evidence);
        if gained > RELATED / 2.0 {
            best = Some((rough, run.family.clone(), run.size));
        }
        if gained < -RELATED || watch.is_stopped || !(learns_noise || blur.and(run.size).is_some())
        {
            break;
        }
    }
    let mut rough;
    (rough, run.family, run.size) = best.expect("the first run is kept");
    // As in cross-validation, the truth lies midway between what fitted and held-out measurements show.
    let m = run.linear.numbers()[0] / run.linear.field.width();
    let samples = [
        (0..m).step_by(m.div_ceil(SUBSAMPLE)).collect(),
        run.linear.held.clone(),
    ];
    if let Some((blur, size)) = blur.zip(run.size) {
        let [inside, outside] =
            samples.map(|rows| likeliest_factor(run, &rough.iterate.z, blur, &rows));
        let factor = (inside? * outside?).sqrt();
        rough.rescale(factor);
        run.size = Some(size * factor);
    } else if let Some(tried) = run
        .family
        .noise()
        .filter(|&noise| learns_noise && noise >= NOISES[3] * power)
    {
        let [inside, outside] = samples.map(|rows| misfit(run, &rough, rows.into_iter()));
        // Too little noise does more harm than too much.
        run.family = run
            .family
            .with_noise(1.4 * (inside? * outside?).sqrt().max(tried))?;
    }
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

/// The factor on `z` under which these signs are likeliest. Any that none of them contradicts is as large as
/// so many could show.
fn likeliest_factor(run: &Run<'_>, z: &[f64], blur: f64, rows: &[usize]) -> Result<f64> {
    let (unit, mut best) = (
        (blur * z.len() as f64 / energy(z)).sqrt(),
        (1.0, f64::NEG_INFINITY),
    );
    let factors = (0..).map(|step| 0.1 * 1.1f64.powi(step));
    for factor in factors.take_while(|&factor| factor < rows.len() as f64 / 4.0) {
        let mut scaled = run.predictions(z, 1e-6 * blur, rows.iter().copied());
        scaled.p.iter_mut().for_each(|p| *p *= factor * unit);
        let evidence = scaled.log_evidence(run.channel())?;
        best = if evidence > best.1 {
            (factor * unit, evidence)
        } else {
            best
        };
    }
    Ok(best.0)
}

/// σ falls from the contrast, and with it the doubt about z. A picture whose size y does not show is
/// held at `usual_size`.
fn anneal(run: &mut Run<'_>, usual_size: f64, watch: &mut Watch<'_, '_>) -> Result<Rough> {
    let (flat, width) = (run.flat(), run.linear.field.width());
    let image = run.linear.forward(&flat)?;
    let mut blind = run.predictions(&vec![0.0; image.len()], 0.0, 0..image.len() / width);
    for (tau, z) in blind.tau.iter_mut().zip(image.chunks(width)) {
        let own: f64 = z.iter().map(|part| part * part).sum();
        *tau = (1.0 - USUAL_DETAIL) * own + USUAL_DETAIL * run.row_energy * width as f64;
    }
    let power = blind.best_scale(run.channel())?;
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
        if !watch.goes_on(&own.0.x, deviation * deviation)? {
            break;
        }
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
        is_plainly_noisy: false,
        fault: (gained < RELATED || has_collapsed).then_some(Fault::Unrelated),
    })
}
