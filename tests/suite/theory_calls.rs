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
        assert_eq!(
            (point.block_trace.len(), point.block_trace[1].len()),
            (point.trace.len(), 40)
        );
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
    let curve = json!(scgamp::potential(&exact, 1.5, Some(vec![0.0, 1.0]), 0.0).unwrap());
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
