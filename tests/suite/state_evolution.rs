//! The solver's true error follows state evolution, at every iteration and in every block.

use std::cell::Cell;

use proptest::prelude::*;
use rayon::prelude::*;
use scgamp::{
    Coupling, Ensemble, Estimator, Experiment, Options, Predictor, Silent, Theory, estimator_for,
    parse_channel, parse_denoiser, theory_for,
};

use crate::{experiment, strategies};

/// The ensembles of real matrices with zero mean.
const REAL: [Ensemble; 4] = [
    Ensemble::Gaussian,
    Ensemble::Rademacher,
    Ensemble::Dct,
    Ensemble::Hadamard,
];
const ITERATIONS: usize = 5;
const TRIALS: usize = 16;
/// Student's t with 15 degrees of freedom passes this with probability 1e-6.
const STANDARD_ERRORS: f64 = 7.9;
/// The bias of a finite block is of order 1/N: allow it this many entries' worth of Var X.
const BIAS_ENTRIES: f64 = 10.0;

#[derive(Debug)]
struct Case {
    prior: String,
    channel: String,
    /// The specs of g_in and g_out, where they are not the true model's.
    assumed: Option<(String, String)>,
    coupling: Coupling,
    delta: f64,
}

impl Case {
    fn experiment(&self, ensemble: Ensemble, n: usize) -> Experiment {
        let (input, output) = self
            .assumed
            .clone()
            .unwrap_or((self.prior.clone(), self.channel.clone()));
        Experiment {
            estimator: Estimator::with_denoiser(
                parse_denoiser(&input).unwrap(),
                parse_channel(&output).unwrap(),
            ),
            coupling: self.coupling.clone(),
            ensemble,
            options: Options {
                plain: true,
                tolerance: 0.0,
                max_iterations: Some(ITERATIONS),
                ..Options::default()
            },
            ..experiment(&self.prior, &self.channel, "iid", n)
        }
    }

    /// Holds the trials' mean to the prediction, and returns the mean of the bounds over Var X.
    fn bound_met(
        &self,
        theory: &Theory,
        ensemble: Ensemble,
        n: usize,
    ) -> Result<f64, TestCaseError> {
        let experiment = self.experiment(ensemble, n);
        let layout = scgamp::design(&self.coupling, ensemble, n, self.delta, 0)?.layout;
        let coupling = (&layout).into();
        // Pools alone have a theory that depends on their size.
        let pooled = (ensemble == Ensemble::Pooling)
            .then(|| theory_for(theory.prior(), theory.channel(), ensemble, Some(&layout)))
            .transpose()?;
        let predictor = Predictor {
            estimator: estimator_for(experiment.estimator.clone(), ensemble, Some(&layout))?,
            ..experiment.predictor(pooled.as_ref().unwrap_or(theory), &coupling)
        };
        let prediction = predictor.predict(&[layout.delta()], &Silent)?;
        let trace = |index| experiment.block_trace(self.delta, index);
        let trials: Vec<_> = (0..TRIALS)
            .into_par_iter()
            .map(trace)
            .collect::<Result<_, _>>()?;
        let at = |trace: &scgamp::ndarray::Array2<f64>, t: usize, block: usize| {
            trace[[t.min(trace.nrows() - 1), block]]
        };
        let mut bounds = Vec::new();
        for t in 1..=ITERATIONS {
            for (block, size) in layout.columns().sizes().enumerate() {
                let errors = trials.iter().map(|trial| at(trial, t, block));
                let mean = errors.clone().sum::<f64>() / TRIALS as f64;
                let variance =
                    errors.map(|error| (error - mean).powi(2)).sum::<f64>() / (TRIALS - 1) as f64;
                let bound = STANDARD_ERRORS * (variance / TRIALS as f64).sqrt()
                    + BIAS_ENTRIES * theory.variance() / size as f64;
                let predicted = at(&prediction.points[0].block_trace, t, block);
                prop_assert!(
                    (mean - predicted).abs() <= bound,
                    "{ensemble}, n = {n}, iteration {t}, block {block}: {mean} is not {predicted} ± {bound}"
                );
                bounds.push(bound / theory.variance());
            }
        }
        Ok(bounds.iter().sum::<f64>() / bounds.len() as f64)
    }
}

