//! State evolution with a handicap that stands for finite size.

use sc_design::{Coupling, Layout};

use crate::bayes::Bayes;
use crate::recursion::Graph;
use crate::{Limits, Outcome, Result, Theory};

/// The rounding error of single precision, as a share of a measurement's power.
const ROUNDING: f64 = 1e-13;
/// Smaller blocks give the solver no useful averages.
const LEAST_ROWS: f64 = 8.0;
const LEAST_COLUMNS: usize = 24;
/// A sparse column needs this many entries in each of its blocks, for each unit of
/// [`Margin::front`], before its interference looks Gaussian.
const LEAST_ENTRIES: f64 = 2.0;

/// How much of each row block is written off against chance.
///
/// A row block that in effect hears N unknowns, for which an iid design would take K
/// measurements, is shrunk by the factor 1 + `front`/√K + `block`/√M_r.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin {
    /// Against a front that meets a bad stretch of the signal or of the matrix.
    pub front: f64,
    /// Added to `front` in the rows that start the wave, which have one chance to do so.
    pub seed: f64,
    /// Against the scatter of the solver's averages over a row block.
    pub block: f64,
    /// The least weight of a band, for a prior with mean 0. At 1e-7, single precision still
    /// resolves the faintest block of a measurement to about one part in a thousand.
    pub faintest: f64,
}

impl Margin {
    /// Plain state evolution.
    pub const NONE: Self = Self::new(0.0, 0.0, 0.0, 0.0);

    /// The margin with these fields.
    pub const fn new(front: f64, seed: f64, block: f64, faintest: f64) -> Self {
        Self {
            front,
            seed,
            block,
            faintest,
        }
    }
}

/// What state evolution must know of a sparse ensemble on one layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sparsity {
    /// About how many entries of a column are not 0.
    pub entries: f64,
    /// The variance of any noise on z beyond that of the theory's channel.
    pub excess_noise: f64,
}

/// Gives the [`Sparsity`] of each layout.
pub type SparseEnsemble<'a> = &'a (dyn Fn(&Layout) -> Sparsity + Sync);

/// A design at one size, under a margin.
pub(super) struct Handicapped {
    coupling: Coupling,
    n: usize,
    margin: Margin,
    /// For each row block, the part of its factor that does not depend on δ.
    factors: Vec<f64>,
}

impl Handicapped {
    pub fn new(coupling: Coupling, n: usize, iid_delta: f64, margin: Margin) -> Self {
        let (base, shares) = (coupling.base(), coupling.column_shares());
        let seed_rows = base.columns()[0].weights.len();
        let factor = |row: usize| {
            let moment = |power: i32| -> f64 {
                let terms = base.row(row).iter();
                terms.map(|&(c, w)| w.powi(power) * shares[c]).sum()
            };
            let heard = n as f64 * moment(1).powi(2) / moment(2);
            let deviations = margin.front + if row < seed_rows { margin.seed } else { 0.0 };
            1.0 + deviations / (iid_delta * heard).sqrt()
        };
        Self {
            factors: (0..base.row_count()).map(factor).collect(),
            margin,
            coupling,
            n,
        }
    }

    /// Where state evolution ends at `delta`, or `None` if the blocks are too small.
    pub fn evolve(
        &self,
        theory: &Theory,
        sparse: Option<SparseEnsemble<'_>>,
        delta: f64,
        limits: &Limits,
    ) -> Result<Option<Outcome>> {
        let (base, m) = (self.coupling.base(), delta * self.n as f64);
        let rows = self
            .coupling
            .row_shares()
            .into_iter()
            .map(|share| share * m);
        let is_too_fine = self.n / theory.prior().group() < LEAST_COLUMNS * base.column_count()
            || rows.clone().any(|size| size < LEAST_ROWS);
        if is_too_fine && !base.is_iid() {
            return Ok(None);
        }
        let mut excess_noise = 0.0;
        if let Some(sparse) = sparse {
            let sparsity = sparse(&self.coupling.layout(m.round() as usize, self.n)?);
            let least = LEAST_ENTRIES * self.margin.front / sparsity.entries;
            if base.columns()[0]
                .weights
                .iter()
                .any(|&weight| weight < least)
            {
                return Ok(None);
            }
            excess_noise = sparsity.excess_noise;
        }
        let shrunk =
            |(size, factor): (f64, &f64)| size / (factor + self.margin.block / size.sqrt());
        let rows: Vec<f64> = rows.zip(&self.factors).map(shrunk).collect();
        let coupling = Coupling::new(base.clone(), &rows, self.coupling.column_shares())?;
        let delta = rows.iter().sum::<f64>() / self.n as f64;
        let (graph, start) = (Graph::new(&coupling, delta)?, [theory.start()]);
        let rule = Bayes {
            theory,
            noise: excess_noise + theory.excess_noise(delta)?,
            rounding: ROUNDING,
        };
        let outcome = graph.run(&rule, start, limits, &theory.interrupt, None)?;
        Ok(Some(outcome))
    }
}
