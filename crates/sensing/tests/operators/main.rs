//! Every operator is held to its exported matrix.

mod matrices;

use glm_core::Field;
use glm_core::simd::{dot, squared_distance};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sc_design::{BaseMatrix, Blocks, Column, Coupling, Layout};
use sensing::{Design, Ensemble, Pools, Precision, Tile, derive_seed};

fn uniform(count: usize, seed: u64) -> Vec<f64> {
    let draw = |index| derive_seed(seed, index as u64) as f64 / u64::MAX as f64 - 0.5;
    (0..count).map(draw).collect()
}

fn assert_close(a: &[f64], b: &[f64], precision: Precision) {
    // The inputs have entries below 1, and short outputs can cancel to nearly 0.
    let allowed = (10.0 * precision.resolution()).powi(2) * (dot(b, b) + b.len() as f64);
    assert_eq!(a.len(), b.len());
    assert!(
        squared_distance(a, b) <= allowed,
        "{} > {allowed}",
        squared_distance(a, b)
    );
}

fn design(coupling: &str, m: usize, n: usize, ensemble: Ensemble) -> Design {
    let layout = coupling.parse::<Coupling>().unwrap().layout(m, n).unwrap();
    Design {
        layout,
        ensemble,
        seed: 0,
        basis: None,
    }
}

/// Ragged bands with zeros inside, and blocks of unequal sizes down to 1.
fn layouts() -> impl Strategy<Value = Layout> {
    let weights = prop::collection::vec(prop_oneof![Just(0.0), 0.01..1.0], 0..3);
    let columns = prop::collection::vec((weights, 1..150usize), 1..5);
    (columns, prop::collection::vec(1..90usize, 8)).prop_map(|(columns, heights)| {
        let (count, widths): (_, Vec<_>) = (
            columns.len(),
            columns.iter().map(|column| column.1).collect(),
        );
        let columns = columns
            .into_iter()
            .enumerate()
            .map(|(first_row, (mut weights, _))| {
                weights.retain(|&weight| weight > 0.0 || first_row + 3 <= count);
                weights.insert(0, 1.0);
                Column { first_row, weights }
            });
        let base = BaseMatrix::normalised(columns.collect()).unwrap();
        let rows = Blocks::new(&heights[..base.row_count()]).unwrap();
        Layout::new(base, rows, Blocks::new(&widths).unwrap()).unwrap()
    })
}

/// The matrix as it acts on numbers: a complex column a stands for the two columns a and i·a.
fn real_columns(design: &Design) -> Vec<f64> {
    let matrix = design
        .operator(Precision::Double)
        .unwrap()
        .to_columns()
        .unwrap();
    if design.ensemble.field() == Field::Real {
        return matrix;
    }
    let turned =
        |column: &[f64]| -> Vec<f64> { column.chunks(2).flat_map(|a| [-a[1], a[0]]).collect() };
    let columns = matrix.chunks(2 * design.layout.m());
    columns
        .flat_map(|column| [column.to_vec(), turned(column)].concat())
        .collect()
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn products_match_the_exported_matrix(
        layout in layouts(), ensemble in prop::sample::select(&Ensemble::ALL[..]), seed: u64,
    ) {
        let width = ensemble.field().width();
        let (m, n) = (layout.m() * width, layout.n() * width);
        let design = Design { layout, ensemble, seed, basis: None };
        let matrix = real_columns(&design);
        let (x, s) = (uniform(n, seed), uniform(m, !seed));
        let z: Vec<f64> = (0..m).map(|i| (0..n).map(|j| matrix[j * m + i] * x[j]).sum()).collect();
        let r: Vec<f64> = matrix.chunks(m).map(|column| dot(column, &s)).collect();
        for precision in [Precision::Single, Precision::Double] {
            let operator = design.operator(precision).unwrap();
            assert_close(&operator.forward(&x).unwrap(), &z, precision);
            assert_close(&operator.adjoint(&s).unwrap(), &r, precision);
        }
    }
}

