//! How often an entry of a two-valued signal is misjudged.

use glm_core::special::log_normal_cdf;
use ndarray::ArrayView1;
use sc_design::Coupling;
use se::Theory;

use crate::Result;

/// The distances between the two values, in deviations of the noise, that are told apart.
const SEPARATIONS: (f64, f64) = (1e-6, 100.0);

/// The rates of false positives and of false negatives when the blocks have these errors, if the
/// prior has just two values.
pub(super) fn error_rates(
    theory: &Theory,
    coupling: &Coupling,
    block_mse: ArrayView1<'_, f64>,
) -> Result<Option<[f64; 2]>> {
    let mut atoms = theory.prior().components();
    atoms.sort_by(|a, b| a.mean.total_cmp(&b.mean));
    let (low, high) = match atoms[..] {
        [low, high]
            if theory.prior().group() == 1 && low.variance == 0.0 && high.variance == 0.0 =>
        {
            (low, high)
        }
        _ => return Ok(None),
    };
    let (log_odds, mut rates) = ((low.weight / high.weight).ln(), [0.0; 2]);
    for (&mse, share) in block_mse
        .iter()
        .zip(coupling.column_shares())
        .filter(|block| *block.0 > 0.0)
    {
        let separation = separation(theory, high.mean - low.mean, mse)?;
        for (rate, lean) in rates.iter_mut().zip([-log_odds, log_odds]) {
            *rate += share * log_normal_cdf(lean / separation - 0.5 * separation).exp();
        }
    }
    Ok(Some(rates))
}

/// √snr·`gap` for the scalar channel whose error is `mse`.
fn separation(theory: &Theory, gap: f64, mse: f64) -> Result<f64> {
    let (mut low, mut high) = SEPARATIONS;
    while high > (1.0 + 1e-10) * low {
        let middle = (low * high).sqrt();
        if theory.mmse((middle / gap).powi(2))? > mse {
            low = middle;
        } else {
            high = middle;
        }
    }
    Ok(high)
}
