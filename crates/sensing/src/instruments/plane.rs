//! The unitary Fourier transform of a picture.

use std::sync::Arc;

use num_complex::Complex64;
use rayon::prelude::*;
use rustfft::{Fft, FftDirection, FftPlanner};

/// Lines that are transformed together, so that they share their cache lines.
const STRIP: usize = 8;

pub(super) struct Plane {
    /// Along the rows and along the columns: forward, then inverse.
    plans: [[Arc<dyn Fft<f64>>; 2]; 2],
}

impl Plane {
    pub fn new([rows, columns]: [usize; 2]) -> Self {
        let mut planner = FftPlanner::new();
        let directions = [FftDirection::Forward, FftDirection::Inverse];
        Self {
            plans: directions
                .map(|direction| [columns, rows].map(|length| planner.plan_fft(length, direction))),
        }
    }

    pub fn forward(&self, values: &mut [Complex64]) {
        transform(&self.plans[0], values);
    }

    pub fn inverse(&self, values: &mut [Complex64]) {
        transform(&self.plans[1], values);
    }
}

/// Sets `to` to the transforms of the columns of `from`, each as a row.
fn turn(plan: &dyn Fft<f64>, from: &[Complex64], to: &mut [Complex64]) {
    let (length, count) = (plan.len(), from.len() / plan.len());
    let (scale, strips) = (
        (length as f64).sqrt().recip(),
        to.par_chunks_mut(STRIP * length).enumerate(),
    );
    strips.with_min_len((1 << 10) / length + 1).for_each_init(
        || vec![Complex64::ZERO; plan.get_inplace_scratch_len()],
        |scratch, (strip, lines)| {
            for (row, source) in from.chunks(count).enumerate() {
                let places = lines[row..].iter_mut().step_by(length);
                places
                    .zip(&source[strip * STRIP..])
                    .for_each(|(place, value)| *place = value * scale);
            }
            plan.process_with_scratch(lines, scratch);
        },
    );
}

fn transform([across, down]: &[Arc<dyn Fft<f64>>; 2], values: &mut [Complex64]) {
    let mut turned = vec![Complex64::ZERO; values.len()];
    turn(&**down, values, &mut turned);
    turn(&**across, &turned, values);
}
