//! A denoiser and a matrix that are written in Python.

use std::fmt;
use std::sync::Arc;

use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use scgamp::glm_core::pictures::{Noisy, PictureDenoiser, Whole};
use scgamp::glm_core::{self, Denoiser, Field, Level};
use scgamp::{Estimator, PriorFamily, Products, sensing};

use crate::arrays::Numbers;
use crate::models::{GivenChannel, PythonPrior};

pub fn with_python(work: impl FnOnce(Python<'_>) -> PyResult<()>) -> glm_core::Result<()> {
    match Python::try_attach(work) {
        Some(outcome) => outcome.map_err(|raised| glm_core::Error::Callback(Box::new(raised))),
        None => Err(glm_core::Error::Callback("Python is shutting down".into())),
    }
}

pub fn fill(target: &mut [f64], returned: &Numbers<'_>, what: &str) -> PyResult<()> {
    let (numbers, wanted) = (returned.as_slice()?, target.len());
    if numbers.len() != wanted {
        return Err(PyValueError::new_err(format!(
            "{what} returned {} numbers, not {wanted}",
            numbers.len()
        )));
    }
    target.copy_from_slice(numbers);
    Ok(())
}

#[derive(FromPyObject)]
pub struct PythonDenoiser {
    apply: Py<PyAny>,
    mean: f64,
    variance: f64,
    /// Tells this denoiser from others in a sweep's record.
    name: String,
}

impl fmt::Debug for PythonDenoiser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Denoiser for PythonDenoiser {
    fn denoise(
        &self,
        r: &[f64],
        f: Level<'_>,
        estimate: &mut [f64],
        derivative: &mut [f64],
    ) -> glm_core::Result<()> {
        with_python(|py| {
            let (is_complex, r) = (r.len() > derivative.len(), PyArray1::from_slice(py, r));
            let returned = match f {
                Level::Uniform(f) => self.apply.call1(py, (r, f, is_complex)),
                Level::PerEntry(f) => self
                    .apply
                    .call1(py, (r, PyArray1::from_slice(py, f), is_complex)),
            }?;
            let returned: (Numbers<'_>, Numbers<'_>) = returned.extract(py)?;
            fill(estimate, &returned.0, "the denoiser")?;
            fill(derivative, &returned.1, "the denoiser")
        })
    }

    fn start(&self) -> (f64, f64) {
        (self.mean, self.variance)
    }
}

#[derive(FromPyObject, Debug)]
pub struct PythonPictures {
    clean: Py<PyAny>,
    is_complex: bool,
}

impl PictureDenoiser for PythonPictures {
    fn clean(&self, noisy: Noisy<'_>) -> glm_core::Result<Vec<f64>> {
        let (canvas, mut clean) = (noisy.canvas, vec![0.0; noisy.values.len()]);
        with_python(|py| {
            let arguments = (
                PyArray1::from_slice(py, noisy.values),
                canvas.shape,
                canvas.colours,
                noisy.deviation,
            );
            fill(
                &mut clean,
                &self.clean.call1(py, arguments)?.extract(py)?,
                "the denoiser",
            )
        })?;
        Ok(clean)
    }

    fn field(&self) -> Option<Field> {
        Some(if self.is_complex {
            Field::Complex
        } else {
            Field::Real
        })
    }
}

/// A g_in, as a spec or as a function.
#[derive(FromPyObject)]
pub enum Input {
    Spec(String),
    Python(PythonDenoiser),
    Pictures(PythonPictures),
    Prior(PythonPrior),
}

impl Input {
    pub fn estimator(self, channel: &GivenChannel) -> scgamp::Result<Estimator> {
        let input = match self {
            Self::Spec(spec) => scgamp::parse_denoiser(&spec)?,
            Self::Python(denoiser) => Arc::new(denoiser),
            Self::Pictures(denoiser) => Arc::new(Whole(denoiser)),
            Self::Prior(own) => Arc::new(glm_core::Bayes(own.tabulate()?)),
        };
        Ok(Estimator::with_denoiser(input, channel.channel()?))
    }

    /// The priors that `solve` may choose from.
    pub fn family(self) -> scgamp::Result<PriorFamily> {
        Ok(match self {
            Self::Spec(spec) => spec.parse()?,
            Self::Python(denoiser) => PriorFamily::known(Arc::new(denoiser)),
            Self::Prior(own) => own.tabulate()?.into(),
            Self::Pictures(denoiser) => PriorFamily::known(Arc::new(Whole(denoiser))),
        })
    }
}

/// The functions for Ax and for Aᴴs.
#[derive(FromPyObject)]
pub struct PythonProducts(Py<PyAny>, Py<PyAny>);

fn product(
    function: &Py<PyAny>,
    vector: &[f64],
    target: &mut [f64],
    name: &str,
) -> sensing::Result<()> {
    Ok(with_python(|py| {
        let returned = function.call1(py, (PyArray1::from_slice(py, vector),))?;
        fill(target, &returned.extract(py)?, name)
    })?)
}

impl Products for &PythonProducts {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> sensing::Result<()> {
        product(&self.0, x, z, "matvec")
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> sensing::Result<()> {
        product(&self.1, s, r, "rmatvec")
    }
}
