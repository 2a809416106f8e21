//! Designs: making, storing, searching for and applying them.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use pythonize::pythonize;
use scgamp::glm_core::{Field, channel_in};
use scgamp::sc_design::{BaseMatrix, Column};
use scgamp::sensing::Precision;
use scgamp::{
    Design, DesignMap, DesignOptions, DesignSource, Ensemble, Error, PoolLimits, design_file,
};

use crate::arrays::{Given, to_numpy};
use crate::call::Runner;
use crate::errors::Raise;
use crate::models::GivenChannel;

pub fn ensemble(name: Option<&str>) -> scgamp::Result<Option<Ensemble>> {
    Ok(name.map(str::parse).transpose()?)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Choices {
    n: Option<usize>,
    delta: Option<f64>,
    ensemble: Option<String>,
    basis: Option<String>,
    shape: Option<[usize; 2]>,
    seed: Option<u64>,
    max_pool_size: Option<usize>,
    max_splits: Option<usize>,
    section_size: Option<usize>,
}

impl Choices {
    fn options(&self) -> scgamp::Result<DesignOptions> {
        Ok(DesignOptions {
            n: self.n,
            delta: self.delta,
            ensemble: ensemble(self.ensemble.as_deref())?,
            basis: self.basis.as_deref().map(str::parse).transpose()?,
            shape: self.shape,
            seed: self.seed,
            section_size: self.section_size,
            limits: PoolLimits {
                max_pool_size: self.max_pool_size,
                max_splits: self.max_splits,
            },
        })
    }
}

/// What a [`Source`] is pickled as: a design file's text, or a base matrix's columns.
#[derive(FromPyObject, IntoPyObject)]
pub enum State {
    Stored(String),
    Columns(Vec<(usize, Vec<f64>)>),
}

/// A `design` argument: a base matrix, or a whole design.
#[pyclass(frozen, module = "scgamp._native")]
pub struct Source(pub DesignSource);

impl Source {
    pub fn stored(&self) -> scgamp::Result<&Design> {
        self.0.stored().ok_or_else(|| {
            Error::Invalid("a spec or a base matrix fixes no sensing matrix; `scgamp.design` makes a design of it".into())
        })
    }
}

#[pymethods]
impl Source {
    #[new]
    fn new(state: State) -> PyResult<Self> {
        Ok(Self(match state {
            State::Stored(text) => DesignSource::Stored(design_file::from_json(&text).raise()?),
            State::Columns(columns) => {
                let columns = columns
                    .into_iter()
                    .map(|(first_row, weights)| Column { first_row, weights });
                DesignSource::Coupling(BaseMatrix::of_any_power(columns.collect()).raise()?.into())
            }
        }))
    }

    fn __getnewargs__(&self) -> (State,) {
        (match &self.0 {
            DesignSource::Stored(design) => State::Stored(design_file::to_json(design)),
            DesignSource::Coupling(coupling) => {
                let columns = coupling.base().columns().iter();
                State::Columns(
                    columns
                        .map(|column| (column.first_row, column.weights.clone()))
                        .collect(),
                )
            }
        },)
    }

    /// Opens the argument of a call that will write `output`.
    #[staticmethod]
    fn open(py: Python<'_>, text: &str, output: Option<PathBuf>) -> PyResult<Self> {
        Runner::for_size(0).run(py, |_| {
            scgamp::files::check_distinct(DesignSource::file(text), output.as_deref())?;
            DesignSource::open(text).map(Self)
        })
    }

    #[staticmethod]
    fn from_base(weights: PyReadonlyArray2<'_, f64>) -> PyResult<Self> {
        let base = BaseMatrix::from_dense(weights.as_array()).raise()?;
        Ok(Self(DesignSource::Coupling(base.into())))
    }

    fn base_matrix<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        self.0.coupling().base().to_dense().into_pyarray(py)
    }

    fn text(&self) -> PyResult<String> {
        self.stored().map(design_file::to_json).raise()
    }

    fn is_complex(&self) -> PyResult<bool> {
        Ok(self.stored().raise()?.ensemble.field() == Field::Complex)
    }

    fn revised(&self, choices: Choices) -> PyResult<Self> {
        let design = choices.options().and_then(|options| options.apply(&self.0));
        Ok(Self(DesignSource::Stored(design.raise()?)))
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        design_file::write(&path, self.stored().raise()?).raise()
    }

    fn export<'py>(&self, py: Python<'py>, runner: Runner) -> PyResult<Bound<'py, PyAny>> {
        Ok(to_numpy(
            py,
            runner.run(py, |_| scgamp::export(self.stored()?))?,
        ))
    }

    fn write_export(&self, py: Python<'_>, runner: Runner, path: PathBuf) -> PyResult<()> {
        runner.run(py, |_| scgamp::write_export(&path, self.stored()?))
    }

    fn measure<'py>(
        &self,
        py: Python<'py>,
        runner: Runner,
        x: Given<'_>,
        channel: GivenChannel,
        seed: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (x, design) = (x.values(), self.stored().raise()?);
        let channel = channel_in(channel.channel().raise()?, design.ensemble.field()).raise()?;
        Ok(to_numpy(
            py,
            runner.run(py, |_| scgamp::measure_picture(design, &*channel, x, seed))?,
        ))
    }

    fn operator(&self, py: Python<'_>) -> PyResult<Operator> {
        let draw = || {
            Ok(Operator(DesignMap::new(
                self.stored()?.clone(),
                Precision::Double,
            )?))
        };
        Runner::default().run(py, |_| draw())
    }
}

/// A design's matrix, drawn once for many products.
#[pyclass(frozen, module = "scgamp._native")]
pub struct Operator(DesignMap);

#[pymethods]
impl Operator {
    fn apply<'py>(
        &self,
        py: Python<'py>,
        vector: Given<'_>,
        adjoint: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let vector = vector.values().into_vector();
        let layout = self.0.operator().layout();
        let values = (0..layout.columns().count()).map(|block| layout.band(block).len());
        let product =
            Runner::for_size(values.sum::<usize>() + layout.n()).run(py, |_| match adjoint {
                true => Ok(self.0.adjoint(vector)?),
                false => Ok(self.0.forward(vector)?),
            });
        Ok(to_numpy(py, product?))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Search {
    prior: String,
    channel: String,
    rate: Option<f64>,
    success: Option<f64>,
    target_mse: Option<f64>,
    trials: Option<usize>,
    out: Option<PathBuf>,
}

/// The design that a search finds, and its report.
#[pyfunction]
pub fn optimize(
    py: Python<'_>,
    runner: Runner,
    choices: Choices,
    search: Search,
) -> PyResult<(Source, Bound<'_, PyAny>)> {
    let Search {
        rate,
        prior,
        channel,
        success,
        target_mse,
        trials,
        out,
    } = search;
    let search = scgamp::Search {
        rate,
        prior,
        channel,
        success,
        target_mse,
        trials,
    };
    let (design, report) = runner.run(py, |call| {
        out.as_deref().map(design_file::check_output).transpose()?;
        choices.options()?.search(&search, call)
    })?;
    Ok((
        Source(DesignSource::Stored(design)),
        pythonize(py, &report)?,
    ))
}
