//! Arguments that several commands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use scgamp::ndarray::Array1;
use scgamp::{
    Channel, Design, DesignSource, Error, Estimator, InstrumentKind, MethodChoice, Options, Prior,
    Result,
};

/// The help's list of what can be named.
pub fn models() -> String {
    fn list(title: &str, names: impl IntoIterator<Item = &'static str>) -> String {
        let lines = names.into_iter().map(|name| format!("\n  {name}"));
        format!("{title}:{}", lines.collect::<String>())
    }
    let designs = [
        "iid",
        "band:omega=6,lambda=40,taper=0.3",
        "allocated:lambda=32,taper=0.92,flat=0.3",
        "a design file, or a file with a base matrix",
    ];
    [
        list("Priors", scgamp::glm_core::prior_examples()),
        list("Priors for pictures", scgamp::glm_core::picture_examples()),
        list("Channels", scgamp::glm_core::channel_examples()),
        list(
            "Ensembles",
            scgamp::Ensemble::ALL
                .map(scgamp::Ensemble::name)
                .into_iter()
                .chain(["picture", "plan:splits=4"]),
        ),
        list("Designs", designs),
    ]
    .join("\n")
}

#[derive(Args)]
pub struct Model {
    /// The law of the signal, such as two-point:p=0.6
    #[arg(long)]
    prior: String,
    /// The law of a measurement, such as phase-retrieval:noise-var=0.01
    #[arg(long)]
    channel: String,
}

impl Model {
    pub fn ranged(&self) -> Result<Option<scgamp::Ranged<'_>>> {
        scgamp::Ranged::find(&self.prior, &self.channel)
    }

    pub fn parse(&self) -> Result<(Arc<dyn Prior>, Arc<dyn Channel>)> {
        Ok((
            scgamp::parse_prior(&self.prior)?,
            scgamp::parse_channel(&self.channel)?,
        ))
    }
}

#[derive(Args)]
pub struct Deltas {
    /// Measurements for each unknown: a number, a list such as 0.5,0.6, or from:to:step
    #[arg(long, allow_hyphen_values = true)]
    delta: Option<String>,
    /// Or, for a discrete prior, the bits that each measurement carries
    #[arg(long, allow_hyphen_values = true)]
    rate: Option<String>,
}

impl Deltas {
    pub fn of(&self, source: &DesignSource, prior: &dyn Prior) -> Result<Vec<f64>> {
        let deltas = self
            .delta
            .as_deref()
            .map(scgamp::parse_deltas)
            .transpose()?;
        source.deltas_or_rates(
            deltas,
            self.rate.as_deref().map(scgamp::parse_rates).transpose()?,
            prior,
        )
    }
}

#[derive(Args)]
pub struct Assumed {
    /// What the solver uses in place of the true prior: a prior, or soft-threshold:lambda=L
    #[arg(long)]
    assumed_prior: Option<String>,
    /// What the solver uses in place of the true channel
    #[arg(long)]
    assumed_channel: Option<String>,
}

impl Assumed {
    pub fn estimator(&self, model: &Model) -> Result<Estimator> {
        let input = scgamp::parse_denoiser(self.assumed_prior.as_ref().unwrap_or(&model.prior))?;
        let channel =
            scgamp::parse_channel(self.assumed_channel.as_ref().unwrap_or(&model.channel))?;
        Ok(Estimator::with_denoiser(input, channel))
    }
}

#[derive(Args)]
pub struct DesignChoice {
    /// iid, band:omega=6,lambda=40[,taper=0.3], a design file, or an array file with a base matrix
    #[arg(long, default_value = "iid")]
    design: String,
}

impl DesignChoice {
    pub fn file(&self) -> Option<&Path> {
        DesignSource::file(&self.design)
    }

    pub fn open(&self) -> Result<DesignSource> {
        DesignSource::open(&self.design)
    }
}

/// Reads a design file, with a hint for those who pass a spec instead.
pub fn read_design(path: &Path) -> Result<Design> {
    match path.to_str().map(str::parse::<scgamp::Coupling>) {
        Some(Ok(_)) if !path.exists() => Err(Error::Invalid(format!(
            "`{}` is a spec, but this command needs a design file; `scgamp design` makes one",
            path.display()
        ))),
        _ => scgamp::design_file::read(path),
    }
}

/// Reads one real number for each row.
pub fn read_column(path: &Path) -> Result<Array1<f64>> {
    match scgamp::files::read_vector(path)?.into_row_major_f64() {
        (values, false) => Ok(values.into()),
        _ => Err(Error::Invalid(format!(
            "{}: the values must be real",
            path.display()
        ))),
    }
}

#[derive(Args)]
pub struct Iteration {
    /// auto, gamp, vamp or sampler
    #[arg(long, default_value_t)]
    method: MethodChoice,
    /// The most iterations [default: 1000, plus 50 for each column block]
    #[arg(long)]
    max_iterations: Option<usize>,
    /// Stop once an iteration moves less than this share of the error; 0 runs every iteration
    #[arg(long, default_value_t = Options::default().tolerance, allow_negative_numbers = true)]
    tolerance: f64,
    /// Run the textbook iteration, with none of the solver's safeguards
    #[arg(long)]
    plain: bool,
}

impl Iteration {
    pub fn options(&self, seed: u64) -> Result<Options> {
        let options = Options {
            method: self.method,
            max_iterations: self.max_iterations,
            tolerance: self.tolerance,
            plain: self.plain,
            seed,
        };
        options.check()?;
        Ok(options)
    }
}

const SEPARATORS: [char; 4] = ['x', 'X', '×', ','];

/// Reads a picture's shape, such as `328x400`, as rows and columns.
pub fn parse_shape(text: &str) -> Result<[usize; 2], String> {
    let sides = text.split_once(SEPARATORS);
    let sides = sides.and_then(|(rows, columns)| {
        Some([rows.trim().parse().ok()?, columns.trim().parse().ok()?])
    });
    sides
        .filter(|sides| !sides.contains(&0))
        .ok_or_else(|| "expected ROWSxCOLUMNS, such as 328x400".into())
}

/// Reads a shape that may end in `x3`, and tells whether it does.
pub fn parse_shape_and_colour(text: &str) -> Result<([usize; 2], bool), String> {
    match text
        .rsplit_once(SEPARATORS)
        .filter(|(sides, last)| last.trim() == "3" && sides.contains(SEPARATORS))
    {
        Some((sides, _)) => Ok((parse_shape(sides)?, true)),
        None => Ok((parse_shape(text)?, false)),
    }
}

/// Reads `KIND:FILE`.
pub fn parse_operator(text: &str) -> Result<(InstrumentKind, PathBuf), String> {
    let (kind, file) = text
        .split_once(':')
        .ok_or("expected KIND:FILE, such as blur:kernel.npy")?;
    Ok((
        kind.parse().map_err(|cause| format!("{cause}"))?,
        file.into(),
    ))
}
