use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use glm_core::special::{log_normal_cdf, log_normal_density};
use glm_core::{Estimator, parse_channel, parse_denoiser};
use ndarray::ArrayView1;
use sc_design::{BaseMatrix, Coupling};
use se::{Error, Limits, Stop, Target};

use crate::{assert_close, theory};

fn steps(max_iterations: usize) -> Limits {
    Limits {
        max_iterations,
        ..Limits::default()
    }
}

fn uneven() -> Coupling {
    let base = BaseMatrix::band(2, 3, 0.5).unwrap();
    Coupling::new(base, &[3.0, 1.0, 2.0, 1.5], &[1.0, 2.0, 1.5]).unwrap()
}

#[test]
fn the_driver_is_the_written_recursion() {
    let theory = theory("bernoulli-gaussian:p=0.3,mean=1", "sign:noise-var=0.01");
    let flat = |omega, lambda| BaseMatrix::band(omega, lambda, 1.0).unwrap().into();
    for coupling in [uneven(), flat(3, 7), flat(4, 6), flat(5, 2)] {
        let (layout, mut errors) = (coupling.layout(83_160, 41_580).unwrap(), Vec::new());
        let base = layout.base();
        errors.resize(base.column_count(), theory.variance());
        for _ in 0..6 {
            let precision = |r| {
                let rho = layout.row_variance(r, |_| theory.prior().power());
                theory
                    .precision(layout.row_variance(r, |c| errors[c]), rho)
                    .unwrap()
            };
            let snr =
                |column: &sc_design::Column| column.entries().map(|(r, w)| w * precision(r)).sum();
            errors = base
                .columns()
                .iter()
                .map(|column| theory.mmse(snr(column)).unwrap())
                .collect();
        }
        let outcome = theory.evolve(&coupling, 2.0, &steps(6)).unwrap();
        assert_eq!(outcome.stop, Stop::IterationLimit);
        for (found, expected) in outcome.block_mse.iter().zip(errors) {
            assert_close(*found, expected, 1e-9, &coupling);
        }
    }
}

#[test]
fn thresholds_do_not_depend_on_the_unit() {
    let band = "band:omega=3,lambda=12".parse().unwrap();
    let models: [fn(f64) -> [String; 2]; 3] = [
        |a| {
            [
                format!("discrete:values={}/{a},probs=0.4/0.6", -a),
                "phase-retrieval".into(),
            ]
        },
        |a| {
            [
                format!("bernoulli-gaussian:p=0.2,var={}", a * a),
                format!("linear:noise-var={}", 1e-5 * a * a),
            ]
        },
        |a| {
            [
                format!("discrete:values=0/{a},probs=0.5/0.5"),
                format!("relu:noise-var={}", 1e-3 * a * a),
            ]
        },
    ];
    for model in models {
        let [unit, small, large] = [1.0, 1e-8, 1e8].map(|scale| {
            let [prior, channel] = model(scale);
            let found = theory(&prior, &channel).thresholds(&band, 0.0).unwrap();
            [found.delta_amp, found.delta_mmse, found.delta_design].map(Option::unwrap)
        });
        for (k, tolerance) in [1e-7, 1e-6, 2e-4].into_iter().enumerate() {
            assert_close(small[k], unit[k], tolerance, model(1e-8));
            assert_close(large[k], unit[k], tolerance, model(1e8));
        }
    }
}

#[test]
fn the_general_recursion_of_the_bayes_estimator_is_the_bayes_one() {
    for (prior, channel, delta) in [
        ("two-point:p=0.6", "phase-retrieval", 0.8),
        ("two-point:p=0.6", "phase-retrieval", 1.5),
        ("three-point:p=0.5", "relu:noise-var=0.01", 0.9),
        ("bernoulli-gaussian:p=0.2", "sign", 1.5),
    ] {
        let theory = theory(prior, channel);
        let estimator = Estimator::bayes(theory.prior().clone(), theory.channel().clone());
        let general = theory
            .trace_estimator(&estimator, &uneven(), delta, &steps(8), |_| {
                ControlFlow::Continue(())
            })
            .unwrap();
        let bayes = theory.evolve(&uneven(), delta, &steps(8)).unwrap();
        for (general, bayes) in general.block_mse.iter().zip(bayes.block_mse) {
            assert!(
                (general - bayes).abs() < 1e-6,
                "{general} is not {bayes}: {channel}"
            );
        }
    }
}

