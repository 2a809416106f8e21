//! One photograph through a design and three instruments.

use std::f64::consts::TAU;
use std::path::Path;

use scgamp::glm_core::rand::rngs::Xoshiro256PlusPlus;
use scgamp::glm_core::rand::{RngExt, SeedableRng};
use scgamp::glm_core::{Complex64, Field};
use scgamp::ndarray::{Array2, Array3};
use scgamp::plot::{Figure, Panel};
use scgamp::sensing::{self, Precision};
use scgamp::{
    DesignMap, DesignOptions, DesignSource, Ensemble, Instrument, InstrumentKind, Matrix, Products,
    Recovery, Result, Values, mean_squared_error, parse_channel,
};

use super::Settings;

const SIDE: usize = 256;
const NOISY: &str = "linear:noise-var=1e-4";
const PHOTONS: f64 = 500.0;

/// Mirrors are on or off, so their patterns are a design's plus a constant.
struct Mirrors<'a>(Matrix<'a>);

fn add_total(from: &[f64], to: &mut [f64]) {
    let total = from.iter().sum::<f64>() / SIDE as f64;
    to.iter_mut().for_each(|value| *value += total);
}

impl Products for Mirrors<'_> {
    fn forward(&self, x: &[f64], z: &mut [f64]) -> sensing::Result<()> {
        self.0.forward(x, z).map(|()| add_total(x, z))
    }

    fn adjoint(&self, s: &[f64], r: &mut [f64]) -> sensing::Result<()> {
        self.0.adjoint(s, r).map(|()| add_total(s, r))
    }
}

fn design(ensemble: Ensemble, delta: f64) -> Result<DesignMap> {
    let shape = (ensemble == Ensemble::Picture).then_some([SIDE; 2]);
    let options = DesignOptions {
        n: Some(SIDE * SIDE),
        delta: Some(delta),
        ensemble: Some(ensemble),
        shape,
        ..Default::default()
    };
    Ok(DesignMap::new(
        options.apply(&DesignSource::open("iid")?)?,
        Precision::Double,
    )?)
}

fn panel(
    name: &str,
    (matrix, recovery): (Matrix<'_>, Recovery<'_>),
    channel: &str,
    x: &Values<'_>,
) -> Result<Panel> {
    let (field, mut rng) = (matrix.field(), Xoshiro256PlusPlus::seed_from_u64(0));
    let mut z = vec![0.0; matrix.shape()[0] * field.width()];
    matrix.forward(&x.numbers_in(field, "the picture")?, &mut z)?;
    let y = parse_channel(channel)?.measure(&mut rng, Values::vector(field, z))?;
    let recovery = recovery.shape([SIDE; 2]).prior("picture".parse()?);
    let solution = recovery.channel(channel.parse()?).solve(y)?;
    let [found, claimed] = [
        mean_squared_error(&solution.estimate, x, false),
        solution.estimated_mse,
    ]
    .map(|mse| -10.0 * mse.log10());
    Ok(
        Panel::picture(SIDE, SIDE, solution.estimate.numbers().into_owned())
            .title(format!("{name}: {found:.1} dB ({claimed:.1})")),
    )
}

pub fn figure(_: &Settings) -> Result<Figure> {
    let x = scgamp::read_values(&Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/camera.png"))?
        .into_vector();
    let (iid, made, patterns) = (
        design(Ensemble::Hadamard, 0.1)?,
        design(Ensemble::Picture, 0.1)?,
        design(Ensemble::Hadamard, 0.25)?,
    );
    let mirrors = Matrix::from_products(
        patterns.matrix().shape(),
        Field::Real,
        Precision::Double,
        Mirrors(patterns.matrix()),
    );
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let height = |row: usize| 1.0 - 2.0 * row.min(SIDE - row) as f64 / SIDE as f64;
    let lines =
        Vec::from_iter((0..SIDE).map(|row| rng.random::<f64>() < 1.1 * height(row).powi(3) + 0.03));
    let lines = Array2::from_shape_fn((SIDE, SIDE), |(row, _)| f64::from(lines[row]));
    let scanner = Instrument::new(InstrumentKind::Fourier, lines.into_dyn().into(), None)?;
    let masks = Array3::from_shape_simple_fn((2, SIDE, SIDE), || {
        Complex64::from_polar(PHOTONS.sqrt(), TAU * rng.random::<f64>())
    });
    let diffraction = Instrument::new(InstrumentKind::Diffraction, masks.into_dyn().into(), None)?;
    let panels = [
        Panel::picture(SIDE, SIDE, x.numbers().into_owned()).title("The photograph"),
        panel(
            "iid, δ = 0.1",
            (iid.matrix(), Recovery::with_map(&iid)),
            "linear",
            &x,
        )?,
        panel(
            "For pictures, δ = 0.1",
            (made.matrix(), Recovery::with_map(&made)),
            "linear",
            &x,
        )?,
        panel(
            "Single pixel, δ = 0.25",
            (mirrors.clone(), Recovery::with_matrix(mirrors)),
            NOISY,
            &x,
        )?,
        panel(
            "MRI",
            (scanner.matrix(), Recovery::with_instrument(&scanner)),
            NOISY,
            &x,
        )?,
        panel(
            "Coded diffraction",
            (
                diffraction.matrix(),
                Recovery::with_instrument(&diffraction),
            ),
            "poisson-intensity",
            &x,
        )?,
    ];
    Ok(Figure::grid(3, panels).panel_size(300, 300).caption(format!(
        "PSNR, and in brackets the solver's own estimate of it. The designs are noiseless. The single-pixel camera and MRI, which keeps {:.0}% of the lines, have noise of deviation 0.01. Diffraction has two masks, and {PHOTONS} photons for a white pixel. Photograph: Lav Varshney (CC0).",
        100.0 * scanner.kept().len() as f64 / (SIDE * SIDE) as f64
    )))
}
