//! Random models and designs for property tests. A new model needs one line here.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use scgamp::Coupling;
use scgamp::sc_design::BaseMatrix;

/// Checks `property` on the same `cases` draws at every run.
pub fn check<T: Debug>(
    cases: u32,
    strategy: impl Strategy<Value = T>,
    property: impl Fn(T) -> Result<(), TestCaseError>,
) {
    let config = ProptestConfig {
        cases,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    runner
        .run(&strategy, property)
        .unwrap_or_else(|failure| panic!("{failure}"));
}

/// Priors with a few values, which all have a first-order transition when the noise is low.
pub fn discrete_prior() -> impl Strategy<Value = String> {
    prop_oneof![
        (0.6..0.8).prop_map(|p: f64| format!("two-point:p={p:.2}")),
        (0.3..0.8).prop_map(|p: f64| format!("three-point:p={p:.2}")),
        (0.2..0.6).prop_map(|p: f64| format!("bernoulli:p={p:.2}")),
        (1.0..3.0).prop_map(|top: f64| format!("discrete:values=-1/0/{top:.2},probs=0.2/0.4/0.4")),
    ]
}

pub fn prior() -> impl Strategy<Value = String> {
    prop_oneof![
        4 => discrete_prior(),
        1 => (0.3..1.0).prop_map(|mean: f64| format!("gaussian:mean={mean:.2}")),
        2 => (0.15..0.5, 0..2).prop_map(|(p, mean): (f64, i32)| format!("bernoulli-gaussian:p={p:.2},mean={mean}")),
        1 => (0.01..0.3).prop_map(|var: f64| format!("mixture:weights=0.7/0.3,means=0/1.5,vars={var:.2}/0.5")),
        1 => (0.3..1.0).prop_map(|scale: f64| format!("laplace:scale={scale:.2}")),
        1 => (0.2..0.6).prop_map(|p: f64| format!("bernoulli-exponential:p={p:.2}")),
    ]
}

/// A channel's name. Each takes `noise-var`.
pub fn channel_name() -> impl Strategy<Value = &'static str> + Clone {
    proptest::sample::select(&["linear", "sign", "relu", "phase-retrieval", "magnitude"][..])
}

pub fn channel() -> impl Strategy<Value = String> {
    let noise = || prop_oneof![Just(0.0), 0.005..0.1];
    prop_oneof![
        5 => (channel_name(), noise()).prop_map(|(name, noise): (_, f64)| format!("{name}:noise-var={noise:.3}")),
        1 => (0.3..1.5, noise()).prop_map(|(edge, noise): (f64, f64)| format!("quantized:thresholds=-1/0/{edge:.2},noise-var={noise:.3}")),
        1 => (0.5..5.0).prop_map(|gain: f64| format!("logistic:gain={gain:.2}")),
        1 => (noise(), 0.02..0.2).prop_map(|(noise, rate): (f64, f64)| format!("outliers:noise-var={noise:.3},rate={rate:.2},outlier-var=10")),
        1 => (1.0..10.0, 0..3).prop_map(|(gain, level): (f64, i32)| format!("poisson:gain={gain:.1},background={}", 5 * level)),
    ]
}

/// Small designs: iid, or a band with a taper and with blocks of unequal size.
pub fn design() -> impl Strategy<Value = Coupling> {
    let sizes = || proptest::collection::vec(0.7..1.4, 6);
    let band = (2..4usize, 2..5usize, 0.4..1.0, sizes(), sizes()).prop_map(
        |(omega, lambda, taper, rows, columns)| {
            let base = BaseMatrix::band(omega, lambda, taper).unwrap();
            Coupling::new(base, &rows[..lambda + omega - 1], &columns[..lambda]).unwrap()
        },
    );
    prop_oneof![1 => Just(Coupling::iid()), 3 => band]
}

pub fn complex_prior() -> impl Strategy<Value = String> {
    prop_oneof![
        1 => (0.5..2.0).prop_map(|var: f64| format!("complex-gaussian:var={var:.2}")),
        2 => (0.15..0.5).prop_map(|p: f64| format!("complex-bernoulli-gaussian:p={p:.2},var=3")),
    ]
}

/// A channel that takes a complex signal.
pub fn complex_channel() -> impl Strategy<Value = String> {
    let name = proptest::sample::select(&["linear", "phase-retrieval", "magnitude"][..]);
    (name, prop_oneof![Just(0.0), 0.005..0.05])
        .prop_map(|(name, noise): (_, f64)| format!("{name}:noise-var={noise:.3}"))
}
