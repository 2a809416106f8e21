use glm_core::Level;
use glm_core::priors::ComplexGaussian;
use glm_core::{Prior, parse_channel, parse_prior};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use sc_design::Coupling;
use se::Theory;

use crate::{assert_close, theory};

const DRAWS: usize = 100_000;

fn circular(rng: &mut Xoshiro256PlusPlus, variance: f64) -> Vec<f64> {
    let mut values = vec![0.0; 2 * DRAWS];
    ComplexGaussian::new(variance)
        .unwrap()
        .sample(rng, &mut values);
    values
}

/// Asserts that the mean of |value|² over complex `values` is within five standard errors.
fn assert_power(values: &[f64], expected: f64, context: &str) {
    let squares = || values.chunks(2).map(|v| v[0] * v[0] + v[1] * v[1]);
    let mean = squares().sum::<f64>() / DRAWS as f64;
    let error = squares()
        .map(|square| (square - mean).powi(2))
        .sum::<f64>()
        .sqrt()
        / DRAWS as f64;
    assert_close(mean, expected, 5.0 * error / expected, context);
}

#[test]
fn gaussian_phase_retrieval_has_its_known_thresholds() {
    for channel in ["phase-retrieval", "magnitude"] {
        let found = theory("complex-gaussian:var=3", channel)
            .thresholds(&Coupling::iid(), 0.0)
            .unwrap();
        assert_close(found.delta_amp.unwrap(), 2.027, 2.5e-4, channel);
        assert_eq!(found.delta_mmse, Some(2.0));
    }
}

#[test]
fn the_linear_gaussian_model_has_the_real_error_and_twice_the_information() {
    let [real, complex] = ["gaussian", "complex-gaussian"].map(|prior| {
        let theory = theory(prior, "linear:noise-var=0.2");
        let potential = theory.potential(0.7).unwrap();
        let mmse = potential.landscape(0.0).unwrap().minimizer;
        (mmse, potential.mutual_information(mmse).unwrap())
    });
    assert_close(complex.0, real.0, 1e-7, "mmse");
    assert_close(complex.1, 2.0 * real.1, 1e-7, "information");
}

#[test]
fn the_radial_integrals_are_means_over_the_plane() {
    let (rng, tau, rho, snr) = (&mut Xoshiro256PlusPlus::seed_from_u64(0), 0.3, 1.5, 4.0);
    let (mut pairs, mut singles) = (vec![0.0; 2 * DRAWS], vec![0.0; DRAWS]);
    for spec in [
        "linear:noise-var=0.1",
        "phase-retrieval",
        "phase-retrieval:noise-var=0.1",
        "magnitude:noise-var=0.1",
    ] {
        let theory = theory("complex-gaussian", spec);
        let (channel, p) = (theory.channel(), circular(rng, rho - tau));
        let z: Vec<_> = p
            .iter()
            .zip(circular(rng, tau))
            .map(|(p, rest)| p + rest)
            .collect();
        let mut y = vec![0.0; DRAWS * channel.output_field().width()];
        channel.sample(rng, &z, &mut y);
        channel
            .scores(&p, &y, Level::Uniform(tau), &mut pairs, &mut singles)
            .unwrap();
        assert_power(&pairs, theory.precision(tau, rho).unwrap(), spec);
    }
    let (theory, mut x) = (
        theory("complex-bernoulli-gaussian:p=0.2,var=2", "linear"),
        vec![0.0; 2 * DRAWS],
    );
    theory.prior().sample(rng, &mut x);
    let r: Vec<_> = x
        .iter()
        .zip(circular(rng, snr))
        .map(|(x, noise)| snr * x + noise)
        .collect();
    theory
        .prior()
        .denoise(&r, Level::Uniform(snr), &mut pairs, &mut singles)
        .unwrap();
    let errors: Vec<_> = pairs
        .iter()
        .zip(x)
        .map(|(estimate, x)| estimate - x)
        .collect();
    assert_power(&errors, theory.mmse(snr).unwrap(), "mmse");
}

#[test]
fn a_real_channel_refuses_a_complex_prior() {
    let made = Theory::new(
        parse_prior("complex-gaussian").unwrap(),
        parse_channel("relu").unwrap(),
    );
    assert!(made.unwrap_err().to_string().contains("complex signal"));
}
