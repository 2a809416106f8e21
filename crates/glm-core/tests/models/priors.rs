use glm_core::{Denoiser, Level, SoftThreshold, parse_prior};
use proptest::prelude::*;
use proptest::sample::select;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{close, derivative, seeded};

const PRIORS: &[&str] = &[
    "two-point:p=0.6",
    "two-point:p=0.5",
    "three-point:p=0.5",
    "bernoulli:p=0.02",
    "discrete:values=-1/0/2,probs=0.2/0.5/0.3",
    "discrete:values=0/1/2/3/4/5,probs=0.5/0.1/0.1/0.1/0.1/0.1",
    "gaussian",
    "gaussian:mean=3e-8,var=1e-16",
    "bernoulli-gaussian:p=0.1",
    "bernoulli-gaussian:p=0.7,mean=2e8,var=1e16",
    "mixture:weights=0.4/0.3/0.2/0.1,means=0/0/1/-2,vars=0/1/0.01/4",
    "spike-slab:p=0.1,spike-var=0.01,slab-var=4",
    "laplace",
    "laplace:scale=1e-8",
    "bernoulli-exponential:p=0.1,mean=3",
    "bernoulli-exponential:p=1",
];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn mean_and_variance_are_derivatives_of_the_log_partition(
        spec in select(PRIORS), log_snr in -4.0..3.0f64, u in -4.0..4.0f64, noise in -3.0..3.0f64,
    ) {
        let prior = parse_prior(spec).unwrap();
        let scale = prior.power().sqrt();
        let f = 10f64.powf(log_snr) / prior.power();
        let r = f * u * scale + noise * f.sqrt();
        let (posterior, step) = (prior.posterior(r, f), 1e-3 / scale);
        let mean = derivative(|r| prior.posterior(r, f).log_partition, r, step);
        let variance = derivative(|r| prior.posterior(r, f).mean, r, step);
        prop_assert!(close(posterior.mean, mean, 1e-7, scale));
        prop_assert!(close(posterior.variance, variance, 1e-7, scale * scale));
        let direct = prior.log_observation_density(r / f, f);
        let gaussian = glm_core::special::log_normal_density(r / f, 1.0 / f);
        prop_assert!(close(direct, posterior.log_partition + gaussian, 1e-9, 1.0));
    }

    #[test]
    fn extreme_arguments_give_finite_and_equal_results_on_every_path(
        spec in select(PRIORS), log_variance in -14.0..14.0f64, sigmas in -1000.0..1000.0f64,
        shrink in 0..4, negative in proptest::bool::weighted(0.1),
    ) {
        let prior = parse_prior(spec).unwrap();
        let size = 10f64.powf(-log_variance) / prior.power();
        let f = if negative { -size } else { size };
        let r: Vec<f64> = (prior.components().iter().cycle().take(9))
            .map(|c| f * c.mean + sigmas * 0.1f64.powi(shrink) * (size + size * size * c.variance).sqrt())
            .collect();
        for level in [Level::Uniform(f), Level::PerEntry(&[f; 9])] {
            let (mut mean, mut variance) = ([0.0; 9], [0.0; 9]);
            prior.denoise(&r, level, &mut mean, &mut variance).unwrap();
            for index in 0..9 {
                let one = prior.posterior(r[index], f);
                prop_assert!(one.log_partition.is_finite() && one.variance >= 0.0);
                prop_assert!(close(one.mean, mean[index], 1e-9, prior.power().sqrt()));
                prop_assert!(close(one.variance, variance[index], 1e-9, prior.power()));
            }
        }
    }
}

#[test]
fn samples_have_the_stated_moments() {
    let mut x = vec![0.0; 100_000];
    for spec in PRIORS {
        let prior = parse_prior(spec).unwrap();
        prior.sample(&mut Xoshiro256PlusPlus::seed_from_u64(0), &mut x);
        for (order, expected) in [(1, prior.mean()), (2, prior.power())] {
            let moment = |k: i32| x.iter().map(|x| x.powi(k)).sum::<f64>() / x.len() as f64;
            let error = (moment(2 * order) / x.len() as f64).sqrt();
            assert!((moment(order) - expected).abs() < 5.0 * error, "{spec}");
        }
    }
}

#[test]
fn priors_tell_their_symmetry_and_continuous_weight() {
    for (spec, symmetric, weight) in [
        ("two-point:p=0.5", true, 0.0),
        ("two-point:p=0.6", false, 0.0),
        ("three-point:p=0.2", true, 0.0),
        ("bernoulli-gaussian:p=0.25", true, 0.25),
        ("gaussian:mean=1", false, 1.0),
        ("laplace", true, 1.0),
        ("bernoulli-exponential:p=0.25", false, 0.25),
    ] {
        let prior = parse_prior(spec).unwrap();
        assert_eq!(
            (prior.is_symmetric(), prior.continuous_weight()),
            (symmetric, weight),
            "{spec}"
        );
    }
}

#[test]
fn soft_thresholding_shrinks() {
    let (mut estimate, mut derivative) = ([0.0; 3], [0.0; 3]);
    let (denoiser, r) = (SoftThreshold::new(1.0).unwrap(), [-3.0, 0.5, 2.0]);
    denoiser
        .denoise(&r, Level::Uniform(2.0), &mut estimate, &mut derivative)
        .unwrap();
    assert_eq!(estimate, [-1.0, 0.0, 0.5]);
    assert_eq!(derivative, [0.5, 0.0, 0.5]);
}
