//! The solver recovers what it should, and is honest about the rest.

use std::ops::ControlFlow;

use scgamp::ndarray::Array1;
use scgamp::ndarray_linalg::assert_close_max;
use scgamp::{
    Ensemble, Estimator, Experiment, Instance, Options, Point, Silent, Solution, Status,
    parse_channel, parse_denoiser,
};

use crate::{BAND, experiment};

fn point(experiment: &Experiment, delta: f64, trials: usize) -> Point {
    experiment
        .simulate(&[delta], trials, &Silent)
        .unwrap()
        .points
        .remove(0)
}

fn solve(experiment: &Experiment, instance: &Instance) -> Solution {
    experiment
        .recover(instance, &mut |_| ControlFlow::Continue(()))
        .unwrap()
}

#[test]
fn coupling_recovers_what_iid_cannot() {
    for ensemble in [
        Ensemble::Gaussian,
        Ensemble::Rademacher,
        Ensemble::Dct,
        Ensemble::Hadamard,
    ] {
        let coupled = Experiment {
            ensemble,
            ..experiment("two-point:p=0.6", "phase-retrieval", BAND, 12_000)
        };
        assert_eq!(point(&coupled, 0.7, 2).exact, 2, "{ensemble}");
    }
    let iid = point(
        &experiment("two-point:p=0.6", "phase-retrieval", "iid", 12_000),
        0.7,
        2,
    );
    assert!(
        iid.trials
            .iter()
            .all(|trial| trial.status == Status::Converged && trial.mse > 0.5)
    );
}

#[test]
fn converged_is_never_said_of_a_much_larger_error() {
    for (prior, channel, design, deltas) in [
        (
            "two-point:p=0.6",
            "phase-retrieval",
            BAND,
            [0.45, 0.53, 0.6],
        ),
        ("two-point:p=0.5", "phase-retrieval", BAND, [0.5, 0.56, 0.7]),
        (
            "three-point:p=0.5",
            "relu:noise-var=0.001",
            BAND,
            [0.6, 0.72, 0.9],
        ),
        ("two-point:p=0.5", "sign", "iid", [1.3, 1.5, 1.7]),
        ("gaussian", "phase-retrieval", "iid", [0.8, 1.15, 2.0]),
        (
            "bernoulli-gaussian:p=0.1",
            "linear:noise-var=1e-4",
            "iid",
            [0.15, 0.21, 0.4],
        ),
    ] {
        let experiment = experiment(prior, channel, design, 8000);
        let points = experiment.simulate(&deltas, 8, &Silent).unwrap().points;
        let trials = points.iter().flat_map(|point| &point.trials);
        let vouched: Vec<_> = trials
            .filter(|trial| trial.status == Status::Converged)
            .collect();
        assert!(vouched.len() >= 20, "{prior} {channel}: {}", vouched.len());
        for trial in vouched {
            // An exact answer may be off by its rounding, and an uncertain one by an entry or two.
            let variance = experiment.prior.variance();
            let slack = (1e3 * trial.estimated_mse).clamp(1e-8 * variance, 8.0 * variance / 8000.0);
            let bound = 3.0 * trial.estimated_mse + slack;
            assert!(trial.mse <= bound, "{prior} {channel}: {trial:?}");
        }
    }
}

/// With 1% of trials overconfident, more than 5 of 120 are in one run of a thousand.
#[test]
fn tiny_trials_are_vouched_for_and_honest() {
    for (prior, channel, delta) in [
        ("bernoulli-gaussian:p=0.1", "linear:noise-var=1e-3", 0.4),
        ("bernoulli-gaussian:p=0.1", "sign", 2.0),
        ("bernoulli-gaussian:p=0.1", "phase-retrieval", 1.0),
    ] {
        let trials = point(&experiment(prior, channel, "iid", 32), delta, 120).trials;
        let vouched = Vec::from_iter(
            trials
                .iter()
                .filter(|trial| trial.status == Status::Converged),
        );
        let wrong = vouched
            .iter()
            .filter(|trial| trial.mse > (10.0 * trial.estimated_mse).max(1e-7));
        assert!(vouched.len() >= 102 && wrong.count() <= 5, "{channel}");
    }
}

