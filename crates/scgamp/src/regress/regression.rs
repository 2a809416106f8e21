use amp::{MethodKind, Observer, Options, Recovery, Solution, Solutions, Status};
use glm_core::{ChannelFamily, PriorFamily, Values};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use sensing::Matrix;

use super::classes::{sharpness, units};
use super::fit::Fit;
use super::outliers::Targets;
use crate::{Error, Result};

/// A linear model of targets or of classes, from the rows of a table.
#[derive(Clone)]
pub struct Regression<'a> {
    /// One row for each sample.
    pub features: Matrix<'a>,
    /// The law of a coefficient. By default `spike-slab`, with all of it learned.
    pub prior: Option<PriorFamily>,
    /// The variance of the noise; `None` learns it.
    pub noise: Option<f64>,
    /// Whether there is an intercept, as by default.
    pub intercept: bool,
    /// See [`Recovery::weights`].
    pub weights: Option<ArrayView1<'a, f64>>,
    /// How the solver runs.
    pub options: Options,
}

impl<'a> Regression<'a> {
    /// With an intercept, and everything learned.
    pub fn new(features: impl Into<Matrix<'a>>) -> Self {
        Self {
            features: features.into(),
            prior: None,
            noise: None,
            intercept: true,
            weights: None,
            options: Options::default(),
        }
    }

