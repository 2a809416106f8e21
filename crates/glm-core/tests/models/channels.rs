use std::sync::Arc;

use glm_core::special::{log_normal_cdf, log_normal_density};
use glm_core::{Channel, Level, parse_channel};
use proptest::prelude::*;
use proptest::sample::select;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{close, derivative, seeded};

const NAMES: &[&str] = &[
    "linear",
    "sign",
    "phase-retrieval",
    "magnitude",
    "relu",
    "quantized",
    "logistic",
    "outliers",
    "poisson",
];

fn channel(name: &str, noise_var: f64) -> Arc<dyn Channel> {
    let spec = match name {
        "logistic" => format!("logistic:gain={}", (noise_var + 1e-6).sqrt().recip()),
        "outliers" => format!(
            "outliers:noise-var={noise_var},rate=0.1,outlier-var={}",
            4.0 + 50.0 * noise_var
        ),
        "poisson" => format!("poisson:gain={},background=0.5", (noise_var + 1e-3).recip()),
        "quantized" => format!("quantized:thresholds=-1/0/0.001/0.5,noise-var={noise_var}"),
        _ => format!("{name}:noise-var={noise_var}"),
    };
    parse_channel(&spec).unwrap()
}

fn observe(channel: &dyn Channel, z: f64, seed: u64) -> f64 {
    let mut y = [0.0];
    channel.sample(&mut Xoshiro256PlusPlus::seed_from_u64(seed), &[z], &mut y);
    y[0]
}

