//! The posterior of one entry under a sparse prior, and what one sign says of z.

use glm_core::{parse_channel, parse_prior};

fn main() -> glm_core::Result<()> {
    let (prior, noise_var) = (parse_prior("bernoulli-gaussian:p=0.1")?, 0.04);
    for seen in [0.1, 0.5, 1.0] {
        let posterior = prior.posterior(seen / noise_var, 1.0 / noise_var);
        let (mean, deviation) = (posterior.mean, posterior.variance.sqrt());
        println!("x + noise = {seen}: x = {mean:.3} ± {deviation:.3}");
    }
    let score = parse_channel("sign")?.score(0.0, 1.0, 1.0);
    println!(
        "a standard normal z that is positive has the mean {:.3}",
        score.s
    );
    Ok(())
}
