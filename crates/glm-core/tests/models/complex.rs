//! For a function g of |r| alone, ∂/∂r̄ is g′/2 on the real axis, and ∂/∂r of a radial field v
//! is (v′ + v/r)/2.

use glm_core::{Field, Level, parse_channel_in, parse_prior};
use num_complex::Complex64;
use proptest::prelude::*;
use proptest::sample::select;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{close, derivative, seeded};

const PRIORS: &[&str] = &["complex-gaussian:var=2", "complex-bernoulli-gaussian:p=0.1"];
const CHANNELS: &[&str] = &["phase-retrieval", "magnitude", "linear"];

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn priors_meet_their_identities_and_turn_with_r(
        spec in select(PRIORS), log_f in -14.0..14.0f64, sigmas in 0.01..1000.0f64, shrink in 0..4, angle in -3.0..3.0f64,
    ) {
        let (prior, f) = (parse_prior(spec).unwrap(), 10f64.powf(log_f));
        let (r, unit) = (sigmas * 0.1f64.powi(shrink) * f.sqrt(), (1.0 + f).sqrt());
        let one = prior.posterior(r, f);
        let mean = 0.5 * derivative(|r| prior.posterior(r, f).log_partition, r, 1e-3 * unit);
        let variance = 0.5 * (derivative(|r| prior.posterior(r, f).mean, r, 1e-3 * unit) + one.mean / r);
        prop_assert!(close(one.mean, mean, 1e-7, unit.recip()) && close(one.variance, variance, 1e-7, unit.powi(-2)));
        let (mut mean, mut variance) = ([0.0; 2], [0.0]);
        let turned = [Complex64::from_polar(r, angle)];
        prior.denoise(bytemuck::cast_slice(&turned), Level::Uniform(f), &mut mean, &mut variance).unwrap();
        let mean = Complex64::new(mean[0], mean[1]) * Complex64::cis(-angle);
        prop_assert!((mean - one.mean).norm() <= 1e-9 * one.mean && close(one.variance, variance[0], 1e-9, 0.0));
    }

    #[test]
    fn channels_meet_their_identities_and_turn_with_p(
        name in select(CHANNELS), log_noise in prop::option::of(-14.0..14.0f64), log_tau in -14.0..14.0f64,
        size in 0.01..3.0f64, sigmas in -1000.0..1000.0f64, shrink in 0..4, angle in -3.0..3.0f64, seed: u64,
    ) {
        let (noise, tau) = (log_noise.map_or(0.0, |n| 10f64.powf(n)), 10f64.powf(log_tau));
        let channel = parse_channel_in(&format!("{name}:noise-var={noise}"), Field::Complex).unwrap();
        let sigmas = sigmas * 0.1f64.powi(shrink);
        let p = (size + sigmas * tau.sqrt()).abs();
        let mut y = vec![0.0; channel.output_field().width()];
        channel.sample(&mut Xoshiro256PlusPlus::seed_from_u64(seed), &[size, 0.0], &mut y);
        let (turned, mut s, mut slope) = ([Complex64::from_polar(p, angle)], [0.0; 2], [0.0]);
        channel.scores(bytemuck::cast_slice(&turned), &y, Level::Uniform(tau), &mut s, &mut slope).unwrap();
        let s = Complex64::new(s[0], s[1]);
        if name == "linear" {
            let expected = (Complex64::new(y[0], y[1]) - turned[0]) / (tau + noise);
            prop_assert!((s - expected).norm() <= 1e-12 * s.norm() && close(slope[0] * (tau + noise), 1.0, 1e-12, 0.0));
            return Ok(());
        }
        let one = channel.score(p, y[0], tau);
        prop_assert!(one.log_evidence.is_finite() && one.slope * tau <= 1.001, "{one:?}");
        prop_assert!((s * Complex64::cis(-angle) - one.s).norm() <= 1e-6 * (one.s.abs() + tau.sqrt().recip()));
        prop_assert!(close(one.slope, slope[0], 1e-6, tau.recip()));
        if log_tau.abs() < 6.0 && sigmas.abs() < 6.0 && log_noise.is_none_or(|n| n.abs() < 6.0) {
            let step = 1e-3 * tau.sqrt();
            let s = 0.5 * derivative(|p| channel.score(p, y[0], tau).log_evidence, p, step);
            let slope = -0.5 * (derivative(|p| channel.score(p, y[0], tau).s, p, step) + one.s / p);
            prop_assert!(close(one.s, s, 1e-6, tau.sqrt().recip()), "{one:?} {s}");
            prop_assert!(close(one.slope, slope, 1e-6, tau.recip()), "{one:?} {slope}");
        }
    }
}

#[test]
fn a_channel_with_no_complex_form_says_so() {
    let message = parse_channel_in("relu", Field::Complex)
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("does not take a complex signal"),
        "{message}"
    );
}
