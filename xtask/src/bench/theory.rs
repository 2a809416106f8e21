//! The commands that run state evolution.

use super::programs::Programs;
use super::table::{against, header, row, time};
use super::timing::{Result, timed};

const TALK: &str = "--prior two-point:p=0.6 --channel phase-retrieval";

pub fn commands(programs: &Programs) -> Result<()> {
    header(&["Command", "Baseline", "scgamp"]);
    let wide = "--design band:omega=20,lambda=200";
    let threshold = programs.baseline("threshold --omega 20 --blocks 200")?;
    for (name, words, baseline) in [
        (
            "`thresholds`, (20, 200)",
            format!("thresholds {TALK} {wide}"),
            threshold,
        ),
        (
            "The same with noise, beside the noiseless baseline",
            format!("thresholds {TALK}:noise-var=0.01 {wide}"),
            threshold,
        ),
        (
            "`predict`, (6, 40), 41 values of δ",
            format!("predict {TALK} --design band:omega=6,lambda=40 --delta 0.4:0.8:0.01"),
            None,
        ),
        ("`potential`", format!("potential {TALK} --delta 0.6"), None),
        (
            "`design --optimize`, n = 20,000",
            format!("design --optimize {TALK} --n 20000 --out best.json"),
            None,
        ),
    ] {
        let (seconds, _) = timed(|| programs.scgamp(&words))?;
        row(&[name.into(), time(baseline), against(seconds, baseline)]);
    }
    Ok(())
}
