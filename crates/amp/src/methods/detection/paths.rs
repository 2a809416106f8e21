//! A weighted list of signals, grown one symbol at a time, while the stand-ins speak for the symbols to come.

use faer::{Mat, Side};
use glm_core::Complex64;
use glm_core::special::exp;
use rand::RngExt;

use super::sites::{Quadratic, Sites};
use crate::methods::random::Generator;
use crate::vector::{dot, normalise};

/// The length of the list.
const PATHS: usize = 384;
/// A path this far below the best is dropped.
const HOPELESS: f64 = 25.0;

/// A list whose drawn paths weigh less than this needs no others.
const NEARLY_EXACT: f64 = 0.1;
const MOST_LISTS: usize = 8;
/// Over all the lists, so that large problems get fewer.
const MOST_COORDINATES: usize = 1024;
/// The scatter of a list's log-evidence, over the root of its coordinates.
const SCATTER: f64 = 0.3;

/// One signal, and its share of the posterior.
#[derive(Clone)]
pub(super) struct Path {
    pub x: Vec<f64>,
    pub weight: f64,
    /// Whether it stands for others that were dropped, so that its weight is random.
    pub is_drawn: bool,
}

/// Keeps at most `PATHS` of the weights, without bias: each large one as it is, and a systematic sample of
/// the rest at one common weight. Returns the places kept, and that weight.
fn thinned(weights: &[f64], rng: &mut Generator) -> (Vec<usize>, f64) {
    if weights.len() <= PATHS {
        return ((0..weights.len()).collect(), 0.0);
    }
    let (mut common, mut large) = (f64::INFINITY, usize::MAX);
    loop {
        let (count, rest) = weights.iter().fold((0, 0.0), |(count, rest), &own| {
            if own > common {
                (count + 1, rest)
            } else {
                (count, rest + own)
            }
        });
        if std::mem::replace(&mut large, count) == count || count >= PATHS {
            break;
        }
        common = rest / (PATHS - count) as f64;
    }
    let mut left = rng.random::<f64>();
    let is_kept = |&place: &usize| {
        left -= (weights[place] / common).min(1.0);
        let is_kept = left < 0.0;
        left += f64::from(is_kept);
        is_kept
    };
    ((0..weights.len()).filter(is_kept).collect(), common)
}

pub(super) fn drawn_weight(paths: &[Path]) -> f64 {
    paths
        .iter()
        .filter(|path| path.is_drawn)
        .map(|path| path.weight)
        .sum()
}

/// One list if it is nearly exact, and else several. Drawn paths share their early symbols, so it takes
/// separate lists to show how much those are in doubt.
pub(super) fn gather(
    likelihood: &Quadratic,
    sites: &Sites,
    symbols: &[Complex64],
    rng: &mut Generator,
) -> Option<Vec<Path>> {
    let (first, count) = (grow(likelihood, sites, symbols, rng)?, sites.mean.len());
    if drawn_weight(&first.0) < NEARLY_EXACT {
        return Some(first.0);
    }
    let others = (1..(MOST_COORDINATES / count).min(MOST_LISTS))
        .map(|_| grow(likelihood, sites, symbols, rng));
    let lists = others.chain([Some(first)]).collect::<Option<Vec<_>>>()?;
    // Their evidences scatter widely by chance, so only a clear lead counts.
    let scatter = SCATTER * (count as f64).sqrt();
    let mut shares = Vec::from_iter(lists.iter().map(|list| list.1 / scatter));
    normalise(&mut shares);
    let weighed = lists.into_iter().zip(shares).flat_map(|(list, share)| {
        list.0.into_iter().map(move |path| Path {
            weight: share * path.weight,
            ..path
        })
    });
    Some(weighed.collect())
}

/// A list, and the logarithm of its evidence.
fn grow(
    likelihood: &Quadratic,
    sites: &Sites,
    symbols: &[Complex64],
    rng: &mut Generator,
) -> Option<(Vec<Path>, f64)> {
    // The surest symbols come last in this order, and are chosen first.
    let (count, precision) = (sites.mean.len(), sites.precision(likelihood));
    let mut order = Vec::from_iter(0..count / 2);
    let doubt = |symbol: usize| sites.variances[2 * symbol] + sites.variances[2 * symbol + 1];
    order.sort_by(|&a, &b| doubt(b).total_cmp(&doubt(a)));
    let order = Vec::from_iter(
        order
            .into_iter()
            .flat_map(|symbol| [2 * symbol, 2 * symbol + 1]),
    );
    let factor = Mat::from_fn(count, count, |row, column| {
        precision[(order[row], order[column])]
    })
    .llt(Side::Lower)
    .ok()?
    .L()
    .to_owned();
    // Until the end, a path holds its distance from the mean, in that order.
    let mut paths = vec![Path {
        x: vec![0.0; count],
        weight: 1.0,
        is_drawn: false,
    }];
    let mut log_scale = 0.0;
    for re in (0..count).step_by(2).rev() {
        let (places, mut options) = ([order[re], order[re + 1]], Vec::new());
        let columns = [re, re + 1].map(|column| factor.col_as_slice(column));
        let offsets = Vec::from_iter(symbols.iter().map(|symbol| {
            [
                symbol.re - sites.mean[places[0]],
                symbol.im - sites.mean[places[1]],
            ]
        }));
        let stand_in = |x: f64, [r, f]: [f64; 2]| x * (r - 0.5 * f * x);
        let stand_ins = Vec::from_iter(symbols.iter().map(|symbol| {
            stand_in(symbol.re, sites.own[places[0]]) + stand_in(symbol.im, sites.own[places[1]])
        }));
        let mut top = f64::MIN;
        for (index, path) in paths.iter().enumerate() {
            let ([first, second], log_weight) = (
                columns.map(|column| dot(&column[re + 2..], &path.x[re + 2..])),
                path.weight.ln(),
            );
            for (symbol, ([u, v], stand_in)) in offsets.iter().zip(&stand_ins).enumerate() {
                let misfit = (first + columns[0][re] * u + columns[0][re + 1] * v).powi(2)
                    + (second + columns[1][re + 1] * v).powi(2);
                let log = log_weight - 0.5 * misfit - stand_in;
                top = top.max(log);
                options.extend((log > top - HOPELESS).then_some((index, symbol, log)));
            }
        }
        log_scale += top;
        options.retain(|option| option.2 > top - HOPELESS);
        let weights = Vec::from_iter(options.iter().map(|option| exp(option.2 - top)));
        let (kept, common) = thinned(&weights, rng);
        let extend = |place: usize| {
            let (mut path, symbol) = (paths[options[place].0].clone(), options[place].1);
            path.x[re..re + 2].copy_from_slice(&offsets[symbol]);
            Path {
                weight: weights[place].max(common),
                is_drawn: path.is_drawn || weights[place] < common,
                x: path.x,
            }
        };
        paths = kept.into_iter().map(extend).collect();
    }
    let total: f64 = paths.iter().map(|path| path.weight).sum();
    for path in &mut paths {
        let mut x = sites.mean.clone();
        order
            .iter()
            .zip(&path.x)
            .for_each(|(&place, offset)| x[place] += offset);
        (path.x, path.weight) = (x, path.weight / total);
    }
    (total > 0.0).then_some((paths, log_scale + total.ln()))
}
