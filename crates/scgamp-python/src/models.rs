//! A prior and a channel, as specs or as functions that are written in Python.

use std::sync::Arc;

use numpy::PyArray1;
use pyo3::prelude::*;
use scgamp::glm_core::tabulated::{Batched, Likelihood, tabulate_channel, tabulate_prior};
use scgamp::glm_core::{self, Score};
use scgamp::{Channel, ChannelFamily, Prior};

use crate::callbacks::{fill, with_python};

/// Calls a function of arrays and of `last`, which gives `count` numbers for each entry.
fn call(
    function: &Py<PyAny>,
    arrays: &[&[f64]],
    last: Option<u64>,
    count: usize,
) -> glm_core::Result<Vec<f64>> {
    let mut values = vec![0.0; count * arrays[0].len()];
    with_python(|py| {
        let arrays = Vec::from_iter(arrays.iter().map(|own| PyArray1::from_slice(py, own)));
        fill(
            &mut values,
            &function.call1(py, (arrays, last))?.extract(py)?,
            "the model",
        )
    })?;
    Ok(values)
}

#[derive(FromPyObject)]
pub struct PythonPrior {
    density: Option<Py<PyAny>>,
    masses: Vec<(f64, f64)>,
}

impl PythonPrior {
    pub fn tabulate(&self) -> scgamp::Result<Arc<dyn Prior>> {
        let density = self
            .density
            .as_ref()
            .map(|own| move |x: &[f64]| call(own, &[x], None, 1));
        Ok(tabulate_prior(
            density.as_ref().map(|own| own as _),
            &self.masses,
        )?)
    }
}

#[derive(FromPyObject)]
pub enum GivenPrior {
    Spec(String),
    Own(PythonPrior),
}

impl GivenPrior {
    pub fn prior(&self) -> scgamp::Result<Arc<dyn Prior>> {
        match self {
            Self::Spec(spec) => Ok(scgamp::parse_prior(spec)?),
            Self::Own(own) => own.tabulate(),
        }
    }
}

#[derive(FromPyObject)]
pub struct PythonChannel {
    likelihood: Py<PyAny>,
    scorer: Option<Py<PyAny>>,
    sampler: Py<PyAny>,
    values: Option<Vec<f64>>,
}

#[derive(FromPyObject)]
pub enum GivenChannel {
    Spec(String),
    Own(PythonChannel),
}

impl GivenChannel {
    pub fn channel(&self) -> scgamp::Result<Arc<dyn Channel>> {
        let own = match self {
            Self::Spec(spec) => return Ok(scgamp::parse_channel(spec)?),
            Self::Own(own) => own,
        };
        let (function, scorer, sampler) = Python::attach(|py| {
            (
                own.likelihood.clone_ref(py),
                own.scorer.as_ref().map(|own| own.clone_ref(py)),
                own.sampler.clone_ref(py),
            )
        });
        let likelihood: Arc<Likelihood<'static>> =
            Arc::new(move |y, z| call(&function, &[y, z], None, 1));
        if let Some(channel) = tabulate_channel(&*likelihood, own.values.as_deref())? {
            return Ok(channel);
        }
        let sampler = Box::new(move |z: &[f64], seed| call(&sampler, &[z], Some(seed), 1));
        let Some(scorer) = scorer else {
            return Ok(Arc::new(Batched::from_likelihood(likelihood, sampler)?));
        };
        let scores = move |p: &[f64], y: &[f64], tau: &[f64]| {
            let values = call(&scorer, &[p, y, tau], None, 3)?;
            Ok(values
                .as_chunks()
                .0
                .iter()
                .map(|&[log_evidence, s, slope]| Score {
                    log_evidence,
                    s,
                    slope,
                })
                .collect())
        };
        Ok(Arc::new(Batched::new(Box::new(scores), sampler)?))
    }

    /// The channels that `solve` may choose from.
    pub fn family(&self) -> scgamp::Result<ChannelFamily> {
        match self {
            Self::Spec(spec) => Ok(spec.parse()?),
            Self::Own(_) => Ok(self.channel()?.into()),
        }
    }
}
