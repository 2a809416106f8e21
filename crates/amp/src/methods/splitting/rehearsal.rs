//! A check of the estimated error, on a picture that is known.
//!
//! Where an instrument is blind, two priors agree and are both wrong. A photograph looks much the same
//! at half of its size, so the estimate is shrunk, which makes it sharp, and is then measured and solved.

use glm_core::pictures::Canvas;
use glm_core::simd::squared_distance;

use super::{Reading, Run, Watch, fine, rough, signs};
use crate::control::outcome::Outcome;
use crate::job::{Job, Settings};
use crate::vector::blend;
use crate::{Observer, Result, Snapshot};

/// The most that a rehearsal may change the error by, either way.
const MOST_FACTOR: f64 = 10.0;

/// Every other pixel of a picture, and then the rest in reverse, along both sides.
fn shrunk(canvas: Canvas, x: &[f64]) -> Vec<f64> {
    let ([rows, columns], depth) = (canvas.shape, canvas.depth());
    let folded = |side: usize| (0..side).map(move |place| (2 * place).min(2 * (side - place) - 1));
    let pixels =
        folded(rows).flat_map(|row| folded(columns).map(move |column| row * columns + column));
    pixels
        .flat_map(|pixel| &x[pixel * depth..][..depth])
        .copied()
        .collect()
}

/// Scales the error of an outcome under Gaussian noise by as much as a rehearsal misjudges its own.
pub(super) fn calibrate(
    outcome: &mut Outcome,
    reading: &Reading<'_>,
    settings: Settings<'_>,
    observer: &mut Observer<'_>,
) -> Result<()> {
    let (x, linear) = (
        shrunk(reading.canvas, &outcome.belief.estimate),
        Run::new(reading)?.linear,
    );
    let (mut y, seed) = (linear.forward(&x)?, reading.job.seed);
    let (noise, draws) = (
        outcome.model.channel.noise().unwrap_or(0.0),
        signs(y.len(), seed.wrapping_add(1)),
    );
    blend(
        &mut y,
        1.0,
        &draws,
        (noise / linear.field.width() as f64).sqrt(),
    );
    let run = Run::new(&Reading {
        job: Job {
            y: &y,
            start: None,
            seed,
        },
        ..*reading
    })?;
    // A hole in the rehearsal may happen to hide nothing.
    let least = if run.dark_share > 0.0 {
        1.0
    } else {
        MOST_FACTOR.recip()
    };
    // The observer can still interrupt, but is not shown a picture that is not the user's.
    let mut shown = |_: &dyn Snapshot| observer(&*outcome);
    let mut watch = Watch::new(&mut shown, settings);
    let rough = rough::by_ladder(&run, &mut watch)?;
    let rehearsed = fine::refine(run, rough, &mut watch)?;
    let (was_cut_short, belief) = (
        watch.is_stopped && !rehearsed.is_vouched_for(),
        &mut outcome.belief,
    );
    let factor = squared_distance(&rehearsed.belief.estimate, &x)
        / (belief.variances.len() as f64 * rehearsed.belief.mse);
    if was_cut_short {
        outcome.verdict = rehearsed.verdict;
    } else if factor.is_finite() {
        let factor = factor.clamp(least, MOST_FACTOR);
        belief
            .variances
            .iter_mut()
            .for_each(|variance| *variance *= factor);
        belief.mse *= factor;
    }
    Ok(())
}