    /// Fits each column of `targets`, allowing for outliers where the evidence is for them.
    pub fn fit(&self, targets: ArrayView2<'_, f64>, observer: &mut Observer<'_>) -> Result<Fit> {
        let counts = self.counts(targets.nrows())?;
        if self.is_blank(&counts)? {
            let fit_level = |y: ArrayView1<'_, f64>| {
                let level = f64::from(self.intercept) * y.dot(&counts) / counts.sum();
                let noise = (&y - level).pow2().dot(&counts) / counts.sum();
                (self.blank(level), self.noise.unwrap_or(noise))
            };
            return Ok(Fit::new(
                targets.columns().into_iter().map(fit_level).collect(),
            ));
        }
        let plain = self.solve("linear", targets, self.weights, observer)?.runs;
        let runs = (plain.into_iter().zip(targets.columns())).map(|(run, y)| {
            let run = self
                .without_outliers(
                    &run,
                    Targets {
                        y: y.reborrow(),
                        counts: counts.view(),
                    },
                    observer,
                )?
                .unwrap_or(run);
            Ok(with_noise(run))
        });
        Ok(Fit::new(runs.collect::<Result<_>>()?))
    }

    /// Fits again with the outliers of the `plain` fit weighted down, until no others show.
    fn without_outliers(
        &self,
        plain: &Solution,
        targets: Targets<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<Option<Solution>> {
        const MOST_FITS: usize = 6;
        let (mut suspects, mut best) = (targets.suspects(plain), None);
        for _ in 0..MOST_FITS {
            let Some(left_out) = suspects else { break };
            let (y, weights) = (
                targets.y.insert_axis(Axis(1)),
                left_out.weights() * targets.counts,
            );
            let run = self
                .solve("linear", y, Some(weights.view()), observer)?
                .runs
                .remove(0);
            let Some(found) = targets.outliers([plain, &run]) else {
                return Ok(None);
            };
            best = Some(Solution {
                channel: targets.channel(&run, &found),
                ..run
            });
            suspects = Some(found).filter(|found| !found.confirm(&left_out));
        }
        Ok(best)
    }

    /// Fits classes that are numbered from 0. Two classes get one model, and more get one each.
    pub fn classify(
        &self,
        labels: ArrayView1<'_, usize>,
        observer: &mut Observer<'_>,
    ) -> Result<Fit> {
        let (counts, classes) = (
            self.counts(labels.len())?,
            labels.iter().max().map_or(0, |last| last + 1),
        );
        let mut sizes = vec![0.0; classes.min(labels.len() + 1)];
        for (&label, count) in labels.iter().zip(&counts) {
            sizes
                .get_mut(label)
                .into_iter()
                .for_each(|size| *size += count);
        }
        if let Some(empty) = sizes.iter().position(|&size| size == 0.0) {
            return Err(Error::Invalid(format!("class {empty} has no rows")));
        } else if classes < 2 {
            return Err(Error::Invalid(
                "y holds only one class, and a classifier needs at least two".into(),
            ));
        }
        let first = usize::from(classes == 2);
        if self.is_blank(&counts)? {
            let base = if classes == 2 { sizes[0] } else { counts.sum() };
            let level = |size: &f64| f64::from(self.intercept) * (size / base).ln();
            return Ok(Fit::new(
                sizes[first..]
                    .iter()
                    .map(|size| (self.blank(level(size)), 1.0))
                    .collect(),
            ));
        }
        let bytes = 200.0 * classes as f64 * (labels.len() + 16 * self.features.shape()[1]) as f64;
        sensing::require_memory(bytes, || format!("fitting {classes} classes"), "")?;
        let signs = Array2::from_shape_fn((labels.len(), classes - first), |(row, class)| {
            if labels[row] == class + first {
                1.0
            } else {
                -1.0
            }
        });
        let runs = self
            .solve("sign", signs.view(), self.weights, observer)?
            .runs;
        let mut fit = Fit::new(runs.into_iter().map(with_noise).collect());
        fit.model.units = units(&fit);
        fit.model.sharpness = sharpness(&fit, labels, counts.view());
        Ok(fit)
    }

    /// How many times each row counts.
    fn counts(&self, rows: usize) -> Result<Array1<f64>> {
        let m = self.features.shape()[0];
        if rows != m {
            return Err(Error::Invalid(format!(
                "y has {rows} rows, but the features have {m}"
            )));
        }
        self.features.check_shape()?;
        Ok(self
            .weights
            .map_or(Ok(Array1::ones(m)), |weights| amp::counts(weights, m))?)
    }

    /// Whether no feature varies.
    fn is_blank(&self, counts: &Array1<f64>) -> Result<bool> {
        let (counts, n) = (counts.to_vec(), self.features.shape()[1]);
        let means = self.features.column_means(&counts)?;
        let centred = self
            .features
            .less(if self.intercept { means } else { vec![0.0; n] });
        // The first row nearly always settles it.
        let first = centred.lines(sensing::Storage::Rows, 0..1)?;
        let sizes = self.features.lines(sensing::Storage::Rows, 0..1)?;
        let varies = first
            .iter()
            .zip(sizes)
            .any(|(left, size)| left.abs() > 1e-9 * size.abs());
        Ok(!varies
            && centred
                .column_energies(&counts)?
                .iter()
                .all(|&energy| energy == 0.0))
    }

    /// The solution that has an intercept alone.
    fn blank(&self, intercept: f64) -> Solution {
        let zeros = Array1::zeros(self.features.shape()[1]);
        Solution {
            estimate: zeros.clone().into(),
            variances: zeros.clone(),
            intercept: Some(intercept),
            posterior: None,
            probabilities: Some(zeros.into_dyn()),
            estimated_mse: 0.0,
            status: Status::Converged,
            iterations: 0,
            method: MethodKind::SpikeSlab,
            prior: None,
            scale_priors: Vec::new(),
            channel: None,
            doubt: None,
        }
    }

    fn solve(
        &self,
        channel: &str,
        y: ArrayView2<'_, f64>,
        weights: Option<ArrayView1<'_, f64>>,
        observer: &mut Observer<'_>,
    ) -> Result<Solutions> {
        let are_classes = channel == "sign" && y.ncols() > 1;
        let noise = self.noise.map(|noise| format!(":noise-var={noise:e}"));
        let channel: ChannelFamily = format!("{channel}{}", noise.unwrap_or_default()).parse()?;
        let recovery = Recovery::with_matrix(self.features.clone())
            .prior(
                self.prior
                    .clone()
                    .map_or_else(|| "spike-slab".parse(), Ok)?,
            )
            .channel(channel)
            .intercept(self.intercept)
            .weights(weights)
            .classes(are_classes)
            .with_posterior(true)
            .options(self.options.clone());
        let has_chances = recovery.probabilities_per_entry() == Some(1);
        Ok(recovery
            .with_probabilities(has_chances)
            .solve_all(Values::from(y), observer)?)
    }
}

/// A run with the variance of all that its channel adds to z, outliers included.
fn with_noise(run: Solution) -> (Solution, f64) {
    let value = |key| {
        run.channel
            .as_ref()
            .and_then(|spec| spec.number(key).ok())
            .unwrap_or(0.0)
    };
    let noise = (1.0 - value("rate")) * value("noise-var") + value("rate") * value("outlier-var");
    (run, noise)
}
