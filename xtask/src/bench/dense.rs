//! Iterations on a stored matrix, beside the speed at which memory can be read.

use std::ops::ControlFlow;
use std::time::Instant;

use rayon::prelude::*;
use scgamp::files::{Order, Values, read};
use scgamp::glm_core::simd::dispatch;
use scgamp::{Options, Recovery};

use super::data::{CHANNEL, MODEL, PRIOR, write_problem};
use super::programs::{Programs, number};
use super::table::{against, header, row, time};
use super::timing::{Result, best, timed};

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

/// The median seconds of an iteration, as an observer sees them.
fn one_iteration(programs: &Programs) -> Result<f64> {
    let (data, y) = (
        read(&programs.file("A.npy"))?,
        scgamp::read_values(&programs.file("y.npy"))?,
    );
    let options = Options {
        tolerance: 0.0,
        max_iterations: Some(ITERATIONS),
        ..Options::default()
    };
    let mut times = Vec::new();
    let recovery = Recovery::with_matrix(scgamp::matrix_of(&data)?).options(options);
    (recovery.prior(PRIOR.parse()?).channel(CHANNEL.parse()?)).solve_all(y, &mut |_| {
        times.push(Instant::now());
        ControlFlow::Continue(())
    })?;
    let mut gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort();
    Ok(gaps[gaps.len() / 2].as_secs_f64())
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
        let words = format!(
            "solve y.npy --matrix A.npy {MODEL} --tolerance 0 --max-iterations {ITERATIONS} --out x.npy"
        );
        let whole = best(|| number(&programs.scgamp(&words)?.json, "seconds"))?;
        let each = best(|| one_iteration(programs))?;
        let (rate, limit) = ((m * n * bytes) as f64 / each, bandwidth()?);
        row(&[
            name.into(),
            time(baseline),
            against(each, baseline),
            against(whole / ITERATIONS as f64, baseline),
            format!("{:.1} GB/s", rate / 1e9),
            format!("{:.0}% of {:.1} GB/s", 100.0 * rate / limit, limit / 1e9),
        ]);
    }
    Ok(())
}
