//! The one parser of model specs.

use std::sync::Arc;

use crate::channels::{Linear, Logistic, Magnitude, PhaseRetrieval, Quantized, Relu, Sign};
use crate::priors::{ComplexGaussian, Mixture};
use crate::{
    Bayes, Channel, Denoiser, Error, Field, Prior, Result, SoftThreshold, Spec, channel_in,
};

/// A model's name, its parameters, and how to make it.
type Entry<T> = (
    &'static str,
    &'static [&'static str],
    fn(&Spec) -> Result<Arc<T>>,
);

const PRIORS: &[Entry<dyn Prior>] = &[
    ("two-point", &["p"], |spec| {
        Ok(Arc::new(Mixture::two_point(spec.number("p")?)?))
    }),
    ("three-point", &["p"], |spec| {
        Ok(Arc::new(Mixture::three_point(spec.number("p")?)?))
    }),
    ("bernoulli", &["p"], |spec| {
        Ok(Arc::new(Mixture::bernoulli(spec.number("p")?)?))
    }),
    ("discrete", &["values", "probs"], |spec| {
        let (values, probs) = (spec.list("values")?, spec.list("probs")?);
        Ok(Arc::new(Mixture::discrete(values, probs)?))
    }),
    ("gaussian", &["mean", "var"], |spec| {
        let (mean, var) = mean_and_var(spec)?;
        Ok(Arc::new(Mixture::gaussian(mean, var)?))
    }),
    ("bernoulli-gaussian", &["p", "mean", "var"], |spec| {
        let (p, (mean, var)) = (spec.number("p")?, mean_and_var(spec)?);
        Ok(Arc::new(Mixture::bernoulli_gaussian(p, mean, var)?))
    }),
    ("complex-gaussian", &["var"], |spec| {
        Ok(Arc::new(ComplexGaussian::new(spec.number_or("var", 1.0)?)?))
    }),
    ("complex-bernoulli-gaussian", &["p", "var"], |spec| {
        let (p, var) = (spec.number("p")?, spec.number_or("var", 1.0)?);
        Ok(Arc::new(ComplexGaussian::sparse(p, var)?))
    }),
    ("mixture", &["weights", "means", "vars"], |spec| {
        let (weights, means) = (spec.list("weights")?, spec.list("means")?);
        Ok(Arc::new(Mixture::new(weights, means, spec.list("vars")?)?))
    }),
];

const CHANNELS: &[Entry<dyn Channel>] = &[
    ("linear", &["noise-var"], |spec| {
        Ok(Arc::new(Linear::new(noise_var(spec)?)?))
    }),
    ("sign", &["noise-var"], |spec| {
        Ok(Arc::new(Sign::new(noise_var(spec)?)?))
    }),
    ("phase-retrieval", &["noise-var"], |spec| {
        Ok(Arc::new(PhaseRetrieval::new(noise_var(spec)?)?))
    }),
    ("magnitude", &["noise-var"], |spec| {
        Ok(Arc::new(Magnitude::new(noise_var(spec)?)?))
    }),
    ("relu", &["noise-var"], |spec| {
        Ok(Arc::new(Relu::new(noise_var(spec)?)?))
    }),
    ("quantized", &["thresholds", "noise-var"], |spec| {
        Ok(Arc::new(Quantized::new(
            spec.list("thresholds")?,
            noise_var(spec)?,
        )?))
    }),
    ("logistic", &["gain"], |spec| {
        Ok(Arc::new(Logistic::new(spec.number_or("gain", 1.0)?)?))
    }),
];

fn mean_and_var(spec: &Spec) -> Result<(f64, f64)> {
    Ok((spec.number_or("mean", 0.0)?, spec.number_or("var", 1.0)?))
}

fn noise_var(spec: &Spec) -> Result<f64> {
    spec.number_or("noise-var", 0.0)
}

fn build<T: ?Sized>(kind: &str, entries: &[Entry<T>], text: &str) -> Result<Arc<T>> {
    let spec: Spec = text.parse()?;
    let Some((_, keys, make)) = entries.iter().find(|entry| entry.0 == spec.name()) else {
        let names: Vec<_> = entries.iter().map(|entry| entry.0).collect();
        let (name, names) = (spec.name(), names.join(", "));
        return Err(spec.error(format!("unknown {kind} `{name}`; choose from {names}")));
    };
    spec.allow(keys)?;
    make(&spec).map_err(|error| match error {
        Error::Parameter(cause) => spec.error(cause),
        other => other,
    })
}

/// The prior that a spec such as `bernoulli-gaussian:p=0.1` names.
pub fn parse_prior(spec: &str) -> Result<Arc<dyn Prior>> {
    build("prior", PRIORS, spec)
}

/// The channel that a spec such as `sign:noise-var=0.01` names.
pub fn parse_channel(spec: &str) -> Result<Arc<dyn Channel>> {
    build("channel", CHANNELS, spec)
}

/// The same, for a signal of `field`.
pub fn parse_channel_in(spec: &str, field: Field) -> Result<Arc<dyn Channel>> {
    channel_in(parse_channel(spec)?, field)
}

/// The g_in that a spec names: `soft-threshold:lambda=2`, or any prior for its posterior mean.
pub fn parse_denoiser(text: &str) -> Result<Arc<dyn Denoiser>> {
    const SOFT_THRESHOLD: Entry<dyn Denoiser> = ("soft-threshold", &["lambda"], |spec| {
        Ok(Arc::new(SoftThreshold::new(spec.number("lambda")?)?))
    });
    if text.parse::<Spec>()?.name() == SOFT_THRESHOLD.0 {
        build("denoiser", &[SOFT_THRESHOLD], text)
    } else {
        Ok(Arc::new(Bayes(parse_prior(text)?)))
    }
}
