use super::ascent::{LEAST_GAIN, climb};
use crate::simd::{dot, sum};
use crate::{Channel, ChannelFamily, Level, OutputStep, Result, Role};

/// Measurements, each with a prediction Z ~ N(p, τ) that was made without it.
#[derive(Clone, Debug, Default)]
pub struct Predictions {
    /// The means, one or two numbers each.
    pub p: Vec<f64>,
    /// The variances.
    pub tau: Vec<f64>,
    /// The measurements, one or two numbers each.
    pub y: Vec<f64>,
}

impl Predictions {
    /// s and the slope of each measurement.
    pub fn scores(&self, channel: &dyn Channel) -> Result<(Vec<f64>, Vec<f64>)> {
        let (mut s, mut slopes) = (self.p.clone(), self.tau.clone());
        channel.scores(
            &self.p,
            &self.y,
            Level::PerEntry(&self.tau),
            &mut s,
            &mut slopes,
        )?;
        Ok((s, slopes))
    }

    /// |s|² and the slope.
    fn powers(&self, channel: &dyn Channel) -> Result<(Vec<f64>, Vec<f64>)> {
        let (s, slopes) = self.scores(channel)?;
        let powers = s
            .chunks(channel.field().width())
            .map(|s| s.iter().map(|part| part * part).sum());
        Ok((powers.collect(), slopes))
    }

    /// ln P(y | p, τ) of each measurement, up to a constant.
    pub fn log_evidences(&self, channel: &dyn Channel) -> Result<Vec<f64>> {
        channel.log_evidences(&self.p, &self.y, &self.tau)
    }

    /// Their sum; −∞ where that is not a number.
    pub fn log_evidence(&self, channel: &dyn Channel) -> Result<f64> {
        Ok(sum(&self.log_evidences(channel)?).max(f64::NEG_INFINITY))
    }

    /// The factor on every τ that fits y best, to about a tenth; `None` if y cannot tell.
    pub fn best_scale(&self, channel: &dyn Channel) -> Result<Option<f64>> {
        let unit = self.tau.len() as f64 / sum(&self.tau);
        // Of those that fit about equally, as when noise hides the signal, the largest.
        let search = |count: usize, exponents: Vec<f64>| -> Result<Option<f64>> {
            let mut trial = self.thinned(count);
            let (taus, mut fits) = (trial.tau.clone(), Vec::new());
            for &exponent in &exponents {
                let factor = unit * 10f64.powf(exponent);
                trial
                    .tau
                    .iter_mut()
                    .zip(&taus)
                    .for_each(|(tau, plain)| *tau = plain * factor);
                fits.push(trial.log_evidence(channel)?);
            }
            let best = fits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let found = fits.iter().rposition(|&fit| fit >= best - 0.1);
            Ok(found
                .filter(|&index| index + 1 < fits.len())
                .map(|index| exponents[index]))
        };
        let grid = |centre: f64, step: f64, reach: i32| {
            (-reach..=reach)
                .map(|k| centre + step * f64::from(k))
                .collect()
        };
        let Some(mut exponent) = search(48, grid(0.0, 4.0, 30))? else {
            return Ok(None);
        };
        // Only a sign-blind channel has to start from an accurate size.
        let grids = [(256, 0.5, 12), (2048, 0.1, 6), (1 << 14, 0.015, 5)];
        for &(count, step, reach) in &grids[..2 + usize::from(channel.is_symmetric())] {
            exponent = search(count, grid(exponent, step, reach))?.unwrap_or(exponent);
        }
        Ok(Some(unit * 10f64.powf(exponent)))
    }

    /// The real measurements at these places.
    pub fn picked(&self, places: &[usize]) -> Self {
        let pick = |values: &[f64]| places.iter().map(|&place| values[place]).collect();
        Self {
            p: pick(&self.p),
            tau: pick(&self.tau),
            y: pick(&self.y),
        }
    }

