//! Sparse regression codes, constellations and signals with one support.

use scgamp::glm_core::rand::SeedableRng;
use scgamp::glm_core::rand::rngs::Xoshiro256PlusPlus;
use scgamp::glm_core::{Complex64, Level};
use scgamp::ndarray::{Array1, Array2};
use scgamp::{Coupling, Recovery, Silent, Status, Theory, parse_prior};

use crate::experiment;

/// The mean of some values, and its standard error.
fn mean_of(values: &[f64]) -> (f64, f64) {
    let values = scgamp::ndarray::aview1(values);
    (
        values.mean().unwrap(),
        values.std(1.0) / (values.len() as f64).sqrt(),
    )
}

fn draw(spec: &str, count: usize, rng: &mut Xoshiro256PlusPlus) -> Array1<Complex64> {
    parse_prior(spec)
        .unwrap()
        .draw(rng, count)
        .complex()
        .to_owned()
}

fn rayleigh([m, n]: [usize; 2], rng: &mut Xoshiro256PlusPlus) -> Array2<Complex64> {
    draw(
        &format!("complex-gaussian:var={}", 1.0 / m as f64),
        m * n,
        rng,
    )
    .into_shape_with_order((m, n))
    .unwrap()
}

#[test]
fn each_denoiser_has_the_error_that_it_and_the_theory_state() {
    const BATCH: usize = 3 * 4096;
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let specs = [
        "sections:size=2",
        "sections:size=64",
        "qam:order=4",
        "qam:order=64",
        "psk:order=2",
        "psk:order=8",
        "joint-bernoulli-gaussian:p=0.2,columns=3",
        "joint-complex-bernoulli-gaussian:p=0.1,columns=8",
    ];
    for (spec, snr) in specs
        .into_iter()
        .flat_map(|spec| [0.02, 0.1, 2.0].map(|snr| (spec, snr)))
    {
        let prior = parse_prior(spec).unwrap();
        let noise = parse_prior(if prior.field().width() == 1 {
            "gaussian"
        } else {
            "complex-gaussian"
        })
        .unwrap();
        let batches = (0..40).map(|_| {
            let (x, noise) = (prior.draw(rng, BATCH), noise.draw(rng, BATCH));
            let r = Vec::from_iter(
                x.numbers()
                    .iter()
                    .zip(&*noise.numbers())
                    .map(|(x, noise)| snr * x + f64::sqrt(snr) * noise),
            );
            let (mut mean, mut variance) = (r.clone(), vec![0.0; BATCH]);
            prior
                .denoise(&r, Level::Uniform(snr), &mut mean, &mut variance)
                .unwrap();
            (
                scgamp::glm_core::simd::squared_distance(&mean, &x.numbers()) / BATCH as f64,
                mean_of(&variance).0,
            )
        });
        let (errors, variances): (Vec<_>, Vec<_>) = batches.unzip();
        let mmse = Theory::new(prior, scgamp::parse_channel("linear").unwrap())
            .unwrap()
            .mmse(snr)
            .unwrap();
        for (mean, error) in [mean_of(&errors), mean_of(&variances)] {
            // Errors that are too rare to be drawn have no scatter to show.
            assert!(
                (mean - mmse).abs() < 5.0 * error + 1.0 / BATCH as f64,
                "{spec} at {snr}: {mean} is not {mmse}"
            );
        }
    }
}

#[test]
fn trials_follow_state_evolution() {
    let band = "band:omega=2,lambda=4";
    for (prior, channel, design, delta) in [
        ("sections:size=16", "linear:snr=3", band, 0.2),
        (
            "sections:size=16",
            "linear:snr=3",
            "allocated:lambda=4,taper=0.7",
            0.2,
        ),
        ("qam:order=16", "linear:snr=20", "iid", 0.8),
        ("psk:order=8", "linear:noise-var=0.3", band, 0.8),
        (
            "joint-bernoulli-gaussian:p=0.2,columns=3",
            "linear:noise-var=0.05",
            band,
            0.6,
        ),
        (
            "joint-complex-bernoulli-gaussian:p=0.05,columns=8",
            "linear:noise-var=0.01",
            "iid",
            0.15,
        ),
        (
            "complex-bernoulli-gaussian:p=0.2",
            "quantized:thresholds=-0.3/0/0.3,noise-var=0.01",
            "iid",
            1.0,
        ),
        (
            "complex-bernoulli-gaussian:p=0.2",
            "sign:noise-var=0.01",
            band,
            2.0,
        ),
    ] {
        let point = &experiment(prior, channel, design, 16_384)
            .simulate(&[delta], 12, &Silent)
            .unwrap()
            .points[0];
        let (mean, error) = mean_of(&Vec::from_iter(point.trials.iter().map(|trial| trial.mse)));
        let predicted = point.predicted_mse.unwrap();
        assert!(
            (mean - predicted).abs() < 5.0 * error,
            "{prior}, {channel}, {design}: {mean} ± {error} is not {predicted}"
        );
    }
}

