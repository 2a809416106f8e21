//! A user's matrix is held to the naive product, however it is stored.

use glm_core::Field;
use glm_core::simd::{dot, sum};
use ndarray::{ArrayView2, ShapeBuilder, aview1};
use num_complex::{Complex, Complex64};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sensing::{
    Basis, BasisKind, Ensemble, Entry, Matrix, Operator, Pass, Precision, Products, Spectrum,
    Storage, Survey, Tile,
};

use crate::{assert_close, design, uniform};

/// Ax, for a matrix given row by row.
fn naive(rows: &[f64], x: &[f64], field: Field) -> Vec<f64> {
    let product = |row: &[f64]| match field {
        Field::Real => vec![dot(row, x)],
        Field::Complex => {
            let pairs = row.as_chunks().0.iter().zip(x.as_chunks().0);
            pairs.fold(vec![0.0; 2], |z, ([a, b], [c, d])| {
                vec![z[0] + a * c - b * d, z[1] + a * d + b * c]
            })
        }
    };
    rows.chunks(x.len()).flat_map(product).collect()
}

/// The matrix whose numbers lie in `storage`.
fn dense<'a, T: Entry>(
    [m, n]: [usize; 2],
    field: Field,
    storage: Storage,
    numbers: &'a [T],
) -> Matrix<'a>
where
    Complex<T>: Entry,
{
    let shape = (m, n).set_f(storage == Storage::Columns);
    match field {
        Field::Real => ArrayView2::from_shape(shape, numbers).unwrap().into(),
        Field::Complex => {
            ArrayView2::<Complex<T>>::from_shape(shape, bytemuck::cast_slice(numbers))
                .unwrap()
                .into()
        }
    }
}

fn transposed(rows: &[f64], [m, n]: [usize; 2], field: Field) -> Vec<f64> {
    let entry = |index: usize| (index % m) * n + index / m;
    (0..m * n)
        .flat_map(|index| rows[field.span(entry(index)..entry(index) + 1)].to_vec())
        .collect()
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_storage_gives_the_naive_products(
        shape in prop_oneof![4 => [1..70usize, 1..70usize], 1 => [500..520usize, 2100..2120usize], 1 => [15_400..15_420usize, 1..12usize], 1 => [1..12usize, 15_400..15_420usize]],
        is_complex: bool,
        count in 1..4usize,
        seed: u64,
    ) {
        let field = if is_complex { Field::Complex } else { Field::Real };
        let ([m, n], width) = (shape, field.width());
        let singles: Vec<f32> = uniform(m * n * width, seed).iter().map(|&entry| entry as f32).collect();
        let rows: Vec<f64> = singles.iter().map(|&entry| entry.into()).collect();
        let columns = transposed(&rows, shape, field);
        let adjoint: Vec<f64> = (0..).zip(&columns).map(|(index, part)| if index % width == 1 { -part } else { *part }).collect();
        let starts: Vec<usize> = (0..=n).map(|column| column * m).collect();
        let indices: Vec<u32> = (0..m * n).map(|index| (index % m) as u32).collect();
        let (x, s) = (uniform(n * width, !seed), uniform(m * width, seed / 2));
        let (starts, indices) = (aview1(&starts), aview1(&indices));
        let sparse = match field {
            Field::Real => Matrix::sparse(shape, Storage::Columns, starts, indices, aview1(&columns)),
            Field::Complex => Matrix::sparse::<Complex64>(shape, Storage::Columns, starts, indices, aview1(bytemuck::cast_slice(&columns))),
        };
        for matrix in [
            dense(shape, field, Storage::Rows, &singles[..]),
            dense(shape, field, Storage::Columns, &columns[..]),
            sparse.unwrap(),
        ] {
            for (along, vector, [first, second]) in [(Storage::Rows, &x, [&rows, &adjoint]), (Storage::Columns, &s, [&adjoint, &rows])] {
                let between = naive(first, vector, field);
                let mut product = vec![1.0; between.len()];
                match along {
                    Storage::Rows => matrix.forward(vector, &mut product).unwrap(),
                    Storage::Columns => matrix.adjoint(vector, &mut product).unwrap(),
                }
                assert_close(&product, &between, Precision::Double);
                let weight = |place: usize| 0.01 * (place % 3) as f64;
                let update = |tile: Tile<'_>| {
                    for (offset, place) in field.span(tile.range()).enumerate() {
                        tile.output[offset] = tile.input[offset] * weight(place);
                    }
                    Ok(())
                };
                let lengths = [between.len(), between.len(), between.len() / width, vector.len()];
                let mut buffers = vec![lengths.map(|length| vec![1.0; length]); count];
                let passes = buffers.iter_mut().map(|[input, output, derivative, total]| {
                    Pass { vector, tile: Tile::new(field, input, output, derivative), update: &update, total }
                });
                matrix.pass(along, passes.collect()).unwrap();
                let weighted: Vec<f64> = (0..).zip(&between).map(|(place, value)| value * weight(place)).collect();
                for buffers in buffers {
                    assert_close(&buffers[3], &naive(second, &weighted, field), Precision::Double);
                }
            }
        }
    }

    #[test]
    fn a_basis_is_orthonormal_at_any_shape(shape in [1..50usize, 1..50usize], is_dct: bool, seed: u64) {
        let (kind, n) = (if is_dct { BasisKind::Dct } else { BasisKind::Wavelet }, shape[0] * shape[1]);
        let plan = Basis { kind, shape }.plan(n, Field::Real).unwrap();
        let (x, mut values) = (uniform(n, seed), uniform(n, seed));
        plan.analyse(&mut values);
        prop_assert!((dot(&values, &values) / dot(&x, &x) - 1.0).abs() < 1e-13);
        let mut variances: Vec<f64> = values.iter().map(|value| value * value).collect();
        plan.spread_variances(&mut variances);
        prop_assert!((sum(&variances) / dot(&x, &x) - 1.0).abs() < 1e-13);
        plan.synthesise(&mut values);
        assert_close(&values, &x, Precision::Double);
    }
}

