//! The kernels that find a group of similar patches, and filter it. Values are in units of the noise.

use std::array::from_fn;

/// The side of a patch.
pub(super) const SIDE: usize = 8;
/// The side of the square of places that is searched.
pub(super) const WINDOW: usize = 32;
/// The patches in a group. The search needs no more than the window has columns.
pub(super) const MEMBERS: usize = WINDOW;
/// The share of the noise's variance that the filter allows for. The guide holds less of it than the picture.
const RIDGE: f32 = 0.4;
const AREA: usize = SIDE * SIDE;

pub(super) type Patch = [f32; AREA];
pub(super) type Group = [Patch; MEMBERS];
type Square = [[f32; MEMBERS]; MEMBERS];

#[inline(always)]
fn add_multiple<const N: usize>(sums: &mut [f32; N], factor: f32, values: &[f32; N]) {
    for lane in 0..N {
        sums[lane] = factor.mul_add(values[lane], sums[lane]);
    }
}

#[inline(always)]
fn run_at<const N: usize>(plane: &[f32], place: usize) -> &[f32; N] {
    plane[place..]
        .first_chunk()
        .expect("a patch lies inside its plane")
}

/// The first place of the window around `place`, along a side of this length.
pub(super) fn window_start(place: usize, length: usize) -> usize {
    place
        .saturating_sub(WINDOW / 2)
        .min(length + 1 - SIDE - WINDOW)
}

/// The places of the patches that are most like the one at `[row, column]`, which is among them.
#[inline(always)]
pub(super) fn matches(
    planes: &[Vec<f32>],
    [rows, width]: [usize; 2],
    [row, column]: [usize; 2],
) -> [usize; MEMBERS] {
    const PLACES: u32 = (WINDOW * WINDOW) as u32;
    let (top, left) = (window_start(row, rows), window_start(column, width));
    // A key is a distance whose last bits give way to its place, so that keys sort as whole numbers.
    let mut keys = [[0u32; WINDOW]; WINDOW];
    for (down, keys) in keys.iter_mut().enumerate() {
        let mut distances = [0f32; WINDOW];
        for plane in planes {
            for line in 0..SIDE {
                let own: &[f32; SIDE] = run_at(plane, (row + line) * width + column);
                let others: &[f32; WINDOW + SIDE - 1] =
                    run_at(plane, (top + down + line) * width + left);
                for (shift, own) in own.iter().enumerate() {
                    for lane in 0..WINDOW {
                        let gap = others[shift + lane] - own;
                        distances[lane] = gap.mul_add(gap, distances[lane]);
                    }
                }
            }
        }
        for lane in 0..WINDOW {
            let distance = distances[lane].to_bits() & !(PLACES - 1) & i32::MAX as u32;
            keys[lane] = distance + PLACES + (down * WINDOW + lane) as u32;
        }
    }
    keys[row - top][column - left] %= PLACES;
    // Each column has a key within this bound, which leaves few to choose from.
    let mut least = [u32::MAX; WINDOW];
    for keys in &keys {
        for lane in 0..WINDOW {
            least[lane] = least[lane].min(keys[lane]);
        }
    }
    let (bound, keys, mut count) = (
        least.into_iter().fold(0, u32::max),
        keys.as_flattened_mut(),
        0,
    );
    for index in 0..keys.len() {
        let key = keys[index];
        keys[count] = key;
        count += usize::from(key <= bound);
    }
    keys[..count].select_nth_unstable(MEMBERS - 1);
    from_fn(|member| {
        let place = (keys[member] % PLACES) as usize;
        (top + place / WINDOW) * width + left + place % WINDOW
    })
}

/// Sets `group` to the patches at these places less their mean, which is returned.
#[inline(always)]
fn gather(plane: &[f32], width: usize, places: &[usize; MEMBERS], group: &mut Group) -> Patch {
    let mut mean = [0.0; AREA];
    for (patch, place) in group.iter_mut().zip(places) {
        for (line, values) in patch.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
            *values = *run_at(plane, place + line * width);
        }
        add_multiple(&mut mean, 1.0 / MEMBERS as f32, patch);
    }
    for patch in group {
        add_multiple(patch, -1.0, &mean);
    }
    mean
}

/// I + PᵀP/ridge. The ridge grows with a very strong signal, so that rounding leaves this positive.
#[inline(always)]
fn shifted_gram(group: &Group) -> Square {
    let mut pixels = [[0f32; MEMBERS]; AREA];
    for (member, patch) in group.iter().enumerate() {
        for (pixel, value) in pixels.iter_mut().zip(patch) {
            pixel[member] = *value;
        }
    }
    let (mut gram, mut trace) = ([[0f32; MEMBERS]; MEMBERS], 0.0);
    for first in (0..MEMBERS).step_by(2) {
        let mut pair = [[0f32; MEMBERS]; 2];
        for pixel in &pixels {
            add_multiple(&mut pair[0], pixel[first], pixel);
            add_multiple(&mut pair[1], pixel[first + 1], pixel);
        }
        [gram[first], gram[first + 1]] = pair;
        trace += gram[first][first] + gram[first + 1][first + 1];
    }
    let scale = (RIDGE * AREA as f32 + 1e-5 * trace).recip();
    for (member, row) in gram.iter_mut().enumerate() {
        row.iter_mut().for_each(|entry| *entry *= scale);
        row[member] += 1.0;
    }
    gram
}

/// Gauss and Jordan's elimination, which a positive matrix needs no pivoting for.
#[inline(always)]
fn invert(matrix: &mut Square) {
    for pivot in 0..MEMBERS {
        let (inverse, mut own) = (matrix[pivot][pivot].recip(), matrix[pivot]);
        own.iter_mut().for_each(|entry| *entry *= inverse);
        own[pivot] = inverse;
        for row in matrix.iter_mut() {
            let factor = -row[pivot];
            add_multiple(row, factor, &own);
            row[pivot] = factor * inverse;
        }
        matrix[pivot] = own;
    }
}

/// Sets `clean` to the combinations of the noisy patches that best give back the guide's, by ridge
/// regression. Returns each one's weight, the inverse of the noise that is left in it.
#[inline(always)]
pub(super) fn filter(
    [noisy, guide]: [&[f32]; 2],
    width: usize,
    places: &[usize; MEMBERS],
    [group, clean]: &mut [Group; 2],
) -> [f32; MEMBERS] {
    gather(guide, width, places, group);
    let mut mixture = shifted_gram(group);
    invert(&mut mixture);
    let (mean, mut weights) = (gather(noisy, width, places, group), [0.0; MEMBERS]);
    for (member, shares) in mixture.iter_mut().enumerate() {
        shares[member] -= 1.0;
        let (mut patch, mut noise) = (mean, 1.0 / MEMBERS as f32);
        for (share, other) in shares.iter().zip(&*group) {
            add_multiple(&mut patch, -share, other);
            noise += share * share;
        }
        (clean[member], weights[member]) = (patch, noise.recip());
    }
    weights
}
