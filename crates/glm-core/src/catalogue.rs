//! The one parser of model specs.

use std::str::FromStr;
use std::sync::Arc;

use crate::entry::Entry;
use crate::{
    Adjustable, Bayes, Channel, ChannelFamily, Denoiser, Error, Field, Parametric, Prior,
    PriorFamily, Result, Spec, channel_in, channels, pictures, priors, soft_threshold,
};

type Entries<T> = &'static [&'static [Entry<T>]];

fn examples<T: ?Sized>(entries: Entries<T>) -> impl Iterator<Item = &'static str> {
    entries.iter().copied().flatten().map(|entry| entry.example)
}

/// A spec of each built-in prior.
pub fn prior_examples() -> impl Iterator<Item = &'static str> {
    examples(priors::ENTRIES)
}

/// A spec of each prior for pictures.
pub fn picture_examples() -> impl Iterator<Item = &'static str> {
    examples(&[pictures::ENTRIES])
}

/// A spec of each built-in channel.
pub fn channel_examples() -> impl Iterator<Item = &'static str> {
    examples(channels::ENTRIES)
}

fn name(example: &str) -> &str {
    example.split(':').next().unwrap_or(example)
}

fn find<T: ?Sized>(kind: &str, entries: Entries<T>, spec: &Spec) -> Result<&'static Entry<T>> {
    let mut all = entries.iter().copied().flatten();
    all.find(|entry| name(entry.example) == spec.name())
        .ok_or_else(|| {
            let names = examples(entries).map(name).collect::<Vec<_>>().join(", ");
            let name = spec.name();
            spec.error(format!("unknown {kind} `{name}`; choose from {names}"))
        })
}

fn build<T: ?Sized>(entry: &Entry<T>, spec: &Spec) -> Result<Arc<T>> {
    spec.allow(&entry.example.parse::<Spec>()?.keys().collect::<Vec<_>>())?;
    (entry.make)(spec).map_err(|error| match error {
        Error::Parameter(cause) => spec.error(cause),
        other => other,
    })
}

/// The family that learns the parameters which `spec` leaves out.
fn family<T: ?Sized, F: Adjustable + ?Sized>(entry: &Entry<T>, spec: &Spec) -> Result<Parametric<F>>
where
    Parametric<F>: From<Arc<T>>,
{
    let example = Parametric::from(build(entry, &entry.example.parse()?)?);
    let left_out = example.function().parameters().into_iter();
    let left_out = left_out.filter(|own| spec.get(own.name).is_none());
    let whole = left_out.fold(spec.clone(), |spec, own| spec.with(own.name, own.value));
    let family = build(entry, &whole).map_err(|error| match error {
        Error::Spec { cause, .. } => spec.error(cause),
        other => other,
    });
    Ok(Parametric::from(family?).learning_if(|own| spec.get(own.name).is_none()))
}

/// The prior that a spec such as `bernoulli-gaussian:p=0.1` names.
pub fn parse_prior(text: &str) -> Result<Arc<dyn Prior>> {
    let spec = text.parse()?;
    if find("denoiser", &[pictures::ENTRIES], &spec).is_ok() {
        return Err(spec.error("a picture has no law to draw or predict from, so only `solve` and `design --optimize` take it"));
    }
    build(find("prior", priors::ENTRIES, &spec)?, &spec)
}

/// The channel that a spec such as `sign:noise-var=0.01` names.
pub fn parse_channel(text: &str) -> Result<Arc<dyn Channel>> {
    let spec: Spec = text.parse()?;
    let entry = find("channel", channels::ENTRIES, &spec)?;
    if spec.get("snr").is_none() {
        return build(entry, &spec);
    }
    if spec.get("noise-var").is_some() || !entry.example.contains("noise-var") {
        return Err(spec.error("`snr` takes the place of `noise-var`, in a channel that has one"));
    }
    channels::AtRatio::of(
        &*build(entry, &spec.clone().without("snr").with("noise-var", 1.0))?,
        spec.number("snr")?,
    )
}

/// The same, for a signal of `field`.
pub fn parse_channel_in(text: &str, field: Field) -> Result<Arc<dyn Channel>> {
    channel_in(parse_channel(text)?, field)
}

/// The g_in that a spec names: `soft-threshold:lambda=2`, `picture`, or any prior for its posterior mean.
pub fn parse_denoiser(text: &str) -> Result<Arc<dyn Denoiser>> {
    let spec = text.parse()?;
    match find(
        "denoiser",
        &[soft_threshold::ENTRIES, pictures::ENTRIES],
        &spec,
    ) {
        Ok(entry) => build(entry, &spec),
        Err(_) => Ok(Arc::new(Bayes(parse_prior(text)?))),
    }
}

impl FromStr for PriorFamily {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spec = text.parse()?;
        match find("prior", priors::ENTRIES, &spec) {
            Ok(entry) => family(entry, &spec),
            Err(_) => parse_denoiser(text).map(Self::known),
        }
    }
}

impl FromStr for ChannelFamily {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spec: Spec = text.parse()?;
        if spec.get("snr").is_some() {
            return Err(spec.error(
                "`snr` is for trials and theory; give `noise-var`, or leave it out to learn it",
            ));
        }
        family(find("channel", channels::ENTRIES, &spec)?, &spec)
    }
}
