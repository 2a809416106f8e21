//! `predict`, `potential` and `thresholds`. Each returns its JSON fields and its figure.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pythonize::pythonize;
use scgamp::{Coupling, DesignSource, PlanModel, Predictor, Prior, Ranged, Theory};

use crate::call::{Call, Runner};
use crate::callbacks::Input;
use crate::design::{Source, ensemble};
use crate::errors::Raise;
use crate::models::{GivenChannel, GivenPrior};

pub type Drawn<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

/// Numbers, or the text of a list or a range.
#[derive(FromPyObject)]
pub enum List {
    Text(String),
    Numbers(Vec<f64>),
}

impl List {
    /// The values of δ, from a list of them or one of rates.
    pub fn deltas(
        [deltas, rates]: [Option<Self>; 2],
        source: &DesignSource,
        prior: &dyn Prior,
    ) -> scgamp::Result<Vec<f64>> {
        source.deltas_or_rates(
            Self::read(deltas, scgamp::parse_deltas)?,
            Self::read(rates, scgamp::parse_rates)?,
            prior,
        )
    }

    pub fn read(
        list: Option<Self>,
        parse: fn(&str) -> scgamp::Result<Vec<f64>>,
    ) -> scgamp::Result<Option<Vec<f64>>> {
        let numbers = list.map(|list| match list {
            Self::Text(text) => parse(&text),
            Self::Numbers(numbers) => Ok(numbers),
        });
        numbers.transpose()
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Model {
    prior: GivenPrior,
    channel: GivenChannel,
    ensemble: Option<String>,
    mse_floor: f64,
}

impl Model {
    fn theory(&self, source: &DesignSource, call: &Call) -> scgamp::Result<Theory> {
        let (prior, channel) = (self.prior.prior()?, self.channel.channel()?);
        Ok(call.watch(source.theory(&prior, &channel, ensemble(self.ensemble.as_deref())?)?))
    }
}

#[pyfunction]
pub fn predict<'py>(
    py: Python<'py>,
    runner: Runner,
    model: Model,
    design: &Source,
    deltas: (Option<List>, Option<List>),
    assumed: (Input, GivenChannel),
    max_iterations: Option<usize>,
) -> PyResult<Drawn<'py>> {
    let (mut prediction, figure) = runner.run(py, |call| {
        let (prior, channel, estimator) = (
            model.prior.prior()?,
            model.channel.channel()?,
            assumed.0.estimator(&assumed.1)?,
        );
        let deltas = List::deltas(deltas.into(), &design.0, &*prior)?;
        let given = ensemble(model.ensemble.as_deref())?;
        if let Some(plan) =
            PlanModel::of(&*prior, &*channel, design.0.ensemble(given, prior.field()))?
        {
            plan.require_own(&estimator)?;
            let prediction = plan.predict(&design.0.coupling(), &deltas, max_iterations, call)?;
            let figure = plan.figure(&prediction);
            return Ok((prediction, figure));
        }
        let (theory, coupling) = (model.theory(&design.0, call)?, design.0.coupling());
        let predictor = Predictor {
            estimator: design.0.estimator(estimator, given)?,
            mse_floor: model.mse_floor,
            max_iterations,
            ..Predictor::new(&theory, &coupling)
        };
        let prediction = predictor.predict(&deltas, call)?;
        let figure = predictor.figure(&prediction);
        Ok((prediction, figure))
    })?;
    // These can hold millions of numbers, too many to pass as Python floats.
    let traces: Vec<_> = prediction
        .points
        .iter_mut()
        .map(|point| std::mem::take(&mut point.block_trace))
        .collect();
    let fields = pythonize(py, &prediction)?;
    for (point, trace) in fields.get_item("points")?.try_iter()?.zip(traces) {
        point?.set_item("block_trace", trace.into_pyarray(py))?;
    }
    Ok((fields, pythonize(py, &figure)?))
}

#[pyfunction]
pub fn potential(
    py: Python<'_>,
    runner: Runner,
    model: Model,
    delta: f64,
    x: Option<List>,
) -> PyResult<Drawn<'_>> {
    let (curve, figure) = runner.run(py, |call| {
        let (theory, x) = (
            model.theory(&DesignSource::Coupling(Coupling::iid()), call)?,
            List::read(x, scgamp::parse_errors)?,
        );
        let curve = scgamp::potential(&theory, delta, x.as_ref().map(Into::into), model.mse_floor)?;
        let figure = curve.figure(&theory, model.mse_floor);
        Ok((curve, figure))
    })?;
    Ok((pythonize(py, &curve)?, pythonize(py, &figure)?))
}

/// The figure costs more than the thresholds, so it is `None` unless `draw` is set.
#[pyfunction]
pub fn thresholds<'py>(
    py: Python<'py>,
    runner: Runner,
    model: Model,
    design: &Source,
    draw: bool,
) -> PyResult<Drawn<'py>> {
    if let (GivenPrior::Spec(prior), GivenChannel::Spec(channel)) = (&model.prior, &model.channel)
        && let Some(ranged) = Ranged::find(prior, channel).raise()?
    {
        let diagram = runner.run(py, |call| {
            ranged.diagram(
                (&design.0, ensemble(model.ensemble.as_deref())?),
                model.mse_floor,
                |theory| call.watch(theory),
                call,
            )
        })?;
        return Ok((pythonize(py, &diagram)?, pythonize(py, &diagram.figure())?));
    }
    let (found, figure) = runner.run(py, |call| {
        let (theory, coupling) = (model.theory(&design.0, call)?, design.0.coupling());
        let found = scgamp::thresholds(&theory, &coupling, model.mse_floor)?;
        let figure = draw.then(|| found.figure(&theory, &coupling, model.mse_floor));
        Ok((found, figure.transpose()?))
    })?;
    Ok((pythonize(py, &found)?, pythonize(py, &figure)?))
}
