//! Learning inside the iteration, for every solver.

use std::sync::Arc;

use glm_core::learning::{LearnedPrior, Observations, Predictions, PriorFamily, with_noise};
use glm_core::simd::dot;
use glm_core::{Bayes, Channel, Level, Prior, Spec};
use rayon::prelude::*;
use sensing::Tile;

use crate::problem::Problem;
use crate::row::Row;
use crate::{Error, Model, Result};

/// Learning starts from noise with this share of the measurements' power.
const FIRST_NOISE: f64 = 1e-2;
/// It never goes below this share of the start, which is about rounding error.
const LEAST_NOISE: f64 = 1e-28;

/// What a run is learning.
#[derive(Clone, Default)]
pub(crate) struct Learning {
    /// Whether learning waits for x̂ to grow from a random start. Until then r says nothing of the
    /// signal's size, and would teach that there is none.
    is_waiting: bool,
    /// Whether the prior's mirror image could have been learned just as well.
    is_mirrored: bool,
    /// One for each scale; none if the prior is known.
    priors: Vec<LearnedPrior>,
    /// The scale of each unknown in block order, if there are several, and each scale's share.
    scales: Vec<u8>,
    shares: Vec<f64>,
    /// Whether the signal's size is learned, and whether it is held at E|X|² = 1 instead.
    pub learns_scale: bool,
    holds_power: bool,
    /// The least noise, if the noise is learned.
    pub noise_floor: Option<f64>,
}

impl Learning {
    pub fn scale_priors(&self) -> Vec<Spec> {
        let priors = self.priors.iter().filter(|_| !self.scales.is_empty());
        priors.map(|learned| learned.prior().spec()).collect()
    }
}

/// Under a sign-blind channel, x̂ has grown once it has this share of the prior's power.
const GROWN: f64 = 0.05;

