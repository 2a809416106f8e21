//! The design search, judged by trials that it has not seen.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use scgamp::{
    Ensemble, Error, Experiment, Optimizer, Optimum, Progress, Silent, parse_channel, parse_prior,
};

const FRESH: usize = 60;

fn optimizer(prior: &str, channel: &str, n: usize) -> Optimizer {
    Optimizer {
        success: Some(0.85),
        ..Optimizer::new(
            parse_prior(prior).unwrap(),
            parse_channel(channel).unwrap(),
            n,
        )
    }
}

/// The share of fresh trials through `channel` that end at or below `mse`.
fn fresh_rate(optimizer: &Optimizer, optimum: &Optimum, channel: &str, mse: f64) -> f64 {
    let coupling = (&optimum.design.layout).into();
    let experiment = Experiment {
        ensemble: optimum.design.ensemble,
        ..Experiment::new(
            optimizer.prior.clone(),
            parse_channel(channel).unwrap(),
            coupling,
            optimum.n,
        )
    };
    let trials = &experiment
        .run_trials(&[optimum.delta], FRESH, &Silent)
        .unwrap()
        .points[0]
        .trials;
    trials.iter().filter(|trial| trial.mse <= mse).count() as f64 / FRESH as f64
}

/// Three standard errors below `rate`.
fn within_chance_of(rate: f64) -> f64 {
    rate - 3.0 * (rate * (1.0 - rate) / FRESH as f64).sqrt()
}

fn confirmed(optimizer: &Optimizer) -> Optimum {
    let optimum = optimizer.optimize(&Silent).unwrap();
    assert!(optimum.success_rate >= optimizer.success(), "{optimum:?}");
    let rate = fresh_rate(
        optimizer,
        &optimum,
        &optimizer.channel.spec().to_string(),
        optimum.target_mse,
    );
    assert!(
        rate >= within_chance_of(optimizer.success()),
        "{rate} of {optimum:?}"
    );
    optimum
}

#[test]
fn a_shaped_band_halves_the_measurements_and_knows_its_noise() {
    let optimizer = optimizer("two-point:p=0.5", "linear", 3000);
    let optimum = confirmed(&optimizer);
    assert_eq!((optimum.kind, optimum.predicted_mse), ("shaped", 0.0));
    assert!(
        optimum.gain_over_iid > Some(2.0) && optimum.gain_over_flat > Some(1.5),
        "{optimum:?}"
    );
    let rate = |factor: f64| {
        let channel = format!(
            "linear:noise-var={}",
            factor * optimum.max_noise_var.unwrap()
        );
        fresh_rate(&optimizer, &optimum, &channel, 1e-3)
    };
    assert!(rate(1.0) >= within_chance_of(optimizer.success().powi(2)) && rate(100.0) < 0.5);
}

#[test]
fn pools_at_low_prevalence_need_fewer_tests_than_iid_ones() {
    let optimum = confirmed(&Optimizer {
        ensemble: Ensemble::Pooling,
        ..optimizer("bernoulli:p=0.02", "linear", 8000)
    });
    assert!(optimum.gain_over_iid > Some(1.0), "{optimum:?}");
}

#[test]
fn a_gaussian_signal_gets_the_iid_design() {
    for prior in ["gaussian", "complex-gaussian"] {
        let smooth = optimizer(prior, "linear:noise-var=0.1", 1000);
        let refusal = smooth.optimize(&Silent).unwrap_err().to_string();
        assert!(refusal.contains("give a target MSE"), "{refusal}");
        let optimum = confirmed(&Optimizer {
            target_mse: Some(0.3),
            ..smooth
        });
        assert_eq!((optimum.kind, optimum.gain_over_iid), ("iid", Some(1.0)));
        assert!(optimum.predicted_mse < 0.3);
    }
}

#[test]
fn a_budget_is_spent_on_the_lowest_error_whatever_the_threads() {
    let with = |delta| Optimizer {
        delta: Some(delta),
        success: None,
        ..optimizer("two-point:p=0.5", "linear:noise-var=0.01", 2000)
    };
    let optimum = confirmed(&with(0.42));
    assert_eq!(optimum.m, 840);
    assert!(
        optimum.iid_mse > Some(0.3) && optimum.predicted_mse < 1e-10,
        "{optimum:?}"
    );
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(5)
        .build()
        .unwrap();
    assert_eq!(
        pool.install(|| with(0.42).optimize(&Silent)).unwrap(),
        optimum
    );
    assert_eq!(confirmed(&with(0.8)).kind, "iid");
}

#[test]
fn a_handful_of_unknowns_is_no_trouble() {
    for n in [1, 7, 60] {
        confirmed(&optimizer("bernoulli:p=0.3", "linear", n));
    }
}

#[test]
fn a_search_can_be_cancelled() {
    struct After(AtomicUsize);
    impl Progress for After {
        fn is_cancelled(&self) -> bool {
            self.0.fetch_add(1, Relaxed) > 100
        }
    }
    let outcome = optimizer("two-point:p=0.5", "linear", 2000).optimize(&After(0.into()));
    assert!(matches!(outcome, Err(Error::Interrupted)));
}

#[test]
fn under_noise_the_columns_get_unequal_powers() {
    let optimum = confirmed(&optimizer("two-point:p=0.5", "linear:noise-var=0.01", 3000));
    assert!(!optimum.design.layout.base().has_equal_powers());
    assert!(optimum.gain_over_flat > Some(1.0), "{optimum:?}");
}
