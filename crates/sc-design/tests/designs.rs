//! Base matrices, their blocks and their specs.

use ndarray::{array, aview2};
use sc_design::{BaseMatrix, Coupling};

#[test]
fn a_tapered_band_decays_down_each_column() {
    let base = BaseMatrix::band(3, 4, 0.5).unwrap();
    assert_eq!((base.row_count(), base.column_count()), (6, 4));
    let column: Vec<_> = (0..6).map(|row| base.weight(row, 1) * 7.0).collect();
    assert_eq!(column, [0.0, 4.0, 2.0, 1.0, 0.0, 0.0]);
    assert_eq!(base.row(4), [(2, 1.0 / 7.0), (3, 2.0 / 7.0)]);
}

#[test]
fn a_dense_matrix_is_stored_by_band() {
    let base = BaseMatrix::from_dense(array![[2.0, 2.0, 0.0], [0.0, 5.0, 5.0]].t()).unwrap();
    assert_eq!(base.to_dense(), array![[0.5, 0.0], [0.5, 0.5], [0.0, 0.5]]);
    assert_eq!(base, BaseMatrix::band(2, 2, 1.0).unwrap());
}

#[test]
fn bad_weights_are_named() {
    for (weights, cause) in [
        (
            [1.0, 0.0, 1.0, 0.0],
            "column 1 of the base matrix is all zero",
        ),
        ([1.0, 1.0, 0.0, 0.0], "row 1 of the base matrix is all zero"),
        ([0.0, 0.0, 1.0, 1.0], "row 0 of the base matrix is all zero"),
        ([1.0, -1.0, 1.0, 2.0], "negative"),
        ([1.0, f64::NAN, 1.0, 2.0], "not finite"),
    ] {
        let message = BaseMatrix::from_dense(aview2(weights.as_chunks::<2>().0))
            .unwrap_err()
            .to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn sizes_that_do_not_divide_differ_by_one() {
    let coupling: Coupling = "band:omega=6,lambda=40".parse().unwrap();
    for (m, n) in [(45, 40), (11_201, 20_039), (89, 79), (12_000, 20_000)] {
        let layout = coupling.layout(m, n).unwrap();
        assert_eq!((layout.m(), layout.n()), (m, n));
        assert!(
            layout
                .rows()
                .sizes()
                .all(|size| size == m / 45 || size == m.div_ceil(45))
        );
        assert!(
            layout
                .columns()
                .sizes()
                .all(|size| size == n / 40 || size == n.div_ceil(40))
        );
        assert_eq!(Coupling::from(&layout).layout(m, n).unwrap(), layout);
    }
}

#[test]
fn bad_designs_are_named() {
    for (spec, cause) in [
        ("ring", "unknown design"),
        ("band:omega=6", "needs `lambda`"),
        ("band:omega=0,lambda=4", "whole number"),
        ("band:omega=2.5,lambda=4", "whole number"),
        ("band:omega=2,lambda=4,taper=0", "taper"),
        ("band:omega=1e12,lambda=1e12", "weights"),
        ("iid:omega=2", "no parameters"),
    ] {
        let message = spec.parse::<Coupling>().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let band: Coupling = "band:omega=6,lambda=40".parse().unwrap();
    assert!(
        band.layout(44, 100)
            .unwrap_err()
            .to_string()
            .contains("44 measurements")
    );
}

#[test]
fn blocks_follow_their_shares_and_columns_have_unit_norm() {
    let base = BaseMatrix::band(2, 2, 0.5).unwrap();
    let coupling = Coupling::new(base, &array![2.0, 1.0, 1.0], &array![1.0, 3.0]).unwrap();
    assert_eq!(coupling.row_shares(), array![0.5, 0.25, 0.25]);
    let layout = coupling.layout(40, 100).unwrap();
    assert_eq!(
        (layout.band(1), layout.columns().range(1)),
        (20..40, 25..100)
    );
    for column in 0..2 {
        let energies = layout
            .band_blocks(column)
            .map(|(_, rows, variance)| rows.len() as f64 * variance);
        assert!((energies.sum::<f64>() - 1.0).abs() < 1e-15);
    }
}
