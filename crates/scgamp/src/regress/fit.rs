use amp::Solution;
use glm_core::Field;
use ndarray::{Array1, Array2, Axis, s, stack};
use sensing::{Matrix, Products};

use super::classes::{log_chances, scores};
use crate::{Error, Result};

/// What a [`Regression`](super::Regression) found.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// One for each target or class, or just one for two classes.
    pub runs: Vec<Solution>,
    /// What predicts from new rows.
    pub model: LinearModel,
}

/// Linear functions of the features, with their posterior errors.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearModel {
    /// One row for each function, with its intercept last.
    pub coefficients: Array2<f64>,
    /// See [`amp::Posterior::errors`].
    pub errors: Vec<Array2<f64>>,
    /// The variance that the channel adds to each function, outliers included.
    pub noise: Array1<f64>,
    /// For classes: what each function is divided by, and the factor that makes log chances of the scores.
    pub units: Array1<f64>,
    /// See `units`.
    pub sharpness: f64,
}

impl Fit {
    /// From each solution with its noise.
    pub(super) fn new(runs: Vec<(Solution, f64)>) -> Self {
        let (mut runs, noise): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        let (count, n) = (runs.len(), runs[0].variances.len());
        let row = |run: &Solution| {
            [&run.estimate.numbers()[..], &[run.intercept.unwrap_or(0.0)]].concat()
        };
        let coefficients =
            Array2::from_shape_vec((count, n + 1), runs.iter().flat_map(row).collect());
        let errors = runs.iter_mut().map(|run| match &mut run.posterior {
            Some(posterior) => std::mem::take(&mut posterior.errors),
            None => Array2::zeros((n + 1, 0)),
        });
        let model = LinearModel {
            coefficients: coefficients.expect("each run has n coefficients"),
            errors: errors.collect(),
            noise: noise.into(),
            units: Array1::ones(count),
            sharpness: 1.0,
        };
        Self { runs, model }
    }

    /// Each coefficient's posterior variance, in one row for each run.
    pub fn variances(&self) -> Array2<f64> {
        let rows = Vec::from_iter(self.runs.iter().map(|run| run.variances.view()));
        stack(Axis(0), &rows).expect("each run has n variances")
    }

    /// Likewise each feature's chance of an effect of its own, if the prior has such chances.
    pub fn inclusion_probabilities(&self) -> Option<Array2<f64>> {
        let rows = self.runs.iter().map(|run| {
            run.probabilities
                .as_ref()?
                .view()
                .into_dimensionality::<ndarray::Ix1>()
                .ok()
        });
        stack(Axis(0), &rows.collect::<Option<Vec<_>>>()?).ok()
    }
}

impl LinearModel {
    fn check(&self, features: &Matrix<'_>) -> Result<()> {
        let (given, (count, width)) = (features.shape()[1], self.coefficients.dim());
        let is_whole = [self.errors.len(), self.noise.len(), self.units.len()] == [count; 3]
            && self.errors.iter().all(|errors| errors.nrows() == width);
        let cause = match features.field() {
            _ if !is_whole => "the parts of the model do not belong together".into(),
            Field::Complex => "the features must be real".into(),
            _ if given + 1 != width => format!(
                "the rows have {given} features, but the model has {}",
                width.max(1) - 1
            ),
            _ => return Ok(features.check_shape()?),
        };
        Err(Error::Invalid(cause))
    }

    /// The posterior mean of each function, in one row for each row of `features`.
    pub fn means(&self, features: &Matrix<'_>) -> Result<Array2<f64>> {
        self.check(features)?;
        let [m, n] = features.shape();
        let (mut means, mut z) = (Array2::zeros((m, self.noise.len())), vec![0.0; m]);
        for (mut out, row) in means
            .columns_mut()
            .into_iter()
            .zip(self.coefficients.rows())
        {
            features.forward(&row.slice(s![..n]).to_vec(), &mut z)?;
            out.iter_mut()
                .zip(&z)
                .for_each(|(out, z)| *out = z + row[n]);
        }
        Ok(means)
    }

    /// Likewise the variance of each target: the noise, and the coefficients' joint error.
    pub fn variances(&self, features: &Matrix<'_>) -> Result<Array2<f64>> {
        self.check(features)?;
        let mut variances = Array2::zeros((features.shape()[0], self.noise.len()));
        for (mut out, errors) in variances.columns_mut().into_iter().zip(&self.errors) {
            out.assign(&Array1::from(features.affine_energies(errors.view())?));
        }
        Ok(variances + &self.noise)
    }

    /// Likewise each class's function, in units of the deviation that the classes share.
    pub fn scores(&self, features: &Matrix<'_>) -> Result<Array2<f64>> {
        Ok(scores(
            self.means(features)? / &self.units,
            &(self.variances(features)? / self.units.pow2()),
        ))
    }

    /// Likewise the chance of each class.
    pub fn chances(&self, features: &Matrix<'_>) -> Result<Array2<f64>> {
        Ok(log_chances(&self.scores(features)?, self.sharpness).exp())
    }
}