/// Large enough for every kernel to split its work.
fn large_designs() -> impl Iterator<Item = Design> {
    Ensemble::ALL.into_iter().map(|ensemble| match ensemble {
        Ensemble::Gaussian | Ensemble::Rademacher | Ensemble::ComplexGaussian => {
            design("iid", 1001, 5003, ensemble)
        }
        _ => design("iid", 140_001, 270_000, ensemble),
    })
}

#[test]
fn one_pass_equals_the_adjoint_then_the_product_on_any_number_of_threads() {
    for design in large_designs() {
        let field = design.ensemble.field();
        let (m, n) = (
            design.layout.m() * field.width(),
            design.layout.n() * field.width(),
        );
        let s = uniform(m, 0);
        let run = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| {
                    let operator = design.operator(Precision::Single).unwrap();
                    let (mut r, mut x, mut slope, mut z) = (
                        vec![0.0; n],
                        vec![0.0; n],
                        vec![0.0; design.layout.n()],
                        vec![1.0; m],
                    );
                    let update = |tile: Tile<'_>| {
                        for (offset, position) in field.span(tile.range()).enumerate() {
                            tile.output[offset] = tile.input[offset] * (position % 3) as f64;
                        }
                        Ok(())
                    };
                    operator
                        .update_block(
                            0,
                            vec![sensing::Pass {
                                vector: &s,
                                tile: Tile::new(field, &mut r, &mut x, &mut slope),
                                update: &update,
                                total: &mut z,
                            }],
                        )
                        .unwrap();
                    (r, x, z)
                })
        };
        let (r, x, z) = run(1);
        let operator = design.operator(Precision::Double).unwrap();
        assert_close(&r, &operator.adjoint(&s).unwrap(), Precision::Single);
        assert_close(&z, &operator.forward(&x).unwrap(), Precision::Single);
        assert!((0..n).all(|j| x[j] == r[j] * (j % 3) as f64));
        assert!((dot(&z, &s) / dot(&x, &r) - 1.0).abs() < 1e-5);
        assert!((r, x, z) == run(3));
    }
}

#[test]
fn each_block_has_the_variance_of_the_base_matrix() {
    for ensemble in Ensemble::ALL {
        let design = design("band:omega=3,lambda=4,taper=0.3", 601, 803, ensemble);
        let (layout, drawn) = (&design.layout, design.operator(Precision::Double).unwrap());
        let pools = (ensemble == Ensemble::Pooling).then(|| Pools::draw(&design));
        let centred = pools.as_ref().map(Pools::centred);
        let operator = centred.as_ref().map_or(&*drawn, |centred| centred);
        let (matrix, field) = (operator.to_columns().unwrap(), ensemble.field());
        for (row, column) in (0..6).flat_map(|row| (0..4).map(move |column| (row, column))) {
            let columns = &operator.order().unwrap()[layout.columns().range(column)];
            let parts = columns.iter().map(|&j| {
                &matrix[j as usize * 601 * field.width()..][field.span(layout.rows().range(row))]
            });
            let energy = parts.map(|part| dot(part, part)).sum::<f64>() / columns.len() as f64;
            let weight = layout.base().weight(row, column);
            let error = match ensemble {
                // Rounding an item's number of pools moves it by at most ½ in deviation.
                Ensemble::Pooling => 0.5 / (Pools::gain(layout) * (columns.len() as f64).sqrt()),
                _ => weight * (2.0 / (columns.len() * layout.rows().size(row)) as f64).sqrt(),
            };
            assert!(
                (energy - weight).abs() <= 5.0 * error,
                "{ensemble} {row} {column}"
            );
        }
    }
}

#[test]
fn a_dense_design_too_large_for_memory_is_refused() {
    let design = design("iid", 10_000_000, 20_000_000, Ensemble::Gaussian);
    let message = design
        .operator(Precision::Single)
        .err()
        .unwrap()
        .to_string();
    assert!(
        message.contains("GB of memory") && message.contains("hadamard"),
        "{message}"
    );
}
