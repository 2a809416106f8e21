//! The commands that run state evolution.

use super::programs::Programs;
use super::table::{against, header, row, time};
use super::timing::{Result, timed};

const TALK: &str = "--prior two-point:p=0.6 --channel phase-retrieval";

pub fn commands(programs: &Programs) -> Result<()> {
    header(&["Command", "Baseline", "scgamp"]);
    let wide = "--design band:omega=20,lambda=200";
    let threshold = programs.baseline("threshold --omega 20 --blocks 200")?;
    let quantiser = |bins: u32| {
        let edges =
            (1..bins).map(|edge| (5.0 * (f64::from(edge) / f64::from(bins) - 0.5)).to_string());
        let edges = Vec::from_iter(edges).join("/");
        format!("thresholds --prior two-point:p=0.6 --channel quantized:thresholds={edges} {wide}")
    };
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
        ("The same with a quantiser of 32 bins", quantiser(32), threshold),
        ("With 256 bins", quantiser(256), None),
        ("With 1,024 bins", quantiser(1024), None),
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
        (
            "A pooling plan for 384 samples at 1%",
            "design --optimize --prior bernoulli:p=0.01 --channel any-positive --n 384 --out plan.json".into(),
            None,
        ),
    ] {
        let (seconds, _) = timed(|| programs.scgamp(&words))?;
        row(&[name.into(), time(baseline), against(seconds, baseline)]);
    }
    Ok(())
}
