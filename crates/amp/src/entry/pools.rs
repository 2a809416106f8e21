//! Quantitative group testing: pools whose measurement is a count of defective items.

use glm_core::{ChannelFamily, Field};
use ndarray::Array2;
use sc_design::Layout;
use sensing::{Operator, Pools};

use super::engines::ByGamp;
use crate::control::attempts::Engine;
use crate::control::outcome::Outcome;
use crate::control::verdict::Verdict;
use crate::job::{Job, Settings};
use crate::model::Model;
use crate::{Error, Observer, Result};

/// The integer pass starts only from an estimated MSE below this share of Var X. With more doubt
/// than that, many answers could fit every count.
const NEARLY_SOLVED: f64 = 0.05;
const MAX_ROUNDS: usize = 10;

/// The channel that message passing and state evolution see, when the counts of pools on `layout`
/// pass through `family`.
pub fn standard_channel(family: &ChannelFamily, layout: &Layout) -> Result<ChannelFamily> {
    let channel = family.function().channel();
    match (
        channel.filter(|own| own.is_additive() && own.field() == Field::Real),
        family.noise(),
    ) {
        (Some(_), Some(noise)) => Ok(family.with_noise(noise / Pools::gain(layout))?),
        _ => Err(Error::Invalid(
            "pools give counts, so their channel must be `linear` and their prior real".into(),
        )),
    }
}

/// GAMP on the centred pools, from their counts.
pub(super) struct ByPools<'a> {
    pub pools: &'a Pools,
    pub settings: Settings<'a>,
}

impl Engine for ByPools<'_> {
    fn solve(
        &self,
        model: &Model,
        jobs: &[Job<'_>],
        observer: &mut Observer<'_>,
    ) -> Result<Vec<Outcome>> {
        let (centred, layout, settings) =
            (self.pools.centred(), self.pools.layout(), self.settings);
        let standard = model.with_channel(standard_channel(&model.channel, layout)?);
        let ys: Vec<_> = jobs.iter().map(|job| centred.measurements(job.y)).collect();
        let centred_jobs: Vec<_> = jobs
            .iter()
            .zip(&ys)
            .map(|(&job, y)| Job { y, ..job })
            .collect();
        let gamp = ByGamp {
            operator: &centred,
            survey: None,
            settings,
        };
        let mut outcomes = gamp.solve(&standard, &centred_jobs, observer)?;
        for (outcome, job) in outcomes.iter_mut().zip(jobs) {
            outcome.restore_noise(model, Pools::gain(layout))?;
            if outcome.model.channel.noise() == Some(0.0) && !settings.options.plain {
                self.settle(job.y, outcome)?;
            }
        }
        Ok(outcomes)
    }

    fn looks_noiseless(&self, _: &Model, _: &Model, counts: &[f64]) -> bool {
        counts.iter().all(|count| count.fract() == 0.0)
    }
}

impl ByPools<'_> {
    /// Clears the last few errors, which are too sparse for message passing to see as Gaussian
    /// noise. The result is kept only if it fits every count.
    fn settle(&self, counts: &[f64], outcome: &mut Outcome) -> Result<()> {
        let (belief, prior) = (&mut outcome.belief, outcome.model.prior());
        if !prior.is_some_and(|prior| {
            prior.prevalence().is_some() && belief.mse <= NEARLY_SOLVED * prior.variance()
        }) {
            return Ok(());
        }
        let values = Vec::from_iter(
            prior
                .iter()
                .flat_map(|prior| prior.components())
                .map(|part| part.mean),
        );
        let mut x: Vec<f64> = belief
            .estimate
            .iter()
            .map(|chance| chance.round())
            .collect();
        let mut residual = (self.pools as &dyn Operator).forward(&x)?;
        crate::vector::blend(&mut residual, -1.0, counts, 1.0);
        for _ in 0..MAX_ROUNDS {
            if residual.iter().all(|&value| value == 0.0) {
                belief.variances.fill(0.0);
                belief.chances = Some(Array2::from_shape_fn((x.len(), 2), |(item, part)| {
                    f64::from(x[item] == values[part])
                }));
                (belief.estimate, belief.mse, outcome.verdict) = (x, 0.0, Verdict::VOUCHED);
                break;
            }
            for (item, joined) in self.pools.items() {
                let change = 1.0 - 2.0 * x[item];
                let gains = joined
                    .clone()
                    .map(|pool| 2.0 * change * residual[pool] - 1.0);
                if gains.sum::<f64>() > 0.0 {
                    x[item] += change;
                    joined.for_each(|pool| residual[pool] -= change);
                }
            }
        }
        Ok(())
    }
}
