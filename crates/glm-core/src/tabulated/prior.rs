//! A prior from its log-density and its atoms.

use std::sync::Arc;

use rand::{Rng, RngExt};

use super::pieces::{Density, LogDensity, Pieces, Weighed};
use super::spec_of;
use crate::error::require;
use crate::priors::Mixture;
use crate::special::{log_normal_density, log_sum_exp};
use crate::{Component, Posterior, Prior, Result, Spec};

/// The lowest f times the density's variance. Below it r/f would lose the digits of a mean.
const LEAST_CLARITY: f64 = 1e-13;
/// From the small kinks where the table's pieces meet.
const ROUGHNESS: f64 = 1e-5;

#[derive(Debug)]
struct Tabulated {
    density: Density,
    /// The atoms, and then the density's weight, mean and variance.
    components: Vec<Component>,
    spec: Spec,
    is_symmetric: bool,
}

/// The prior with these `atoms`, each a value and its chance, and the rest of its mass spread by a density,
/// which need not be normalised.
pub fn tabulate_prior(
    log_density: Option<&LogDensity<'_>>,
    atoms: &[(f64, f64)],
) -> Result<Arc<dyn Prior>> {
    let Some(function) = log_density else {
        return crate::parse_prior(
            &Spec::named("discrete")
                .with_list("values", atoms.iter().map(|atom| atom.0).collect())
                .with_list("probs", atoms.iter().map(|atom| atom.1).collect())
                .to_string(),
        );
    };
    let weight = 1.0 - atoms.iter().map(|atom| atom.1).sum::<f64>();
    require(
        weight > 0.0 && atoms.iter().all(|atom| atom.0.is_finite() && atom.1 > 0.0),
        || {
            "each atom needs a chance above 0, and together they must leave some for the density"
                .into()
        },
    )?;
    let density = Density::of(&Pieces::of(function)?)?;
    let [_, mean, variance] = density.moments;
    let parts = atoms.iter().map(|&(mean, weight)| Component {
        weight,
        mean,
        variance: 0.0,
    });
    let components = Vec::from_iter(parts.chain([Component {
        weight,
        mean,
        variance,
    }]));
    // The usual checks of a prior's sizes.
    Mixture::free(&Vec::from_iter(
        components
            .iter()
            .flat_map(|part| [part.weight, part.mean, part.variance]),
    ))?;
    let probes = [0.13, 0.7, 1.1, 2.3].map(|share| share * variance.sqrt());
    let is_symmetric = function(&probes)? == function(&probes.map(|x| -x))?
        && atoms.iter().all(|atom| atoms.contains(&(-atom.0, atom.1)));
    let spec = spec_of(
        density
            .cells
            .fingerprint()
            .chain(atoms.iter().flat_map(|atom| [atom.0, atom.1])),
    );
    Ok(Arc::new(Tabulated {
        density,
        components,
        spec,
        is_symmetric,
    }))
}

impl Tabulated {
    /// For each component, when x is seen as `u` with the variance `tau`: the log-density of that, and the
    /// mean and the variance of x.
    fn parts(&self, u: f64, tau: f64) -> Vec<[f64; 3]> {
        let part = |part: &Component| match part.variance > 0.0 {
            false => [
                part.weight.ln() + log_normal_density(u - part.mean, tau),
                part.mean,
                0.0,
            ],
            true => {
                let Weighed {
                    score,
                    mean,
                    variance,
                } = self.density.cells.weighed(u, tau);
                [
                    part.weight.ln() + score.log_evidence - self.density.moments[0],
                    mean,
                    variance,
                ]
            }
        };
        self.components.iter().map(part).collect()
    }
}

impl Prior for Tabulated {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        let f = f.max(self.least_precision());
        let parts = self.parts(r / f, f.recip());
        let total = log_sum_exp(parts.iter().map(|part| part[0]));
        let expect = |value: &dyn Fn(&[f64; 3]) -> f64| {
            parts
                .iter()
                .map(|part| (part[0] - total).exp() * value(part))
                .sum::<f64>()
        };
        let mean = expect(&|part| part[1]);
        Posterior {
            log_partition: total - log_normal_density(r / f, f.recip()),
            mean,
            variance: expect(&|part| part[2] + (part[1] - mean).powi(2)),
        }
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        x.fill_with(|| {
            let mut left: f64 = rng.random();
            let atom = self.components.iter().find(|part| {
                left -= part.weight;
                left < 0.0
            });
            atom.filter(|part| part.variance == 0.0)
                .map_or_else(|| self.density.draw(rng), |atom| atom.mean)
        });
    }

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn is_symmetric(&self) -> bool {
        self.is_symmetric
    }

    fn components(&self) -> Vec<Component> {
        self.components.clone()
    }

    fn roughness(&self) -> f64 {
        ROUGHNESS
    }

    fn least_precision(&self) -> f64 {
        LEAST_CLARITY / self.density.moments[2]
    }

    fn log_observation_density(&self, u: f64, snr: f64) -> f64 {
        log_sum_exp(self.parts(u, snr.recip()).iter().map(|part| part[0]))
    }
}
