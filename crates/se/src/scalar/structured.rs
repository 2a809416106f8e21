//! mmse and E|X|² − mmse, for priors that are no law of a single number.

use std::f64::consts::PI;

use glm_core::special::{exp, log_normal_density, log_sum_exp, shares};
use glm_core::{Complex64, Component};

use crate::Result;
use crate::numeric::integral::{Tolerance, edges_from, integrate};

/// Deviations past which a Gaussian has no mass that matters.
const REACH: f64 = 9.0;

/// The error is the chance that a draw from a section's posterior is wrong. Such a draw is the largest
/// of the entries' scores after each gets Gumbel noise, so one integral over the true entry's score is left.
pub(super) fn sections(size: usize, snr: f64) -> (f64, f64) {
    let (lead, others) = (snr * size as f64, (size - 1) as f64);
    let (deviation, log_size) = (lead.sqrt(), (size as f64).ln());
    let inner = (0.25 / deviation).min(0.5);
    let count = ((deviation + REACH) / inner) as i32;
    let weights = Vec::from_iter(
        (-count..=count).map(|node| log_normal_density(f64::from(node) * inner, 1.0).exp() * inner),
    );
    let step = inner * deviation;
    let stride = (0.2 * (deviation / (2.0 * log_size + 4.0).sqrt()).max(1.0) / step)
        .floor()
        .max(1.0);
    let (low, high) = (
        -5.0 - REACH * deviation - 0.5 * lead,
        36.0 + log_size + REACH * deviation,
    );
    // Each score sums over a window of one lattice, so that windows which overlap share their terms.
    let span = (stride as usize).min(weights.len());
    let lattice =
        (0..((high - low) / (stride * step)) as usize * span + weights.len()).map(|index| {
            let node = (index / span) as f64 * stride + (index % span) as f64 - f64::from(count);
            let own = -low - node * step;
            (
                exp(own.min(7.0) - exp(own.min(7.0))),
                -(-exp((own - lead).min(7.0))).exp_m1(),
            )
        });
    let (mut wrong, mut right) = (0.0, 0.0);
    for window in Vec::from_iter(lattice).windows(weights.len()).step_by(span) {
        let (density, beaten) = window
            .iter()
            .zip(&weights)
            .fold((0.0, 0.0), |sums, (terms, weight)| {
                (sums.0 + weight * terms.0, sums.1 + weight * terms.1)
            });
        let log_right = others * (-f64::min(beaten, 1.0)).ln_1p();
        (wrong, right) = (
            wrong - density * log_right.exp_m1(),
            right + density * log_right.exp(),
        );
    }
    (wrong / (wrong + right), right / (wrong + right))
}

/// Integrates over the wedge between one symbol and its boundary with the next.
pub(super) fn ring(order: usize, snr: f64, tolerance: f64) -> Result<(f64, f64)> {
    let (wedge, deviation) = (PI / order as f64, snr.sqrt().recip());
    let symbols = Vec::from_iter((0..order).map(|k| Complex64::cis(2.0 * wedge * k as f64)));
    let along_ray = |angle: f64| {
        let radii = [-REACH, -3.0, 0.0, 3.0, REACH]
            .map(|k| ((angle.cos() + k * deviation).max(0.0), deviation));
        integrate(
            &edges_from(radii.into()),
            Tolerance::relative(0.1 * tolerance),
            |radius| {
                let point = Complex64::from_polar(radius, angle);
                let logs = symbols
                    .iter()
                    .map(|symbol| -snr * (point - symbol).norm_sqr());
                let total = log_sum_exp(logs.clone());
                let weighed = logs.map(|log| exp(log - total)).zip(&symbols);
                let shift: Complex64 = weighed
                    .clone()
                    .map(|(chance, symbol)| chance * (symbol - 1.0))
                    .sum();
                let variance: f64 = weighed
                    .map(|(chance, symbol)| chance * (symbol - 1.0 - shift).norm_sqr())
                    .sum();
                Ok([
                    1.0,
                    variance,
                    (1.0 + shift).norm_sqr() + 1e-6 * snr.min(1.0),
                ]
                .map(|term| term * radius * total.exp()))
            },
        )
    };
    let strip = (snr * wedge.sin()).recip();
    let angles = [
        0.0,
        3.0 * deviation,
        wedge - 8.0 * strip,
        wedge - strip,
        wedge,
    ]
    .map(|angle| (angle.clamp(0.0, wedge), 0.0));
    let [mass, error, rest] = integrate(
        &edges_from(angles.into()),
        Tolerance::relative(tolerance),
        along_ray,
    )?;
    Ok((error / mass, rest / mass - 1e-6 * snr.min(1.0)))
}

/// Integrates over the logarithm of a row's norm. The row has `columns` entries of `width` numbers.
pub(super) fn joint(
    active: Component,
    [columns, width]: [f64; 2],
    snr: f64,
    tolerance: f64,
) -> Result<(f64, f64)> {
    let (
        Component {
            weight, variance, ..
        },
        numbers,
    ) = (active, columns * width);
    let (shrink, growth) = (
        variance * snr / (1.0 + variance * snr),
        (variance * snr).ln_1p(),
    );
    // In these units a row of noise has the squared norm 1, about.
    let marks = [0.0, growth].into_iter().flat_map(|centre| {
        [-40.0, -12.0, -4.0, 0.0, 4.0, 12.0].map(|k: f64| {
            (
                centre + (k / numbers.sqrt()).min(5.0) - f64::from(k < -12.0) * 30.0 / numbers,
                0.0,
            )
        })
    });
    let steps = (1..growth as u32).map(|step| (f64::from(step), 0.0));
    let [mass, error, rest] = integrate(
        &edges_from(marks.chain(steps).collect()),
        Tolerance::relative(tolerance),
        |log_norm| {
            let law = |log: f64| 0.5 * numbers * (log - log.exp_m1());
            let (on, off) = shares(
                0.5 * numbers * (shrink * log_norm.exp() - growth),
                weight,
                1.0 - weight,
            );
            let (density, square) = (
                weight * exp(law(log_norm - growth)) + (1.0 - weight) * exp(law(log_norm)),
                shrink * shrink * log_norm.exp() / snr,
            );
            Ok([1.0, on * (shrink / snr + off * square), on * on * square]
                .map(|term| term * density))
        },
    )?;
    Ok((error / mass, rest / mass))
}
