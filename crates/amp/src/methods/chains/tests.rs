use std::f64::consts::TAU;

use glm_core::special::log_normal_density;
use glm_core::{Component, Field, parse_channel};
use ndarray::{Array1, Array2, Axis, concatenate, s};
use rand::{RngExt, SeedableRng};

use super::{Chains, Columns, Learned, Likelihood, Progress, Summary, Target};
use crate::methods::random::{Generator, normal};

/// Independent runs, whose spread gives the Monte Carlo error of their average.
const RUNS: usize = 32;
/// Student's t with 31 degrees of freedom passes this with probability 1.2e-6, and the tests make
/// under 1,000 comparisons.
const STANDARD_ERRORS: f64 = 6.0;
/// An event that no run saw leaves no spread. Each keeps at least 200 draws, and all of them miss
/// an event of this probability with probability e⁻¹⁴.
const UNSEEN: f64 = 14.0 / (200 * RUNS) as f64;

fn mixture(parts: &[(f64, f64, f64)]) -> Vec<Component> {
    parts
        .iter()
        .map(|&(weight, mean, variance)| Component {
            weight,
            mean,
            variance,
        })
        .collect()
}

/// Columns 0 and 1 are twins, column 2 is 0, and the norms differ.
fn awkward_columns(m: usize, n: usize, field: Field) -> Columns {
    let mut rng = Generator::seed_from_u64(0);
    let mut entries = Array2::from_shape_fn((m, n), |(_, j)| {
        [(); 2].map(|()| normal(&mut rng) * (0.3 + 0.05 * j as f64))
    });
    for mut row in entries.rows_mut() {
        (row[1], row[2]) = (row[0], [0.0; 2]);
    }
    Columns::from_entries(
        (m, n),
        field,
        entries.indexed_iter().map(|((i, j), &a)| (i, j, a)),
    )
}

fn gaussian(noise: f64) -> Likelihood {
    Likelihood::Gaussian { noise: Some(noise) }
}

fn channel(spec: &str) -> Likelihood {
    Likelihood::Channel {
        channel: parse_channel(spec).unwrap(),
        learns_noise: false,
        z_power: 1.0,
    }
}

/// A problem drawn from its own model, and its signal.
fn pose(
    columns: Columns,
    prior: &[(f64, f64, f64)],
    likelihood: Likelihood,
) -> (Target, Array1<f64>) {
    let (mut rng, width) = (Generator::seed_from_u64(1), columns.field.width());
    let mut x = Vec::new();
    while x.len() < columns.view().ncols() {
        let (weight, mean, variance) = prior[rng.random_range(0..prior.len())];
        if rng.random_bool(weight) {
            x.extend(
                (0..width).map(|_| mean + (variance / width as f64).sqrt() * normal(&mut rng)),
            );
        }
    }
    let x = Array1::from(x);
    let z = columns.view().dot(&x).to_vec();
    let mut y = z.clone();
    match &likelihood {
        Likelihood::Gaussian { noise } => {
            let deviation = (noise.unwrap_or(0.0) / width as f64).sqrt();
            y.iter_mut()
                .for_each(|y| *y += deviation * normal(&mut rng));
        }
        Likelihood::Channel { channel, .. } => channel.sample(&mut rng, &z, &mut y),
    }
    let prior = Some((mixture(prior), Learned::default()));
    (
        Target {
            columns,
            y,
            prior,
            likelihood,
            effort: 0.2,
        },
        x,
    )
}

fn sample(target: &Target, seed: u64) -> (Progress, Summary) {
    let mut chains = Chains::new(target.clone(), None, seed);
    while chains.advance() == Progress::Running {}
    (chains.progress(), chains.summary())
}

