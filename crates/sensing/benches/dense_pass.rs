//! One iteration's reading of a user's dense matrix, beside a plain reading of the same bytes.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use glm_core::Field;
use ndarray::{ArrayView2, ShapeBuilder};
use rayon::prelude::*;
use sensing::{Entry, Matrix, Pass, Storage, Tile};

/// Far larger than any cache.
const SHAPE: [usize; 2] = [6000, 12_000];

fn bench(criterion: &mut Criterion, name: &str, entries: &[impl Entry]) {
    let bytes: &[u8] = bytemuck::cast_slice(entries);
    let mut group = criterion.benchmark_group(name);
    group
        .sample_size(10)
        .throughput(Throughput::BytesDecimal(bytes.len() as u64));
    let words: &[f64] = bytemuck::cast_slice(bytes);
    group.bench_function("read", |bencher| {
        bencher.iter(|| {
            words
                .par_chunks(1 << 20)
                .map(glm_core::simd::sum)
                .sum::<f64>()
        })
    });
    for (storage, [lines, length]) in [
        (Storage::Rows, SHAPE),
        (Storage::Columns, [SHAPE[1], SHAPE[0]]),
    ] {
        let shape = SHAPE.set_f(storage == Storage::Columns);
        let matrix = Matrix::from(ArrayView2::from_shape(shape, entries).unwrap());
        let update = |tile: Tile<'_>| {
            tile.output.copy_from_slice(tile.input);
            Ok(())
        };
        for count in [1, 16] {
            let vector = vec![1.0; length];
            let mut buffers =
                vec![[lines, lines, lines, length].map(|size| vec![0.0; size]); count];
            group.bench_function(format!("{count} by {storage:?}"), |bencher| {
                bencher.iter(|| {
                    let passes = buffers
                        .iter_mut()
                        .map(|[input, output, derivative, total]| Pass {
                            vector: black_box(&vector),
                            tile: Tile::new(Field::Real, input, output, derivative),
                            update: &update,
                            total,
                        });
                    matrix.pass(storage, passes.collect()).unwrap()
                })
            });
        }
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let count = SHAPE[0] * SHAPE[1];
    // On huge pages, as NumPy and the file readers would put it.
    let mut memory = memmap2::MmapMut::map_anon(8 * count).unwrap();
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    bytemuck::cast_slice_mut(&mut memory).fill(1f32);
    let (singles, doubles) = (&memory[..4 * count], &memory[..]);
    bench(
        &mut criterion,
        "f32",
        bytemuck::cast_slice::<_, f32>(singles),
    );
    bench(
        &mut criterion,
        "f64",
        bytemuck::cast_slice::<_, f64>(doubles),
    );
    criterion.final_summary();
}
