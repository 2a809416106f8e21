use std::fmt::Debug;
use std::sync::Arc;

use rand::Rng;

use crate::special::log_normal_density;
use crate::{Complex64, Field, Level, Parameter, Result, Spec, Values};

/// The law of X under the weight P(x)·exp(rx − fx²/2).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Posterior {
    /// ln ∫ P(x)·exp(rx − fx²/2) dx.
    pub log_partition: f64,
    /// The mean, which is the first derivative of `log_partition` in r.
    pub mean: f64,
    /// The variance, which is the second derivative.
    pub variance: f64,
}

/// One Gaussian of a mixture. Variance 0 makes it an atom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Component {
    /// Its probability.
    pub weight: f64,
    /// Its mean.
    pub mean: f64,
    /// Its variance.
    pub variance: f64,
}

impl Component {
    /// Whether it is an atom at 0.
    pub fn is_zero(&self) -> bool {
        [self.mean, self.variance] == [0.0; 2]
    }

    /// The logarithm of its mass under the weight of `r` and `f` > 0, up to a term that all share.
    /// A complex `r` is given by its modulus.
    pub fn log_mass(self, field: Field, r: f64, f: f64) -> f64 {
        let (offset, variance) = (r / f - self.mean, self.variance + f.recip());
        self.weight.ln() - 0.5 * field.width() as f64 * (offset * offset / variance + variance.ln())
    }
}

/// How a prior is more than a law for one real entry, or for the modulus of a complex one.
#[derive(Clone, Debug)]
pub enum Structure {
    /// It is no more.
    Entries,
    /// In each run of this many entries, exactly one is not 0.
    Sections(usize),
    /// Each run of this many entries is 0 as a whole, or not at all. They are one row of a table of signals.
    Joint(usize),
    /// The real and the imaginary part, times √2, each have this law.
    Parts(Arc<dyn Prior>),
    /// This many points lie evenly around the unit circle.
    Ring(usize),
}

/// The law of one entry of the signal.
///
/// Only [`posterior`](Self::posterior) and [`sample`](Self::sample) are required. A prior with
/// atoms or a symmetry should say so too; the other methods are there for speed and accuracy.
pub trait Prior: Debug + Send + Sync {
    /// The posterior at field `r` and precision `f`.
    fn posterior(&self, r: f64, f: f64) -> Posterior;

    /// Fills `x` with independent draws.
    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]);

    /// The name and every parameter.
    fn spec(&self) -> Spec {
        Spec::named("custom")
    }

    /// The parameters that can be learned.
    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    /// The prior with other `values` of its [`parameters`](Self::parameters), in their order.
    fn with_parameters(&self, _values: &[f64]) -> Result<Arc<dyn Prior>> {
        Err(self.spec().error("its parameters cannot be changed"))
    }

    /// Whether X is real or complex.
    fn field(&self) -> Field {
        Field::Real
    }

    /// E X.
    fn mean(&self) -> f64 {
        self.posterior(0.0, 0.0).mean
    }

    /// Var X.
    fn variance(&self) -> f64 {
        self.posterior(0.0, 0.0).variance
    }

    /// E|X|².
    fn power(&self) -> f64 {
        self.variance() + self.mean().powi(2)
    }

    /// How the entries hang together. The scalar methods describe one of them on its own.
    fn structure(&self) -> Structure {
        Structure::Entries
    }

    /// The values that a complex X takes, each as likely as any other; none if it has a density.
    fn symbols(&self) -> &[Complex64] {
        &[]
    }

    /// For a prior on groups, each entry's chance of not being 0. A complex `r` is given by its modulus.
    fn activities(&self, _r: &[f64], _f: &[f64]) -> Option<Vec<f64>> {
        None
    }

    /// Whether −X has the law of X.
    fn is_symmetric(&self) -> bool {
        false
    }

    /// Where the mass lies: every atom exactly, and each bump of the density roughly.
    fn components(&self) -> Vec<Component> {
        vec![Component {
            weight: 1.0,
            mean: self.mean(),
            variance: self.variance(),
        }]
    }

    /// The component that stands for no effect: an atom at 0, or a spike about it.
    fn null_component(&self) -> Option<usize> {
        self.components().iter().position(Component::is_zero)
    }

    /// Whether [`components`](Self::components) is the exact law, which the sampler needs.
    fn is_mixture(&self) -> bool {
        false
    }

    /// The weight d of the part that has a density.
    fn continuous_weight(&self) -> f64 {
        let continuous = self.components().into_iter().filter(|c| c.variance > 0.0);
        continuous.fold(0.0, |total, component| total + component.weight)
    }

    /// The relative error of [`posterior`](Self::posterior) beyond rounding, which the theory then allows for.
    fn roughness(&self) -> f64 {
        0.0
    }

    /// The lowest f to pass to [`posterior`](Self::posterior).
    ///
    /// The solver's f is often negative at first, which makes a Gaussian tail improper.
    fn least_precision(&self) -> f64 {
        0.0
    }

    /// The logarithm of the density of X + N(0, 1/`snr`) at `u`.
    ///
    /// The default loses about snr·u²·1e-16 to cancellation.
    fn log_observation_density(&self, u: f64, snr: f64) -> f64 {
        self.posterior(snr * u, snr).log_partition + log_normal_density(u, snr.recip())
    }

    /// Posterior means and variances of many entries.
    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        mean: &mut [f64],
        variance: &mut [f64],
    ) -> Result<()> {
        for (index, &r) in r.iter().enumerate() {
            let posterior = self.posterior(r, f.at(index));
            (mean[index], variance[index]) = (posterior.mean, posterior.variance);
        }
        Ok(())
    }
}

