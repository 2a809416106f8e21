//! The test that decides whether the solver vouches for its estimated error.

use rayon::prelude::*;

use super::Gamp;
use crate::Result;
use crate::row::SIGNIFICANCE;

impl Gamp<'_> {
    /// Whether y is as close to p as the estimated error says. Each row block is tested, and then
    /// all of them together.
    pub(super) fn fits(&self) -> Result<bool> {
        let problem = &self.problem;
        let is_bayes = problem.estimator.input.prior().is_some();
        let errors = self.columns.iter().map(|column| match is_bayes {
            true => problem.weighted_mean(column.index, &column.variances),
            false => column.mse,
        });
        let allowed: Vec<f64> = errors.map(|error| problem.allowed_error(error)).collect();
        let objections = self.rows.par_iter().map(|row| {
            let mut row = row.clone();
            row.gather(problem, &self.columns, |_| true);
            row.centre_and_score(
                problem,
                &self.columns,
                problem.tau(row.index, |column| allowed[column]),
                0.0,
            )?;
            Ok(row.objection(problem))
        });
        let objections = objections.collect::<Result<Vec<f64>>>()?;
        let pooled = objections.iter().sum::<f64>() / (objections.len() as f64).sqrt();
        Ok(objections
            .into_iter()
            .chain([pooled])
            .all(|objection| objection < SIGNIFICANCE))
    }
}
