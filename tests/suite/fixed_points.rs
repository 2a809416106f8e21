//! Where GAMP ends: at the potential's largest stationary point, or, coupled, at its minimum.

use proptest::prelude::*;
use scgamp::sc_design::BaseMatrix;
use scgamp::se::Limits;
use scgamp::{Coupling, Experiment, Silent, Theory, parse_channel, parse_prior};

use crate::strategies;

fn theory(prior: &str, channel: &str) -> Theory {
    Theory::new(parse_prior(prior).unwrap(), parse_channel(channel).unwrap()).unwrap()
}

#[test]
fn gamp_ends_at_the_largest_stationary_point() {
    ends_at_the_largest_stationary_point(
        16,
        20_000,
        (strategies::prior(), strategies::channel(), 0.2..1.5),
    );
}

#[test]
fn complex_gamp_ends_there_too() {
    ends_at_the_largest_stationary_point(
        6,
        4096,
        (
            strategies::complex_prior(),
            strategies::complex_channel(),
            0.5..2.5,
        ),
    );
}

/// Checks `count` draws of a prior, a channel and δ, with `n` unknowns.
fn ends_at_the_largest_stationary_point(
    count: u32,
    n: usize,
    cases: impl Strategy<Value = (String, String, f64)>,
) {
    const TRIALS: usize = 8;
    /// Student's t with 7 degrees of freedom passes this with probability 1e-4.
    const STANDARD_ERRORS: f64 = 7.9;
    strategies::check(count, cases, |(prior, channel, delta)| {
        let (theory, iid) = (theory(&prior, &channel), Coupling::iid());
        let largest = |delta| {
            theory
                .potential(delta)?
                .landscape(0.0)
                .map(|landscape| landscape.amp_mse)
        };
        let (end, variance) = (largest(delta)?, theory.variance());
        // Beside a threshold, trials of any finite size fall on both sides of it.
        prop_assume!((largest(0.95 * delta)? - largest(1.05 * delta)?).abs() < 0.1 * variance);

        let evolved = theory.evolve(&iid, delta, &Limits::default())?.mse;
        prop_assert!(
            (evolved - end).abs() <= 1e-6 * variance,
            "state evolution ends at {evolved}, not {end}"
        );

        let experiment = Experiment::new(theory.prior().clone(), theory.channel().clone(), iid, n);
        let point = &experiment.run_trials(&[delta], TRIALS, &Silent)?.points[0];
        let mean = point.mean(|trial| trial.mse);
        let standard_error =
            (point.mean(|trial| (trial.mse - mean).powi(2)) / (TRIALS - 1) as f64).sqrt();
        let bound = STANDARD_ERRORS * standard_error + 10.0 * variance / n as f64;
        prop_assert!(
            (mean - end).abs() <= bound,
            "the solver ends at {mean}, not {end} ± {bound}"
        );
        Ok(())
    });
}

#[test]
fn the_flat_bands_threshold_falls_to_that_of_the_mmse() {
    let channel = prop_oneof![
        Just("sign".to_owned()),
        (1e-4..1e-3).prop_map(|noise: f64| format!("linear:noise-var={noise:.4}")),
    ];
    strategies::check(
        4,
        (strategies::discrete_prior(), channel),
        |(prior, channel)| {
            let theory = theory(&prior, &channel);
            let iid = theory.thresholds(&Coupling::iid(), 0.0)?;
            let (amp, mmse) = (iid.delta_amp.unwrap(), iid.delta_mmse.unwrap());
            // The share of the gap between the two thresholds that is left, in the rate of a block.
            let left = |omega: usize| {
                let base = BaseMatrix::band(omega, 10 * omega, 1.0).unwrap();
                let inner = base.column_count() as f64 / base.row_count() as f64;
                let delta = theory
                    .thresholds(&base.into(), 0.0)
                    .unwrap()
                    .delta_design
                    .unwrap();
                (delta * inner - mmse) / (amp - mmse)
            };
            let gaps = [1, 3, 9, 27].map(left);
            prop_assert!(
                (gaps[0] - 1.0).abs() < 0.01,
                "an uncoupled chain is iid: {gaps:?}"
            );
            prop_assert!(gaps.is_sorted_by(|wide, narrow| wide > narrow), "{gaps:?}");
            // No long chain beats the MMSE, and the widest has closed most of the gap.
            prop_assert!((-0.01..0.25).contains(&gaps[3]), "{gaps:?}");
            Ok(())
        },
    );
}