#[test]
fn a_coupled_code_decodes_where_the_iid_one_does_not() {
    let (prior, channel, band) = (
        "sections:size=512",
        "linear:snr=15",
        "band:omega=6,lambda=32",
    );
    let errors = |design| {
        experiment(prior, channel, design, 1 << 20)
            .trial(9.0 / 512.0 / 1.5, 0, &Silent)
            .unwrap()
            .errors
            .unwrap()
    };
    assert!(errors(band) == 0 && errors("iid") > 200);
    let theory = Theory::new(
        parse_prior(prior).unwrap(),
        scgamp::parse_channel(channel).unwrap(),
    )
    .unwrap();
    let rates = scgamp::thresholds(&theory, &band.parse::<Coupling>().unwrap(), 0.0).unwrap();
    let rates = serde_json::json!(rates);
    let [iid, coupled, best, capacity] = ["rate_amp", "rate_design", "rate_mmse", "capacity"]
        .map(|key| rates[key].as_f64().unwrap());
    assert!(
        iid < 1.5
            && 1.5 < coupled
            && coupled < best
            && best < capacity
            && (capacity - 2.0).abs() < 1e-6
    );
}

fn chances(a: &Array2<Complex64>, y: &Array1<Complex64>, prior: &str, noise: f64) -> Array2<f64> {
    let recovery = Recovery::with_matrix(a)
        .prior(prior.parse().unwrap())
        .channel(format!("linear:noise-var={noise}").parse().unwrap());
    recovery
        .with_probabilities(true)
        .solve(y)
        .unwrap()
        .probabilities
        .unwrap()
        .into_dimensionality()
        .unwrap()
}

#[test]
fn a_small_receiver_matches_a_full_enumeration() {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    for (spec, noise) in [("qam:order=4", 0.3), ("psk:order=4", 0.05)] {
        let (a, symbols) = (
            rayleigh([4, 4], rng),
            parse_prior(spec).unwrap().symbols().to_vec(),
        );
        let y = a.dot(&draw(spec, 4, rng)) + draw(&format!("complex-gaussian:var={noise}"), 4, rng);
        let mut exact = Array2::<f64>::zeros((4, 4));
        for choice in (0..256).map(|code| [0, 2, 4, 6].map(|shift| code >> shift & 3)) {
            let misfit = (&y - a.dot(&Array1::from_iter(choice.map(|index| symbols[index]))))
                .mapv(|own| own.norm_sqr())
                .sum();
            (0..4).for_each(|entry| exact[[entry, choice[entry]]] += (-misfit / noise).exp());
        }
        let total = exact.row(0).sum();
        assert!(
            (exact / total - chances(&a, &y, spec, noise))
                .iter()
                .all(|error| error.abs() < 1e-6),
            "{spec}"
        );
    }
}

#[test]
fn a_receiver_errs_as_often_as_it_says() {
    let (rng, spec) = (&mut Xoshiro256PlusPlus::seed_from_u64(0), "qam:order=16");
    let symbols = parse_prior(spec).unwrap().symbols().to_vec();
    for (n, noise, count, most) in [
        (8, 0.016, 300, 0.05),
        (8, 0.0063, 500, 0.008),
        (64, 0.01, 30, 0.0033),
    ] {
        let runs = (0..count).map(|_| {
            let (a, x) = (rayleigh([n, n], rng), draw(spec, n, rng));
            let table = chances(
                &a,
                &(a.dot(&x) + draw(&format!("complex-gaussian:var={noise}"), n, rng)),
                spec,
                noise,
            );
            table
                .rows()
                .into_iter()
                .zip(&x)
                .fold((0.0, 0.0), |(wrong, excess), (row, x)| {
                    let (chance, symbol) = row
                        .iter()
                        .zip(&symbols)
                        .max_by(|a, b| a.0.total_cmp(b.0))
                        .unwrap();
                    (
                        wrong + f64::from(symbol != x),
                        excess + f64::from(symbol != x) - (1.0 - chance),
                    )
                })
        });
        let (wrong, excess): (Vec<f64>, Vec<f64>) = runs.unzip();
        let (excess, error) = mean_of(&excess);
        assert!(
            mean_of(&wrong).0 < most * n as f64 && excess < 4.0 * error + 1.0 / f64::from(count),
            "{n}, {noise}"
        );
    }
}

#[test]
fn active_users_are_found_with_nothing_stated() {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let x = draw(
        "joint-complex-bernoulli-gaussian:p=0.05,columns=8",
        8000,
        rng,
    )
    .into_shape_with_order((1000, 8))
    .unwrap();
    let a = rayleigh([80, 1000], rng);
    let y = a.dot(&x)
        + draw("complex-gaussian:var=0.01", 640, rng)
            .into_shape_with_order((80, 8))
            .unwrap();
    let recovery = Recovery::with_matrix(&a)
        .channel("linear".parse().unwrap())
        .joint(true)
        .with_probabilities(true);
    let run = recovery
        .solve_all(&y, &mut |_| std::ops::ControlFlow::Continue(()))
        .unwrap()
        .runs
        .remove(0);
    let misjudged = run
        .probabilities
        .unwrap()
        .iter()
        .zip(x.column(0))
        .filter(|(chance, x)| (**chance > 0.5) != (x.norm() > 0.0))
        .count();
    assert!(run.status == Status::Converged && misjudged <= 1);
}

#[test]
fn a_sign_or_a_phase_that_y_hides_is_no_error() {
    for (prior, errors) in [
        ("qam:order=4", Some(0)),
        ("two-point:p=0.5", Some(0)),
        ("joint-bernoulli-gaussian:p=0.3,columns=4", None),
    ] {
        for trial in &experiment(prior, "magnitude", "iid", 1000)
            .run_trials(&[3.0], 4, &Silent)
            .unwrap()
            .points[0]
            .trials
        {
            assert!(
                trial.mse < 1e-6 && trial.errors == errors,
                "{prior}: {trial:?}"
            );
        }
    }
}
