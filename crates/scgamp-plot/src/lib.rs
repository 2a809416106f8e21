//! Figures for papers, as SVG, PNG, PDF and the CSV behind them.
//!
//! A [`Figure`] is a grid of [`Panel`]s. A panel holds [`Series`] on two [`Axis`]es, a [`Heatmap`]
//! or a grey picture. Ranges, ticks and the places of legends and labels are chosen for you.
//!
//! In any text, `_{…}` is a subscript and `^{…}` a superscript; everything else stands as typed.
//! The bundled font has Latin, Greek and Cyrillic letters and common signs (− × ± ≈ ≤ ∞ √ →).
//! An SVG keeps its text editable, in Arial or a font with the same widths.
//!
//! ```
//! use scgamp_plot::{Axis, Figure, Panel, Series};
//!
//! let predicted = [(0.4, 0.9), (0.5, 0.7), (0.6, 1e-3)];
//! let observed = [(0.4, 0.88, 0.85, 0.91), (0.5, 0.72, 0.65, 0.79)];
//! let panel = Panel::new("δ = m/n", Axis::log("MSE").range(1e-4, 1.0))
//!     .series(Series::line("State evolution", predicted).dashed())
//!     .series(Series::error_bars("Trials", observed).colour(0))
//!     .vertical(0.55, "δ_{amp}");
//! let figure = Figure::new(panel).title("Phase retrieval").caption("20 trials a point.");
//!
//! let folder = tempfile::tempdir()?;
//! figure.save(&folder.path().join("mse.pdf"))?;
//! assert!(figure.to_csv().contains("Trials,0.5,0.72,0.65,0.79"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod axis;
mod bitmap;
mod colour;
mod figure;
mod geometry;
mod heatmap;
mod layout;
mod output;
mod panel;
mod series;
mod svg;
mod table;
mod text;

pub use axis::Axis;
pub use colour::Ramp;
pub use figure::Figure;
pub use heatmap::Heatmap;
pub use output::check_plot_output;
pub use panel::Panel;
pub use series::{Marker, Series};