/// ln P(y | labels) and the posterior's means and variances, by a Kalman update for each row.
fn condition(target: &Target, components: &[Component]) -> (f64, Array1<f64>, Array1<f64>) {
    let (matrix, width) = (target.columns.view(), target.columns.field.width());
    let mut mean = Array1::from_shape_fn(matrix.ncols(), |j| components[j / width].mean);
    let variances = Array1::from_shape_fn(matrix.ncols(), |j| {
        components[j / width].variance / width as f64
    });
    let (mut covariance, mut log_evidence) = (Array2::from_diag(&variances), 0.0);
    for (row, &y) in matrix.rows().into_iter().zip(&target.y) {
        let (p, gain) = (row.dot(&mean), covariance.dot(&row));
        let tau = row.dot(&gain) + 1e-12;
        let (log_density, s, slope) = match &target.likelihood {
            Likelihood::Gaussian { noise } => {
                let variance = tau + noise.unwrap() / width as f64;
                (
                    log_normal_density(y - p, variance),
                    (y - p) / variance,
                    variance.recip(),
                )
            }
            Likelihood::Channel { channel, .. } => {
                let score = channel.score(p, y, tau);
                (score.log_evidence, score.s, score.slope)
            }
        };
        log_evidence += log_density;
        mean.scaled_add(s, &gain);
        covariance
            .indexed_iter_mut()
            .for_each(|((i, j), entry)| *entry -= slope * gain[i] * gain[j]);
    }
    (log_evidence, mean, covariance.diag().to_owned())
}

fn by_entry(parts: &Array1<f64>, n: usize) -> Array1<f64> {
    parts
        .to_shape((n, parts.len() / n))
        .unwrap()
        .sum_axis(Axis(1))
}

/// The exact means, variances and probabilities. Only the weights of atoms may be learned.
fn enumerate(target: &Target) -> (Array1<f64>, Array1<f64>, Array2<f64>) {
    let (prior, learned) = target.prior.as_ref().unwrap();
    let (kinds, unknowns) = (prior.len(), target.columns.view().ncols());
    let n = unknowns / target.columns.field.width();
    let (mut first, mut second) = (Array1::zeros(unknowns), Array1::zeros(unknowns));
    let mut probabilities = Array2::zeros((n, kinds));
    for code in 0..kinds.pow(n as u32) {
        let labels: Vec<usize> = (0..n as u32).map(|j| code / kinds.pow(j) % kinds).collect();
        let components: Vec<Component> = labels.iter().map(|&label| prior[label]).collect();
        // Uniform weights make the labels a Pólya urn.
        let urn = |j: usize| {
            labels[..=j]
                .iter()
                .filter(|&&label| label == labels[j])
                .count() as f64
        };
        let chances = (0..n).map(|j| {
            if learned.weights {
                urn(j)
            } else {
                components[j].weight
            }
        });
        let (log_evidence, mean, variance) = condition(target, &components);
        let weight = chances.product::<f64>() * log_evidence.exp();
        first.scaled_add(weight, &mean);
        second.scaled_add(weight, &(variance + mean.pow2()));
        labels
            .iter()
            .enumerate()
            .for_each(|(j, &label)| probabilities[[j, label]] += weight);
    }
    let total: f64 = probabilities.row(0).sum();
    let mean = first / total;
    let variance = by_entry(&(second / total - mean.pow2()), n);
    (mean, variance, probabilities / total)
}

fn assert_average_is(exact: &Array1<f64>, runs: &Array2<f64>) {
    let (averages, deviations) = (
        runs.mean_axis(Axis(0)).unwrap(),
        runs.std_axis(Axis(0), 1.0),
    );
    for (index, ((exact, average), deviation)) in
        exact.iter().zip(averages).zip(deviations).enumerate()
    {
        let tolerance = STANDARD_ERRORS * deviation / (RUNS as f64).sqrt() + UNSEEN;
        assert!(
            (average - exact).abs() <= tolerance,
            "{index}: {average} is not {exact} ± {tolerance}"
        );
    }
}

fn assert_matches_enumeration(target: &Target) {
    let (mean, variance, probabilities) = enumerate(target);
    assert!(variance.sum() > 0.1, "the posterior should be in doubt");
    let exact = concatenate![Axis(0), mean, variance, probabilities.flatten()];
    let mut runs = Array2::zeros((RUNS, exact.len()));
    for (seed, mut run) in (0..).zip(runs.rows_mut()) {
        let (_, summary) = sample(target, seed);
        // The reported variance is the expected error, which includes the run's own.
        let posterior_variance =
            &summary.variance - by_entry(&(&summary.mean - &mean).pow2(), variance.len());
        run.assign(&concatenate![
            Axis(0),
            summary.mean,
            posterior_variance,
            summary.probabilities.flatten()
        ]);
    }
    assert_average_is(&exact, &runs);
}

