//! An intercept, weights, and the sampler of the `spike-slab` prior.

use amp::glm_core::parse_channel;
use amp::sensing::{Matrix, Storage};
use amp::{MethodKind, Solution, Status};
use ndarray::{Array1, Array2, Axis, s};

use crate::{N, SPARSE, correlated, draw, gaussian, measure, mse, recovery, rng, solve};

fn observe(z: Array1<f64>, channel: &str) -> Array1<f64> {
    let y = parse_channel(channel).unwrap().measure(&mut rng(3), z);
    y.unwrap().real().unwrap().to_owned()
}

fn regress<'a>(a: impl Into<Matrix<'a>>, channel: &str, y: &Array1<f64>) -> Solution {
    let recovery = recovery(a, None, channel).intercept(true);
    recovery
        .with_probabilities(true)
        .with_posterior(true)
        .solve(y)
        .unwrap()
}

#[test]
fn every_channel_learns_an_intercept() {
    let (m, x) = (1200, draw(SPARSE, N, 2));
    let centred = gaussian(m);
    let a = &centred + 0.02;
    for (channel, intercept) in [
        ("linear:noise-var=0.001", 1e4),
        ("outliers:noise-var=0.001,rate=0.05,outlier-var=100", -50.0),
        ("poisson:gain=100", 1.0),
        ("relu:noise-var=0.001", 0.1),
        ("sign:noise-var=0.001", 0.15),
        ("logistic:gain=30", -0.15),
        ("quantized:thresholds=0/0.2/0.4,noise-var=0.001", 0.3),
        ("phase-retrieval:noise-var=0", 0.2),
        ("magnitude:noise-var=0.001", 0.2),
    ] {
        let y = observe(centred.dot(&x) + intercept, channel);
        let solution = recovery(&a, Some(SPARSE), channel)
            .intercept(true)
            .solve(&y)
            .unwrap();
        assert_eq!(solution.status, Status::Converged, "{channel}");
        let estimate = solution.estimate.real().unwrap();
        let sign = estimate.dot(&x).signum();
        let level = sign * (solution.intercept.unwrap() + 0.02 * estimate.sum());
        // No channel here blurs z by more than its own deviation, 0.22, and the mean is of m rows.
        assert!(
            (level - intercept).abs() < 5.0 * 0.22 / (m as f64).sqrt(),
            "{channel}: {level}"
        );
        let error = mse(&solution, &(sign * &x));
        assert!(
            error < 2.0 * solution.estimated_mse + 1e-9 && error < 0.02,
            "{channel}: {error}"
        );
    }
}

#[test]
fn the_new_models_learn_their_parameters() {
    let a = gaussian(2400);
    for (prior, channel, open, expected) in [
        (
            "laplace:scale=3",
            "linear:noise-var=0.01",
            ["laplace", "linear"],
            &[("scale", 3.0, N)][..],
        ),
        (
            "bernoulli-exponential:p=0.3,mean=20",
            "poisson:gain=1,background=40",
            ["bernoulli-exponential", "poisson"],
            &[
                ("p", 0.3, 60),
                ("mean", 20.0, 60),
                ("background", 40.0, 2400),
            ],
        ),
        (
            SPARSE,
            "outliers:noise-var=0.001,rate=0.1,outlier-var=1e6",
            [SPARSE, "outliers"],
            &[
                ("noise-var", 0.001, 800),
                ("rate", 0.1, 240),
                ("outlier-var", 1e6, 120),
            ],
        ),
    ] {
        let solution = solve(
            &a,
            Some(open[0]),
            open[1],
            measure(&a, &draw(prior, N, 2), channel),
        );
        assert_eq!(solution.status, Status::Converged, "{channel}");
        let specs = [solution.prior.unwrap(), solution.channel.unwrap()];
        for &(name, value, samples) in expected {
            let found = specs
                .iter()
                .find_map(|spec| spec.number(name).ok())
                .unwrap();
            let deviation = (samples as f64).sqrt().recip();
            assert!(
                (found / value).ln().abs() < 4.0 * deviation,
                "{name} is {found}"
            );
        }
    }
}

#[test]
fn twin_features_share_their_chance_and_their_errors_cancel() {
    let mut a = gaussian(100).slice(s![.., ..200]).to_owned();
    let twin = a.column(0).to_owned();
    a.column_mut(150).assign(&twin);
    let y = observe(&twin * 2.0 + 5.0, "linear:noise-var=0.001");
    let solution = regress(&a, "linear", &y);
    assert_eq!(
        (solution.status, solution.method),
        (Status::Converged, MethodKind::SpikeSlab)
    );
    let (chances, errors) = (
        solution.probabilities.unwrap(),
        solution.posterior.unwrap().errors,
    );
    assert!(
        (chances[0] - 0.5).abs() < 0.15 && (chances[150] - 0.5).abs() < 0.15,
        "{chances}"
    );
    assert!(solution.variances[0] > 0.5);
    // y fixes their sum to the noise's variance.
    let of_sum = (&errors.row(0) + &errors.row(150)).pow2().sum();
    assert!((0.0005..0.002).contains(&of_sum), "{of_sum}");
}

