//! `predict`, `potential`, `thresholds` and the prediction in `simulate`, as scripts see them.

use scgamp::{Coupling, Estimator, Predictor, Silent, Theory, parse_denoiser};
use serde_json::json;

use crate::{BAND, experiment};

fn theory(prior: &str, channel: &str) -> Theory {
    let model = experiment(prior, channel, "iid", 1);
    Theory::new(model.prior, model.channel).unwrap()
}

#[test]
fn a_prediction_starts_at_the_variance_and_ends_at_its_mse() {
    let (theory, band) = (
        theory("two-point:p=0.6", "phase-retrieval"),
        BAND.parse().unwrap(),
    );
    let predictor = Predictor::new(&theory, &band);
    let prediction = predictor.predict(&[0.45, 0.6], &Silent).unwrap();
    for point in &prediction.points {
        assert_eq!((point.trace[0], point.mmse), (theory.variance(), 0.0));
        assert!((point.trace[point.trace.len() - 1] - point.mse).abs() < 1e-12);
        assert_eq!(point.block_trace.dim(), (point.trace.len(), 40));
    }
    assert!(prediction.points[0].mse > 0.5 && prediction.points[1].mse == 0.0);
    assert!(
        predictor
            .figure(&prediction)
            .to_csv()
            .contains("SC-GAMP,0.6,0.0")
    );
}

#[test]
fn what_is_infinite_or_missing_is_null() {
    let (exact, iid) = (theory("gaussian", "linear"), Coupling::iid());
    let prediction = json!(
        Predictor::new(&exact, &iid)
            .predict(&[0.25], &Silent)
            .unwrap()
    );
    assert!(prediction["points"][0]["mutual_information"].is_null());
    assert!((prediction["points"][0]["mse"].as_f64().unwrap() - 0.75).abs() < 1e-8);
    let curve = json!(scgamp::potential(&exact, 1.5, Some((&[0.0, 1.0]).into()), 0.0).unwrap());
    assert_eq!(
        (
            &curve["u"],
            &curve["stationary_points"],
            &curve["minimizer"]
        ),
        (&json!([null, 0.0]), &json!([]), &json!(0.0))
    );
    let thresholds =
        scgamp::thresholds(&theory("gaussian", "linear:noise-var=0.01"), &iid, 0.0).unwrap();
    assert_eq!(
        json!(thresholds),
        json!({"delta_amp": null, "delta_mmse": null, "delta_design": null})
    );
}

#[test]
fn a_simulation_predicts_only_what_state_evolution_describes() {
    let mut lasso = experiment(
        "bernoulli-gaussian:p=0.1",
        "linear:noise-var=0.01",
        "iid",
        2000,
    );
    let predicted = |experiment: &scgamp::Experiment| {
        experiment.simulate(&[0.5], 1, &Silent).unwrap().points[0].predicted_mse
    };
    let bayes = predicted(&lasso).unwrap();
    lasso.estimator = Estimator::with_denoiser(
        parse_denoiser("soft-threshold:lambda=10").unwrap(),
        lasso.channel.clone(),
    );
    assert_eq!(predicted(&lasso), None);
    lasso.options.plain = true;
    assert!(predicted(&lasso).unwrap() > 1.5 * bayes);
}

#[test]
fn noisy_pools_make_the_predicted_mistakes() {
    const N: usize = 20_000;
    const TRIALS: usize = 8;
    let experiment = scgamp::Experiment {
        ensemble: scgamp::Ensemble::Pooling,
        ..experiment(
            "bernoulli:p=0.2",
            "linear:noise-var=4",
            "band:omega=2,lambda=4",
            N,
        )
    };
    let design = scgamp::design(&experiment.coupling, experiment.ensemble, N, 0.5, 0).unwrap();
    let source = scgamp::DesignSource::Stored(design);
    let theory = source
        .theory(&experiment.prior, &experiment.channel, None)
        .unwrap();
    let prediction = Predictor::new(&theory, &source.coupling())
        .predict(&[0.5], &Silent)
        .unwrap();
    let point = &prediction.points[0];
    let simulated = experiment.simulate(&[0.5], 1, &Silent).unwrap();
    assert!((simulated.points[0].predicted_mse.unwrap() / point.mse - 1.0).abs() < 1e-9);

    // For the sound items and the defective ones: how many there were, and how many were misjudged.
    let mut counts = [[0.0f64; 2]; 2];
    for seed in 0..TRIALS as u64 {
        let design = scgamp::Design {
            seed,
            ..source.stored().unwrap().clone()
        };
        let x = experiment.draw(0.5, seed as usize).unwrap().x;
        let y = scgamp::measure(&design, &*experiment.channel, &x, seed).unwrap();
        let solution =
            scgamp::solve(&design, &experiment.estimator, &y, &experiment.options).unwrap();
        for (chance, &x) in solution.estimate.numbers().iter().zip(&*x.numbers()) {
            counts[x as usize][0] += 1.0;
            counts[x as usize][1] += f64::from(chance.round() != x);
        }
    }
    for ([items, wrong], rate) in counts
        .into_iter()
        .zip([point.false_positive_rate, point.false_negative_rate])
    {
        let expected = items * rate.unwrap();
        // Four deviations of a count, doubled since one mistake breeds others.
        assert!(
            expected > 1000.0 && (wrong - expected).abs() < 8.0 * expected.sqrt(),
            "{wrong} is not {expected}"
        );
    }
}
