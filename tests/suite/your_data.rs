//! Solving with a user's matrix, and with a model that is partly or wholly unknown.

mod doubts;

use std::ops::ControlFlow::{Break, Continue};

use scgamp::glm_core::rand::SeedableRng;
use scgamp::glm_core::rand::rngs::Xoshiro256PlusPlus;
use scgamp::glm_core::simd::{dot, squared_distance};
use scgamp::glm_core::{Field, parse_channel_in};
use scgamp::sensing::Precision;
use scgamp::{
    Assumptions, BasisKind, Coupling, Ensemble, Error, Matrix, Method, Options, Products, Sensing,
    Solution, Status, Storage, parse_prior,
};

const SPARSE: &str = "bernoulli-gaussian:p=0.1,mean=0,var=1";
const N: usize = 600;

fn draw(prior: &str, count: usize, seed: u64) -> Vec<f64> {
    let prior = parse_prior(prior).unwrap();
    let mut values = vec![0.0; count * prior.field().width()];
    prior.sample(&mut Xoshiro256PlusPlus::seed_from_u64(seed), &mut values);
    values
}

fn gaussian(m: usize) -> Vec<f64> {
    draw(&format!("gaussian:var={}", 1.0 / m as f64), m * N, 1)
}

/// Each entry of a row leans on the one before it.
fn correlated(mut entries: Vec<f64>, lean: f64, width: usize) -> Vec<f64> {
    for index in (0..entries.len()).filter(|index| index % (N * width) >= width) {
        entries[index] =
            lean * entries[index - width] + (1.0 - lean * lean).sqrt() * entries[index];
    }
    entries
}

fn by_rows(entries: &[f64], field: Field) -> Matrix<'_> {
    Matrix::dense(
        [entries.len() / N / field.width(), N],
        field,
        Storage::Rows,
        entries,
    )
    .unwrap()
}

fn measure(matrix: &Matrix<'_>, x: &[f64], channel: &str) -> Vec<f64> {
    let (channel, m) = (
        parse_channel_in(channel, matrix.field()).unwrap(),
        matrix.shape()[0],
    );
    let (mut z, mut y) = (
        vec![0.0; m * matrix.field().width()],
        vec![0.0; m * channel.output_field().width()],
    );
    matrix.forward(x, &mut z).unwrap();
    channel.sample(&mut Xoshiro256PlusPlus::seed_from_u64(3), &z, &mut y);
    y
}

fn solve_with(
    sensing: Sensing<'_>,
    assumptions: &Assumptions,
    y: &[f64],
) -> scgamp::Result<Solution> {
    let field = if y.len() == sensing.shape()[0] {
        Field::Real
    } else {
        Field::Complex
    };
    scgamp::solve_data(
        sensing,
        assumptions,
        y,
        field,
        &Options::default(),
        &mut |_| Continue(()),
    )
}

fn solve(matrix: &Matrix<'_>, prior: Option<&str>, channel: &str, y: &[f64]) -> Solution {
    solve_with(
        Sensing::Matrix(matrix),
        &Assumptions::new(prior, channel),
        y,
    )
    .unwrap()
}

fn mse(solution: &Solution, x: &[f64]) -> f64 {
    squared_distance(&solution.estimate, x) / solution.variances.len() as f64
}

#[track_caller]
fn assert_exact(solution: &Solution, x: &[f64], method: Method) {
    assert_eq!(
        (solution.status, solution.method),
        (Status::Converged, method),
        "{:?}",
        solution.doubt
    );
    assert!(
        mse(solution, x) < 1e-8 * dot(x, x) / x.len() as f64,
        "{}",
        mse(solution, x)
    );
}

/// A matrix that shows only its products, and whose adjoint is off by a factor.
struct Hidden<'a>(&'a Matrix<'a>, f64);

impl Products for Hidden<'_> {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> scgamp::sensing::Result<()> {
        self.0.forward(x, z)
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> scgamp::sensing::Result<()> {
        self.0
            .adjoint(&s.iter().map(|s| s * self.1).collect::<Vec<_>>(), r)
    }
}

fn hidden<'a>(matrix: &'a Matrix<'a>, factor: f64) -> Matrix<'a> {
    Matrix::free(
        matrix.shape(),
        matrix.field(),
        Precision::Double,
        Hidden(matrix, factor),
    )
    .unwrap()
}

#[test]
fn any_matrix_is_solved_with_nothing_stated() {
    let (plain, x) = (gaussian(330), draw(SPARSE, N, 2));
    let changed = |change: fn(usize, f64) -> f64| {
        (0..)
            .zip(&plain)
            .map(|(index, &entry)| change(index, entry))
            .collect::<Vec<_>>()
    };
    for (entries, method) in [
        (changed(|_, entry| 1e-8 * entry), Method::Gamp),
        (changed(|_, entry| f64::from(entry > 0.0)), Method::Gamp),
        (
            changed(|index, entry| entry * (1 + index % 30) as f64),
            Method::Gamp,
        ),
        (
            changed(|index, entry| entry * (index / N % 11) as f64),
            Method::Gamp,
        ),
        (correlated(plain.clone(), 0.8, 1), Method::Vamp),
    ] {
        let matrix = by_rows(&entries, Field::Real);
        let y = measure(&matrix, &x, "linear");
        assert_exact(&solve(&matrix, None, "linear", &y), &x, method);
        assert_exact(
            &solve(&hidden(&matrix, 1.0), None, "linear", &y),
            &x,
            method,
        );
    }
}

