//! A part of a photograph, through designs and instruments.

use std::path::Path;

use scgamp::glm_core::rand::rngs::Xoshiro256PlusPlus;
use scgamp::glm_core::rand::{RngExt, SeedableRng};
use scgamp::glm_core::{Complex64, Field, parse_channel_in};
use scgamp::ndarray::{Array1, Array2, Array3, ArrayD, IxDyn, s};
use scgamp::{
    BasisKind, Design, DesignMap, DesignOptions, Ensemble, Instrument, InstrumentKind, MethodKind,
    Products, Recovery, Solution, Status, Values, mean_squared_error, measure, parse_channel,
};

const SHAPE: [usize; 2] = [72, 88];
const N: usize = SHAPE[0] * SHAPE[1];

fn whole_photograph() -> Values<'static, IxDyn> {
    scgamp::read_values(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../xtask/assets/camera.png"))
        .unwrap()
}

fn photograph() -> Array1<f64> {
    whole_photograph()
        .real()
        .unwrap()
        .slice(s![30..30 + SHAPE[0], 80..80 + SHAPE[1]])
        .iter()
        .copied()
        .collect()
}

fn for_pictures() -> scgamp::Search {
    scgamp::Search {
        prior: "picture".into(),
        channel: "linear".into(),
        ..Default::default()
    }
}

fn rng() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(0)
}

fn iid(ensemble: Ensemble, delta: f64) -> Design {
    scgamp::design(&"iid".parse().unwrap(), ensemble, N, delta, 0).unwrap()
}

fn instrument(kind: InstrumentKind) -> Instrument {
    let mut rng = rng();
    let near = |place: usize, side: usize| place.min(side - place) < side / 8;
    let array: Values<'_, IxDyn> = match kind {
        InstrumentKind::Pixels => {
            Array2::from_shape_simple_fn(SHAPE, || f64::from(rng.random::<bool>()))
                .into_dyn()
                .into()
        }
        InstrumentKind::Fourier => Array2::from_shape_fn(SHAPE, |(row, column)| {
            f64::from(near(row, SHAPE[0]) && near(column, SHAPE[1]) || rng.random_bool(0.2))
        })
        .into_dyn()
        .into(),
        InstrumentKind::Blur => {
            Array2::from_shape_fn((3, 5), |(row, column)| (1 + row + column) as f64 / 60.0)
                .into_dyn()
                .into()
        }
        InstrumentKind::Diffraction => {
            Array3::from_shape_simple_fn((2, SHAPE[0], SHAPE[1]), || {
                Complex64::from_polar(20.0, rng.random_range(0.0..std::f64::consts::TAU))
            })
            .into_dyn()
            .into()
        }
    };
    Instrument::new(kind, array, Some(SHAPE)).unwrap()
}

