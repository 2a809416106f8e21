use std::ops::ControlFlow;

use se::search::{Candidate, Family, Goal, Margin, Search};
use se::{Limits, Theory};

use crate::theory;

fn best(theory: &Theory, family: Family, n: usize) -> Candidate {
    let goal = Goal::new(theory, None).unwrap();
    let search = Search::new(theory, goal, n, &|| ControlFlow::Continue(())).unwrap();
    let found = search.fewest_measurements(family, Margin::new(2.0, 2.0, 1.0, 1e-7), 100);
    let found = found.unwrap().unwrap();
    let end = theory.evolve(
        &found.shape.coupling().unwrap(),
        found.delta,
        &Limits::default(),
    );
    assert!(end.unwrap().mse < 1e-8, "{found:?}");
    found
}

#[test]
fn shaping_and_size_save_measurements_and_noise_costs_them() {
    let (exact, noisy) = (
        theory("two-point:p=0.5", "linear"),
        theory("two-point:p=0.5", "linear:noise-var=0.01"),
    );
    let deltas = [
        best(&exact, Family::Shaped, 50_000),
        best(&exact, Family::Shaped, 5000),
        best(&noisy, Family::Shaped, 5000),
        best(&noisy, Family::Flat, 5000),
    ]
    .map(|found| found.delta);
    assert!(deltas.is_sorted_by(|a, b| a < b), "{deltas:?}");
}

#[test]
fn phase_retrieval_with_a_trace_of_noise_is_all_but_noiseless() {
    let precision = |channel| theory("gaussian", channel).precision(1e-3, 9.0).unwrap();
    crate::assert_close(
        precision("phase-retrieval:noise-var=1e-12"),
        precision("phase-retrieval"),
        1e-4,
        "F",
    );
}
