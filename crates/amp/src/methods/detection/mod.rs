//! Symbols of a constellation under Gaussian noise, where they are too few for a large-system limit.
//!
//! A search weighs whole signals exactly, and expectation propagation helps where it loses its way.

mod paths;
mod sites;

use faer::{Mat, MatRef};
use glm_core::{Complex64, Role};
use ndarray::Array2;
use rand::SeedableRng;

use self::paths::Path;
use self::sites::{Quadratic, Sites};
use crate::control::outcome::Outcome;
use crate::control::verdict::Verdict;
use crate::dense::{apply, product};
use crate::job::Job;
use crate::method::Belief;
use crate::methods::random::Generator;
use crate::model::Model;
use crate::vector::{energy, mean, normalise};
use crate::{Error, MethodKind, Result, Status};

/// Learned noise starts at this share of z's power, and none is taken to be below the second.
const NOISE_SHARES: [f64; 2] = [1e-2, 1e-9];
const MOST_ROUNDS: usize = 8;
/// The z-score at which a misfit is believed.
const SIGNIFICANCE: f64 = 6.0;
/// Where the paths are drawn, expectation propagation has a share in the chances, which would be whole at
/// this many symbols.
const PROPAGATION_SUFFICES: f64 = 320.0;

/// A complex matrix as a real one, with its Gram matrix.
pub(crate) struct Receiver {
    matrix: Mat<f64>,
    gram: Mat<f64>,
}

/// The paths under flat stand-ins, which favour no symbol. Fitted ones can lock on to a wrong signal, so they
/// guide a second search only if their own choice fits y better than any path.
fn search(
    likelihood: &Quadratic,
    sites: &Sites,
    (symbols, gap): (&[Complex64], f64),
    rng: &mut Generator,
) -> Option<Vec<Path>> {
    let paths = paths::gather(likelihood, &Sites::flat(likelihood)?, symbols, rng)?;
    let nearest = |mean: &[f64]| {
        let distance = |symbol: &Complex64| (symbol - Complex64::new(mean[0], mean[1])).norm_sqr();
        let symbol = symbols.iter().fold(symbols[0], |best, own| {
            if distance(own) < distance(&best) {
                *own
            } else {
                best
            }
        });
        [symbol.re, symbol.im]
    };
    let rival = likelihood.log_at(&Vec::from_iter(sites.mean.chunks(2).flat_map(nearest)));
    if paths
        .iter()
        .any(|path| likelihood.log_at(&path.x) > rival - 1.0)
    {
        return Some(paths);
    }
    paths::gather(likelihood, &sites.softened(likelihood, gap)?, symbols, rng)
}

/// Each symbol's chances: mostly from the paths, in each of which it is weighed given the others.
fn chances(
    likelihood: &Quadratic,
    sites: &Sites,
    paths: &[Path],
    symbols: &[Complex64],
) -> Array2<f64> {
    let (n, gram, mut logs) = (
        sites.mean.len() / 2,
        &likelihood.gram,
        vec![0.0; symbols.len()],
    );
    let mut table = Array2::zeros((n, symbols.len()));
    let trust = 1.0 - paths::drawn_weight(paths) * n as f64 / PROPAGATION_SUFFICES;
    let mut add = |entry: usize, share: f64, r: [f64; 2], [f, cross, g]: [f64; 3]| {
        let log = |x: &Complex64| {
            x.re * (r[0] - 0.5 * f * x.re - cross * x.im) + x.im * (r[1] - 0.5 * g * x.im)
        };
        logs.iter_mut()
            .zip(symbols)
            .for_each(|(own, symbol)| *own = log(symbol));
        normalise(&mut logs);
        table
            .row_mut(entry)
            .iter_mut()
            .zip(&logs)
            .for_each(|(total, chance)| *total += share * chance);
    };
    for (entry, pair) in sites.cavities.chunks(2).enumerate() {
        add(
            entry,
            1.0 - trust,
            [pair[0][0], pair[1][0]],
            [pair[0][1], 0.0, pair[1][1]],
        );
    }
    for path in paths.iter().filter(|path| path.weight > 1e-9) {
        let (x, image) = (&path.x, apply(gram.as_ref(), &path.x));
        for (entry, re, im) in (0..n).map(|entry| (entry, 2 * entry, 2 * entry + 1)) {
            let left = |row: usize| {
                likelihood.pull[row] - image[row]
                    + gram[(row, re)] * x[re]
                    + gram[(row, im)] * x[im]
            };
            add(
                entry,
                trust * path.weight,
                [left(re), left(im)],
                [gram[(re, re)], gram[(re, im)], gram[(im, im)]],
            );
        }
    }
    table
        .rows_mut()
        .into_iter()
        .for_each(|mut row| row /= row.sum());
    table
}