#[test]
fn held_out_predictions_are_those_of_a_fit_without_the_row() {
    let a = correlated(gaussian(60), 0.9)
        .slice(s![.., ..120])
        .to_owned();
    let y = measure(&a, &draw("gaussian", 120, 2), "linear:noise-var=0.2");
    let posterior = regress(&a, "linear:noise-var=0.2", &y).posterior.unwrap();
    let gaps = (0..20).map(|row| {
        let others = Vec::from_iter((0..60).filter(|&other| other != row));
        let without = regress(
            &a.select(Axis(0), &others),
            "linear:noise-var=0.2",
            &y.select(Axis(0), &others),
        );
        let prediction =
            a.row(row).dot(&without.estimate.real().unwrap()) + without.intercept.unwrap();
        (prediction - posterior.held_out_means[row]).powi(2) / posterior.held_out_variances[row]
    });
    let gap = gaps.sum::<f64>() / 20.0;
    assert!(gap < 0.1, "{gap}");
}

#[test]
fn weights_are_copies_and_storage_changes_nothing() {
    let a = correlated(gaussian(40), 0.8).slice(s![.., ..50]).to_owned() + 1.0;
    let weights = Array1::from_shape_fn(40, |row| (1 + row % 3) as f64);
    let copies = Vec::from_iter((0..40).flat_map(|row| vec![row; 1 + row % 3]));
    let (starts, indices) = (
        Array1::from_shape_fn(41, |row| 50 * row),
        Array1::from_shape_fn(2000, |k| k as u32 % 50),
    );
    let entries = a.flatten();
    let sparse = Matrix::sparse(
        [40, 50],
        Storage::Rows,
        starts.view(),
        indices.view(),
        entries.view(),
    )
    .unwrap();
    for channel in ["linear", "sign"] {
        let y = observe(
            (&a - 1.0).dot(&draw(SPARSE, 50, 2)),
            &format!("{channel}:noise-var=0.01"),
        );
        let copied = regress(
            &a.select(Axis(0), &copies),
            channel,
            &y.select(Axis(0), &copies),
        );
        for matrix in [Matrix::from(&a), sparse.clone()] {
            let weighted = recovery(matrix, None, channel)
                .intercept(true)
                .weights(weights.view())
                .solve(&y)
                .unwrap();
            ndarray_linalg::assert_close_l2!(
                &weighted.estimate.real().unwrap(),
                &copied.estimate.real().unwrap(),
                1e-6
            );
        }
    }
}

#[test]
fn message_passing_weighs_its_rows() {
    let (a, x) = (gaussian(600), draw(SPARSE, N, 2));
    let weights = Array1::from_shape_fn(600, |row| if row % 2 == 0 { 1.5 } else { 1e-4 });
    let y = a.dot(&x) + draw("gaussian:var=1e-4", 600, 4) / weights.sqrt();
    let plain = recovery(&a, Some(SPARSE), "linear");
    let weighted = plain.clone().weights(weights.view()).solve(&y).unwrap();
    assert!(mse(&weighted, &x) < 0.01 * mse(&plain.solve(&y).unwrap(), &x));
}

#[test]
fn separable_classes_keep_a_finite_scale() {
    // Five rows are of the rarer class, and many a plane parts them from the others.
    let a = gaussian(600);
    let z = a.dot(&draw(SPARSE, N, 2));
    let mut sorted = z.to_vec();
    sorted.sort_by(f64::total_cmp);
    let y = z.map(|&z| if z > sorted[4] { 1.0 } else { -1.0 });
    for prior in [None, Some("bernoulli-gaussian")] {
        let solution = recovery(&a, prior, "logistic")
            .intercept(true)
            .solve(&y)
            .unwrap();
        let size = a.dot(&solution.estimate.real().unwrap()).std(0.0);
        assert!(
            size < 20.0 && (0.0..100.0).contains(&solution.intercept.unwrap()),
            "{prior:?}: {size}, {:?}",
            solution.intercept
        );
    }
}

#[test]
fn exact_measurements_with_an_intercept_give_an_exact_answer() {
    let (a, x): (Array2<f64>, _) = (correlated(gaussian(500), 0.6), draw(SPARSE, N, 2));
    for channel in ["linear", "relu"] {
        let solution = regress(&a, channel, &observe(a.dot(&x) + 0.2, channel));
        assert!(
            mse(&solution, &x) < 1e-9 && (solution.intercept.unwrap() - 0.2).abs() < 1e-5,
            "{channel}"
        );
    }
}
