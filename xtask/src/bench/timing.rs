//! The best of several runs.

use std::time::Instant;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The least of the seconds that `run` reports, over up to seven runs or about three seconds.
pub fn best(mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    let (start, mut least) = (Instant::now(), f64::INFINITY);
    for _ in 0..7 {
        least = least.min(run()?);
        if start.elapsed().as_secs() >= 3 {
            break;
        }
    }
    Ok(least)
}

/// The least time that `job` takes, with its last result.
pub fn timed<T>(mut job: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let mut last = None;
    let seconds = best(|| {
        let start = Instant::now();
        let result = job()?;
        let seconds = start.elapsed().as_secs_f64();
        last = Some(result);
        Ok(seconds)
    })?;
    Ok((seconds, last.ok_or("no run")?))
}