impl dyn Prior + '_ {
    /// The chance of 1, if X is 0 or 1.
    pub fn prevalence(&self) -> Option<f64> {
        let is_binary = |part: &Component| part.variance == 0.0 && [0.0, 1.0].contains(&part.mean);
        (self.field() == Field::Real
            && self.group() == 1
            && self.components().iter().all(is_binary))
        .then(|| self.mean())
    }

    /// The consecutive entries that are drawn and estimated together.
    pub fn group(&self) -> usize {
        match self.structure() {
            Structure::Sections(size) | Structure::Joint(size) => size,
            _ => 1,
        }
    }

    /// The bits in each entry, if X is discrete.
    pub fn entropy(&self) -> Option<f64> {
        let bits = |part: Component| {
            if part.weight > 0.0 {
                -part.weight * part.weight.log2()
            } else {
                0.0
            }
        };
        match self.structure() {
            Structure::Sections(size) => Some((size as f64).log2() / size as f64),
            _ if !self.symbols().is_empty() => Some((self.symbols().len() as f64).log2()),
            _ => (self.continuous_weight() == 0.0)
                .then(|| self.components().into_iter().map(bits).sum()),
        }
    }

    /// The wrong entries or sections of `estimate`, each taken to its nearest value, if X is discrete.
    pub fn errors(&self, estimate: &Values<'_>, x: &Values<'_>) -> Option<usize> {
        self.entropy()?;
        if let Structure::Sections(size) = self.structure() {
            let (estimate, x) = (estimate.numbers(), x.numbers());
            let is_wrong = |(own, x): &(&[f64], &[f64])| {
                let place = x.iter().position(|&value| value != 0.0).unwrap_or(0);
                own.iter().filter(|&&value| value >= own[place]).count() > 1
            };
            return Some(
                estimate
                    .chunks(size)
                    .zip(x.chunks(size))
                    .filter(is_wrong)
                    .count(),
            );
        }
        let atoms = self
            .components()
            .into_iter()
            .filter(|part| part.variance == 0.0 && part.weight > 0.0);
        let values = Vec::from_iter(
            atoms
                .map(|part| Complex64::from(part.mean))
                .chain(self.symbols().iter().copied()),
        );
        let is_wrong = |own: Complex64, x: Complex64| {
            let distance = (own - x).norm_sqr();
            (values.iter()).fold(false, |any, value| {
                any | ((own - value).norm_sqr() < distance)
            })
        };
        Some(match (estimate, x) {
            (Values::Real(estimate), Values::Real(x)) => (estimate.iter().zip(x))
                .filter(|&(own, x)| is_wrong(own.into(), x.into()))
                .count(),
            _ => (estimate.complex().into_iter().zip(x.complex()))
                .filter(|&(own, x)| is_wrong(own, x))
                .count(),
        })
    }

    /// Draws a signal of `n` entries.
    pub fn draw(&self, rng: &mut dyn Rng, n: usize) -> Values<'static> {
        let mut x = vec![0.0; n * self.field().width()];
        self.sample(rng, &mut x);
        Values::vector(self.field(), x)
    }
}