    /// At most `count` of the measurements, evenly spaced.
    pub fn thinned(&self, count: usize) -> Self {
        let pick = |values: &[f64]| {
            let entries = values.chunks(values.len() / self.tau.len());
            entries
                .step_by(self.tau.len().div_ceil(count))
                .flatten()
                .copied()
                .collect()
        };
        Self {
            p: pick(&self.p),
            tau: pick(&self.tau),
            y: pick(&self.y),
        }
    }

    /// Moves each learned parameter of `family` towards its likeliest value, with a noise of at
    /// least `floor`. Tells whether any moved.
    pub fn refit(&self, family: &mut ChannelFamily, floor: f64) -> Result<bool> {
        self.refit_if(family, floor, |_| true)
    }

    /// The same for the parameters whose roles are picked.
    pub fn refit_if(
        &self,
        family: &mut ChannelFamily,
        floor: f64,
        picks: impl Fn(Role) -> bool,
    ) -> Result<bool> {
        /// Each trial of a value scores this many measurements, one at a time.
        const SUBSAMPLE: usize = 2048;
        let mut has_moved = false;
        for (index, parameter) in family.learned().into_iter().filter(|own| picks(own.1.role)) {
            let (role, value) = (parameter.role, parameter.value);
            let Some(channel) = family.function().channel() else {
                break;
            };
            let stepped =
                |next: Option<f64>| next.map(|next| family.with_value(role, next)).transpose();
            let next = match role {
                Role::Intercept => stepped(self.likelier_intercept(channel, value)?)?,
                Role::Noise if channel.scale_free_noise().is_some() => {
                    stepped(self.likelier_noise(channel, value, floor)?)?
                }
                _ => {
                    let some = self.thinned(SUBSAMPLE);
                    let fit = |step: &(dyn OutputStep + 'static)| {
                        step.channel().map_or(Ok(0.0), |own| some.log_evidence(own))
                    };
                    climb(
                        family,
                        index,
                        if role == Role::Noise { floor } else { f64::MIN },
                        fit,
                    )?
                }
            };
            has_moved |= next.map(|next| *family = next).is_some();
        }
        Ok(has_moved)
    }

    /// A step of Newton's method, with no curvature counted as negative.
    fn likelier_intercept(&self, channel: &dyn Channel, intercept: f64) -> Result<Option<f64>> {
        /// An intercept moves every prediction, so it is held far closer than its own deviation.
        const LEAST_STEP: f64 = 0.02;
        let (s, slopes) = self.scores(channel)?;
        let information: f64 = slopes.iter().map(|slope| slope.abs()).sum();
        // Far out in a tail there is next to no curvature, and a whole step would overshoot.
        let reach = 3.0 * (sum(&self.tau) / self.tau.len() as f64 + channel.blur()).sqrt();
        let step = (sum(&s) / information).max(-reach).min(reach);
        Ok((step.abs() * information.sqrt() > LEAST_STEP).then_some(intercept + step))
    }

    /// A step of Fisher's scoring for noise that acts as a wider τ would; `None` if little would be
    /// gained.
    fn likelier_noise(&self, channel: &dyn Channel, noise: f64, floor: f64) -> Result<Option<f64>> {
        let (powers, slopes) = self.powers(channel)?;
        // The log-likelihood's derivative in the noise, and its curvature, in units of the noise.
        let unit = 0.5 * channel.field().width() as f64 * noise;
        let gradient = unit * (sum(&powers) - sum(&slopes));
        let information = unit * noise * dot(&slopes, &slopes);
        // Signs and bins say little of the noise, and a long step would overshoot.
        let reach = channel.outputs().density_from.map_or(3.0, |_| 1e6);
        let step = (gradient / information).max((floor / noise - 1.0).clamp(-0.9, 0.0));
        let gain = step * (gradient - 0.5 * step * information);
        Ok((gain > LEAST_GAIN).then(|| noise * (1.0 + step.min(reach))))
    }
}