fn product(instrument: &Instrument, x: &Values<'_>) -> Values<'static> {
    let (matrix, field) = (instrument.matrix(), instrument.matrix().field());
    let mut z = vec![0.0; matrix.shape()[0] * field.width()];
    matrix
        .forward(&x.numbers_in(field, "x").unwrap(), &mut z)
        .unwrap();
    Values::vector(field, z)
}

fn observe(instrument: &Instrument, x: &Values<'_>, channel: &str) -> Values<'static> {
    parse_channel(channel)
        .unwrap()
        .measure(&mut rng(), product(instrument, x))
        .unwrap()
}

/// The error of a solution that is vouched for, and whose estimate of it is within the documented 5 dB.
#[track_caller]
fn honest_error<'a>(solution: &'a Solution, x: impl Into<Values<'a>>) -> f64 {
    let error = mean_squared_error(&solution.estimate, x, false);
    assert_eq!(solution.status, Status::Converged, "{:?}", solution.doubt);
    assert!(
        (error / solution.estimated_mse).log10().abs() < 0.5,
        "{error} against {}",
        solution.estimated_mse
    );
    error
}

#[test]
fn a_photograph_takes_the_picture_prior_and_print_does_not() {
    let (design, x, linear) = (
        iid(Ensemble::Hadamard, 0.3),
        photograph(),
        parse_channel("linear").unwrap(),
    );
    let (recovery, y) = (
        Recovery::with_design(&design).shape(SHAPE),
        measure(&design, &*linear, &x, 0).unwrap(),
    );
    let (chosen, wavelets) = (
        recovery.solve(&y).unwrap(),
        recovery
            .clone()
            .basis(BasisKind::Wavelet)
            .solve(&y)
            .unwrap(),
    );
    assert_eq!(chosen.method, MethodKind::Admm);
    assert!(2.0 * honest_error(&chosen, &x) < honest_error(&wavelets, &x));

    let print = x.mapv(|level| f64::from(level > 0.45 && level < 0.5));
    let solution = recovery
        .solve(measure(&design, &*linear, &print, 0).unwrap())
        .unwrap();
    assert!(mean_squared_error(&solution.estimate, &print, false) < 1e-9);
}

#[test]
fn the_design_for_pictures_beats_the_iid_one() {
    let (x, linear) = (photograph(), parse_channel("linear").unwrap());
    let options = DesignOptions {
        shape: Some(SHAPE),
        delta: Some(0.1),
        ..Default::default()
    };
    let made = options.search(&for_pictures(), &scgamp::Silent).unwrap().0;
    let (matrix, mut back) = (
        DesignMap::new(made.clone(), scgamp::sensing::Precision::Double).unwrap(),
        vec![0.0; N],
    );
    let z = matrix.forward(&x).unwrap().numbers().into_owned();
    matrix.matrix().adjoint(&z, &mut back).unwrap();
    assert!(
        (x.dot(&Array1::from(back)) / z.iter().map(|z| z * z).sum::<f64>() - 1.0).abs() < 1e-12
    );
    let [own, other] = [made, iid(Ensemble::Hadamard, 0.1)].map(|design| {
        let recovery = Recovery::with_design(&design)
            .shape(SHAPE)
            .prior("picture".parse().unwrap());
        honest_error(
            &recovery
                .solve(measure(&design, &*linear, &x, 0).unwrap())
                .unwrap(),
            &x,
        )
    });
    assert!(own < other, "{own} {other}");
}

#[test]
fn fine_detail_is_not_blamed_on_noise_and_real_noise_is() {
    let whole = whole_photograph();
    let x = Array1::from_iter(whole.real().unwrap().slice(s![..;2, ..;2]).iter().copied());
    let options = DesignOptions {
        shape: Some([128, 128]),
        delta: Some(0.2),
        ..Default::default()
    };
    let design = options.search(&for_pictures(), &scgamp::Silent).unwrap().0;
    let recovery = Recovery::with_design(&design)
        .prior("picture".parse().unwrap())
        .channel("linear:noise-var=0".parse().unwrap());
    for (channel, status) in [
        ("linear", Status::Converged),
        ("linear:noise-var=0.05", Status::ModelMismatch),
    ] {
        let y = measure(&design, &*parse_channel(channel).unwrap(), &x, 0).unwrap();
        assert_eq!(recovery.solve(y).unwrap().status, status, "{channel}");
    }
}

#[test]
fn each_instrument_has_its_adjoint_and_beats_least_squares() {
    let x = Values::from(photograph());
    for kind in [
        InstrumentKind::Pixels,
        InstrumentKind::Blur,
        InstrumentKind::Fourier,
    ] {
        let instrument = instrument(kind);
        let (y, matrix) = (
            observe(&instrument, &x, "linear:noise-var=1e-4"),
            instrument.matrix(),
        );
        let mut back = vec![0.0; N * matrix.field().width()];
        matrix.adjoint(&y.numbers(), &mut back).unwrap();
        let dot = scgamp::glm_core::simd::dot;
        let sides = [
            dot(&back, &x.numbers_in(y.field(), "x").unwrap()),
            dot(&y.numbers(), &product(&instrument, &x).numbers()),
        ];
        assert!((sides[0] / sides[1] - 1.0).abs() < 1e-12, "{kind:?}");

        // A mask's least squares is its adjoint, and a blur's is near its blurred picture.
        let plain = if kind == InstrumentKind::Blur {
            y.clone()
        } else {
            Values::vector(y.field(), back)
        };
        let recovery = Recovery::with_instrument(&instrument);
        let (picture, wavelets) = (
            recovery.solve(&y).unwrap(),
            recovery.basis(BasisKind::Wavelet).solve(&y).unwrap(),
        );
        let errors = [
            honest_error(&picture, &x),
            honest_error(&wavelets, &x),
            mean_squared_error(plain, &x, false),
        ];
        assert!(
            errors.is_sorted() && picture.estimate.field() == Field::Real,
            "{kind:?}: {errors:?}"
        );
    }
}

#[test]
fn photons_give_a_picture_and_a_phase_is_found_unasked() {
    let (x, masks) = (photograph(), instrument(InstrumentKind::Diffraction));
    let y = observe(&masks, &(&x).into(), "poisson-intensity");
    let solution = Recovery::with_instrument(&masks)
        .channel("poisson-intensity".parse().unwrap())
        .solve(y)
        .unwrap();
    // Cramér and Rao's bound without a prior: each of two masks gives the information 2·20².
    assert!(honest_error(&solution, &x) < 1.0 / 1600.0);

    let turned = Array1::from_shape_fn(N, |place| {
        Complex64::from_polar(x[place], (place % SHAPE[1]) as f64 / 30.0)
    });
    let scanner = instrument(InstrumentKind::Fourier);
    let y = observe(&scanner, &(&turned).into(), "linear:noise-var=1e-4");
    let solution = Recovery::with_instrument(&scanner).solve(y).unwrap();
    assert_eq!(solution.prior.as_ref().unwrap().name(), "complex-picture");
    assert!(honest_error(&solution, &turned) < 0.05 * x.var(0.0));
}

#[test]
fn every_kind_of_channel_gives_a_picture() {
    let x = photograph();
    for (channel, ensemble) in [
        ("relu", Ensemble::Hadamard),
        ("magnitude", Ensemble::Fourier),
        ("phase-retrieval", Ensemble::Hadamard),
        ("quantized:thresholds=-0.5/0/0.5", Ensemble::Hadamard),
    ] {
        let design = iid(ensemble, 1.0);
        let y = measure(&design, &*parse_channel(channel).unwrap(), &x, 0).unwrap();
        let recovery = Recovery::with_design(&design)
            .shape(SHAPE)
            .prior("picture:min=0".parse().unwrap());
        let solution = recovery.channel(channel.parse().unwrap()).solve(y).unwrap();
        assert!(honest_error(&solution, &x) < 0.1 * x.var(0.0), "{channel}");
    }
}

#[test]
fn signs_give_a_picture_and_a_stated_gain_its_size() {
    let (design, x) = (iid(Ensemble::Hadamard, 1.0), 100.0 * photograph());
    let y = measure(
        &design,
        &*parse_channel("logistic:gain=0.2").unwrap(),
        &x,
        0,
    )
    .unwrap();
    let recovery = Recovery::with_design(&design)
        .shape(SHAPE)
        .prior("picture".parse().unwrap());
    let solution = recovery
        .channel("logistic:gain=0.2".parse().unwrap())
        .solve(y)
        .unwrap();
    assert_eq!(solution.status, Status::Converged);
    let found = solution.estimate.real().unwrap();
    let factor = x.dot(&found) / found.dot(&found);
    // About 40 held-out signs are flipped or nearly, so the size is good to a sixth; this is three times that.
    assert!(factor.ln().abs() < 0.5, "{factor}");
    let error = mean_squared_error(&found * factor, &x, false);
    assert!(error < 0.25 * x.var(0.0), "{error} of {}", x.var(0.0));
}

#[test]
fn a_hole_and_a_matrix_of_low_frequencies_are_owned_up_to() {
    let (x, prior) = (photograph(), || "picture".parse().unwrap());
    let mask = Array2::from_shape_fn(SHAPE, |(row, column)| {
        f64::from(!((16..48).contains(&row) && (24..64).contains(&column)))
    });
    let holed = Instrument::new(InstrumentKind::Pixels, mask.into_dyn().into(), None).unwrap();
    let y = product(&holed, &(&x).into());
    honest_error(
        &Recovery::with_instrument(&holed)
            .prior(prior())
            .solve(y)
            .unwrap(),
        &x,
    );

    let options = DesignOptions {
        shape: Some(SHAPE),
        delta: Some(0.1),
        ..Default::default()
    };
    let design = options.search(&for_pictures(), &scgamp::Silent).unwrap().0;
    let map = DesignMap::new(design, scgamp::sensing::Precision::Double).unwrap();
    let recovery = Recovery::with_matrix(map.matrix())
        .shape(SHAPE)
        .prior(prior());
    honest_error(&recovery.solve(map.forward(&x).unwrap()).unwrap(), &x);
}

#[test]
fn units_and_threads_change_nothing_and_shuffled_y_is_not_vouched_for() {
    let (design, x) = (iid(Ensemble::Hadamard, 0.3), photograph());
    let y = measure(&design, &*parse_channel("linear").unwrap(), &x, 0)
        .unwrap()
        .real()
        .unwrap()
        .to_owned();
    let recovery = Recovery::with_design(&design)
        .shape(SHAPE)
        .prior("picture".parse().unwrap());
    let (plain, factor) = (recovery.solve(&y).unwrap(), 2f64.powi(-40));
    let scaled = recovery
        .solve(&y * factor)
        .unwrap()
        .estimate
        .real()
        .unwrap()
        .mapv(|value| value / factor);
    assert!(mean_squared_error(&plain.estimate, &scaled, false) < 1e-9);
    let alone = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    assert_eq!(alone.install(|| recovery.solve(&y).unwrap()), plain);
    assert_eq!(
        recovery.solve(y.slice(s![..;-1])).unwrap().status,
        Status::ModelMismatch
    );
}

#[test]
fn a_centred_mask_is_refused() {
    let mask = ArrayD::from_shape_fn(&SHAPE[..], |place| {
        f64::from(place[0].abs_diff(SHAPE[0] / 2) < 10)
    });
    let refusal = Instrument::new(InstrumentKind::Fourier, mask.into(), None)
        .err()
        .unwrap();
    assert!(refusal.to_string().contains("ifftshift"));
}

#[test]
fn a_real_signal_under_a_complex_design_needs_fewer_measurements() {
    for (prior, channel, ensemble, delta) in [
        (
            "bernoulli-exponential:p=0.2",
            "linear",
            Ensemble::Fourier,
            0.3,
        ),
        (
            "gaussian:mean=1,var=1",
            "phase-retrieval",
            Ensemble::ComplexGaussian,
            1.3,
        ),
        ("bernoulli", "magnitude", Ensemble::Fourier, 0.7),
    ] {
        let truth = if prior == "bernoulli" {
            "bernoulli:p=0.3"
        } else {
            prior
        };
        let (design, x) = (
            scgamp::design(&"iid".parse().unwrap(), ensemble, 2000, delta, 0).unwrap(),
            scgamp::parse_prior(truth).unwrap().draw(&mut rng(), 2000),
        );
        let y = measure(
            &design,
            &*parse_channel_in(channel, Field::Complex).unwrap(),
            &x,
            0,
        )
        .unwrap();
        let recovery = Recovery::with_design(&design).prior(prior.parse().unwrap());
        let solution = recovery.channel(channel.parse().unwrap()).solve(y).unwrap();
        assert_eq!(
            (solution.status, solution.estimate.field()),
            (Status::Converged, Field::Real),
            "{prior}"
        );
        assert!(
            mean_squared_error(&solution.estimate, &x, false) < 1e-7,
            "{prior}"
        );
    }
}

#[test]
fn a_picture_without_its_sign_comes_back_bright() {
    let (x, masks) = (photograph(), instrument(InstrumentKind::Diffraction));
    let y = observe(&masks, &(&x).into(), "poisson-intensity");
    for seed in 0..3 {
        let recovery = Recovery::with_instrument(&masks).prior("picture".parse().unwrap());
        let options = scgamp::Options {
            seed,
            ..Default::default()
        };
        let recovery = recovery
            .options(options)
            .channel("poisson-intensity".parse().unwrap());
        assert!(honest_error(&recovery.solve(&y).unwrap(), &x) < 1.0 / 1600.0);
    }
}