proptest! {
    #![proptest_config(seeded(10_000))]

    #[test]
    fn s_and_slope_are_derivatives_of_the_log_evidence(
        name in select(NAMES), noise in select(&[0.0, 1e-4, 0.1, 3.0][..]), log_tau in -4.0..1.0f64,
        p in -2.0..2.0f64, shrink in 0..3, sigmas in -5.0..5.0f64, seed: u64,
    ) {
        let (channel, tau, p) = (channel(name, noise), 10f64.powf(log_tau), p * 0.1f64.powi(shrink));
        let y = observe(&*channel, p + sigmas * tau.sqrt(), seed);
        let (score, step) = (channel.score(p, y, tau), 1e-3 * tau.sqrt());
        let s = derivative(|p| channel.score(p, y, tau).log_evidence, p, step);
        let slope = -derivative(|p| channel.score(p, y, tau).s, p, step);
        prop_assert!(close(score.s, s, 1e-6, tau.sqrt().recip()), "{score:?} {s}");
        prop_assert!(close(score.slope, slope, 1e-6, tau.recip()), "{score:?} {slope}");
    }

    #[test]
    fn extreme_arguments_give_finite_and_equal_results_on_every_path(
        name in select(NAMES), log_noise in prop::option::of(-14.0..14.0f64), log_tau in -14.0..14.0f64,
        z in prop_oneof![Just(0.0), -4.0..4.0f64], sigmas in prop_oneof![Just(0.0), -1000.0..1000.0f64],
        shrink in 0..4, outlier in -1000.0..1000.0f64, seed: u64,
    ) {
        let (noise, tau) = (log_noise.map_or(0.0, |n| 10f64.powf(n)), 10f64.powf(log_tau));
        let channel = channel(name, noise);
        let (p, y) = (z + sigmas * 0.1f64.powi(shrink) * tau.sqrt(), observe(&*channel, z, seed));
        for y in [y, y + outlier * noise.sqrt()].into_iter().filter(|&y| channel.check(&[y]).is_ok()) {
            let one = channel.score(p, y, tau);
            prop_assert!(one.log_evidence.is_finite(), "{one:?}");
            // A posterior variance is never negative.
            prop_assert!(one.slope * tau <= 1.0 + 1e-3, "{one:?}");
            for level in [Level::Uniform(tau), Level::PerEntry(&[tau; 9])] {
                let (mut s, mut slope) = ([0.0; 9], [0.0; 9]);
                channel.scores(&[p; 9], &[y; 9], level, &mut s, &mut slope).unwrap();
                prop_assert!(close(one.s, s[0], 1e-6, tau.sqrt().recip()), "{one:?} {s:?}");
                prop_assert!(close(one.slope, slope[8], 1e-6, tau.recip()), "{one:?} {slope:?}");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn noisy_channels_match_a_fine_grid(
        square: bool, log_noise in -3.0..1.0f64, log_tau in -3.0..1.0f64,
        p in -2.0..2.0f64, shrink in 0..3, sigmas in -3.0..3.0f64, seed: u64,
    ) {
        let (noise, tau, p) = (10f64.powf(log_noise), 10f64.powf(log_tau), p * 0.1f64.powi(shrink));
        let channel = channel(if square { "phase-retrieval" } else { "relu" }, noise);
        let y = observe(&*channel, p + sigmas * tau.sqrt(), seed);
        let (mut moments, step) = ([0.0; 3], 24.0 * tau.sqrt() / 1e5);
        for node in -50_000..50_000 {
            let offset = f64::from(node) * step;
            let output = if square { (p + offset).powi(2) } else { (p + offset).max(0.0) };
            let weight = (log_normal_density(offset, tau) + log_normal_density(y - output, noise)).exp();
            moments = [0, 1, 2].map(|k| moments[k] + weight * step * offset.powi(k as i32));
        }
        let (score, shift) = (channel.score(p, y, tau), moments[1] / moments[0]);
        // The corner of the ReLU limits the grid's own accuracy.
        let tolerance = if square { 1e-8 } else { 1e-5 };
        prop_assert!(close(score.log_evidence, moments[0].ln(), tolerance, 1.0));
        prop_assert!(close(score.s * tau, shift, tolerance, tau.sqrt()));
        prop_assert!(close(score.slope * tau, 1.0 - (moments[2] / moments[0] - shift * shift) / tau, tolerance, 1.0));
    }
}

#[test]
fn photon_counts_match_a_fine_grid() {
    const STEPS: i32 = 300;
    let fields = [glm_core::Field::Real, glm_core::Field::Complex];
    for (field, background) in fields
        .into_iter()
        .flat_map(|field| [0.0, 0.3, 8.0].map(|level| (field, level)))
    {
        let channel = glm_core::parse_channel_in(
            &format!("poisson-intensity:gain=2,background={background}"),
            field,
        )
        .unwrap();
        let width = field.width() as f64;
        for (p, tau) in [
            (0.0, 1.0),
            (0.7, 0.3),
            (1.5, 0.1),
            (2.0, 1e-3),
            (2.0, 1e-9_f64),
        ] {
            for y in [0, 1, 4, 12] {
                let log_factorial: f64 = (1..=y).map(|k| f64::from(k).ln()).sum();
                let (deviation, step) = ((tau / width).sqrt(), 12.0 / f64::from(STEPS));
                let across = STEPS * (field.width() as i32 - 1);
                let [mut mass, mut first, mut second] = [0.0; 3];
                for (i, j) in (-STEPS..=STEPS).flat_map(|i| (-across..=across).map(move |j| (i, j)))
                {
                    let [u, v] = [i, j].map(|k| f64::from(k) * step);
                    let mean =
                        background + 2.0 * ((p + deviation * u).powi(2) + (deviation * v).powi(2));
                    let weight =
                        mean.powi(y) * (-mean - log_factorial - 0.5 * (u * u + v * v)).exp();
                    mass += weight;
                    first += weight * u;
                    second += weight * (u * u + v * v - width);
                }
                let (found, shift) = (channel.score(p, f64::from(y), tau), first / mass);
                let evidence = mass.ln() + width * (step / std::f64::consts::TAU.sqrt()).ln();
                let expected = [
                    evidence,
                    shift * deviation / tau,
                    (shift * shift - second / mass) / (width * tau),
                ];
                for (found, expected) in [found.log_evidence, found.s, found.slope]
                    .into_iter()
                    .zip(expected)
                {
                    assert!(
                        close(found, expected, 1e-3, 1.0),
                        "{field} {p} {tau} {y}: {found} {expected}"
                    );
                }
            }
        }
    }
}

#[test]
fn counts_match_a_fine_grid() {
    let channel = parse_channel("poisson:gain=2,background=1").unwrap();
    for (p, tau) in [(3.0, 0.01), (0.0, 1.0), (-2.0, 0.5), (60.0, 400.0_f64)] {
        for y in [0.0, 1.0, 2.0, 7.0, 130.0] {
            let log_factorial: f64 = (1..=y as u32).map(|k| f64::from(k).ln()).sum();
            // Midpoints from the corner at z = −½, below which only 0 is counted.
            let (step, below) = (
                1e-3 * tau.sqrt().min(1.0),
                log_normal_cdf((-0.5 - p) / tau.sqrt()).exp(),
            );
            let above = (0..400_000).map(|node| {
                let z = -0.5 + step * (f64::from(node) + 0.5);
                let mean = 2.0 * z + 1.0;
                step * (log_normal_density(z - p, tau) + y * mean.ln() - mean - log_factorial).exp()
            });
            let expected = (above.sum::<f64>() + f64::from(y == 0.0) * below).ln();
            let found = channel.score(p, y, tau).log_evidence;
            assert!(
                close(found, expected, 1e-5, 1.0),
                "{p} {tau} {y}: {found} is not {expected}"
            );
        }
    }
}

#[test]
fn scores_keep_their_digits_when_tau_is_far_below_the_noise() {
    let (p, y, noise) = (0.7, 0.9, 0.1);
    for (name, s, slope) in [
        ("linear", (y - p) / noise, 1.0 / noise),
        ("relu", (y - p) / noise, 1.0 / noise),
        (
            "phase-retrieval",
            2.0 * p * (y - p * p) / noise,
            (6.0 * p * p - 2.0 * y) / noise,
        ),
    ] {
        let score = channel(name, noise).score(p, y, 1e-14);
        assert!(
            close(score.s, s, 1e-9, 0.0) && close(score.slope, slope, 1e-9, 0.0),
            "{name}: {score:?}"
        );
    }
}

#[test]
fn impossible_outputs_are_named() {
    for (name, value) in [
        ("sign", 0.5),
        ("phase-retrieval", -0.1),
        ("relu", -1.0),
        ("poisson", 0.5),
        ("poisson", -1.0),
        ("linear", f64::NAN),
    ] {
        let message = channel(name, 0.0)
            .check(&[1.0, value])
            .unwrap_err()
            .to_string();
        assert!(message.contains(&format!("y[1] is {value}")), "{message}");
    }
    assert!(channel("phase-retrieval", 0.1).check(&[-0.1]).is_ok());
}

#[test]
fn the_outputs_of_a_discrete_channel_have_total_probability_1() {
    for (name, tau) in ["sign", "quantized", "logistic"]
        .into_iter()
        .flat_map(|name| [1e-9, 0.3, 1e6].map(|tau| (name, tau)))
    {
        let channel = channel(name, 0.2);
        let chances = channel
            .outputs()
            .atoms
            .into_iter()
            .map(|y| channel.score(0.4, y, tau).log_evidence.exp());
        assert!((chances.sum::<f64>() - 1.0).abs() < 1e-11, "{name} {tau}");
    }
    let sharp = parse_channel("logistic:gain=2")
        .unwrap()
        .score(0.4, 1.0, 1e-14);
    assert!((sharp.log_evidence + (-0.8f64).exp().ln_1p()).abs() < 1e-12);
}

#[test]
fn a_quantisers_likely_bins_are_few_and_hold_all_the_mass() {
    let edges = Vec::from_iter((-100..=100).map(|step| (f64::from(step) / 10.0).to_string()));
    let channel = glm_core::parse_channel(&format!(
        "quantized:thresholds={},noise-var=0.001",
        edges.join("/")
    ))
    .unwrap();
    for (p, tau) in [(-30.0, 1e-9), (-0.31, 1e-9), (2.0, 0.01), (9.99, 0.05)] {
        let bins = channel.likely_atoms(p, tau);
        let mass: f64 = (bins.start..bins.end.min(202))
            .map(|bin| channel.score(p, bin as f64, tau).log_evidence.exp())
            .sum();
        assert!(bins.len() < 40 && (mass - 1.0).abs() < 1e-12, "{p}, {tau}");
    }
}
