//! The test that decides whether the solver vouches for its estimated error.

use glm_core::simd::dot;
use rayon::prelude::*;

use super::Gamp;
use crate::Result;

/// The true error may be this many times the estimate, plus `SLACK`·Var X, before y objects.
const ALLOWANCE: f64 = 2.0;
const SLACK: f64 = 1e-4;
/// A sign-blind channel has false solutions, far from x, which y fits nearly as well as claimed.
const SIGN_BLIND_ALLOWANCE: f64 = 1.2;
/// Standard errors by which y must object.
const SIGNIFICANCE: f64 = 5.0;

impl Gamp<'_> {
    /// Whether y is as close to p as the estimated error says.
    ///
    /// p leaves out each row's own measurement, so it cannot overfit. Σ(s² − slope) is twice the
    /// derivative in τ of the log-likelihood of y: if it is still positive at a generous τ, the
    /// error is larger than that. Each row block is tested, and then all of them together.
    pub(super) fn fits(&self) -> Result<bool> {
        let problem = &self.problem;
        let allowance = if problem.is_sign_blind() {
            SIGN_BLIND_ALLOWANCE
        } else {
            ALLOWANCE
        };
        let allowed =
            |column: usize| allowance * self.columns[column].mse + SLACK * problem.variance;
        let objections = self.rows.par_iter().map(|row| {
            let mut row = row.clone();
            row.gather(problem, &self.columns, |_| true);
            row.score(problem, problem.tau(row.index, allowed))?;
            let excess = (row.power - row.slope) * row.slopes.len() as f64;
            let deviation = (2.0 * dot(&row.slopes, &row.slopes)).sqrt();
            Ok(if excess == 0.0 {
                0.0
            } else {
                excess / deviation
            })
        });
        let objections = objections.collect::<Result<Vec<f64>>>()?;
        let pooled = objections.iter().sum::<f64>() / (objections.len() as f64).sqrt();
        Ok(objections
            .into_iter()
            .chain([pooled])
            .all(|objection| objection < SIGNIFICANCE))
    }
}
