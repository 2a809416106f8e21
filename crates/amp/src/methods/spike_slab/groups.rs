//! Random groups of columns, in which those that are alike tend to meet.

use rand::RngExt;

use super::axes::Axes;
use crate::methods::random::Generator;

/// The largest group. Every active entry costs a reading of its own.
pub(super) const GROUP: usize = 32;
/// Columns are compared along this many leading axes.
const SKETCH: usize = 32;

/// The direction of each column along the leading axes.
pub(super) struct Sketches(Vec<[f32; SKETCH]>);

impl Sketches {
    pub fn new(axes: &Axes<'_>) -> Self {
        let sketch = |index| {
            let column = axes.column(index);
            let sketch: [f32; SKETCH] =
                std::array::from_fn(|axis| column.get(axis).copied().unwrap_or(0.0));
            let norm = overlap(&sketch, &sketch).sqrt().max(f32::MIN_POSITIVE);
            sketch.map(|part| part / norm)
        };
        Self((0..axes.gains.len()).map(sketch).collect())
    }

    /// Halves the columns again and again, by their likeness to a random one. No group depends on a
    /// chain's state, so a move within one needs no correction.
    pub fn groups(&self, rng: &mut Generator) -> Vec<Vec<usize>> {
        let mut columns = Vec::from_iter((0..self.0.len()).map(|index| (0.0, index)));
        let (mut open, mut groups) = (vec![&mut columns[..]], Vec::new());
        while let Some(part) = open.pop() {
            if part.len() <= GROUP {
                groups.push(part.iter().map(|column| column.1).collect());
                continue;
            }
            let pivot = &self.0[part[rng.random_range(0..part.len())].1];
            part.iter_mut()
                .for_each(|column| column.0 = overlap(pivot, &self.0[column.1]).abs());
            let middle = (part.len() / 2).next_multiple_of(GROUP);
            part.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
            let (unlike, alike) = part.split_at_mut(middle);
            open.extend([unlike, alike]);
        }
        groups
    }
}

fn overlap(a: &[f32; SKETCH], b: &[f32; SKETCH]) -> f32 {
    let lanes: [f32; 8] = std::array::from_fn(|lane| {
        (lane..SKETCH)
            .step_by(8)
            .map(|axis| a[axis] * b[axis])
            .sum()
    });
    lanes.iter().sum()
}