const SPARSE: [(f64, f64, f64); 2] = [(0.7, 0.0, 0.0), (0.3, 0.0, 1.0)];
const TWO_POINT: [(f64, f64, f64); 2] = [(0.4, -1.0, 0.0), (0.6, 1.0, 0.0)];
const SHIFTED: [(f64, f64, f64); 4] = [
    (0.5, 0.2, 0.0),
    (0.1, -1.0, 0.0),
    (0.2, 1.0, 0.1),
    (0.2, -0.5, 1.0),
];

#[test]
fn bernoulli_gaussian_matches_enumeration() {
    for field in [Field::Real, Field::Complex] {
        assert_matches_enumeration(&pose(awkward_columns(5, 10, field), &SPARSE, gaussian(0.05)).0);
    }
}

#[test]
fn mixtures_match_enumeration_under_either_kernel() {
    for likelihood in [gaussian(0.1), channel("linear:noise-var=0.1")] {
        assert_matches_enumeration(
            &pose(
                awkward_columns(4, 7, Field::Real),
                &SHIFTED,
                likelihood.clone(),
            )
            .0,
        );
        assert_matches_enumeration(
            &pose(awkward_columns(4, 7, Field::Real), &SPARSE, likelihood).0,
        );
    }
}

#[test]
fn discrete_priors_match_enumeration() {
    for likelihood in [
        gaussian(0.3),
        channel("sign:noise-var=0"),
        channel("logistic:gain=2"),
    ] {
        assert_matches_enumeration(
            &pose(awkward_columns(8, 12, Field::Real), &TWO_POINT, likelihood).0,
        );
    }
}

#[test]
fn learned_weights_match_enumeration() {
    let (mut target, _) = pose(
        awkward_columns(4, 10, Field::Real),
        &TWO_POINT,
        gaussian(0.5),
    );
    target.prior.as_mut().unwrap().1.weights = true;
    assert_matches_enumeration(&target);
}

#[test]
fn exact_pool_counts_match_enumeration() {
    let mut rng = Generator::seed_from_u64(0);
    let pools = Array2::from_shape_fn((5, 16), |_| f64::from(rng.random_bool(0.5)));
    let prior = [(0.75, 0.0, 0.0), (0.25, 1.0, 0.0)];
    assert_matches_enumeration(&pose(Columns::dense(pools.view()), &prior, gaussian(0.0)).0);
}

#[test]
fn signs_leave_the_norm_in_doubt() {
    let columns = Columns::dense(Array2::ones((20, 1)).view());
    let (target, x) = pose(columns, &[(1.0, 0.0, 1.0)], channel("sign:noise-var=0"));
    let summaries: Vec<Summary> = (0..RUNS as u64)
        .map(|seed| sample(&target, seed).1)
        .collect();
    let half_normal_mean = (4.0 / TAU).sqrt() * x[0].signum();
    let runs = Array2::from_shape_fn((RUNS, 2), |(run, moment)| {
        let Summary { mean, variance, .. } = &summaries[run];
        [mean[0], variance[0] - (mean[0] - half_normal_mean).powi(2)][moment]
    });
    assert_average_is(&ndarray::array![half_normal_mean, 1.0 - 4.0 / TAU], &runs);
}

#[test]
fn parameters_that_y_cannot_see_follow_their_priors() {
    let columns = Columns::dense(Array2::ones((20, 1)).view());
    let (mut signs, x) = pose(columns, &[(1.0, 0.0, 1.0)], channel("sign:noise-var=0"));
    signs.prior.as_mut().unwrap().1.variances = true;
    let blind = [gaussian(1.0), channel("logistic:gain=1")].map(|likelihood| {
        let (target, _) = pose(
            Columns::dense(Array2::zeros((2, 3)).view()),
            &SPARSE,
            likelihood,
        );
        Target {
            prior: None,
            ..target
        }
    });
    let runs = Array2::from_shape_fn((RUNS, 3), |(run, case)| match blind.get(case) {
        Some(target) => sample(target, run as u64).1.components[0].weight,
        None => sample(&signs, run as u64).1.mean[0] * x[0].signum(),
    });
    // The deviation's prior has the mean 2/π, and a half-normal has the mean √(2/π).
    assert_average_is(&ndarray::array![0.5, 0.5, (4.0 / TAU).powf(1.5)], &runs);
}

#[test]
fn a_complex_matrix_multiplies_interleaved_parts() {
    let (columns, mut z) = (
        Columns::from_entries((1, 1), Field::Complex, [(0, 0, [1.0, 2.0])]),
        [0.0; 2],
    );
    columns.multiply(&[3.0, 4.0], &mut z);
    assert_eq!(z, [-5.0, 10.0]);
}