/// The two fronts of a symmetric model pick their signs independently, so half of these have a wall.
#[test]
fn sign_walls_are_repaired() {
    let experiment = experiment("two-point:p=0.5", "phase-retrieval", BAND, 16_000);
    assert_eq!(point(&experiment, 0.72, 12).exact, 12);
}

/// The fronts of a complex wave meet at any angle.
#[test]
fn phase_walls_are_repaired() {
    let prior = "complex-bernoulli-gaussian:p=0.2";
    let experiment = experiment(prior, "phase-retrieval", "band:omega=4,lambda=20", 10_000);
    assert_eq!(point(&experiment, 1.1, 4).exact, 4);
}

#[test]
fn complex_signals_come_back_up_to_their_phase() {
    for (ensemble, n) in [(Ensemble::Fourier, 4096), (Ensemble::Gaussian, 500)] {
        let experiment = Experiment {
            ensemble,
            ..experiment("complex-gaussian", "phase-retrieval", "iid", n)
        };
        assert_eq!(point(&experiment, 2.6, 2).exact, 2, "{ensemble}");
    }
    let real_design = Experiment {
        ensemble: Ensemble::Dct,
        ..experiment("complex-gaussian", "linear", "iid", 100)
    };
    let message = real_design.trial(2.0, 0, &Silent).unwrap_err().to_string();
    assert!(message.contains("`fourier`"), "{message}");
}

#[test]
fn sparse_signals_grow_from_a_random_start() {
    let experiment = experiment(
        "bernoulli-gaussian:p=0.1",
        "phase-retrieval",
        "band:omega=4,lambda=20",
        10_000,
    );
    assert_eq!(point(&experiment, 0.6, 10).exact, 10);
}

/// A Gaussian prior cannot hide a design that falls into parts, each with a sign of its own.
/// Lengths at and just below a power of two are the likeliest to.
#[test]
fn fast_designs_do_not_fall_into_parts() {
    for ensemble in [Ensemble::Hadamard, Ensemble::Dct] {
        for (n, trials) in [(2040, 20), (16_384, 4), (32_700, 2)] {
            let experiment = Experiment {
                ensemble,
                ..experiment("gaussian", "phase-retrieval", "iid", n)
            };
            assert_eq!(
                point(&experiment, 2.0, trials).exact,
                trials,
                "{ensemble} {n}"
            );
        }
    }
}

#[test]
fn the_scale_of_the_problem_does_not_matter() {
    for scale in [1e-30, 1e-8, 1.0, 1e8, 1e28] {
        let prior = format!("bernoulli-gaussian:p=0.1,var={}", scale * scale);
        assert_eq!(
            point(&experiment(&prior, "linear", "iid", 2000), 0.4, 2).exact,
            2,
            "{scale}"
        );
    }
    let offset = experiment(
        "discrete:values=1e6/1000001,probs=0.5/0.5",
        "linear",
        "iid",
        2000,
    );
    assert_eq!(point(&offset, 0.7, 2).exact, 2);
}

#[test]
fn measurements_of_another_matrix_are_not_vouched_for() {
    let experiment = experiment("two-point:p=0.6", "linear:noise-var=0.001", "iid", 2000);
    let instance = Instance {
        y: experiment.draw(3.0, 1).unwrap().y,
        ..experiment.draw(3.0, 0).unwrap()
    };
    let solution = solve(&experiment, &instance);
    assert_ne!(solution.status, Status::Converged);
    assert!(solution.doubt.unwrap().contains("another matrix"));
    assert!(
        solution
            .estimate
            .numbers()
            .iter()
            .chain(&solution.variances)
            .all(|value| value.is_finite())
    );
}