impl Problem<'_> {
    /// Whether nothing tells x from −x under a sign-blind channel.
    pub fn is_mirrored(&self, prior: &dyn Prior) -> bool {
        self.learning.is_mirrored || prior.is_symmetric()
    }

    /// Whether entries with this mean of |x̂|² can be learned from.
    pub fn has_grown(&self, energy: f64) -> bool {
        !self.is_sign_blind() || energy > GROWN * self.power()
    }

    /// Ends the wait once the best block has lost half of its error, or has grown and `is_stuck`.
    /// Tells whether it ended just now.
    pub fn stop_waiting(&mut self, mse: f64, energy: f64, is_stuck: bool) -> bool {
        let ends = self.learning.is_waiting
            && self.has_grown(energy)
            && (is_stuck || mse < 0.5 * self.variance);
        self.learning.is_waiting &= !ends;
        ends
    }

    /// Goes back to the first guess, since what was learned from a blow-up is worthless.
    pub fn unlearn(&mut self) {
        if let Some(first) = &self.first_guess {
            (self.estimator, self.learning) = first.clone();
        }
    }

    /// Sets what is to be learned to a first guess from the size of y, and checks y.
    pub fn start_learning(&mut self, model: &Model) -> Result<()> {
        let output = Arc::clone(&self.estimator.output);
        let Some(channel) = output.channel() else {
            return Ok(());
        };
        // The noise of a channel with a density is in the units of y, and any other in those of z.
        let has_density = channel.outputs().density_from.is_some();
        let blind =
            (model.learns_noise || model.priors.is_some()).then(|| self.blind_predictions(None));
        if let Some(blind) = blind.as_ref().filter(|_| has_density) {
            // Zeros have no size, and any small one will do for them.
            let power = match self.y.iter().all(|&value| value == 0.0) {
                true => 1e-30,
                false => dot(self.y, self.y) / self.layout.m() as f64,
            };
            let needs_size =
                model.learns_noise || model.priors.as_ref().is_some_and(PriorFamily::learns_scale);
            if needs_size && !(1e-55..1e55).contains(&power) {
                let size = power.sqrt();
                return Err(Error::Invalid(format!(
                    "y has a size of {size:.1e}, but learning needs one between 1e-27 and 1e27; rescale y, or state every parameter"
                )));
            }
            if model.learns_noise {
                let centred = blind
                    .y
                    .iter()
                    .zip(&blind.p)
                    .map(|(y, p)| (y - p).powi(2))
                    .sum::<f64>()
                    / blind.tau.len() as f64;
                let is_centred = channel.spec().name() == "linear" && centred > 0.0;
                self.start_noise(channel, if is_centred { centred } else { power })?;
            }
        }
        let output = Arc::clone(&self.estimator.output);
        let channel = output.channel().unwrap_or(channel);
        channel.check(self.y)?;
        if let Some((family, blind)) = model.priors.as_ref().zip(blind.as_ref()) {
            self.start_priors(model, family, channel, blind)?;
        }
        if let Some(blind) = blind.filter(|_| model.learns_noise && !has_density) {
            let (mean, variance) = self.estimator.input.start();
            self.start_noise(channel, (variance + mean * mean) * mean_of(&blind.tau))?;
        }
        if model.learns_noise || model.priors.is_some() {
            self.learning.is_waiting = channel.is_symmetric();
            self.first_guess = Some((self.estimator.clone(), self.learning.clone()));
        }
        Ok(())
    }

    fn start_noise(&mut self, channel: &dyn Channel, power: f64) -> Result<()> {
        self.learning.noise_floor = Some((LEAST_NOISE * power).max(1e-58));
        self.estimator.output = Arc::new(Bayes(with_noise(channel, FIRST_NOISE * power)?));
        Ok(())
    }

    fn start_priors(
        &mut self,
        model: &Model,
        family: &PriorFamily,
        channel: &dyn Channel,
        blind: &Predictions,
    ) -> Result<()> {
        // Where the size of y says nothing, the channel's own scale may still set that of z.
        let (spec, unit) = (channel.spec(), mean_of(&blind.tau));
        let own_scale = spec
            .number("gain")
            .map(|gain| 4.0 / (gain * gain))
            .or(spec.number("noise-var").map(|noise| 10.0 * noise));
        let own_scale = own_scale
            .ok()
            .filter(|scale| scale.is_normal())
            .map(|scale| scale / unit);
        let power = blind.best_scale(channel)?.or(own_scale);
        let family = if power.is_some() {
            family.clone()
        } else {
            family.with_fixed_scale()
        };
        let learning = &mut self.learning;
        learning.holds_power = power.is_none() && family.is_general();
        learning.learns_scale = power.is_some() && family.learns_scale();
        learning.is_mirrored = family.is_mirrored();
        learning.shares = vec![1.0];
        if let Some(scales) = model
            .scales
            .as_ref()
            .filter(|scales| scales.iter().any(|&scale| scale > 0))
        {
            if scales.len() != self.layout.n() {
                return Err(Error::Invalid(
                    "the model needs one scale for each unknown".into(),
                ));
            }
            learning.scales = match self.operator.order() {
                Some(order) => order.iter().map(|&index| scales[index as usize]).collect(),
                None => scales.to_vec(),
            };
            learning.shares = vec![0.0; 1 + usize::from(scales.iter().copied().max().unwrap_or(0))];
            scales.iter().for_each(|&scale| {
                learning.shares[usize::from(scale)] += 1.0 / scales.len() as f64
            });
        }
        let families = (0..learning.shares.len()).map(|scale| {
            if scale == 0 {
                family.clone()
            } else {
                family.for_detail()
            }
        });
        let priors = families.map(|family| family.start(power.unwrap_or(1.0), self.layout.delta()));
        learning.priors = priors.collect::<Result<_, _>>()?;
        self.adopt_priors()
    }

    fn adopt_priors(&mut self) -> Result<()> {
        let Learning {
            priors,
            shares,
            holds_power,
            ..
        } = &mut self.learning;
        if *holds_power {
            let power = LearnedPrior::pooled(priors, shares)?.power();
            priors
                .iter_mut()
                .try_for_each(|prior| prior.rescale(power.sqrt().recip()))?;
        }
        self.estimator.input = Arc::new(Bayes(LearnedPrior::pooled(priors, shares)?));
        Ok(())
    }

    /// Applies g_in to a tile of a column block, each entry under the prior of its scale.
    pub fn denoise(&self, block: usize, tile: Tile<'_>, f: Level<'_>) -> glm_core::Result<()> {
        let Learning { priors, scales, .. } = &self.learning;
        if scales.is_empty() {
            return self
                .estimator
                .input
                .denoise(tile.input, f, tile.output, tile.derivative);
        }
        let (scales, field) = (
            &scales[self.layout.columns().range(block)][tile.range()],
            self.field,
        );
        let mut members = vec![Vec::new(); priors.len()];
        (0..)
            .zip(scales)
            .for_each(|(index, &scale)| members[usize::from(scale)].push(index));
        for (members, learned) in members
            .iter()
            .zip(priors)
            .filter(|(members, _)| !members.is_empty())
        {
            let places = members
                .iter()
                .flat_map(|&index| field.span(index..index + 1));
            let r: Vec<f64> = places.clone().map(|place| tile.input[place]).collect();
            let f: Vec<f64> = members.iter().map(|&index| f.at(index)).collect();
            let (mut means, mut variances) = (r.clone(), f.clone());
            learned
                .prior()
                .denoise(&r, Level::PerEntry(&f), &mut means, &mut variances)?;
            places
                .zip(means)
                .for_each(|(place, mean)| tile.output[place] = mean);
            members
                .iter()
                .zip(variances)
                .for_each(|(&index, variance)| tile.derivative[index] = variance);
        }
        Ok(())
    }

    /// Fits the priors to each column block's r and f, and tells whether any changed.
    pub fn learn_priors<'b>(
        &mut self,
        blocks: impl Iterator<Item = (&'b [f64], Level<'b>)>,
    ) -> Result<bool> {
        if self.learning.priors.is_empty() || self.learning.is_waiting {
            return Ok(false);
        }
        let (least_f, width) = (1e-6 / self.power(), self.field.width());
        let Learning { priors, scales, .. } = &mut self.learning;
        let (mut seen, mut scales) = (vec![Observations::default(); priors.len()], scales.iter());
        for (r, f) in blocks {
            for (index, r) in r.chunks_exact(width).enumerate() {
                seen[scales.next().map_or(0, |&scale| scale.into())].push(r, f.at(index), least_f);
            }
        }
        let changes = priors
            .par_iter_mut()
            .zip(&seen)
            .map(|(prior, seen)| prior.refit(seen));
        let has_changed = changes.collect::<Result<Vec<_>, _>>()?.contains(&true);
        if has_changed {
            self.adopt_priors()?;
        }
        Ok(has_changed)
    }

    /// Fits the noise to the rows' predictions, and tells whether it changed.
    pub fn learn_noise(&mut self, rows: &[Row]) -> Result<bool> {
        let Some((floor, channel)) = self
            .learning
            .noise_floor
            .filter(|_| !self.learning.is_waiting)
            .zip(self.estimator.output.channel())
        else {
            return Ok(false);
        };
        let Some(channel) = self.predictions(rows).refit_noise(channel, floor)? else {
            return Ok(false);
        };
        self.estimator.output = Arc::new(Bayes(channel));
        Ok(true)
    }
}

fn mean_of(values: &[f64]) -> f64 {
    crate::vector::sum(values) / values.len() as f64
}
