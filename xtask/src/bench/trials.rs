//! Whole trials: drawing the matrix and the signal, measuring, and solving.

use scgamp::{Ensemble, Experiment, Point, Silent, parse_channel, parse_prior};

use super::programs::Programs;
use super::table::{against, header, row, time};
use super::timing::{Result, timed};

/// A prior and a channel, with the baseline's name for them if it has one.
type Model = (&'static str, &'static str, Option<&'static str>);

const TALK: Model = (
    "two-point:p=0.6",
    "phase-retrieval",
    Some("phase-retrieval"),
);
const SPARSE: &str = "bernoulli-gaussian:p=0.1";
/// ω and Λ.
const IID: (usize, usize) = (1, 1);
const BAND: (usize, usize) = (6, 40);

#[derive(Clone, Copy)]
struct Case {
    model: Model,
    band: (usize, usize),
    ensemble: Ensemble,
    n: usize,
    delta: f64,
    trials: usize,
}

impl Case {
    /// Enough `hadamard` trials to hide the start of a program.
    fn new(model: Model, band: (usize, usize), n: usize, delta: f64) -> Self {
        let trials = (400_000 / n).clamp(1, 100);
        Self {
            model,
            band,
            ensemble: Ensemble::Hadamard,
            n,
            delta,
            trials,
        }
    }

    fn design(&self) -> String {
        match self.band {
            IID => "iid".into(),
            (omega, lambda) => format!("band:omega={omega},lambda={lambda}"),
        }
    }

    fn words(&self) -> String {
        let Self {
            model: (prior, channel, _),
            ensemble,
            n,
            delta,
            trials,
            ..
        } = self;
        let design = self.design();
        format!(
            "simulate --prior {prior} --channel {channel} --design {design} --ensemble {ensemble} --n {n} --delta {delta} --trials {trials}"
        )
    }

    /// The seconds of one trial through the library.
    fn library(&self) -> Result<(f64, Point)> {
        let (prior, channel) = (parse_prior(self.model.0)?, parse_channel(self.model.1)?);
        let experiment = Experiment {
            ensemble: self.ensemble,
            ..Experiment::new(prior, channel, self.design().parse()?, self.n)
        };
        let (seconds, mut simulation) =
            timed(|| Ok(experiment.run_trials(&[self.delta], self.trials, &Silent)?))?;
        Ok((seconds / self.trials as f64, simulation.points.remove(0)))
    }

    /// The same through the command and through Python.
    fn programs(&self, programs: &Programs) -> Result<(f64, Option<f64>)> {
        let Self {
            model: (prior, channel, _),
            ensemble,
            n,
            delta,
            trials,
            ..
        } = *self;
        let design = self.design();
        let (command, _) = timed(|| programs.scgamp(&self.words()))?;
        let python = programs.python("pass", &format!(
            "scgamp.simulate(prior='{prior}', channel='{channel}', design='{design}', ensemble='{ensemble}', n={n}, delta={delta}, trials={trials})"
        ))?;
        let each = |seconds: f64| seconds / trials as f64;
        Ok((each(command), python.map(each)))
    }

    fn compare(&self, programs: &Programs) -> Result<()> {
        let Self {
            model: (.., name),
            band: (omega, lambda),
            ensemble,
            n,
            delta,
            trials,
        } = *self;
        let (name, design) = (name.ok_or("the baseline lacks this model")?, self.design());
        let each = |seconds: f64| seconds / trials as f64;
        let matrix = if matches!(ensemble, Ensemble::Gaussian | Ensemble::Rademacher) {
            "gaussian"
        } else {
            "dct"
        };
        let baseline = programs.baseline(&format!(
            "trials --model {name} --matrix {matrix} --omega {omega} --blocks {lambda} --n {n} --delta {delta} --trials {trials}"
        ))?.map(each);
        let (library, point) = self.library()?;
        let (command, python) = self.programs(programs)?;
        let shape = if self.band == IID {
            design
        } else {
            format!("({omega}, {lambda})")
        };
        row(&[
            format!("{name}, {shape}, δ = {delta}"),
            ensemble.to_string(),
            n.to_string(),
            time(baseline),
            against(library, baseline),
            against(command, baseline),
            against(python, baseline),
            outcome(&point),
        ]);
        Ok(())
    }
}

fn outcome(point: &Point) -> String {
    match point.exact {
        0 => format!("MSE {:.1e}", point.mean(|trial| trial.mse)),
        exact => format!("{exact}/{} exact", point.trials.len()),
    }
}

fn compare(programs: &Programs, cases: impl IntoIterator<Item = Case>) -> Result<()> {
    header(&[
        "One trial of",
        "Ensemble",
        "n",
        "Baseline",
        "Library",
        "Command",
        "Python",
        "Result",
    ]);
    cases
        .into_iter()
        .try_for_each(|case| case.compare(programs))
}

pub fn the_talks_model(programs: &Programs) -> Result<()> {
    let case = Case::new(TALK, BAND, 20_000, 0.6);
    let dense = [Ensemble::Gaussian, Ensemble::Rademacher].map(|ensemble| Case {
        ensemble,
        trials: 6,
        ..case
    });
    let fast = [
        Case {
            ensemble: Ensemble::Dct,
            ..case
        },
        case,
        Case::new(TALK, BAND, 1_000_000, 0.6),
    ];
    compare(programs, dense.into_iter().chain(fast))
}

pub fn other_models(programs: &Programs) -> Result<()> {
    let models = [
        (("three-point:p=0.5", "relu", Some("relu")), 1.2, 0.8),
        ((SPARSE, "sign", Some("sparse-sign")), 1.0, 1.0),
        (
            (SPARSE, "linear:noise-var=1e-4", Some("sparse-linear")),
            0.4,
            0.3,
        ),
    ];
    let cases = models
        .into_iter()
        .flat_map(|(model, iid_delta, band_delta)| {
            let iid = [500, 20_000, 1_000_000].map(|n| Case::new(model, IID, n, iid_delta));
            iid.into_iter()
                .chain([20_000, 1_000_000].map(|n| Case::new(model, BAND, n, band_delta)))
        });
    compare(programs, cases)
}

/// The priors, channels and ensembles that the baseline lacks.
pub fn every_model(programs: &Programs) -> Result<()> {
    use Ensemble::{ComplexGaussian, Fourier, Hadamard, Pooling};
    const JOINT: &str = "joint-complex-bernoulli-gaussian:p=0.05,columns=8";
    let plan = Ensemble::Plan { splits: 6 };
    const COMPLEX: &str = "complex-bernoulli-gaussian:p=0.1";
    header(&[
        "Prior",
        "Channel",
        "Ensemble",
        "n",
        "δ",
        "Library",
        "Command",
        "Python",
        "Iterations",
        "Result",
    ]);
    for (prior, channel, ensemble, n, delta) in [
        (
            "discrete:values=-2/-1/0/1/2,probs=0.1/0.2/0.4/0.2/0.1",
            "linear",
            Hadamard,
            20_000,
            0.9,
        ),
        (
            "mixture:weights=0.8/0.15/0.05,means=0/0/1,vars=0/0.1/1",
            "relu:noise-var=1e-4",
            Hadamard,
            20_000,
            1.0,
        ),
        ("gaussian", "magnitude", Hadamard, 20_000, 1.5),
        (
            "two-point:p=0.6",
            "phase-retrieval:noise-var=0.01",
            Hadamard,
            20_000,
            1.2,
        ),
        (
            SPARSE,
            "quantized:thresholds=-0.3/0/0.3",
            Hadamard,
            20_000,
            1.0,
        ),
        (SPARSE, "logistic:gain=8", Hadamard, 20_000, 1.0),
        (COMPLEX, "linear", Fourier, 20_000, 0.4),
        (COMPLEX, "magnitude", ComplexGaussian, 2000, 1.5),
        ("complex-gaussian", "phase-retrieval", Fourier, 4096, 2.4),
        ("bernoulli:p=0.3", "linear", Pooling, 20_000, 0.5),
        ("bernoulli:p=0.01", "any-positive", plan, 384, 0.25),
        ("bernoulli:p=0.01", "any-positive", plan, 100_000, 0.12),
        ("sections:size=16", "linear:snr=15", Hadamard, 4096, 0.25),
        (
            "sections:size=512",
            "linear:snr=15",
            Hadamard,
            1 << 20,
            0.015,
        ),
        (
            "qam:order=16",
            "linear:noise-var=0.002",
            ComplexGaussian,
            16,
            1.0,
        ),
        (
            "qam:order=16",
            "linear:noise-var=0.002",
            Fourier,
            20_000,
            1.0,
        ),
        (JOINT, "linear:noise-var=1e-3", Fourier, 1000, 0.15),
        (JOINT, "linear:noise-var=1e-3", Fourier, 100_000, 0.15),
    ] {
        let case = Case {
            ensemble,
            trials: 4,
            ..Case::new((prior, channel, None), IID, n, delta)
        };
        let ((seconds, point), (command, python)) = (case.library()?, case.programs(programs)?);
        let name = |spec: &str| spec.split(':').next().unwrap_or(spec).to_owned();
        let noise = if channel.contains("noise-var") {
            ", noisy"
        } else {
            ""
        };
        let iterations = format!("{:.0}", point.mean(|trial| trial.iterations as f64));
        row(&[
            name(prior),
            name(channel) + noise,
            ensemble.to_string(),
            n.to_string(),
            delta.to_string(),
            time(seconds),
            time(command),
            time(python),
            iterations,
            outcome(&point),
        ]);
    }
    Ok(())
}

/// Time and memory of one trial through the command, as Λ and n grow.
pub fn scaling(programs: &Programs) -> Result<()> {
    header(&[
        "Design",
        "n",
        "One trial",
        "Faster than one thread",
        "Peak memory",
        "MSE",
    ]);
    for (band @ (omega, lambda), n) in [
        (BAND, 40_000),
        ((6, 400), 400_000),
        ((6, 4000), 4_000_000),
        (BAND, 1_000_000),
        (BAND, 10_000_000),
        (IID, 10_000_000),
    ] {
        let case = Case {
            trials: 1,
            ..Case::new(TALK, band, n, if band == IID { 1.0 } else { 0.6 })
        };
        let (seconds, output) = timed(|| programs.scgamp(&case.words()))?;
        let (alone, _) = timed(|| programs.scgamp(&(case.words() + " --threads 1")))?;
        let mse = output.json["points"][0]["trials"][0]["mse"].to_string();
        row(&[
            format!("({omega}, {lambda})"),
            n.to_string(),
            time(seconds),
            format!("{:.2}×", alone / seconds),
            format!("{} MB", output.peak_bytes / 1_000_000),
            mse,
        ]);
    }
    Ok(())
}
