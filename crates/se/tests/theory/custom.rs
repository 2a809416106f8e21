//! Models from outside, with no closed form and none of the optional methods.

use std::sync::Arc;

use glm_core::rand::{Rng, RngExt};
use glm_core::special::{log_normal_cdf, log_normal_density};
use glm_core::{Channel, Component, Outputs, Posterior, Prior, Score, parse_channel, parse_prior};
use sc_design::Coupling;
use se::{Error, Limits, Theory};

use crate::{assert_close, theory};

/// A built-in model that shows only what a user must write.
#[derive(Debug)]
struct Bare<T: ?Sized>(Arc<T>);

impl Prior for Bare<dyn Prior> {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        self.0.posterior(r, f)
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        self.0.sample(rng, x);
    }

    fn components(&self) -> Vec<Component> {
        self.0.components()
    }
}

impl Channel for Bare<dyn Channel> {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        self.0.score(p, y, tau)
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        self.0.sample(rng, z, y);
    }

    fn outputs(&self) -> Outputs {
        self.0.outputs()
    }
}

#[test]
fn bare_models_have_the_thresholds_of_the_built_in_ones() {
    for (prior, channel) in [
        ("bernoulli-gaussian:p=0.1", "linear:noise-var=0.0001"),
        ("two-point:p=0.5", "sign"),
    ] {
        let bare_prior = Arc::new(Bare(parse_prior(prior).unwrap()));
        let bare =
            Theory::new(bare_prior, Arc::new(Bare(parse_channel(channel).unwrap()))).unwrap();
        let [found, expected] = [bare, theory(prior, channel)]
            .map(|theory| theory.thresholds(&Coupling::iid(), 0.0).unwrap());
        assert_close(
            found.delta_amp.unwrap(),
            expected.delta_amp.unwrap(),
            1e-7,
            channel,
        );
        assert_close(
            found.delta_mmse.unwrap(),
            expected.delta_mmse.unwrap(),
            1e-6,
            channel,
        );
    }
}

/// The density exp(−|x|)/2.
#[derive(Debug)]
struct Laplace;

impl Prior for Laplace {
    fn posterior(&self, r: f64, f: f64) -> Posterior {
        // The mass and two moments of exp(−rate·x − fx²/2) on x > 0, from a continued fraction
        // where the Gaussian form cancels.
        let half = |rate: f64| {
            if rate > 4.0 * f.sqrt() {
                let next = (2..80)
                    .rev()
                    .fold(0.0, |tail, k| f64::from(k) / (rate + f * tail));
                let mean = (rate + f * next).recip();
                return (-(rate + f * mean).ln(), mean, mean * (next - mean));
            }
            let u = -rate / f.sqrt();
            let (hazard, narrowing) = glm_core::special::hazard(-u);
            let log_mass = log_normal_cdf(u) - log_normal_density(u, 1.0) - 0.5 * f.ln();
            (log_mass, (u + hazard) / f.sqrt(), (1.0 - narrowing) / f)
        };
        let (up, down) = (half(1.0 - r), half(1.0 + r));
        let (rise, fall) = glm_core::special::shares(up.0 - down.0, 1.0, 1.0);
        Posterior {
            log_partition: up.0.max(down.0) - (2.0 * rise.max(fall)).ln(),
            mean: rise * up.1 - fall * down.1,
            variance: rise * up.2 + fall * down.2 + rise * fall * (up.1 + down.1).powi(2),
        }
    }

    fn sample(&self, rng: &mut dyn Rng, x: &mut [f64]) {
        x.fill_with(|| (rng.random::<f64>() / rng.random::<f64>()).ln());
    }
}

#[test]
fn a_laplace_prior_needs_only_its_posterior() {
    let theory = Theory::new(Arc::new(Laplace), parse_channel("linear").unwrap()).unwrap();
    for snr in [0.01, 1.0, 100.0] {
        let error = |u: f64| {
            Laplace.log_observation_density(u, snr).exp() * Laplace.posterior(snr * u, snr).variance
        };
        let piece =
            |k| quadrature::integrate(error, f64::from(k), f64::from(k + 1), 1e-14).integral;
        assert_close(
            theory.mmse(snr).unwrap(),
            2.0 * (0..120).map(piece).sum::<f64>(),
            1e-8,
            snr,
        );
    }
    // With no atoms, exact recovery takes as many measurements as unknowns.
    let thresholds = theory.thresholds(&Coupling::iid(), 0.0).unwrap();
    assert_close(thresholds.delta_amp.unwrap(), 1.0, 1e-6, "delta_amp");
    assert_eq!(
        theory
            .evolve(&Coupling::iid(), 1.1, &Limits::default())
            .unwrap()
            .mse,
        0.0
    );
}

/// The sign of z − `level`, with a likelihood that is too large by `log_excess`.
#[derive(Debug)]
struct Comparator {
    level: f64,
    log_excess: f64,
    sign: Arc<dyn Channel>,
}

impl Channel for Comparator {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        let mut score = self.sign.score(p - self.level, y, tau);
        score.log_evidence += self.log_excess;
        score
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        let shifted: Vec<f64> = z.iter().map(|z| z - self.level).collect();
        self.sign.sample(rng, &shifted, y);
    }

    fn outputs(&self) -> Outputs {
        self.sign.outputs()
    }
}

fn comparator(level: f64, log_excess: f64) -> se::Result<Theory> {
    let sign = parse_channel("sign").unwrap();
    Theory::new(
        parse_prior("gaussian").unwrap(),
        Arc::new(Comparator {
            level,
            log_excess,
            sign,
        }),
    )
}

#[test]
fn a_narrow_bin_edge_away_from_zero_is_found() {
    let (shifted, centred) = (comparator(0.7, 0.0).unwrap(), theory("gaussian", "sign"));
    for tau in [1e-10, 1e-20] {
        // Only P near the edge counts, so F is in proportion to P's density there.
        let expected = centred.precision(tau, 1.0).unwrap() * (-0.5 * 0.49f64).exp();
        assert_close(shifted.precision(tau, 1.0).unwrap(), expected, 1e-6, tau);
    }
}

#[test]
fn a_likelihood_that_does_not_sum_to_one_is_an_error() {
    let error = comparator(0.0, 0.01).unwrap_err();
    assert!(
        matches!(error, Error::Inaccurate { .. }) && error.to_string().contains("sum to 1.01"),
        "{error}"
    );
}
