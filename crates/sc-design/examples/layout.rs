//! A base matrix of your own at one size: `cargo run --example layout`.

use sc_design::ndarray::array;
use sc_design::{BaseMatrix, Coupling, measurements};

fn main() -> sc_design::Result<()> {
    let weights = array![[3.0, 0.0], [1.0, 3.0], [0.0, 1.0]];
    let base = BaseMatrix::from_dense(weights.view())?;
    println!("W =\n{}", base.to_dense());

    // The first row block, which starts the decoding wave, is twice as large as the others.
    let coupling = Coupling::new(base, &array![2.0, 1.0, 1.0], &array![1.0, 1.0])?;
    let layout = coupling.layout(measurements(1000, 0.4)?, 1000)?;
    for block in 0..layout.columns().count() {
        let (unknowns, rows) = (layout.columns().range(block), layout.band(block));
        println!("unknowns {unknowns:?} reach measurements {rows:?}");
    }
    Ok(())
}
