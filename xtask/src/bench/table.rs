//! Markdown tables, printed a row at a time as each is measured.

pub fn header(titles: &[&str]) {
    println!(
        "| {} |\n{}|",
        titles.join(" | "),
        "|---".repeat(titles.len())
    );
}

pub fn row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

/// Three figures, in ms or s. A time that was not measured is a dash.
pub fn time(seconds: impl Into<Option<f64>>) -> String {
    let Some(seconds) = seconds.into() else {
        return "–".into();
    };
    let (value, unit) = if seconds < 1.0 {
        (seconds * 1e3, "ms")
    } else {
        (seconds, "s")
    };
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$} {unit}")
}

/// A time, and how many times faster it is than the baseline's.
pub fn against(seconds: impl Into<Option<f64>>, baseline: Option<f64>) -> String {
    match (seconds.into(), baseline) {
        (Some(seconds), Some(baseline)) => {
            format!("{} ({:.1}×)", time(seconds), baseline / seconds)
        }
        (seconds, _) => time(seconds),
    }
}
