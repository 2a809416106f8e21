//! A channel from its log-likelihood.

use std::sync::Arc;

use rand::{Rng, RngExt};

use super::pieces::{Density, Pieces};
use super::spec_of;
use crate::error::require;
use crate::{Channel, Cost, Outputs, Result, Score, Spec};

/// ln P(y | z) for many pairs of y and z.
pub type Likelihood<'a> = dyn Fn(&[f64], &[f64]) -> Result<Vec<f64>> + Send + Sync + 'a;

/// Chances must add up to 1 within this.
const WHOLE: f64 = 1e-4;
const MOST_OUTPUTS: usize = 4096;
/// Values of z at which a channel is probed.
const PROBES: [f64; 7] = [-11.3, -1.7, -0.31, 0.013, 0.6, 2.9, 8.1];

#[derive(Debug)]
enum Law {
    /// Each output with its chance at every z.
    Outputs(Vec<(f64, Pieces)>),
    /// y − z has one density.
    Noise(Pieces, Density),
}

struct Tabulated {
    law: Law,
    spec: Spec,
    is_symmetric: bool,
}

impl std::fmt::Debug for Tabulated {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.spec)
    }
}

fn agree(a: &[f64], b: &[f64]) -> bool {
    a.iter()
        .zip(b)
        .all(|(a, b)| a == b || (a - b).abs() <= 1e-7 * (1.0 + a.abs()))
}

/// The channel in tables, if y takes just these `outputs`, or else is z plus noise. `None` for any other.
pub fn tabulate_channel(
    likelihood: &Likelihood<'_>,
    outputs: Option<&[f64]>,
) -> Result<Option<Arc<dyn Channel>>> {
    let along = |y: f64| move |z: &[f64]| likelihood(&vec![y; z.len()], z);
    let (law, is_symmetric) = if let Some(outputs) = outputs {
        let is_valid =
            (2..=MOST_OUTPUTS).contains(&outputs.len()) && outputs.iter().all(|y| y.is_finite());
        require(is_valid, || {
            format!("a channel has from 2 to {MOST_OUTPUTS} outputs, each a finite number")
        })?;
        let rows = outputs
            .iter()
            .map(|&y| Ok([along(y)(&PROBES)?, along(y)(&PROBES.map(|z| -z))?]))
            .collect::<Result<Vec<_>>>()?;
        for (index, z) in PROBES.iter().enumerate() {
            let total: f64 = rows.iter().map(|row| row[0][index].exp()).sum();
            require((total - 1.0).abs() < WHOLE, || {
                format!("the outputs' chances add up to {total} at z = {z}, not 1")
            })?;
        }
        let tables = outputs
            .iter()
            .map(|&y| Ok((y, Pieces::of(&along(y))?.without_end())));
        (
            Law::Outputs(tables.collect::<Result<_>>()?),
            rows.iter().all(|row| agree(&row[0], &row[1])),
        )
    } else {
        let offsets = PROBES.map(|offset| [offset, 0.01 * offset]).concat();
        let at = |z: f64| {
            likelihood(
                &Vec::from_iter(offsets.iter().map(|offset| z + offset)),
                &vec![z; offsets.len()],
            )
        };
        let (plain, moved) = (
            at(0.0)?,
            PROBES.into_iter().map(at).collect::<Result<Vec<_>>>()?,
        );
        if !moved.iter().all(|own| agree(own, &plain)) {
            return Ok(None);
        }
        let pieces = Pieces::of(&along(0.0))?;
        let density = Density::of(&pieces)?;
        (Law::Noise(pieces, density), false)
    };
    let spec = match &law {
        Law::Outputs(tables) => spec_of(
            tables
                .iter()
                .flat_map(|(y, pieces)| pieces.fingerprint().chain([*y])),
        ),
        Law::Noise(pieces, _) => spec_of(pieces.fingerprint()),
    };
    Ok(Some(Arc::new(Tabulated {
        law,
        spec,
        is_symmetric,
    })))
}

impl Channel for Tabulated {
    fn score(&self, p: f64, y: f64, tau: f64) -> Score {
        match &self.law {
            Law::Outputs(tables) => {
                tables
                    .iter()
                    .find(|table| table.0 == y)
                    .unwrap_or(&tables[0])
                    .1
                    .weighed(p, tau)
                    .score
            }
            Law::Noise(pieces, density) => {
                let own = pieces.weighed(p - y, tau).score;
                Score {
                    log_evidence: own.log_evidence - density.moments[0],
                    ..own
                }
            }
        }
    }

    fn sample(&self, rng: &mut dyn Rng, z: &[f64], y: &mut [f64]) {
        for (y, &z) in y.iter_mut().zip(z) {
            *y = match &self.law {
                Law::Noise(_, density) => z - density.draw(rng),
                Law::Outputs(tables) => {
                    let mut left: f64 = rng.random();
                    let drawn = tables.iter().find(|table| {
                        left -= table.1.weighed(z, 1e-20).score.log_evidence.exp();
                        left < 0.0
                    });
                    let likeliest = || {
                        tables.iter().max_by(|a, b| {
                            self.score(z, a.0, 1e-20)
                                .log_evidence
                                .total_cmp(&self.score(z, b.0, 1e-20).log_evidence)
                        })
                    };
                    drawn.or_else(likeliest).map_or(f64::NAN, |table| table.0)
                }
            };
        }
    }

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn outputs(&self) -> Outputs {
        match &self.law {
            Law::Outputs(tables) => Outputs::only(tables.iter().map(|table| table.0).collect()),
            Law::Noise(..) => Outputs::ANY,
        }
    }

    fn corners(&self) -> Vec<f64> {
        match &self.law {
            Law::Outputs(tables) => tables.iter().flat_map(|table| table.1.jumps()).collect(),
            Law::Noise(..) => Vec::new(),
        }
    }

    fn is_symmetric(&self) -> bool {
        self.is_symmetric
    }

    fn cost(&self) -> Cost {
        match self.law {
            Law::Outputs(_) => Cost::Tabulated,
            Law::Noise(..) => Cost::TabulatedNoise,
        }
    }
}
