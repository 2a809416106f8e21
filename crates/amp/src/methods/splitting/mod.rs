//! ADMM, for a g_in that sees a whole picture.
//!
//! Such a g_in has no derivative to correct for, and on an instrument its input has coloured noise, so
//! message passing's variances would mean nothing. σ follows a schedule instead, and the error is
//! found from measurements that are held out, or from a second prior.

mod annealing;
mod coverage;
mod fine;
mod iterate;
mod linear;
mod rehearsal;
mod rough;
mod shrinkage;

use glm_core::learning::Predictions;
use glm_core::pictures::Canvas;
use glm_core::{Channel, ChannelFamily, Role};
use sensing::{Matrix, derive_seed};

use self::coverage::{dark_share, ripples};
use self::iterate::Iterate;
use self::linear::Linear;
pub(crate) use self::shrinkage::Shrinkage;
use crate::control::outcome::Outcome;
use crate::control::watch::Watch;
use crate::job::{Job, Settings};
use crate::model::Model;
use crate::vector::energy;
use crate::{Error, Observer, Result};

/// Predictions that miss this share of the picture's detail are poor.
const POOR: f64 = 0.3;
/// The measurements that the channel learns from.
const SUBSAMPLE: usize = 2048;
/// A learned background starts at this share of y's size. Below the second it is dropped, which is faster.
const FIRST_BACKGROUND: f64 = 0.05;
const FAINT_BACKGROUND: f64 = 0.005;

/// One way to read a y as a picture.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    /// The matrix as it acts on this canvas.
    pub matrix: &'a Matrix<'a>,
    pub canvas: Canvas,
    /// Its g_in is a picture's.
    pub model: &'a Model,
    pub job: Job<'a>,
    /// Whether the rows see every direction alike, so that an error in z tells the error in x.
    pub is_isotropic: bool,
}

/// Hints that another kind of prior might do better.
pub(crate) struct Signs {
    pub is_noiseless: bool,
    /// Whether the picture predicts y poorly.
    pub is_poor: bool,
}

/// One y under one reading.
struct Run<'a> {
    linear: Linear<'a>,
    canvas: Canvas,
    model: &'a Model,
    /// The channel, with what has been learned.
    family: ChannelFamily,
    job: Job<'a>,
    y: &'a [f64],
    is_isotropic: bool,
    /// The share of the picture that lies in holes, which no row sees.
    dark_share: f64,
    /// The variance of a number of z, if each number of x has the variance 1.
    row_energy: f64,
    /// The root mean square at which the picture is held, if y does not tell it.
    size: Option<f64>,
}

fn signs(count: usize, seed: u64) -> Vec<f64> {
    (0..count as u64)
        .map(|place| [1.0, -1.0][derive_seed(seed, place) as usize & 1])
        .collect()
}

fn without_background(family: &ChannelFamily) -> Result<ChannelFamily> {
    Ok(family
        .with_value(Role::Background, 0.0)?
        .holding(Role::Background))
}

impl<'a> Run<'a> {
    fn new(reading: &Reading<'a>) -> Result<Self> {
        let Reading {
            canvas,
            model,
            job,
            is_isotropic,
            ..
        } = *reading;
        let channel = model.channel().ok_or_else(|| {
            Error::Invalid("a picture needs a channel, and no other g_out".into())
        })?;
        channel.check(job.y)?;
        let mut linear = Linear {
            matrix: reading.matrix,
            field: channel.field(),
            held: Vec::new(),
        };
        let probe = signs(linear.numbers()[0], !job.seed);
        let seen = linear.adjoint(&probe)?;
        let (row_energy, dark_share) = (
            energy(&seen) / probe.len() as f64,
            dark_share(canvas, &seen),
        );
        // A few orthogonal rows have nearly a Gaussian spectrum, whatever they look at.
        let smooth_gain = || {
            Result::<_>::Ok(
                energy(&linear.forward(&ripples(canvas))?) / (probe.len() as f64 * row_energy),
            )
        };
        let is_isotropic =
            is_isotropic && dark_share == 0.0 && (0.5..2.0).contains(&smooth_gain()?);
        if is_isotropic || !model.is_additive() {
            linear.hold_out(canvas.colours);
        }
        let power = energy(job.y) / job.y.len() as f64;
        if !(row_energy.is_normal() && power.is_finite()) {
            return Err(Error::Invalid("the matrix is all zeros, or it or y has values that are not finite or far too large".into()));
        }
        // A gain is the picture's scale, and a background its mean, unless y is blind to signs.
        let mut family = model.channel.clone().holding(Role::Scale);
        if family.learns(Role::Background) && !channel.is_symmetric() {
            family = without_background(&family)?;
        }
        if family.learns(Role::Noise) {
            family = family.with_noise(power)?.holding(Role::Noise);
        }
        if family.learns(Role::Background) {
            family = family.with_value(Role::Background, FIRST_BACKGROUND * power.sqrt())?;
        }
        Ok(Self {
            linear,
            canvas,
            model,
            family,
            job,
            y: job.y,
            is_isotropic,
            dark_share,
            row_energy,
            size: None,
        })
    }

    fn channel(&self) -> &dyn Channel {
        self.family
            .function()
            .channel()
            .expect("a run has a channel")
    }

