//! Probes of what a matrix sees of a picture.

use std::f64::consts::{SQRT_2, TAU};

use glm_core::pictures::Canvas;

use crate::vector::{energy, mean};

/// The share of the tiles of `seen`, the adjoint of white noise, that have next to none of its energy.
pub(super) fn dark_share(canvas: Canvas, seen: &[f64]) -> f64 {
    const TILE: usize = 64;
    const LEAST_SHARE: f64 = 0.15;
    let ([rows, columns], depth) = (canvas.shape, canvas.depth());
    let height = rows.min(8).max(TILE.div_ceil(columns)).min(rows);
    let (width, least) = (
        TILE.div_ceil(height).min(columns),
        LEAST_SHARE * energy(seen) / (rows * columns) as f64,
    );
    let tiles = seen
        .chunks_exact(height * columns * depth)
        .flat_map(|band| {
            (0..columns / width).map(move |tile| {
                let lines = band
                    .chunks(columns * depth)
                    .map(|line| energy(&line[tile * width * depth..][..width * depth]));
                f64::from(lines.sum::<f64>() < least * (height * width) as f64)
            })
        });
    mean(&tiles.collect::<Vec<_>>())
}

/// A smooth picture with no mean, and the power 1.
pub(super) fn ripples(canvas: Canvas) -> Vec<f64> {
    let ([rows, columns], depth) = (canvas.shape, canvas.depth());
    let phase = |pixel: usize| {
        (pixel / columns) as f64 / rows as f64 * 2.0
            + (pixel % columns) as f64 / columns as f64 * 3.0
    };
    (0..canvas.numbers())
        .map(|place| SQRT_2 * (TAU * phase(place / depth) + 1.0).cos())
        .collect()
}