fn random_matrix(m: usize, n: usize) -> Array2<f64> {
    let mut rng = Generator::seed_from_u64(0);
    Array2::from_shape_fn((m, n), |_| normal(&mut rng))
}

#[test]
fn noiseless_data_come_out_exact_at_any_scale_with_all_learned() {
    for scale in [1e-100, 1.0, 1e100] {
        let columns = Columns::dense((random_matrix(40, 50) * scale).view());
        let (target, x) = pose(columns, &SPARSE, Likelihood::Gaussian { noise: None });
        let (progress, summary) = sample(
            &Target {
                prior: None,
                effort: 1.0,
                ..target
            },
            0,
        );
        assert_eq!(progress, Progress::Mixed);
        assert!((summary.mean - &x).pow2().sum() < 1e-8 * x.pow2().sum());
    }
}

#[test]
fn centring_does_not_collapse_the_noise() {
    let matrix = random_matrix(20, 30);
    let (mut target, _) = pose(Columns::dense(matrix.view()), &SPARSE, gaussian(1.0));
    let centred = &matrix - matrix.mean_axis(Axis(0)).unwrap();
    let mean = target.y.iter().sum::<f64>() / 20.0;
    target.y.iter_mut().for_each(|y| *y -= mean);
    (target.columns, target.likelihood) = (
        Columns::dense(centred.view()),
        Likelihood::Gaussian { noise: None },
    );
    let count =
        |rows| super::columns::redundant_rows(centred.slice(s![..rows, ..]), &target.y[..rows]);
    assert_eq!((count(19), count(20)), (0, 1));
    assert!(sample(&target, 0).1.noise > 0.1);
}

#[test]
fn a_prior_in_the_wrong_units_is_not_vouched_for() {
    let (mut target, _) = pose(
        Columns::dense(random_matrix(40, 40).view()),
        &TWO_POINT,
        gaussian(0.0),
    );
    target.y.iter_mut().for_each(|y| *y *= 1.5);
    let (progress, summary) = sample(&target, 0);
    assert_eq!((progress, summary.misfit_share), (Progress::GaveUp, 1.0));
}

#[test]
fn threads_do_not_change_the_result() {
    let (target, _) = pose(
        awkward_columns(10, 20, Field::Real),
        &SPARSE,
        gaussian(0.01),
    );
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            sample(
                &Target {
                    prior: None,
                    ..target.clone()
                },
                0,
            )
        })
    });
    assert_eq!(one, three);
}

#[test]
fn extreme_inputs_give_finite_results() {
    let scales = [0.0, 1e-300, 1e-150, 1.0, 1e150, 1e300];
    let all = Learned {
        weights: true,
        means: true,
        variances: true,
    };
    let priors = [
        &SPARSE[..],
        &TWO_POINT,
        &SHIFTED,
        &[(1.0, 0.0, 0.0)],
        &[(0.0, 0.0, 0.0), (1.0, 0.0, 1.0)],
    ];
    let mut rng = Generator::seed_from_u64(0);
    for seed in 0..400 {
        let mut pick = |count: usize| rng.random_range(0..count);
        let (m, n) = (1 + pick(5), 1 + pick(5));
        let likelihood = [
            gaussian(scales[pick(6)]),
            Likelihood::Gaussian { noise: None },
            channel("sign:noise-var=0"),
            channel("logistic:gain=1"),
        ][pick(4)]
        .clone();
        let y_scale = if matches!(likelihood, Likelihood::Gaussian { .. }) {
            scales[pick(6)]
        } else {
            1.0
        };
        let target = Target {
            columns: Columns::dense((random_matrix(m, n) * scales[pick(6)]).view()),
            y: (0..m).map(|_| [y_scale, -y_scale][pick(2)]).collect(),
            prior: priors
                .get(pick(7))
                .map(|prior| (mixture(prior), [all, Learned::default()][pick(2)])),
            likelihood,
            effort: 0.003,
        };
        let mut chains = Chains::new(target, Some(&vec![scales[pick(6)]; n]), seed);
        assert!(chains.summary().is_finite(), "{seed}");
        while chains.advance() == Progress::Running {}
        assert!(chains.summary().is_finite(), "{seed}");
    }
}