#[test]
fn learning_finds_the_parameters_and_costs_little() {
    let (m, x) = (450, draw("bernoulli-gaussian:p=0.2,mean=30,var=100", N, 2));
    for lean in [0.0, 0.7] {
        let entries = correlated(gaussian(m), lean, 1);
        let matrix = by_rows(&entries, Field::Real);
        let y = measure(&matrix, &x, "linear:noise-var=0.1");
        let told = solve(
            &matrix,
            Some("bernoulli-gaussian:p=0.2,mean=30,var=100"),
            "linear:noise-var=0.1",
            &y,
        );
        let learned = solve(&matrix, Some("bernoulli-gaussian"), "linear", &y);
        assert_eq!([told.status, learned.status], [Status::Converged; 2]);
        assert!(mse(&learned, &x) < 1.2 * mse(&told, &x));
        // Four standard errors each, with 120 entries that are not 0 and 330 rows to spare.
        let (prior, channel) = (
            learned.prior.clone().unwrap(),
            learned.channel.clone().unwrap(),
        );
        for (spec, key, truth, error) in [
            (&prior, "p", 0.2, 0.07),
            (&prior, "mean", 30.0, 3.7),
            (&prior, "var", 100.0, 52.0),
            (&channel, "noise-var", 0.1, 0.032),
        ] {
            assert!((spec.number(key).unwrap() - truth).abs() < error, "{spec}");
        }
        assert!((learned.estimated_mse / mse(&learned, &x)).ln().abs() < 0.7);
    }
}

#[test]
fn every_channel_works_with_both_methods() {
    let x = draw(SPARSE, N, 2);
    for (lean, method) in [(0.0, Method::Gamp), (0.6, Method::Vamp)] {
        let entries = correlated(gaussian(900), lean, 1);
        let matrix = by_rows(&entries, Field::Real);
        for (channel, noise) in [
            ("relu", ":noise-var=1e-4"),
            ("phase-retrieval", ""),
            ("magnitude", ":noise-var=1e-4"),
            ("sign", ""),
            ("quantized:thresholds=-0.2/0/0.2", ",noise-var=1e-3"),
            ("logistic:gain=30", ""),
        ] {
            let y = measure(&matrix, &x, &format!("{channel}{noise}"));
            let found = solve(&matrix, Some("bernoulli-gaussian"), channel, &y);
            assert_eq!(
                (found.status, found.method),
                (Status::Converged, method),
                "{channel}"
            );
            let overlap = dot(&found.estimate, &x).powi(2)
                / (dot(&x, &x) * dot(&found.estimate, &found.estimate));
            assert!(overlap > 0.9, "{channel}: {overlap}");
        }
    }
}

#[test]
fn fields_may_be_complex_or_mixed() {
    let (x, real) = (
        draw("complex-bernoulli-gaussian:p=0.1", N, 2),
        draw(SPARSE, N, 2),
    );
    for (lean, method) in [(0.0, Method::Gamp), (0.7, Method::Vamp)] {
        let entries = correlated(draw("complex-gaussian", 250 * N, 1), lean, 2);
        let matrix = by_rows(&entries, Field::Complex);
        assert_exact(
            &solve(&matrix, None, "linear", &measure(&matrix, &x, "linear")),
            &x,
            method,
        );
        let y = measure(&matrix.for_other_field().unwrap(), &real, "linear");
        assert_exact(&solve(&matrix, Some(SPARSE), "linear", &y), &real, method);
    }
    let entries = gaussian(250);
    let matrix = by_rows(&entries, Field::Real);
    let y = measure(&matrix.for_other_field().unwrap(), &x, "linear");
    assert_exact(&solve(&matrix, None, "linear", &y), &x, Method::Gamp);
}

#[test]
fn an_exported_design_is_solved_as_coupled() {
    let coupling = "band:omega=4,lambda=12".parse().unwrap();
    let x = draw("two-point:p=0.7", 2400, 2);
    let design = scgamp::design(&coupling, Ensemble::Gaussian, x.len(), 0.8, 0).unwrap();
    let exported = scgamp::files::Data::Dense(scgamp::export(&design).unwrap());
    let matrix = scgamp::matrix_of(&exported).unwrap();
    for sign in [1.0, -1.0] {
        let x: Vec<f64> = x.iter().map(|x| sign * x).collect();
        let prior = format!("two-point:p={}", 0.5 + 0.2 * sign);
        let found = solve(
            &matrix,
            Some(&prior),
            "phase-retrieval",
            &measure(&matrix, &x, "phase-retrieval"),
        );
        assert_exact(&found, &x, Method::CoupledGamp);
    }
}

