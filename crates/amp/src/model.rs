use std::sync::Arc;

use glm_core::{
    Channel, ChannelFamily, Denoiser, Field, Level, OutputStep, Outputs, Prior, PriorFamily,
};
use sensing::Tile;

use crate::Result;

/// What a run assumes, with the values that it has learned so far.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    /// One for each scale of a basis, from the coarsest, or else just one.
    pub priors: Vec<PriorFamily>,
    /// The scale of each unknown in block order, if there are several.
    pub scales: Arc<[u8]>,
    /// The share of the unknowns in each scale.
    pub shares: Vec<f64>,
    /// g_in; with several scales, that of the priors' mixture.
    pub input: Arc<dyn Denoiser>,
    pub channel: ChannelFamily,
    /// Whether the prior's mirror image could have been learned just as well.
    pub may_be_mirrored: bool,
    /// Whether the signal is real, but is carried as complex values through a complex matrix.
    pub is_on_real_axis: bool,
    /// Whether the user gave no prior.
    pub is_general: bool,
    /// Whether this stands in for the user's model, to give the best linear estimate.
    pub is_fallback: bool,
    /// Whether a run's evidence is measured even if it is vouched for, to compare it with another's.
    pub needs_evidence: bool,
}

impl Model {
    pub fn new(prior: PriorFamily, channel: ChannelFamily) -> Self {
        Self {
            input: Arc::clone(prior.function()),
            may_be_mirrored: prior.is_mirrored(),
            priors: vec![prior],
            scales: Arc::default(),
            shares: vec![1.0],
            is_general: false,
            is_on_real_axis: false,
            is_fallback: false,
            needs_evidence: false,
            channel,
        }
    }

    /// The model in which each of these scales but the coarsest learns its own `detail`.
    pub fn with_scales(mut self, scales: Vec<u8>, detail: &PriorFamily) -> Self {
        let count = 1 + usize::from(scales.iter().copied().max().unwrap_or(0));
        if count > 1 {
            self.priors.resize(count, detail.clone());
            self.shares = vec![0.0; count];
            for &scale in &scales {
                self.shares[usize::from(scale)] += 1.0 / scales.len() as f64;
            }
            self.scales = scales.into();
        }
        self
    }

    /// The model with its scales in an operator's `order`.
    pub fn in_order(mut self, order: Option<&[u32]>) -> Self {
        if let Some(order) = order.filter(|_| !self.scales.is_empty()) {
            self.scales = order
                .iter()
                .map(|&index| self.scales[index as usize])
                .collect();
        }
        self
    }

    /// The model with another channel.
    pub fn with_channel(&self, channel: ChannelFamily) -> Self {
        Self {
            channel,
            ..self.clone()
        }
    }

    /// Brings g_in up to date after a change of the priors.
    pub fn adopt_priors(&mut self) -> Result<()> {
        self.input = PriorFamily::pooled(&self.priors, &self.shares)?;
        Ok(())
    }

    /// The scale of the unknown at this place in block order.
    pub fn scale(&self, place: usize) -> usize {
        self.scales.get(place).map_or(0, |&scale| scale.into())
    }

    pub fn prior(&self) -> Option<&dyn Prior> {
        self.input.prior()
    }

    pub fn output(&self) -> &dyn OutputStep {
        &**self.channel.function()
    }

    pub fn channel(&self) -> Option<&dyn Channel> {
        self.output().channel()
    }

    /// The prior and the channel, if both functions are Bayes ones.
    pub fn bayes(&self) -> Option<(&dyn Prior, &dyn Channel)> {
        self.prior().zip(self.channel())
    }

    /// The field in which a run holds a signal of `field`.
    pub fn field_of_run(&self, field: Field) -> Field {
        if self.is_on_real_axis {
            Field::Complex
        } else {
            field
        }
    }

    /// An entry's r and f, as its prior takes them. A complex weight is exp(2·Re r̄x − f·|x|²).
    pub fn for_prior(&self, r: &[f64], f: f64) -> ([f64; 2], f64) {
        match self.is_on_real_axis {
            true => ([2.0 * r[0], 0.0], 2.0 * f),
            false => ([r[0], r.get(1).copied().unwrap_or(0.0)], f),
        }
    }

    /// Whether y is real or complex, for z of `field`.
    pub fn output_field(&self, field: Field) -> Field {
        self.channel().map_or(field, Channel::output_field)
    }

    /// Whether y is blind to the sign of x.
    pub fn is_sign_blind(&self) -> bool {
        self.channel().is_some_and(Channel::is_symmetric)
    }

    /// Whether y is z plus Gaussian noise.
    pub fn is_additive(&self) -> bool {
        self.channel().is_some_and(Channel::is_additive)
    }

    /// Whether each y is +1 or −1.
    pub fn gives_signs(&self) -> bool {
        self.channel()
            .is_some_and(|own| own.outputs() == Outputs::only(vec![-1.0, 1.0]))
    }

    /// Whether the prior cannot tell x from −x.
    pub fn is_mirrored(&self) -> bool {
        self.may_be_mirrored || self.prior().is_some_and(Prior::is_symmetric)
    }

    /// Applies g_in to a tile of the block that begins at `offset`, each entry under the prior of
    /// its scale.
    pub fn denoise(&self, offset: usize, tile: Tile<'_>, f: Level<'_>) -> glm_core::Result<()> {
        if self.is_on_real_axis && tile.field == Field::Complex {
            let entries = tile
                .input
                .chunks(2)
                .enumerate()
                .map(|(index, r)| self.for_prior(r, f.at(index)));
            let (mut r, f): (Vec<_>, Vec<_>) = entries.map(|(r, f)| (r[0], f)).unzip();
            let mut means = r.clone();
            let real = Tile {
                field: Field::Real,
                input: &mut r,
                output: &mut means,
                ..tile
            };
            self.denoise(offset, real, Level::PerEntry(&f))?;
            (tile.output.as_chunks_mut().0.iter_mut().zip(means))
                .for_each(|(x, mean)| *x = [mean, 0.0]);
            return Ok(());
        }
        if self.scales.is_empty() {
            return (self.input).denoise(tile.input, f, tile.output, tile.derivative);
        }
        let (mut members, field) = (vec![Vec::new(); self.priors.len()], tile.field);
        for (index, place) in tile.range().enumerate() {
            members[self.scale(offset + place)].push(index);
        }
        for (members, prior) in members.iter().zip(&self.priors) {
            let places = members
                .iter()
                .flat_map(|&index| field.span(index..index + 1));
            let r: Vec<f64> = places.clone().map(|place| tile.input[place]).collect();
            let f: Vec<f64> = members.iter().map(|&index| f.at(index)).collect();
            let (mut means, mut variances) = (r.clone(), f.clone());
            (prior.function()).denoise(&r, Level::PerEntry(&f), &mut means, &mut variances)?;
            places
                .zip(means)
                .for_each(|(place, mean)| tile.output[place] = mean);
            for (&index, variance) in members.iter().zip(variances) {
                tile.derivative[index] = variance;
            }
        }
        Ok(())
    }
}