impl Receiver {
    /// From the entries, column by column.
    pub fn new(entries: &[f64], [m, n]: [usize; 2]) -> Self {
        let parts = MatRef::from_column_major_slice(entries, 2 * m, n);
        let matrix = Mat::from_fn(2 * m, 2 * n, |row, column| match [row % 2, column % 2] {
            [_, 0] => parts[(row, column / 2)],
            [0, _] => -parts[(row + 1, column / 2)],
            _ => parts[(row - 1, column / 2)],
        });
        Self {
            gram: product(matrix.transpose(), matrix.as_ref()),
            matrix,
        }
    }

    pub fn solve(&self, model: &Model, symbols: &[Complex64], job: Job<'_>) -> Result<Outcome> {
        let (m, rng) = (
            self.matrix.nrows() as f64 / 2.0,
            &mut Generator::seed_from_u64(job.seed),
        );
        let power = (0.5 * self.gram.diagonal().column_vector().sum()).max(energy(job.y)) / m;
        let (learns_noise, least) = (model.channel.learns(Role::Noise), NOISE_SHARES[1] * power);
        let mut noise = if learns_noise {
            NOISE_SHARES[0] * power
        } else {
            model.channel.noise().unwrap_or(0.0).max(least)
        };
        let gap = symbols[1..]
            .iter()
            .map(|symbol| (symbol - symbols[0]).norm())
            .fold(f64::MAX, f64::min);
        let levels = [|x: &Complex64| x.re, |x: &Complex64| x.im].map(|part| {
            let mut values = Vec::from_iter(symbols.iter().map(part));
            values.sort_by(f64::total_cmp);
            Vec::from_iter(
                values
                    .chunk_by(|a, b| b - a < 1e-9)
                    .map(|own| (own[0], own.len() as f64)),
            )
        });
        let (back, mut rounds) = (apply(self.matrix.transpose(), job.y), 0);
        let (table, misfit) = loop {
            let likelihood = Quadratic {
                gram: &self.gram * (2.0 / noise),
                pull: back.iter().map(|own| own * 2.0 / noise).collect(),
            };
            let found = Sites::fit(&likelihood, &levels, gap)
                .and_then(|sites| Some((search(&likelihood, &sites, (symbols, gap), rng)?, sites)));
            let (paths, sites) = found.ok_or_else(|| {
                Error::Invalid(
                    "the matrix or y has values that are far too large or too small".into(),
                )
            })?;
            let misfits = paths.iter().filter(|path| path.weight > 1e-4).map(|path| {
                path.weight
                    * glm_core::simd::squared_distance(&apply(self.matrix.as_ref(), &path.x), job.y)
            });
            let misfit = (misfits.sum::<f64>() / m).max(least);
            rounds += 1;
            if !learns_noise
                || rounds == MOST_ROUNDS
                || (misfit / noise).ln().abs() < 0.5 / m.sqrt()
            {
                break (chances(&likelihood, &sites, &paths, symbols), misfit);
            }
            noise = misfit;
        };
        let means = Vec::from_iter(table.rows().into_iter().map(|row| {
            row.iter()
                .zip(symbols)
                .map(|(chance, symbol)| chance * symbol)
                .sum::<Complex64>()
        }));
        let spread = |(row, mean): (ndarray::ArrayView1<'_, f64>, &Complex64)| {
            row.iter()
                .zip(symbols)
                .map(|(chance, symbol)| chance * (symbol - mean).norm_sqr())
                .sum()
        };
        let variances = Vec::from_iter(table.rows().into_iter().zip(&means).map(spread));
        // The cube root of a χ² is nearly Gaussian.
        let is_misfit = ((misfit / noise).cbrt() - 1.0) * 3.0 * m.sqrt() > SIGNIFICANCE;
        let cause = is_misfit.then(|| "y does not fit the symbols as closely as `noise-var` says; check it, the matrix and its scale".into());
        let (estimate, mse) = (
            means.iter().flat_map(|mean| [mean.re, mean.im]).collect(),
            mean(&variances),
        );
        Ok(Outcome {
            belief: Belief {
                chances: Some(table),
                ..Belief::new(estimate, variances, mse)
            },
            model: model.with_channel(if learns_noise {
                model.channel.with_noise(noise)?
            } else {
                model.channel.clone()
            }),
            kind: MethodKind::Detection,
            iterations: rounds,
            verdict: Verdict {
                status: if is_misfit {
                    Status::ModelMismatch
                } else {
                    Status::Converged
                },
                cause,
                ..Verdict::VOUCHED
            },
            is_suspect: false,
            seen: None,
            held_out: None,
            replaced: None,
        })
    }
}