#[test]
fn soft_thresholding_solves_the_lasso() {
    let (lambda, noise) = (15.0, 0.01);
    let channel = format!("linear:noise-var={noise}");
    let denoiser = parse_denoiser(&format!("soft-threshold:lambda={lambda}")).unwrap();
    let experiment = Experiment {
        estimator: Estimator::with_denoiser(denoiser, parse_channel(&channel).unwrap()),
        options: Options {
            tolerance: 1e-14,
            ..Options::default()
        },
        ..experiment(
            "bernoulli-gaussian:p=0.1",
            &channel,
            "band:omega=2,lambda=3",
            9000,
        )
    };
    let instance = experiment.draw(0.6, 0).unwrap();
    let solution = solve(&experiment, &instance);
    let fitted = instance.map.forward(&solution.estimate).unwrap();
    let residual = (&instance.y.real().unwrap() - &fitted.real().unwrap()) / noise;
    let gradients = instance.map.adjoint(residual).unwrap();
    for (gradient, &x) in gradients
        .numbers()
        .iter()
        .zip(&*solution.estimate.numbers())
    {
        let violation = if x == 0.0 {
            gradient.abs() - lambda
        } else {
            (gradient - lambda * x.signum()).abs()
        };
        assert!(violation < 1e-4 * lambda);
    }
    assert_eq!(solution.status, Status::Converged);
    let ratio = solution.estimated_mse / experiment.mse(&solution.estimate, &instance.x);
    assert!((ratio - 1.0).abs() < 20.0 / 9000f64.sqrt(), "{ratio}");
}

#[test]
fn plain_mode_is_the_textbook_iteration() {
    let experiment = Experiment {
        options: Options {
            plain: true,
            ..Options::default()
        },
        ..experiment("two-point:p=0.5", "linear:noise-var=0.1", "iid", 300)
    };
    let (instance, mut seen) = (experiment.draw(0.5, 0).unwrap(), Vec::new());
    let run = experiment.recover(&instance, &mut |run| {
        seen.push(run.estimate());
        ControlFlow::Continue(())
    });
    assert!(run.is_ok());
    let exported = scgamp::export(instance.map.design()).unwrap();
    let (a, y) = (exported.real().unwrap(), instance.y.real().unwrap());
    let (mut x, mut s) = (Array1::zeros(300), Array1::<f64>::zeros(150));
    for estimate in &seen[1..=6] {
        let tau: f64 = (1.0 - x.dot(&x) / 300.0) / 0.5;
        let f = 1.0 / (tau + 0.1);
        s = (&y - a.dot(&x) + tau * s) * f;
        x = (a.t().dot(&s) + f * x).mapv(f64::tanh);
        assert_close_max!(&estimate.real().unwrap(), &x, 1e-4);
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let experiment = experiment(
        "two-point:p=0.6",
        "phase-retrieval",
        "band:omega=3,lambda=8",
        80_000,
    );
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| point(&experiment, 0.5, 2))
    };
    assert_eq!(run(1), run(3));
}

#[test]
fn few_outputs_leave_no_wrong_entry_once_the_threshold_is_passed() {
    for (prior, channel, delta) in [
        ("two-point:p=0.5", "sign", 1.75),
        ("three-point:p=0.2", "sign", 1.6),
        ("two-point:p=0.5", "quantized:thresholds=-1/0/1", 0.8),
    ] {
        for trial in point(&experiment(prior, channel, "iid", 2000), delta, 30).trials {
            assert_eq!(
                (trial.mse, trial.status),
                (0.0, Status::Converged),
                "{prior}, {channel}"
            );
            assert!(trial.estimated_mse < 1e-7);
        }
    }
}

/// Every sign fits x = 0, to which a sparse estimate from a few of them rounds.
#[test]
fn a_fit_that_rests_on_the_edges_is_not_taken_for_exact() {
    for trial in point(
        &experiment("three-point:p=0.02", "sign", "iid", 2000),
        0.07,
        10,
    )
    .trials
    {
        assert!(trial.estimated_mse > 0.2 * trial.mse, "{trial:?}");
    }
}
