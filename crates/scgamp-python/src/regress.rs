//! `regress`, and predictions from its result.

use std::time::Instant;

use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use scgamp::{Error, LinearModel, Regression};

use crate::arrays::Numbers;
use crate::call::Runner;
use crate::callbacks::Input;
use crate::errors::Raise;
use crate::matrix::GivenMatrix;
use crate::sweep::Iteration;

#[derive(FromPyObject)]
pub enum Targets<'py> {
    Values(PyReadonlyArray2<'py, f64>),
    Labels(PyReadonlyArray1<'py, usize>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Known<'py> {
    prior: Option<Input>,
    noise_var: Option<f64>,
    intercept: bool,
    weights: Option<Numbers<'py>>,
}

/// A [`LinearModel`] as Python keeps it, so that it pickles.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Kept<'py> {
    coefficients: PyReadonlyArray2<'py, f64>,
    errors: Vec<PyReadonlyArray2<'py, f64>>,
    noise: Numbers<'py>,
    units: Numbers<'py>,
    sharpness: f64,
}

/// The report, and the arrays of the fit.
#[pyfunction]
pub fn regress<'py>(
    py: Python<'py>,
    runner: Runner,
    y: Targets<'_>,
    features: GivenMatrix<'_>,
    known: Known<'_>,
    iteration: Iteration,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyDict>)> {
    let regression = Regression {
        features: features.matrix(py).raise()?,
        prior: known.prior.map(Input::family).transpose().raise()?,
        noise: known.noise_var,
        intercept: known.intercept,
        weights: known.weights.as_ref().map(|weights| weights.as_array()),
        options: iteration.options().raise()?,
    };
    let (start, y) = (
        Instant::now(),
        match &y {
            Targets::Values(values) => Ok(values.as_array()),
            Targets::Labels(labels) => Err(labels.as_array()),
        },
    );
    let fit = runner.run(py, |call| {
        let observer = &mut |run: &dyn scgamp::Snapshot| call.watch_run(run, 1.0);
        match y {
            Ok(values) => regression.fit(values, observer),
            Err(labels) => regression.classify(labels, observer),
        }
    })?;
    let (report, arrays) = (
        scgamp::fit_report(&fit, start.elapsed().as_secs_f64()),
        PyDict::new(py),
    );
    arrays.set_item("variances", fit.variances().into_pyarray(py))?;
    arrays.set_item(
        "probabilities",
        fit.inclusion_probabilities()
            .map(|table| table.into_pyarray(py)),
    )?;
    let LinearModel {
        coefficients,
        errors,
        noise,
        units,
        sharpness,
    } = fit.model;
    arrays.set_item("coefficients", coefficients.into_pyarray(py))?;
    arrays.set_item(
        "errors",
        Vec::from_iter(errors.into_iter().map(|errors| errors.into_pyarray(py))),
    )?;
    arrays.set_item("noise", noise.into_pyarray(py))?;
    arrays.set_item("units", units.into_pyarray(py))?;
    arrays.set_item("sharpness", sharpness)?;
    Ok((pythonize(py, &report)?, arrays))
}

/// What a model makes of new rows: its `means`, `variances`, `scores` or `chances`.
#[pyfunction]
pub fn forecast<'py>(
    py: Python<'py>,
    threads: Option<Runner>,
    kept: Kept<'_>,
    features: GivenMatrix<'_>,
    wanted: &str,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    // Means need no errors, which are most of the model.
    let draws = |errors: &PyReadonlyArray2<'_, f64>| match wanted {
        "means" => errors
            .as_array()
            .slice(scgamp::ndarray::s![.., ..0])
            .to_owned(),
        _ => errors.as_array().to_owned(),
    };
    let model = LinearModel {
        coefficients: kept.coefficients.as_array().to_owned(),
        errors: kept.errors.iter().map(draws).collect(),
        noise: kept.noise.as_array().to_owned(),
        units: kept.units.as_array().to_owned(),
        sharpness: kept.sharpness,
    };
    let features = features.matrix(py).raise()?;
    let size = features.shape()[0].saturating_mul(features.shape()[1]);
    let table = threads
        .unwrap_or(Runner::for_size(size))
        .run(py, |_| match wanted {
            "means" => model.means(&features),
            "variances" => model.variances(&features),
            "scores" => model.scores(&features),
            "chances" => model.chances(&features),
            _ => Err(Error::Invalid(format!("a model has no {wanted}"))),
        })?;
    Ok(table.into_pyarray(py))
}
