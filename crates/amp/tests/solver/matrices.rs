//! Any matrix, with a model that is partly or wholly unknown.

use amp::Options;
use amp::glm_core::{Complex64, Field};
use amp::sensing::{Basis, BasisKind, Storage};
use ndarray_linalg::Norm;

use super::*;

#[test]
fn any_matrix_is_solved_with_nothing_stated() {
    let (plain, x) = (gaussian(330), draw(SPARSE, N, 2));
    let changed = |change: fn((usize, usize), f64) -> f64| {
        Array2::from_shape_fn(plain.dim(), |place| change(place, plain[place]))
    };
    for (a, method) in [
        (changed(|_, entry| 1e-8 * entry), MethodKind::Gamp),
        (changed(|_, entry| f64::from(entry > 0.0)), MethodKind::Gamp),
        (
            changed(|(_, j), entry| entry * (1 + j % 30) as f64),
            MethodKind::Gamp,
        ),
        (
            changed(|(i, _), entry| entry * (i % 11) as f64),
            MethodKind::Gamp,
        ),
        (correlated(plain.clone(), 0.8), MethodKind::Vamp),
    ] {
        let (y, hidden) = (a.dot(&x), Matrix::free([330, N], a.view(), a.t()));
        assert_exact(&solve(&a, None, "linear", &y), &x, method);
        assert_exact(&solve(hidden, None, "linear", &y), &x, method);
    }
}

/// The noise is understated, so that τ is widened all along.
#[test]
fn the_storage_order_changes_only_the_rounding() {
    let (a, x) = (gaussian(330), draw(SPARSE, N, 2));
    let (y, turned) = (
        measure(&a, &x, "linear:noise-var=1e-3"),
        a.t().as_standard_layout().into_owned(),
    );
    let [by_rows, by_columns] =
        [a.view(), turned.t()].map(|a| solve(a, Some(SPARSE), "linear:noise-var=5e-4", &y));
    assert_eq!(by_rows.iterations, by_columns.iterations);
    assert!(mse(&by_rows, &by_columns.estimate) < 1e-16);
}

#[test]
fn learning_finds_the_parameters_and_costs_little() {
    const PRIOR: &str = "bernoulli-gaussian:p=0.2,mean=30,var=100";
    let x = draw(PRIOR, N, 2);
    for lean in [0.0, 0.7] {
        let a = correlated(gaussian(450), lean);
        let y = measure(&a, &x, "linear:noise-var=0.1");
        let told = solve(&a, Some(PRIOR), "linear:noise-var=0.1", &y);
        let learned = solve(&a, Some("bernoulli-gaussian"), "linear", &y);
        assert_eq!([told.status, learned.status], [Status::Converged; 2]);
        assert!(mse(&learned, &x) < 1.2 * mse(&told, &x));
        // Four standard errors each, with 120 entries that are not 0 and 330 rows to spare.
        for (spec, key, truth, error) in [
            (&learned.prior, "p", 0.2, 0.07),
            (&learned.prior, "mean", 30.0, 3.7),
            (&learned.prior, "var", 100.0, 52.0),
            (&learned.channel, "noise-var", 0.1, 0.032),
        ] {
            let spec = spec.as_ref().unwrap();
            assert!((spec.number(key).unwrap() - truth).abs() < error, "{spec}");
        }
        assert!((learned.estimated_mse / mse(&learned, &x)).ln().abs() < 0.7);
    }
}

/// Here p moves the atoms as well as their weights.
#[test]
fn the_levels_of_a_discrete_prior_are_learned() {
    for (name, p) in [("two-point", 0.7), ("three-point", 0.2), ("bernoulli", 0.2)] {
        let (a, x) = (gaussian(500), draw(&format!("{name}:p={p}"), N, 2));
        assert_exact(
            &solve(&a, Some(name), "linear", a.dot(&x)),
            &x,
            MethodKind::Gamp,
        );
    }
}

