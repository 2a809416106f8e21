//! What an iid design allows for phase retrieval: the potential, the MMSE, and GAMP's gap to it.

use scgamp::figures::{DELTA_AXIS, mmse_series};
use scgamp::plot::{Axis, Figure, Panel, Series};
use scgamp::{Coupling, Curves, DesignSource, Ranged, Result};

use super::Settings;
use super::models::PHASE_RETRIEVAL as MODEL;

const DELTAS: (f64, f64) = (0.01, 1.0);

pub fn potential(_: &Settings) -> Result<Figure> {
    let theory = MODEL.theory()?;
    let panel = |delta: f64| {
        let curve = scgamp::potential(&theory, delta, None, MODEL.mse_floor)?;
        let panel = Panel::new("MSE, x", "U(x) − U(Var X)").title(format!("δ = {delta}"));
        Ok(panel
            .series(Series::line("U", curve.points()).unlisted())
            .all_series(curve.marks()))
    };
    let panels: Result<Vec<_>> = [0.2, 0.35, 0.7, 0.9].into_iter().map(panel).collect();
    let caption = format!(
        "{} The global minimum jumps to the floor first; GAMP follows only when no stationary point is left.",
        MODEL.caption()
    );
    Ok(Figure::grid(2, panels?)
        .title("The potential")
        .caption(caption))
}

pub fn mmse(_: &Settings) -> Result<Figure> {
    let theory = MODEL.theory()?;
    let mut panel = Panel::new(Axis::linear(DELTA_AXIS).range(0.0, 0.5), "MMSE");
    for (index, (mse_floor, name)) in [
        (MODEL.mse_floor, "0.005"),
        (1e-6, "10^{−6}"),
        (1e-12, "10^{−12}"),
    ]
    .into_iter()
    .enumerate()
    {
        let curves = Curves {
            theory: &theory,
            range: (0.002, 0.5),
            mse_floor,
        };
        let series = Series::line(format!("MSE floor {name}"), curves.mmse()?);
        panel = panel.series(if index == 0 {
            series.black()
        } else {
            series.colour(index - 1)
        });
    }
    let exact = Curves {
        theory: &theory,
        range: (0.002, 0.5),
        mse_floor: 0.0,
    };
    let panel = panel.series(Series::line("No floor", exact.mmse()?).colour(2).dashed());
    let caption = format!(
        "{}. Without noise the jump moves towards δ = 0 as the floor falls: the true MMSE is 0 at every δ > 0.",
        MODEL.words
    );
    Ok(Figure::new(panel).title("The MMSE").caption(caption))
}

pub fn gap(_: &Settings) -> Result<Figure> {
    let (theory, iid) = (MODEL.theory()?, Coupling::iid());
    let curves = Curves {
        theory: &theory,
        range: DELTAS,
        mse_floor: MODEL.mse_floor,
    };
    let thresholds = scgamp::thresholds(&theory, &iid, MODEL.mse_floor)?;
    let mut panel = Panel::new(Axis::linear(DELTA_AXIS).range(0.0, DELTAS.1), "MSE")
        .series(Series::line("iid GAMP", curves.gamp(&iid)?))
        .series(mmse_series(curves.mmse()?));
    for (name, delta) in [
        ("mmse", thresholds.delta_mmse),
        ("amp", thresholds.delta_amp),
    ] {
        if let Some(delta) = delta {
            panel = panel.point(delta, MODEL.mse_floor, format!("δ_{{{name}}} = {delta:.3}"));
        }
    }
    let caption = format!(
        "{} Between the thresholds the signal is determined, but iid GAMP does not find it.",
        MODEL.caption()
    );
    Ok(Figure::new(panel)
        .title("iid GAMP against the MMSE")
        .caption(caption))
}

pub fn phase_diagram(settings: &Settings) -> Result<Figure> {
    let prior = format!(
        "bernoulli-gaussian:p=0.02:0.98:{}",
        if settings.quick { 0.24 } else { 0.02 }
    );
    let (ranged, source) = (
        Ranged::find(&prior, "linear")?.expect("p is a range"),
        DesignSource::open("band:omega=6,lambda=40")?,
    );
    let caption = "A share p of the entries are Gaussian and the rest are 0, with no noise. Above its curve, a method recovers the signal exactly. SC-GAMP has the (6, 40) band.";
    Ok(ranged
        .diagram((&source, None), 0.0, |theory| theory, settings)?
        .figure()
        .caption(caption))
}
