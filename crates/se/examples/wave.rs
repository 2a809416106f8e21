//! Thresholds and a decoding wave, with no matrix: `cargo run --release --example wave`.

use std::ops::ControlFlow;

use se::glm_core::{parse_channel, parse_prior};
use se::ndarray::s;
use se::{Limits, Theory};

fn main() -> se::Result<()> {
    let theory = Theory::new(
        parse_prior("two-point:p=0.6")?,
        parse_channel("phase-retrieval")?,
    )?;
    let band = "band:omega=6,lambda=40".parse()?;
    println!("{:.3?}", theory.thresholds(&band, 0.0)?);

    let mut iteration = 0;
    let outcome = theory.trace(&band, 0.6, &Limits::default(), |block_mse| {
        if iteration % 10 == 0 {
            println!("{iteration:3}  {:.2}", block_mse.slice(s![..;4]));
        }
        iteration += 1;
        ControlFlow::Continue(())
    })?;
    println!(
        "MSE {} after {} iterations",
        outcome.mse, outcome.iterations
    );
    Ok(())
}