#[test]
fn every_channel_works_with_both_methods() {
    let x = draw(SPARSE, N, 2);
    for (lean, method) in [(0.0, MethodKind::Gamp), (0.6, MethodKind::Vamp)] {
        let a = correlated(gaussian(900), lean);
        for (channel, noise) in [
            ("relu", ":noise-var=1e-4"),
            ("phase-retrieval", ""),
            ("magnitude", ":noise-var=1e-4"),
            ("sign", ""),
            ("quantized:thresholds=-0.2/0/0.2", ",noise-var=1e-3"),
            ("logistic:gain=30", ""),
        ] {
            let y = measure(&a, &x, &format!("{channel}{noise}"));
            let options = Options {
                method: method.name().parse().unwrap(),
                ..Options::default()
            };
            let found = recovery(&a, Some("bernoulli-gaussian"), channel)
                .options(options)
                .solve(y)
                .unwrap();
            assert_eq!(
                (found.status, found.method),
                (Status::Converged, method),
                "{channel}"
            );
            let estimate = found.estimate.real().unwrap();
            let overlap = (estimate.dot(&x) / (x.norm() * estimate.norm())).powi(2);
            assert!(overlap > 0.9, "{channel}: {overlap}");
        }
    }
}

#[test]
fn fields_may_be_complex_or_mixed() {
    let complex = |prior, count, seed| {
        parse_prior(prior)
            .unwrap()
            .draw(&mut rng(seed), count)
            .complex()
            .into_owned()
    };
    let (x, real) = (
        complex("complex-bernoulli-gaussian:p=0.1", N, 2),
        draw(SPARSE, N, 2),
    );
    for (lean, method) in [(0.0, MethodKind::Gamp), (0.7, MethodKind::Vamp)] {
        let entries = complex("complex-gaussian", 250 * N, 1);
        let a = correlated(entries.into_shape_with_order((250, N)).unwrap(), lean);
        assert_exact(&solve(&a, None, "linear", a.dot(&x)), &x, method);
        let y = a.dot(&real.mapv(Complex64::from));
        assert_exact(&solve(&a, Some(SPARSE), "linear", y), &real, method);
    }
    let a = gaussian(250);
    let y = a.mapv(Complex64::from).dot(&x);
    assert_exact(&solve(&a, None, "linear", y), &x, MethodKind::Gamp);
}

#[test]
fn orthogonal_rows_and_a_basis_need_no_factorisation() {
    let (n, basis) = (
        4096,
        Basis::new(BasisKind::Dct, Some([64, 64]), 4096).unwrap(),
    );
    let mut picture = draw("bernoulli-gaussian:p=0.05", n, 2);
    basis
        .plan(n, Field::Real)
        .unwrap()
        .synthesise(picture.as_slice_mut().unwrap());
    let kept = (0..)
        .zip(draw("bernoulli:p=0.4", n, 4))
        .filter(|pixel| pixel.1 > 0.0);
    let kept: Array1<u32> = kept.map(|pixel| pixel.0).collect();
    let (starts, ones) = (
        Array1::from_iter(0..=kept.len()),
        Array1::<f64>::ones(kept.len()),
    );
    let mask = Matrix::sparse(
        [kept.len(), n],
        Storage::Rows,
        starts.view(),
        kept.view(),
        ones.view(),
    );
    let recovery = recovery(
        mask.unwrap(),
        Some("bernoulli-gaussian:mean=0"),
        "linear:noise-var=0",
    );
    let y = kept.mapv(|pixel| picture[pixel as usize]);
    let found = recovery
        .basis(basis.kind)
        .shape(basis.shape)
        .solve(y)
        .unwrap();
    assert_exact(&found, &picture, MethodKind::IterativeVamp);
    assert!(found.scale_priors.len() > 4);
}

/// The centred matrix cannot see this part of x at all, so it has to come through the offset.
#[test]
fn a_matrix_with_a_mean_finds_the_signals_mean() {
    let a = gaussian(1200).mapv(|entry| f64::from(entry > 0.0));
    let x = draw("gaussian:mean=5", N, 2);
    for basis in [None, Some(BasisKind::Wavelet)] {
        let found = Recovery::with_matrix(&a).basis(basis).solve(a.dot(&x));
        assert_exact(&found.unwrap(), &x, MethodKind::Gamp);
    }
}
