//! Matrices and sizes on which message passing alone misjudges its error.

use amp::glm_core::Complex64;
use amp::{MethodChoice, Options};
use ndarray::s;

use super::*;

fn with_method(method: MethodChoice) -> Options {
    Options {
        method,
        ..Options::default()
    }
}

/// An error made of `terms` independent parts is within this factor of its mean, but once in about a
/// thousand draws.
#[track_caller]
fn assert_honest(found: &Solution, error: f64, terms: f64) {
    assert_eq!(found.status, Status::Converged, "{:?}", found.doubt);
    let (ratio, factor) = (
        error / found.estimated_mse,
        (3.3 * (2.0 / terms).sqrt()).exp(),
    );
    assert!(
        (factor.recip()..factor).contains(&ratio),
        "{ratio} by {:?}",
        found.method
    );
}

#[test]
fn twin_columns_share_their_doubt() {
    let (mut a, mut x) = (gaussian(300), draw(SPARSE, N, 2));
    let first = a.column(0).to_owned();
    a.column_mut(1).assign(&first);
    (x[0], x[1]) = (2.0, 0.0);
    let channel = "linear:noise-var=1e-4";
    let (y, recovery) = (
        measure(&a, &x, channel),
        recovery(&a, Some(SPARSE), channel),
    );
    let found = recovery.clone().with_probabilities(true).solve(&y).unwrap();
    // Either twin holds the 2 with chance ½, less the small chance that they share it.
    assert!(
        (0.7..1.3).contains(&found.variances[0]),
        "{}",
        found.variances[0]
    );
    assert!((0.35..0.75).contains(&found.probabilities.unwrap()[1]));
    let unsampled = recovery
        .options(with_method(MethodChoice::Gamp))
        .solve(&y)
        .unwrap();
    assert!(unsampled.variances[0] > 0.1 && unsampled.variances[1] > 0.1);
}

#[test]
fn a_blur_is_sampled_and_gains_much() {
    let a = Array2::from_shape_fn((300, 300), |(i, j)| {
        (-(i.abs_diff(j).pow(2) as f64) / 4.0).exp()
    });
    let sizes = draw("gaussian", 300, 2).mapv(|size| size + 0.5 * size.signum());
    let x = Array1::from_shape_fn(300, |j| f64::from(j % 14 == 5) * sizes[j]);
    let y = measure(&a, &x, "linear:noise-var=1e-3");
    let found = solve(&a, None, "linear", &y);
    assert_eq!(found.method, MethodKind::Sampler);
    // Knowing the support leaves the noise over a column's energy, 2.5, in each of 22 entries.
    // The error and its estimate lie near that.
    assert_eq!(found.status, Status::Converged);
    for error in [mse(&found, &x), found.estimated_mse] {
        assert!(
            (0.25..10.0).contains(&(error / (22.0 * 1e-3 / 2.5 / 300.0))),
            "{error}"
        );
    }
}

#[test]
fn a_very_sparse_matrix_gets_a_variance_for_each_entry() {
    let (m, n) = (2000, 4000);
    let row = |entry: usize| {
        (entry % 4 * m / 4) as u32 + (amp::sensing::derive_seed(1, entry as u64) % 500) as u32
    };
    let (rows, starts) = (
        Array1::from_shape_fn(4 * n, row),
        Array1::from_shape_fn(n + 1, |j| 4 * j),
    );
    let (ones, x, mut z) = (
        Array1::<f64>::ones(4 * n),
        draw(SPARSE, n, 2),
        Array1::<f64>::zeros(m),
    );
    rows.indexed_iter()
        .for_each(|(entry, &row)| z[row as usize] += x[entry / 4]);
    let y = z + draw("gaussian:var=1e-3", m, 3);
    let a = Matrix::sparse(
        [m, n],
        amp::sensing::Storage::Columns,
        starts.view(),
        rows.view(),
        ones.view(),
    );
    let found = solve(a.unwrap(), None, "linear", y);
    assert_eq!(found.method, MethodKind::Propagation);
    assert!(mse(&found, &x) < 1e-4);
    // A few small entries that could be 0 make most of the error.
    assert_honest(&found, mse(&found, &x), 50.0);
}

#[test]
fn noise_does_not_collapse_on_a_square_matrix() {
    let x = draw(SPARSE, N, 2);
    let cosine = |(i, j): (usize, usize)| {
        (std::f64::consts::PI * (i as f64 + 0.5) * (j as f64 + 0.5) / N as f64).cos()
    };
    let a = Array2::from_shape_fn((N, N), cosine) * (2.0 / N as f64).sqrt();
    let found = solve(&a, None, "linear", measure(&a, &x, "linear:noise-var=0.01"));
    // Five standard errors of a variance from 540 entries.
    let noise = found.channel.as_ref().unwrap().number("noise-var").unwrap();
    assert!((noise / 0.01 - 1.0).abs() < 0.3, "{noise}");
    assert_honest(&found, mse(&found, &x), 40.0);
}

#[test]
fn a_mean_in_the_matrix_does_not_stop_phase_retrieval_early() {
    let a = gaussian(2400).mapv(|entry| f64::from(entry > 0.0));
    let x = draw("gaussian:mean=2", N, 2);
    let found = solve(&a, None, "phase-retrieval", a.dot(&x).pow2());
    assert_eq!(found.status, Status::Converged);
    assert!(mean_squared_error(&found.estimate, &x, true) < 1e-8);
}