#[test]
fn orthogonal_rows_and_a_basis_need_no_factorisation() {
    let (n, basis) = (
        4096,
        scgamp::Basis::new(BasisKind::Dct, Some([64, 64]), 4096).unwrap(),
    );
    let mut picture = draw("bernoulli-gaussian:p=0.05", n, 2);
    basis.plan(n, Field::Real).unwrap().synthesise(&mut picture);
    let kept: Vec<u32> = (0..)
        .zip(draw("bernoulli:p=0.4", n, 4))
        .filter(|pixel| pixel.1 > 0.0)
        .map(|pixel| pixel.0)
        .collect();
    let (starts, ones) = ((0..=kept.len()).collect::<Vec<_>>(), vec![1.0; kept.len()]);
    let mask = Matrix::sparse(
        [kept.len(), n],
        Field::Real,
        Storage::Rows,
        starts,
        &kept[..],
        &ones[..],
    )
    .unwrap();
    let assumptions = Assumptions {
        basis: Some(basis.kind),
        shape: Some(basis.shape),
        ..Assumptions::new(Some("bernoulli-gaussian:mean=0"), "linear:noise-var=0")
    };
    let found = solve_with(
        Sensing::Matrix(&mask),
        &assumptions,
        &measure(&mask, &picture, "linear"),
    )
    .unwrap();
    assert_exact(&found, &picture, Method::IterativeVamp);
    assert!(found.scale_priors.len() > 4);
}

#[test]
fn a_design_with_a_basis_measures_exports_and_solves_the_signal_itself() {
    let (shape, n) = ([40, 50], 2000);
    let picture: Vec<f64> = (0..n)
        .map(|index| f64::from(index / 50 > 17) + 0.5 * f64::from(index % 50 > 30))
        .collect();
    for coupling in [Coupling::iid(), "band:omega=2,lambda=4".parse().unwrap()] {
        let design = scgamp::design(&coupling, Ensemble::Gaussian, n, 0.6, 0).unwrap();
        let design = scgamp::in_basis(design, BasisKind::Wavelet, Some(shape)).unwrap();
        let text = scgamp::design_file::to_json(&design);
        assert_eq!(scgamp::design_file::from_json(&text).unwrap(), design);
        assert!(scgamp::design_file::from_json(&text.replace("[40,50]", "[50,40]")).is_err());
        let y = scgamp::measure(
            &design,
            &*scgamp::parse_channel("linear").unwrap(),
            &picture,
            0,
        )
        .unwrap();
        let exported = scgamp::files::Data::Dense(scgamp::export(&design).unwrap());
        assert!(
            squared_distance(
                &measure(&scgamp::matrix_of(&exported).unwrap(), &picture, "linear"),
                &y
            ) < 1e-20
        );
        let found = solve_with(
            Sensing::Design(&design),
            &Assumptions::new(None, "linear"),
            &y,
        )
        .unwrap();
        assert_exact(&found, &picture, found.method);
    }
}

#[test]
fn several_y_and_any_thread_count_give_what_one_gives() {
    for lean in [0.0, 0.8] {
        let entries = correlated(gaussian(1800), lean, 1);
        let matrix = by_rows(&entries, Field::Real);
        let ys: Vec<_> = (0..3)
            .map(|seed| measure(&matrix, &draw(SPARSE, N, seed), "relu:noise-var=0.01"))
            .collect();
        let (ys, assumptions) = (
            ys.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            Assumptions::new(None, "relu"),
        );
        let together = |threads| {
            let solve = || {
                scgamp::solve_many(
                    Sensing::Matrix(&matrix),
                    &assumptions,
                    &ys,
                    Field::Real,
                    &Options::default(),
                    &mut |_| Continue(()),
                )
            };
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(solve)
                .unwrap()
        };
        let (solutions, alone) = (together(1), solve(&matrix, None, "relu", ys[2]));
        assert!(solutions == together(3));
        assert!(mse(&solutions[2], &alone.estimate) < 1e-4 * alone.estimated_mse);
    }
}

/// The centred matrix cannot see this part of x at all, so it has to come through the offset.
#[test]
fn a_matrix_with_a_mean_finds_the_signals_mean() {
    let entries: Vec<f64> = gaussian(1200)
        .iter()
        .map(|&entry| f64::from(entry > 0.0))
        .collect();
    let (matrix, x) = (
        by_rows(&entries, Field::Real),
        draw("gaussian:mean=5", N, 2),
    );
    let y = measure(&matrix, &x, "linear");
    for basis in [None, Some(BasisKind::Wavelet)] {
        let assumptions = Assumptions {
            basis,
            ..Assumptions::new(None, "linear")
        };
        let found = solve_with(Sensing::Matrix(&matrix), &assumptions, &y).unwrap();
        assert_exact(&found, &x, Method::Gamp);
    }
}
