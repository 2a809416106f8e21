//! Expectation propagation, with a Gaussian stand-in for the prior of each real coordinate.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};

use crate::dense::apply;
use crate::vector::dot;

const ITERATIONS: usize = 14;
const DAMPING: f64 = 0.3;
/// The least variance, as a share of the squared gap between symbols. It falls from the first to the
/// second, which keeps the stand-ins from locking on to a wrong symbol.
const FLOORS: [f64; 2] = [0.25, 0.008];

/// A coordinate of a symbol of power 1.
const FLAT: [f64; 2] = [0.0, 2.0];
const LEAST_PRECISION: f64 = 0.01;
/// The greatest precision of a softened stand-in, times the squared gap.
const SOFT: f64 = 3.0;

/// The likelihood exp(b·x − x·Gx/2).
pub(super) struct Quadratic {
    pub gram: Mat<f64>,
    pub pull: Vec<f64>,
}

impl Quadratic {
    pub fn log_at(&self, x: &[f64]) -> f64 {
        dot(&self.pull, x) - 0.5 * dot(x, &apply(self.gram.as_ref(), x))
    }
}

/// Each coordinate's stand-in exp(γx − λx²/2), and what the others say of it in the same form.
pub(super) struct Sites {
    pub own: Vec<[f64; 2]>,
    pub cavities: Vec<[f64; 2]>,
    /// The mean and the variances under the stand-ins.
    pub mean: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Sites {
    pub fn precision(&self, likelihood: &Quadratic) -> Mat<f64> {
        let mut precision = likelihood.gram.clone();
        self.own
            .iter()
            .enumerate()
            .for_each(|(index, site)| precision[(index, index)] += site[1]);
        precision
    }

    fn new(likelihood: &Quadratic, own: Vec<[f64; 2]>) -> Option<Self> {
        let mut sites = Self {
            own,
            cavities: Vec::new(),
            mean: Vec::new(),
            variances: Vec::new(),
        };
        let covariance = sites.precision(likelihood).llt(Side::Lower).ok()?.inverse();
        let pull = likelihood
            .pull
            .iter()
            .zip(&sites.own)
            .map(|(pull, site)| pull + site[0]);
        sites.mean = apply(covariance.as_ref(), &Vec::from_iter(pull));
        sites.variances = covariance
            .diagonal()
            .column_vector()
            .iter()
            .copied()
            .collect();
        let marginals = sites.mean.iter().zip(&sites.variances).zip(&sites.own);
        sites.cavities = marginals
            .map(|((mean, variance), site)| {
                [
                    mean / variance - site[0],
                    (variance.recip() - site[1]).max(0.0),
                ]
            })
            .collect();
        Some(sites)
    }

    /// The stand-ins that know only the symbols' power.
    pub fn flat(likelihood: &Quadratic) -> Option<Self> {
        Self::new(likelihood, vec![FLAT; likelihood.pull.len()])
    }

    /// The same, weakened so that a wrong one cannot rule the right symbol out.
    pub fn softened(&self, likelihood: &Quadratic, gap: f64) -> Option<Self> {
        let soften = |&[r, f]: &[f64; 2]| {
            let share = (SOFT / (gap * gap * f)).min(1.0);
            [share * r, FLAT[1] + share * (f - FLAT[1])]
        };
        Self::new(likelihood, self.own.iter().map(soften).collect())
    }

    /// `levels` has the values of each of a symbol's coordinates, with their chances.
    pub fn fit(likelihood: &Quadratic, levels: &[Vec<(f64, f64)>; 2], gap: f64) -> Option<Self> {
        let mut sites = Self::flat(likelihood)?;
        for iteration in 0..ITERATIONS {
            let floor = gap * gap * (FLOORS[0] * 0.6f64.powi(iteration as i32)).max(FLOORS[1]);
            for (index, (site, &[r, f])) in sites.own.iter_mut().zip(&sites.cavities).enumerate() {
                let logs = levels[index % 2]
                    .iter()
                    .map(|&(level, chance)| (level, chance.ln() + level * (r - 0.5 * f * level)));
                let top = logs.clone().fold(f64::MIN, |top, own| top.max(own.1));
                let [mass, first, second] = logs.fold([0.0; 3], |sums, (level, log)| {
                    [0, 1, 2]
                        .map(|power| sums[power] + (log - top).exp() * level.powi(power as i32))
                });
                let (mean, variance) = (
                    first / mass,
                    (second / mass - (first / mass).powi(2)).max(floor),
                );
                // A stand-in that would be improper still matches the mean.
                let precision = (variance.recip() - f).max(LEAST_PRECISION);
                let new = [mean * (precision + f) - r, precision];
                *site = [0, 1].map(|part| site[part] + DAMPING * (new[part] - site[part]));
            }
            sites = Self::new(likelihood, sites.own)?;
        }
        Some(sites)
    }
}