/// Checks each case on every ensemble at two sizes, and that the bound shrinks between them.
fn follows_state_evolution<const K: usize>(
    ensembles: [Ensemble; K],
    count: u32,
    cases: impl Strategy<Value = Case>,
) {
    let shrinkage = Cell::new([0.0; K]);
    strategies::check(count, cases, |case| {
        let model = case.experiment(Ensemble::default(), 1);
        // The plain iteration has no way to leave the fixed point x̂ = 0.
        prop_assume!(!(model.channel.is_symmetric() && model.prior.mean().abs() < 0.15));
        let theory = Theory::new(model.prior, model.channel)?;
        let mut ratios = shrinkage.get();
        for (ensemble, ratio) in ensembles.into_iter().zip(&mut ratios) {
            let is_stored = matches!(
                ensemble,
                Ensemble::Gaussian | Ensemble::Rademacher | Ensemble::ComplexGaussian
            );
            let (small, large) = if is_stored {
                (750, 3000)
            } else {
                (3000, 24_000)
            };
            let bounds = [
                case.bound_met(&theory, ensemble, small)?,
                case.bound_met(&theory, ensemble, large)?,
            ];
            // The power of n at which the bound falls.
            *ratio += (bounds[0] / bounds[1]).ln()
                / (large as f64 / small as f64).ln()
                / f64::from(count);
        }
        shrinkage.set(ratios);
        Ok(())
    });
    let powers = shrinkage.get();
    assert!(
        powers.iter().all(|&power| power > 0.35),
        "the bound should fall as 1/√n, not as n to the minus {powers:?}"
    );
}

fn cases(
    models: impl Strategy<Value = (String, String, Option<(String, String)>)>,
) -> impl Strategy<Value = Case> {
    (models, strategies::design(), 0.4..1.4).prop_map(
        |((prior, channel, assumed), coupling, delta)| Case {
            prior,
            channel,
            assumed,
            coupling,
            delta,
        },
    )
}

#[test]
fn bayes_gamp_follows_it() {
    follows_state_evolution(
        REAL,
        12,
        cases((strategies::prior(), strategies::channel(), Just(None))),
    );
}

#[test]
fn soft_thresholding_follows_it() {
    let models =
        (0.05..0.3, 0.005..0.05, 1.0..4.0).prop_map(|(p, noise, lambda): (f64, f64, f64)| {
            let assumed = (
                format!("soft-threshold:lambda={lambda:.2}"),
                "linear:noise-var=0.1".into(),
            );
            (
                format!("bernoulli-gaussian:p={p:.2}"),
                format!("linear:noise-var={noise:.3}"),
                Some(assumed),
            )
        });
    follows_state_evolution(REAL, 3, cases(models));
}

#[test]
fn a_mismatched_model_follows_it() {
    let models = (0.15..0.4, 0.15..0.6, strategies::channel_name(), 0.02..0.1).prop_map(
        |(p, assumed_p, name, noise): (f64, f64, _, f64)| {
            let assumed = (
                format!("bernoulli-gaussian:p={assumed_p:.2},mean=1,var=1.5"),
                format!("{name}:noise-var={noise:.2}"),
            );
            (
                format!("bernoulli-gaussian:p={p:.2},mean=1"),
                format!("{name}:noise-var=0.03"),
                Some(assumed),
            )
        },
    );
    follows_state_evolution(REAL, 4, cases(models));
}

/// A complex prior has mean 0, so only the linear channel moves the plain iteration. The channels
/// that lose the phase are held to their fixed points.
#[test]
fn complex_models_follow_it() {
    let linear = |noise: f64| format!("linear:noise-var={noise:.3}");
    let assumed = proptest::option::of(Just((
        "complex-bernoulli-gaussian:p=0.5,var=2".to_owned(),
        linear(0.05),
    )));
    let models = (
        strategies::complex_prior(),
        (0.0..0.1).prop_map(linear),
        assumed,
    );
    follows_state_evolution(
        [Ensemble::ComplexGaussian, Ensemble::Fourier],
        4,
        cases(models),
    );
}

#[test]
fn pools_follow_it() {
    let models = (0.1..0.4, 1.0..8.0).prop_map(|(p, noise): (f64, f64)| {
        (
            format!("bernoulli:p={p:.2}"),
            format!("linear:noise-var={noise:.1}"),
            None,
        )
    });
    follows_state_evolution([Ensemble::Pooling], 4, cases(models));
}
