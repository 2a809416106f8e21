//! Iterations on a stored matrix, beside the speed at which memory can be read.

use rayon::prelude::*;
use scgamp::files::{Order, Values};
use scgamp::glm_core::simd::dispatch;

use super::data::{MODEL, write_problem};
use super::programs::{Programs, number};
use super::table::{against, header, row, time};
use super::{best, timed};
use crate::Result;

/// Far larger than any cache.
const SHAPE: [usize; 2] = [10_000, 20_000];
const ITERATIONS: usize = 20;

/// Bytes a second, when every thread does nothing but read.
fn bandwidth() -> Result<f64> {
    const BYTES: usize = 1 << 30;
    /// Several streams a thread, since one alone does not keep the memory busy.
    const STREAMS: usize = 4;
    let mut buffer = memmap2::MmapMut::map_anon(BYTES)?;
    #[cfg(target_os = "linux")]
    let _ = buffer.advise(memmap2::Advice::HugePage);
    buffer.fill(1);
    let read = |part: &[u8]| {
        let (lines, mut sums) = (part.as_chunks::<64>().0, [0u8; 64]);
        let length = lines.len() / STREAMS;
        dispatch(
            #[inline(always)]
            || {
                for index in 0..length {
                    for stream in 0..STREAMS {
                        let line = &lines[stream * length + index];
                        (0..64).for_each(|lane| sums[lane] ^= line[lane]);
                    }
                }
            },
        );
        std::hint::black_box(sums);
    };
    let (seconds, ()) = timed(|| {
        buffer.par_chunks(1 << 24).for_each(read);
        Ok(())
    })?;
    Ok(BYTES as f64 / seconds)
}

pub fn iterations(programs: &Programs) -> Result<()> {
    let [m, n] = SHAPE;
    header(&[
        &format!("{m} × {n}"),
        "Baseline",
        "One iteration",
        "With set-up",
        "Read at",
        "Bandwidth",
    ]);
    for (name, bytes, order) in [
        ("f32, by rows", 4, Order::RowMajor),
        ("f32, by columns", 4, Order::ColumnMajor),
        ("f64, by rows", 8, Order::RowMajor),
        ("f64, by columns", 8, Order::ColumnMajor),
    ] {
        write_problem(programs, SHAPE, order, 0.0, |entries| match bytes {
            4 => Values::F32(entries.into_iter().map(|entry| entry as f32).collect()),
            _ => Values::F64(entries),
        })?;
        let baseline = programs.baseline(&format!(
            "solve A.npy y.npy --model sparse-linear --iterations {ITERATIONS}"
        ))?;
        let baseline = baseline.map(|seconds| seconds / ITERATIONS as f64);
        let solve = |iterations: usize| {
            let words = format!(
                "solve y.npy --matrix A.npy {MODEL} --tolerance 0 --max-iterations {iterations} --out x.npy"
            );
            best(|| number(&programs.scgamp(&words)?.json, "seconds"))
        };
        // The difference of two runs leaves out the passes that survey the matrix.
        let (short, long) = (solve(ITERATIONS)?, solve(3 * ITERATIONS)?);
        let each = (long - short) / (2 * ITERATIONS) as f64;
        let (rate, limit) = ((m * n * bytes) as f64 / each, bandwidth()?);
        row(&[
            name.into(),
            time(baseline),
            against(each, baseline),
            against(short / ITERATIONS as f64, baseline),
            format!("{:.1} GB/s", rate / 1e9),
            format!("{:.0}% of {:.1} GB/s", 100.0 * rate / limit, limit / 1e9),
        ]);
    }
    Ok(())
}
