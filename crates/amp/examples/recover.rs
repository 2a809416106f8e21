//! Recovers a sparse signal from noisy measurements, with the prior and the noise learned.

use amp::glm_core::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use amp::glm_core::{parse_channel, parse_prior};
use amp::{Recovery, mean_squared_error};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (m, n, rng) = (500, 1000, &mut Xoshiro256PlusPlus::seed_from_u64(0));
    let entries = parse_prior("gaussian")?.draw(rng, m * n);
    let a = entries.real()?.into_shape_with_order((m, n))?;
    let x = parse_prior("bernoulli-gaussian:p=0.1")?.draw(rng, n);
    let y = parse_channel("linear:noise-var=0.1")?.measure(rng, a.dot(&x.real()?))?;

    let solution = Recovery::with_matrix(a)
        .channel("linear".parse()?)
        .solve(y)?;
    let error = mean_squared_error(&solution.estimate, &x, false);
    println!(
        "{} after {} iterations",
        solution.status, solution.iterations
    );
    println!(
        "MSE {error:.2e}, estimated as {:.2e}",
        solution.estimated_mse
    );
    Ok(())
}
