//! Sparse plans of pools.

use scgamp::glm_core::rand::rngs::Xoshiro256PlusPlus;
use scgamp::glm_core::rand::{RngExt, SeedableRng};
use scgamp::ndarray::{Array1, Array2, Axis};
use scgamp::{
    Coupling, DesignOptions, DesignSource, Ensemble, Optimizer, PlanModel, PoolLimits, Recovery,
    Silent, Status, parse_channel, parse_prior,
};

const NOISY: &str = "any-positive:sensitivity=0.95,specificity=0.99";
const PERFECT: &str = "any-positive:sensitivity=1,specificity=1";

fn plan(design: &str, [n, m]: [usize; 2], limits: [Option<usize>; 2]) -> Array2<f64> {
    let limits = PoolLimits {
        max_pool_size: limits[0],
        max_splits: limits[1],
    };
    let options = DesignOptions {
        n: Some(n),
        delta: Some(m as f64 / n as f64),
        limits,
        ..Default::default()
    };
    scgamp::export(&options.apply(&DesignSource::open(design).unwrap()).unwrap())
        .unwrap()
        .real()
        .unwrap()
        .to_owned()
}

fn test(a: &Array2<f64>, p: f64, channel: &str, rng: &mut Xoshiro256PlusPlus) -> [Array1<f64>; 2] {
    let x = Array1::from_shape_simple_fn(a.ncols(), || f64::from(rng.random_bool(p)));
    let y = parse_channel(channel)
        .unwrap()
        .measure(rng, a.dot(&x))
        .unwrap();
    [x, y.real().unwrap().to_owned()]
}

fn recovery<'a>(a: &'a Array2<f64>, p: f64, channel: &str) -> Recovery<'a> {
    Recovery::with_plan(a)
        .prior(format!("bernoulli:p={p}").parse().unwrap())
        .channel(channel.parse().unwrap())
}

#[test]
fn plans_keep_their_limits_and_overlap_little() {
    let square = plan("iid", [961, 186], [Some(32), Some(6)]);
    assert!(square.sum_axis(Axis(1)).iter().all(|&size| size == 31.0));
    assert!(
        square
            .dot(&square.t())
            .indexed_iter()
            .all(|((a, b), &shared)| a == b || shared <= 1.0)
    );
    for design in ["iid", "band:omega=3,lambda=8"] {
        let a = plan(design, [500, 93], [Some(30), Some(6)]);
        let splits = a.sum_axis(Axis(0));
        assert!(
            splits.iter().all(|&own| own == splits[0] && own >= 4.0)
                && a.iter().all(|&entry| entry <= 1.0)
        );
        assert!(
            a.sum_axis(Axis(1)).iter().all(|&size| size <= 30.0),
            "{design}"
        );
    }
}

#[test]
fn small_plans_match_a_full_enumeration() {
    let (rng, p) = (&mut Xoshiro256PlusPlus::seed_from_u64(0), 0.2f64);
    type Likelihood = fn(f64, f64) -> f64;
    let laws: [(&str, Likelihood); 4] = [
        (PERFECT, |z, y| f64::from(z.min(1.0) == y)),
        (NOISY, |z, y| {
            (1.0 - y - if z > 0.0 { 0.95 } else { 0.01 }).abs()
        }),
        ("linear:noise-var=0", |z, y| f64::from(z == y)),
        ("linear:noise-var=0.2", |z, y| {
            (-(z - y).powi(2) / 0.4).exp()
        }),
    ];
    for (channel, likelihood) in laws {
        let a = Array2::from_shape_simple_fn((7, 15), || f64::from(rng.random_bool(0.3)));
        let [_, mut y] = test(&a, p, channel, rng);
        y[2] = f64::NAN;
        let (mut sums, mut total) = (Array1::zeros(15), 0.0);
        for set in 0..1 << 15 {
            let x = Array1::from_shape_fn(15, |item| f64::from(set >> item & 1));
            let fits = a
                .dot(&x)
                .into_iter()
                .zip(&y)
                .filter(|pair| !pair.1.is_nan())
                .map(|(z, &y)| likelihood(z, y));
            let weight = fits.product::<f64>() * (p / (1.0 - p)).powf(x.sum());
            sums.scaled_add(weight, &x);
            total += weight;
        }
        let found = recovery(&a, p, channel).solve(&y).unwrap();
        assert!(
            (sums / total - found.estimate.real().unwrap())
                .iter()
                .all(|gap: &f64| gap.abs() < 1e-9),
            "{channel}"
        );
    }
}

