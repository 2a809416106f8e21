//! A channel that no table of one variable holds, so that its function is called for many entries at once.

use std::sync::Arc;

use rand::Rng;

use super::{Likelihood, spec_of};
use crate::special::log_normal_density;
use crate::{Channel, Cost, Level, Result, Score, Spec};

/// The scores of many p, y and τ.
pub type Scorer = dyn Fn(&[f64], &[f64], &[f64]) -> Result<Vec<Score>> + Send + Sync;
/// Draws of y for many z, from a seed.
pub type Sampler = dyn Fn(&[f64], u64) -> Result<Vec<f64>> + Send + Sync;

const NODES: usize = 32;
/// The first window, in deviations from p.
const REACH: f64 = 7.0;
/// A window narrows to the nodes within this much of the top, at most this many times.
const DEPTH: f64 = 14.0;
const MOST_ZOOMS: usize = 12;

/// A channel from a function for its scores and one for its draws.
pub struct Batched {
    scorer: Box<Scorer>,
    sampler: Box<Sampler>,
    spec: Spec,
    is_symmetric: bool,
}

impl std::fmt::Debug for Batched {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.spec)
    }
}

/// Scores by the midpoint rule, on a window that closes in on each posterior.
fn integrated(
    likelihood: &Likelihood<'_>,
    p: &[f64],
    y: &[f64],
    tau: &[f64],
) -> Result<Vec<Score>> {
    let mut scores = vec![
        Score {
            log_evidence: f64::NEG_INFINITY,
            s: 0.0,
            slope: 0.0
        };
        p.len()
    ];
    let mut open =
        Vec::from_iter((0..p.len()).map(|index| (index, -REACH, 2.0 * REACH / NODES as f64)));
    let nodes = |&(_, first, step): &(usize, f64, f64)| {
        (0..NODES).map(move |node| first + step * (node as f64 + 0.5))
    };
    for _ in 0..MOST_ZOOMS {
        let pairs = open.iter().flat_map(|window| {
            nodes(window).map(|u| (y[window.0], p[window.0] + u * tau[window.0].sqrt()))
        });
        let (ys, zs): (Vec<_>, Vec<_>) = pairs.unzip();
        if ys.is_empty() {
            break;
        }
        let values = likelihood(&ys, &zs)?;
        let zoom = |(window, values): (&(usize, f64, f64), &[f64])| {
            let (&(index, first, step), mut logs) = (window, [0.0; NODES]);
            logs.iter_mut()
                .zip(nodes(window).zip(values))
                .for_each(|(log, (u, value))| *log = value + log_normal_density(u, 1.0));
            let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let (low, high) = (
                logs.iter().position(|&log| log > top - DEPTH)?,
                logs.iter().rposition(|&log| log > top - DEPTH)?,
            );
            let moment = |power: i32, about: f64| {
                nodes(window)
                    .zip(logs)
                    .map(|(u, log)| (log - top).exp() * (u - about).powi(power))
                    .sum::<f64>()
            };
            let mass = moment(0, 0.0);
            let mean = moment(1, 0.0) / mass;
            scores[index] = Score {
                log_evidence: top + (mass * step).ln(),
                s: mean / tau[index].sqrt(),
                slope: (1.0 - moment(2, mean) / mass) / tau[index],
            };
            (high - low < NODES / 3).then(|| {
                (
                    index,
                    first + step * (low as f64 - 0.5),
                    step * (high - low + 2) as f64 / NODES as f64,
                )
            })
        };
        open = open
            .iter()
            .zip(values.chunks(NODES))
            .filter_map(zoom)
            .collect();
    }
    Ok(scores)
}

impl Batched {
    /// The channel with these functions.
    pub fn new(scorer: Box<Scorer>, sampler: Box<Sampler>) -> Result<Self> {
        let (p, tau) = ([-1.7, -0.31, 0.6, 2.9], [0.5; 4]);
        let y = sampler(&p, 0)?;
        let [own, mirrored] = [scorer(&p, &y, &tau)?, scorer(&p.map(|p| -p), &y, &tau)?];
        let is_symmetric = own
            .iter()
            .zip(mirrored)
            .all(|(own, other)| (own.s + other.s).abs() < 1e-6 * own.s.abs());
        Ok(Self {
            spec: spec_of(own.iter().map(|score| score.s).chain(y)),
            scorer,
            sampler,
            is_symmetric,
        })
    }

    /// The same from a log-likelihood, which is integrated for each score.
    pub fn from_likelihood(
        likelihood: Arc<Likelihood<'static>>,
        sampler: Box<Sampler>,
    ) -> Result<Self> {
        Self::new(
            Box::new(move |p, y, tau| integrated(&*likelihood, p, y, tau)),
            sampler,
        )
    }
}

impl Channel for Batched {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        (self.scorer)(&[p], &[y], &[tau]).map_or(
            Score {
                log_evidence: f64::NAN,
                s: f64::NAN,
                slope: f64::NAN,
            },
            |scores| scores[0],
        )
    }

    fn scores(
        &self,
        p: &[f64],
        y: &[f64],
        tau: Level<'_>,
        s: &mut [f64],
        slope: &mut [f64],
    ) -> Result<()> {
        let scores = (self.scorer)(
            p,
            y,
            &Vec::from_iter((0..p.len()).map(|index| tau.at(index))),
        )?;
        s.iter_mut()
            .zip(slope)
            .zip(scores)
            .for_each(|((s, slope), score)| (*s, *slope) = (score.s, score.slope));
        Ok(())
    }

    fn log_evidences(&self, p: &[f64], y: &[f64], tau: &[f64]) -> Result<Vec<f64>> {
        Ok((self.scorer)(p, y, tau)?
            .iter()
            .map(|score| score.log_evidence)
            .collect())
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        match (self.sampler)(z, rng.next_u64()) {
            Ok(drawn) => y.copy_from_slice(&drawn),
            Err(_) => y.fill(f64::NAN),
        }
    }

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn is_symmetric(&self) -> bool {
        self.is_symmetric
    }

    fn cost(&self) -> Cost {
        Cost::Batched
    }
}