#[test]
fn soft_thresholding_follows_its_closed_form() {
    let (p, noise, assumed, lambda, delta) = (0.1, 0.01, 0.05, 3.0, 0.5);
    let theory = theory("bernoulli-gaussian:p=0.1", "linear:noise-var=0.01");
    let input = parse_denoiser("soft-threshold:lambda=3").unwrap();
    let (mut error, mut variance) = (p, input.start().1);
    let estimator =
        Estimator::with_denoiser(input, parse_channel("linear:noise-var=0.05").unwrap());
    let check = |blocks: ArrayView1<'_, f64>| {
        assert_close(blocks[0], error, 1e-6, "soft thresholding");
        let (blur, inverse_f) = (noise + error / delta, assumed + variance / delta);
        (error, variance) = (0.0, 0.0);
        for (weight, signal) in [(1.0 - p, 0.0), (p, 1.0)] {
            let total: f64 = signal + blur;
            let cut = lambda * inverse_f / total.sqrt();
            let (kept, density) = (
                2.0 * log_normal_cdf(-cut).exp(),
                log_normal_density(cut, 1.0).exp(),
            );
            let square = total * ((1.0 + cut * cut) * kept - 2.0 * cut * density);
            error += weight * (signal - 2.0 * signal * kept + square);
            variance += weight * kept * inverse_f;
        }
        ControlFlow::Continue(())
    };
    let outcome = theory.trace_estimator(
        &estimator,
        &Coupling::iid(),
        delta,
        &Limits::default(),
        check,
    );
    assert_eq!(outcome.unwrap().stop, Stop::Converged);
}

#[test]
fn the_mutual_information_has_its_known_values() {
    let information = |prior, channel, delta| {
        let theory = theory(prior, channel);
        let potential = theory.potential(delta).unwrap();
        potential
            .mutual_information(potential.landscape(0.0).unwrap().minimizer)
            .unwrap()
    };
    let entropy = -0.6 * 0.6f64.ln() - 0.4 * 0.4f64.ln();
    assert_close(
        information("two-point:p=0.6", "phase-retrieval", 0.1),
        entropy,
        1e-8,
        "exact",
    );
    assert_close(
        information("two-point:p=0.6", "sign", 2.0),
        entropy,
        1e-8,
        "recovered",
    );
    assert_eq!(information("gaussian", "linear", 0.5), f64::INFINITY);
    // The Shannon transform of the Marchenko–Pastur law, for a square matrix at snr 10.
    let shift = (41f64.sqrt() - 1.0).powi(2) / 4.0;
    let capacity = (11.0 - shift).ln() - shift / 20.0;
    assert_close(
        information("gaussian", "linear:noise-var=0.1", 1.0),
        capacity,
        1e-8,
        "Gaussian",
    );
}

#[test]
fn a_symmetric_problem_leaves_its_variance_only_where_that_is_unstable() {
    let theory = theory("gaussian", "phase-retrieval");
    for (delta, is_stuck) in [(0.49, true), (0.51, false)] {
        let landscape = theory.potential(delta).unwrap().landscape(0.0).unwrap();
        let outcome = theory
            .evolve(&Coupling::iid(), delta, &Limits::default())
            .unwrap();
        assert_eq!(landscape.amp_mse == 1.0, is_stuck);
        assert_close(outcome.mse, landscape.amp_mse, 1e-7, delta);
    }
}

#[test]
fn faint_noise_changes_little() {
    for channel in ["relu", "phase-retrieval"] {
        let noisy = theory("gaussian", &format!("{channel}:noise-var=1e-12"));
        let [found, expected] =
            [noisy, theory("gaussian", channel)].map(|theory| theory.precision(1.6, 2.0).unwrap());
        assert_close(found, expected, 1e-4, channel);
    }
}

#[test]
fn a_run_stops_at_its_target_or_when_interrupted() {
    let fired = Arc::new(AtomicBool::new(true));
    let flag = fired.clone();
    let theory = theory("two-point:p=0.6", "phase-retrieval")
        .with_interrupt(move || flag.load(Ordering::Relaxed));
    let band = "band:omega=6,lambda=40".parse().unwrap();
    let run = |target| theory.evolve(&band, 0.6, &Limits::reaching(target, 1000));
    assert!(matches!(run(Target::Mean(0.5)), Err(Error::Interrupted)));
    fired.store(false, Ordering::Relaxed);
    let (half, all) = (
        run(Target::Mean(0.5)).unwrap(),
        run(Target::EveryBlock(0.5)).unwrap(),
    );
    assert_eq!((half.stop, all.stop), (Stop::Reached, Stop::Reached));
    assert!(half.mse > 0.45 && half.iterations < all.iterations);
}