/// A design file names its basis, so these coefficients can never change.
#[test]
fn the_bases_are_pinned() {
    let coefficients = |kind| {
        let mut values: Vec<f64> = (0..16).map(|index| f64::from(index == 4)).collect();
        Basis {
            kind,
            shape: [1, 16],
        }
        .plan(16, Field::Real)
        .unwrap()
        .analyse(&mut values);
        values
    };
    let cosine = |k: usize| {
        (std::f64::consts::PI * 4.5 * k as f64 / 16.0).cos()
            / if k == 0 { 4.0 } else { 8f64.sqrt() }
    };
    assert_close(
        &coefficients(BasisKind::Dct),
        &(0..16).map(cosine).collect::<Vec<_>>(),
        Precision::Double,
    );
    // Every second tap of Symlet 4, and of its mirror filter.
    let coarse = [
        -0.0757657, 0.4976187, 0.2978578, -0.0126040, 0.0, 0.0, 0.0, 0.0,
    ];
    let fine = [
        -0.0322231, 0.0992195, -0.8037388, 0.0296355, 0.0, 0.0, 0.0, 0.0,
    ];
    assert_close(
        &coefficients(BasisKind::Wavelet),
        &[coarse, fine].concat(),
        Precision::Single,
    );
}

#[test]
fn the_survey_tells_a_mean_from_correlation() {
    let (shape, plain) = ([300, 600], uniform(300 * 600, 1));
    let scaled = (0..)
        .zip(&plain)
        .map(|(index, entry)| entry * f64::from((1 + index % 600 % 30) * (1 + index / 600 % 5)));
    let summed = (0..plain.len()).map(|index| plain[index..].iter().take(6).sum());
    for (entries, spectrum, has_mean) in [
        (scaled.collect::<Vec<f64>>(), Spectrum::Gaussian, false),
        (
            plain.iter().map(|entry| entry + 0.5).collect(),
            Spectrum::Gaussian,
            true,
        ),
        (summed.collect(), Spectrum::Wide, false),
        (
            (0..300 * 600)
                .map(|index| f64::from(index % 602 == 0))
                .collect(),
            Spectrum::Narrow,
            false,
        ),
    ] {
        let matrix = dense(shape, Field::Real, Storage::Rows, &entries[..]);
        let survey = Survey::new(&matrix).unwrap();
        assert_eq!(
            (survey.spectrum(), survey.gains().unwrap().common.is_some()),
            (spectrum, has_mean)
        );
    }
}

#[test]
fn an_exported_design_shows_its_blocks() {
    for ensemble in [Ensemble::Gaussian, Ensemble::Fourier] {
        let design = design("band:omega=3,lambda=8,taper=0.5", 500, 800, ensemble);
        let columns = design
            .operator(Precision::Double)
            .unwrap()
            .to_columns()
            .unwrap();
        let matrix = dense([500, 800], ensemble.field(), Storage::Columns, &columns[..]);
        let survey = Survey::new(&matrix).unwrap();
        let (found, drawn) = (survey.layout(), &design.layout);
        assert_eq!(
            (found.rows(), found.columns()),
            (drawn.rows(), drawn.columns())
        );
        // A weight is a mean of 5,000 squares, so it is good to 2%.
        assert!((found.base().weight(3, 2) / drawn.base().weight(3, 2) - 1.0).abs() < 0.1);
        assert_eq!((&survey as &dyn Operator).to_columns().unwrap(), columns);
    }
}

#[test]
fn a_reduced_gram_matrix_agrees_with_its_eigenvectors() {
    for shape @ [m, n] in [[1, 3], [6, 2], [9, 9], [203, 410], [450, 530]] {
        let mut entries = uniform(m * n, 7);
        // Two equal rows leave a null space.
        entries.copy_within(..n, (m - 1) * n);
        let matrix = dense(shape, Field::Real, Storage::Rows, &entries);
        let scaled = sensing::Scaled::new(&matrix, &vec![1.0; m], &vec![1.0; n]);
        let reduce = |poll: &mut dyn FnMut() -> sensing::Result<()>| {
            sensing::ReducedGram::new(&scaled, Storage::Columns, poll)
        };
        assert!(reduce(&mut || matrix.forward(&[], &mut [])).is_err());
        let reduced = reduce(&mut || Ok(())).unwrap();
        let (values, _) = sensing::diagonalise(&scaled, Storage::Columns)
            .unwrap()
            .unwrap();
        assert!((1.0..20.0).contains(&(reduced.norm() / values[m - 1])));
        for c in [0.0, 1e-12, 0.1, 1e4] {
            let (resolvent, b) = (reduced.resolvent(c), uniform(m, 8));
            let trace: f64 = values.iter().map(|value| value / (1.0 + c * value)).sum();
            assert!(
                (resolvent.trace() / trace - 1.0).abs() < 1e-8,
                "{shape:?}, {c}"
            );
            let x = resolvent.solve(&b);
            let image = scaled.gram_times(Storage::Columns, &x).unwrap();
            assert!((0..m).all(|i| (x[i] + c * image[i] - b[i]).abs() < 1e-8));
        }
    }
}