#[test]
fn a_prior_in_the_wrong_units_is_named() {
    let a = gaussian(N);
    for unit in [1.3, 255.0] {
        let y = a.dot(&(unit * draw("bernoulli:p=0.3", N, 2)));
        let found = solve(&a, Some("bernoulli:p=0.3"), "linear", y);
        assert_eq!(found.status, Status::ModelMismatch);
        assert!(found.doubt.unwrap().contains("times the prior's scale"));
    }
}

#[test]
fn fourier_magnitudes_are_known_to_be_ambiguous() {
    let a = Array2::from_shape_fn((160, 40), |(i, j)| {
        Complex64::cis((i * j) as f64 * std::f64::consts::TAU / 160.0)
    });
    let x = draw("gaussian", 40, 2).mapv(Complex64::from);
    let found = solve(
        &a,
        None,
        "phase-retrieval",
        a.dot(&x).mapv(|z| z.norm_sqr()),
    );
    assert_honest(&found, mean_squared_error(&found.estimate, &x, true), 10.0);
}

/// The norm of k Gaussian entries is known to a share 1/√(2k) of itself.
#[test]
fn signs_leave_the_norm_in_doubt() {
    let (a, x) = (gaussian(6000), draw("bernoulli-gaussian:p=0.02", N, 2));
    let found = solve(
        &a,
        Some("bernoulli-gaussian:p=0.02,mean=0,var=1"),
        "sign:noise-var=0",
        measure(&a, &x, "sign"),
    );
    assert_eq!(found.status, Status::Converged);
    assert!(
        found.estimated_mse > 0.5 * 0.02 / 24.0,
        "{}",
        found.estimated_mse
    );
}

/// GAMP blows up on this matrix, and nothing else is allowed.
#[test]
fn a_failed_run_is_not_much_worse_than_nothing() {
    let (a, x) = (correlated(gaussian(300), 0.995), draw(SPARSE, N, 2));
    let recovery = recovery(&a, None, "linear")
        .options(with_method(MethodChoice::Gamp))
        .with_probabilities(true);
    let found = recovery
        .solve(measure(&a, &x, "linear:noise-var=1e-4"))
        .unwrap();
    assert!(mse(&found, &x) < 2.0 * x.dot(&x) / N as f64);
    assert_eq!(found.probabilities.unwrap().shape(), [N]);
}

#[test]
fn a_start_saves_iterations_and_a_time_limit_ends_the_run() {
    let (a, x) = (gaussian(900), draw("gaussian", N, 2));
    let (y, recovery) = (
        a.dot(&x).pow2(),
        recovery(&a, Some("gaussian:mean=0,var=1"), "phase-retrieval"),
    );
    let started = recovery
        .clone()
        .start(-&x + draw("gaussian:var=0.05", N, 4))
        .solve(&y)
        .unwrap();
    assert_exact(&started, -&x, MethodKind::Gamp);
    assert!(started.iterations < recovery.solve(&y).unwrap().iterations);
    assert!(recovery.clone().start(x.slice(s![1..])).solve(&y).is_err());

    let hurried = recovery.time_limit(1e-9).solve(&y).unwrap();
    assert_eq!(
        (hurried.status, hurried.iterations),
        (Status::IterationLimit, 1)
    );
}

#[test]
fn every_method_gives_a_table_of_atoms() {
    let (a, x) = (
        gaussian(200).slice_move(s![.., ..150]),
        draw("two-point:p=0.5", 150, 2),
    );
    let y = measure(&a, &x, "linear:noise-var=0.01");
    for (choice, kind) in [
        (MethodChoice::Gamp, MethodKind::Gamp),
        (MethodChoice::Vamp, MethodKind::Vamp),
        (MethodChoice::Sampler, MethodKind::Sampler),
    ] {
        let recovery = recovery(&a, Some("two-point:p=0.5"), "linear:noise-var=0.02")
            .options(with_method(choice));
        let found = recovery.with_probabilities(true).solve(&y).unwrap();
        let table: Array2<f64> = found.probabilities.unwrap().into_dimensionality().unwrap();
        let means = &table.column(1) - &table.column(0);
        ndarray_linalg::assert_close_max!(&means, &x, 1e-3);
        assert_eq!(found.method, kind);
    }
    let blind = recovery(&a, None, "magnitude").options(with_method(MethodChoice::Sampler));
    assert!(
        blind
            .solve(y.abs())
            .unwrap_err()
            .to_string()
            .contains("the sampler")
    );
}

#[test]
fn a_constant_matrix_tells_only_the_sum() {
    let (a, x) = (Array2::ones((20, 40)), draw("gaussian", 40, 2));
    let y = measure(&a, &x, "linear");
    let found = recovery(&a, None, "linear").solve(&y).unwrap();
    // No measurement sees the 39 other directions.
    assert!(found.estimated_mse > x.mean().unwrap().powi(2));
}

#[test]
fn an_unused_column_that_two_used_ones_span_is_their_rival() {
    let (mut a, mut x) = (gaussian(300), draw(SPARSE, N, 2));
    let sum = (&a.column(1) + &a.column(2)) / 2f64.sqrt();
    a.column_mut(0).assign(&sum);
    (x[0], x[1], x[2]) = (0.0, 0.4, 2.4);
    let channel = "linear:noise-var=1e-4";
    let y = measure(&a, &x, channel);
    let found = recovery(&a, Some(SPARSE), channel).solve(&y).unwrap();
    // Any two of the three columns explain y, and the first holds 0, 0.57 or 3.4.
    assert!(found.variances[0] > 0.02, "{}", found.variances[0]);
}
