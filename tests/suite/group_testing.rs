//! Pools are 0/1, their measurements are counts, and the solver reads them honestly.

use scgamp::{Ensemble, Experiment, Silent, Status, pooling};

use crate::{BAND, experiment};

fn pooled(prior: &str, channel: &str, design: &str, n: usize) -> Experiment {
    Experiment {
        ensemble: Ensemble::Pooling,
        ..experiment(prior, channel, design, n)
    }
}

#[test]
fn the_plan_is_the_exported_matrix() {
    let design = scgamp::design(
        &"band:omega=2,lambda=3".parse().unwrap(),
        Ensemble::Pooling,
        301,
        0.5,
        0,
    )
    .unwrap();
    let matrix = scgamp::export(&design).unwrap();
    let plan = pooling::plan(&design).unwrap();
    assert_eq!(plan.len(), design.layout.m());
    for (row, items) in matrix.numbers().chunks(301).zip(plan) {
        assert!((0..301).all(|item| row[item] == f64::from(items.contains(&item))));
    }
}

#[test]
fn coupled_pools_classify_every_item_where_iid_pools_cannot() {
    for (design, exact) in [(BAND, 4), ("iid", 0)] {
        let simulation =
            pooled("bernoulli:p=0.3", "linear", design, 20_000).simulate(&[0.36], 4, &Silent);
        assert_eq!(simulation.unwrap().points[0].exact, exact, "{design}");
    }
}

#[test]
fn noisy_counts_give_honest_probabilities() {
    let n = 20_000;
    let trial = pooled("bernoulli:p=0.1", "linear:noise-var=4", "iid", n)
        .trial(0.3, 0, &Silent)
        .unwrap();
    assert_eq!(trial.status, Status::Converged);
    // Each item's squared error is below 1, so its variance is below its mean.
    assert!(
        (trial.mse - trial.estimated_mse).abs() < 5.0 * (trial.mse / n as f64).sqrt(),
        "{trial:?}"
    );
    assert!(trial.mse > 0.01);
}

#[test]
fn pools_take_counts_only() {
    let error = pooled("bernoulli:p=0.1", "sign", "iid", 200)
        .trial(0.5, 0, &Silent)
        .unwrap_err();
    assert!(error.to_string().contains("counts"), "{error}");
}