    /// The picture that is 1 everywhere.
    fn flat(&self) -> Vec<f64> {
        let width = self.canvas.field.width();
        [1.0, 0.0][..width].repeat(self.canvas.numbers() / width)
    }

    fn contrast(&self, x: &[f64]) -> f64 {
        let (depth, pixels) = (self.canvas.depth(), x.len() / self.canvas.depth());
        let spread = |part: usize| {
            let values = x[part..].iter().step_by(depth);
            let mean = values.clone().sum::<f64>() / pixels as f64;
            values.map(|value| (value - mean).powi(2)).sum::<f64>()
        };
        ((0..depth).map(spread).sum::<f64>() / x.len() as f64).sqrt()
    }

    fn bounded(&self, mut x: Vec<f64>) -> Vec<f64> {
        if let Some([min, max]) = self.model.input.picture().map(|own| own.bounds()) {
            x.iter_mut()
                .for_each(|value| *value = value.clamp(min, max));
        }
        x
    }

    /// Some measurements, predicted as `p` with the variance `tau` in each number.
    fn predictions(&self, p: &[f64], tau: f64, rows: impl Iterator<Item = usize>) -> Predictions {
        let (mut made, field) = (Predictions::default(), self.linear.field);
        for row in rows {
            made.p.extend(&p[field.span(row..row + 1)]);
            made.y
                .extend(&self.y[self.channel().output_field().span(row..row + 1)]);
            made.tau.push(tau * field.width() as f64);
        }
        made
    }

    /// The log-likelihood of the held-out measurements, if z's error has the variance `tau`.
    fn evidence(&self, z: &[f64], tau: f64) -> Result<f64> {
        Ok(self
            .predictions(z, tau, self.linear.held.iter().copied())
            .log_evidence(self.channel())?)
    }

    /// The variance of z's error that best explains the held-out measurements, within some decades of
    /// `guess`, and their log-likelihood.
    fn test(&self, z: &[f64], guess: f64) -> Result<(f64, f64)> {
        let mut best = (guess, f64::NEG_INFINITY);
        for step in [4.0f64, 1.2, 1.03] {
            let centre = best.0;
            for tau in (-8..=8).map(|power| centre * step.powi(power)) {
                let evidence = self.evidence(z, tau)?;
                best = if evidence > best.1 {
                    (tau, evidence)
                } else {
                    best
                };
            }
        }
        Ok(best)
    }

    /// Brings the target and the channel up to date, for a denoiser at this σ.
    fn observe(&mut self, iterate: &mut Iterate, deviation: f64) -> Result<()> {
        if let Some(size) = self.size {
            iterate.rescale(size / (energy(&iterate.x) / iterate.x.len() as f64).sqrt());
        }
        // More measurements than unknowns predict each other better than the denoiser does.
        let ([m, n], width) = (self.linear.numbers(), self.linear.field.width());
        let tau =
            deviation * deviation * self.row_energy * (n as f64 / self.y.len() as f64).min(1.0);
        let p = iterate.observe(&self.linear, self.channel(), self.y, tau)?;
        if self.family.is_open() {
            let rows = (0..m / width).step_by((m / width).div_ceil(SUBSAMPLE));

            self.predictions(&p, tau, rows)
                .refit(&mut self.family, 0.0)?;
            let faint = FAINT_BACKGROUND * (energy(self.y) / self.y.len() as f64).sqrt();
            if self.family.learns(Role::Background)
                && self.family.value(Role::Background) < Some(faint)
            {
                self.family = without_background(&self.family)?;
            }
        }
        Ok(())
    }
}

/// Recovers a picture under the reading whose rough picture predicts y best.
pub(crate) fn solve(
    readings: &[Reading<'_>],
    settings: Settings<'_>,
    observer: &mut Observer<'_>,
) -> Result<(Outcome, Signs)> {
    let mut watch = Watch::new(observer, settings);
    let mut best = None::<(Run<'_>, rough::Rough, usize)>;
    for reading in readings {
        let mut run = Run::new(reading)?;
        (watch.field, watch.iterations) = (run.canvas.field, 0);
        let rough = match run.model.is_additive() {
            true => rough::by_ladder(&run, &mut watch)?,
            false => annealing::by_annealing(&mut run, &mut watch)?,
        };
        if best
            .as_ref()
            .is_none_or(|best| rough.evidence > best.1.evidence)
        {
            best = Some((run, rough, watch.iterations));
        }
        if watch.is_stopped {
            break;
        }
    }
    let (run, rough, iterations) = best.expect("there is a reading");
    (watch.field, watch.iterations) = (run.canvas.field, iterations);
    let signs = Signs {
        is_noiseless: rough.is_interpolated,
        is_poor: rough.fault.is_some() || rough.prediction_error > POOR * rough.contrast.powi(2),
    };
    let has_blind_spots = run.model.is_additive() && !run.is_isotropic && !rough.is_white(&run);
    let mut outcome = fine::refine(run, rough, &mut watch)?;
    if has_blind_spots && outcome.is_vouched_for() {
        let reading = readings.iter().find(|own| own.canvas.field == watch.field);
        rehearsal::calibrate(
            &mut outcome,
            reading.expect("the run had a reading"),
            settings,
            observer,
        )?;
    }
    Ok((outcome, signs))
}