#[test]
fn chances_are_calibrated_with_too_few_tests() {
    const RUNS: usize = 300;
    let (a, rng) = (
        plan("iid", [384, 48], [None, Some(3)]),
        &mut Xoshiro256PlusPlus::seed_from_u64(1),
    );
    for channel in [PERFECT, NOISY, "linear:noise-var=0"] {
        let gaps = Array1::from_shape_simple_fn(RUNS, || {
            let [x, y] = test(&a, 0.02, channel, rng);
            let solution = recovery(&a, 0.02, channel).solve(y).unwrap();
            assert_eq!(
                solution.status,
                Status::Converged,
                "{channel}: {:?}",
                solution.doubt
            );
            scgamp::mean_squared_error(&solution.estimate, &x, false) - solution.estimated_mse
        });
        assert!(
            gaps.mean().unwrap().abs() < 4.0 * gaps.std(1.0) / (RUNS as f64).sqrt(),
            "{channel}"
        );
    }
}

#[test]
fn a_test_is_learned_and_contradictions_are_named() {
    let (a, rng) = (
        plan("iid", [6000, 2400], [None, Some(8)]),
        &mut Xoshiro256PlusPlus::seed_from_u64(2),
    );
    let [_, y] = test(
        &a,
        0.02,
        "any-positive:sensitivity=0.85,specificity=0.96",
        rng,
    );
    let learned = Recovery::with_plan(&a)
        .channel("any-positive".parse().unwrap())
        .solve(&y)
        .unwrap()
        .channel
        .unwrap();
    // Four standard errors of about 800 positive pools, and of 1,600 negative ones.
    assert!(
        (learned.number("sensitivity").unwrap() - 0.85).abs() < 0.05
            && (learned.number("specificity").unwrap() - 0.96).abs() < 0.02,
        "{learned}"
    );
    let strict = recovery(&a, 0.02, PERFECT).solve(&y).unwrap();
    assert!(
        strict.status == Status::ModelMismatch && strict.doubt.unwrap().contains("test number")
    );
    assert!(
        recovery(&a, 0.02, "linear")
            .solve(&y)
            .unwrap_err()
            .to_string()
            .contains("any-positive")
    );
}

#[test]
fn density_evolution_follows_trials() {
    const TRIALS: usize = 30;
    for design in ["iid", "band:omega=2,lambda=4"] {
        let experiment = scgamp::Experiment {
            ensemble: Ensemble::Plan { splits: 4 },
            ..crate::experiment("bernoulli:p=0.04", NOISY, design, 60_000)
        };
        let point = experiment
            .simulate(&[0.3], TRIALS, &Silent)
            .unwrap()
            .points
            .remove(0);
        let errors = Array1::from_iter(point.trials.iter().map(|trial| trial.mse));
        // Four standard errors of the trials, and the populations' own few parts in a hundred.
        let (predicted, noise) = (
            point.predicted_mse.unwrap(),
            errors.std(1.0) / (TRIALS as f64).sqrt(),
        );
        assert!(
            (errors.mean().unwrap() - predicted).abs() < 4.0 * noise + 0.03 * predicted,
            "{design}: {errors} {predicted}"
        );
    }
    let channel = parse_channel(PERFECT).unwrap();
    let model = PlanModel {
        prevalence: 0.01,
        channel: &*channel,
        splits: None,
    };
    assert!((model.at(&Coupling::iid(), 0.1).counting_bound() - 0.080793).abs() < 1e-6);
}

#[test]
fn a_searched_plan_keeps_its_rate_on_fresh_trials() {
    const RUNS: usize = 1000;
    let optimizer = Optimizer {
        success: Some(0.9),
        ..Optimizer::new(
            parse_prior("bernoulli:p=0.02").unwrap(),
            parse_channel(PERFECT).unwrap(),
            96,
        )
    };
    let found = optimizer
        .optimize_plan(
            PoolLimits {
                max_pool_size: Some(16),
                max_splits: Some(4),
            },
            &Silent,
        )
        .unwrap();
    let (a, rng) = (
        scgamp::export(&found.design)
            .unwrap()
            .real()
            .unwrap()
            .to_owned(),
        &mut Xoshiro256PlusPlus::seed_from_u64(3),
    );
    assert!(
        found.splits <= 4
            && a.sum_axis(Axis(1)).iter().all(|&size| size <= 16.0)
            && found.tests < 48
    );
    // Pools of 8 are best at 2%: 12 tests, and 8 more for each that is positive.
    assert!(
        found.dorfman_pool_size == 8
            && (found.dorfman.tests - 12.0 - 96.0 * (1.0 - 0.98f64.powi(8))).abs() < 1e-9
    );
    let successes = (0..RUNS).filter(|_| {
        let [x, y] = test(&a, 0.02, PERFECT, rng);
        recovery(&a, 0.02, PERFECT)
            .solve(y)
            .unwrap()
            .estimate
            .real()
            .unwrap()
            .mapv(|chance| f64::from(chance > 0.5))
            == x
    });
    assert!(successes.count() as f64 > 0.9 * RUNS as f64 - 3.0 * (0.09 * RUNS as f64).sqrt());
}
