//! The non-local denoiser: groups on a grid are filtered, and their patches averaged where they overlap.

use std::array::from_fn;

use rayon::prelude::*;

use super::groups::{MEMBERS, Patch, SIDE, WINDOW, filter, matches, window_start};
use super::{Canvas, Noisy};
use crate::simd::{dispatch, sum};

/// The step of the grid.
const STRIDE: usize = 4;
/// The rows of the grid in one thread's task. They are fixed, so that the thread count changes no result.
const BAND: usize = 4;
/// The side of all that one search sees. A smaller picture is mirrored out to it.
const REACH: usize = WINDOW + SIDE - 1;

/// An orthogonal map from red, green and blue to brightness and two differences, which are smooth.
fn opponent() -> [[f64; 3]; 3] {
    let unit = |row: [f64; 3], energy: f64| row.map(|entry| entry / energy.sqrt());
    [
        unit([1.0, 1.0, 1.0], 3.0),
        unit([1.0, 0.0, -1.0], 2.0),
        unit([1.0, -2.0, 1.0], 6.0),
    ]
}

/// A picture as planes of single precision, about its mean and in units of its noise.
struct Planes {
    canvas: Canvas,
    shape: [usize; 2],
    mixture: [[f64; 3]; 3],
    mean: f64,
    deviation: f64,
}

impl Planes {
    fn split(&self, values: &[f64]) -> Vec<Vec<f32>> {
        let Canvas {
            shape: [rows, columns],
            colours,
            field,
        } = self.canvas;
        let mirror = |place: usize, length: usize| match place < length {
            true => place,
            false => (place % (2 * length)).min(2 * length - 1 - place % (2 * length)),
        };
        let (depth, width) = (self.canvas.depth(), field.width());
        let plane = |plane: usize| {
            let (shares, mut made) = (
                &self.mixture[plane / width][..colours],
                Vec::with_capacity(self.shape[0] * self.shape[1]),
            );
            for row in 0..self.shape[0] {
                let line = &values[mirror(row, rows) * columns * depth + plane % width..];
                made.extend((0..self.shape[1]).map(|column| {
                    let pixel = line[mirror(column, columns) * depth..]
                        .iter()
                        .step_by(width);
                    let terms = shares
                        .iter()
                        .zip(pixel)
                        .map(|(share, value)| share * (value - self.mean));
                    (terms.sum::<f64>() / self.deviation) as f32
                }));
            }
            made
        };
        (0..depth).map(plane).collect()
    }

    fn join(&self, totals: &[Totals]) -> Vec<f64> {
        let (depth, width) = (self.canvas.depth(), self.canvas.field.width());
        let mut values = vec![self.mean; self.canvas.numbers()];
        let lines = values
            .par_chunks_mut(self.canvas.shape[1] * depth)
            .enumerate();
        lines.with_min_len(32).for_each(|(row, line)| {
            for (plane, [sums, weights]) in totals.iter().enumerate() {
                for (place, pixel) in (row * self.shape[1]..).zip(line.chunks_mut(depth)) {
                    let level = self.deviation * f64::from(sums[place] / weights[place]);
                    let colours = pixel[plane % width..].iter_mut().step_by(width);
                    colours
                        .zip(self.mixture[plane / width])
                        .for_each(|(value, share)| *value += share * level);
                }
            }
        });
        values
    }
}

/// The weighted sums of a plane's patches, and the sums of their weights.
type Totals = [Vec<f32>; 2];

/// The places of the grid along one side, with both ends.
fn grid(length: usize, shift: usize) -> Vec<usize> {
    let inner = (1 + shift % STRIDE..length - SIDE).step_by(STRIDE);
    [0].into_iter()
        .chain(inner)
        .chain([length - SIDE])
        .collect()
}

/// Filters the groups of some rows of the grid. Returns the first place that they reach, and the totals from there.
#[inline(always)]
fn band(
    [noisy, guide]: [&[Vec<f32>]; 2],
    planes: &Planes,
    rows: &[usize],
    columns: &[usize],
) -> (usize, Vec<Totals>) {
    let shape @ [height, width] = planes.shape;
    let first = window_start(rows[0], height) * width;
    let size = (window_start(rows[rows.len() - 1], height) + REACH) * width - first;
    let mut totals = vec![[vec![0f32; size], vec![0f32; size]]; noisy.len()];
    let edge = |place: usize| 1.0 - 0.55 * (2.0 * place as f32 / (SIDE - 1) as f32 - 1.0).powi(2);
    let taper: Patch = from_fn(|place| edge(place / SIDE) * edge(place % SIDE));
    let mut groups = [[[0.0; SIDE * SIDE]; MEMBERS]; 2];
    for &row in rows {
        for &column in columns {
            // Brightness alone finds the matches.
            let places = matches(&guide[..planes.canvas.field.width()], shape, [row, column]);
            for (plane, [sums, masses]) in totals.iter_mut().enumerate() {
                let weights = filter([&noisy[plane], &guide[plane]], width, &places, &mut groups);
                for ((patch, place), weight) in groups[1].iter().zip(places).zip(weights) {
                    for line in 0..SIDE {
                        let start = place - first + line * width;
                        let (sums, masses) =
                            (&mut sums[start..][..SIDE], &mut masses[start..][..SIDE]);
                        let shares: [f32; SIDE] =
                            from_fn(|lane| weight * taper[line * SIDE + lane]);
                        let added: [f32; SIDE] = from_fn(|lane| {
                            shares[lane].mul_add(patch[line * SIDE + lane], sums[lane])
                        });
                        let massed: [f32; SIDE] = from_fn(|lane| shares[lane] + masses[lane]);
                        sums.copy_from_slice(&added);
                        masses.copy_from_slice(&massed);
                    }
                }
            }
        }
    }
    (first, totals)
}

pub(super) fn clean(
    Noisy {
        canvas,
        values,
        deviation,
        guide,
        round,
    }: Noisy<'_>,
) -> Vec<f64> {
    let planes = Planes {
        canvas,
        shape: canvas.shape.map(|side| side.max(REACH)),
        mixture: if canvas.colours == 3 {
            opponent()
        } else {
            [[1.0; 3]; 3]
        },
        mean: sum(values) / values.len() as f64,
        deviation,
    };
    let (noisy, guide) = rayon::join(|| planes.split(values), || planes.split(guide));
    // A step that shares no factor with the number of grids visits them all.
    let ([height, width], shift) = (planes.shape, 7 * round);
    let (rows, columns) = (grid(height, shift), grid(width, shift / STRIDE));
    let bands = rows.par_chunks(BAND).map(|rows| {
        dispatch(
            #[inline(always)]
            || band([&noisy, &guide], &planes, rows, &columns),
        )
    });
    let mut totals = vec![[vec![0f32; height * width], vec![0f32; height * width]]; noisy.len()];
    for (first, parts) in bands.collect::<Vec<_>>() {
        for (total, part) in totals.iter_mut().flatten().zip(parts.iter().flatten()) {
            total[first..]
                .iter_mut()
                .zip(part)
                .for_each(|(total, part)| *total += part);
        }
    }
    planes.join(&totals)
}
