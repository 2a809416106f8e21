use std::io::Write;
use std::path::Path;

use scgamp_files::{Cause, Outputs, Result, check_output};

use crate::{Panel, layout, render, table};

/// Panels in a grid, with a title above and a caption below.
///
/// It serialises so that the Python package can redraw it. That form may change in any release.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Figure {
    pub(crate) panels: Vec<Panel>,
    pub(crate) columns: usize,
    pub(crate) title: String,
    pub(crate) caption: String,
    pub(crate) panel_size: [f64; 2],
}

impl Figure {
    /// A figure of one panel.
    pub fn new(panel: Panel) -> Self {
        Self::grid(1, [panel])
    }

    /// Panels that fill rows of `columns`, from left to right.
    pub fn grid(columns: usize, panels: impl IntoIterator<Item = Panel>) -> Self {
        let panel_size = match columns {
            0 | 1 => [380.0, 220.0],
            2 => [260.0, 170.0],
            _ => [200.0, 140.0],
        };
        Self {
            panels: panels.into_iter().collect(),
            columns: columns.max(1),
            title: String::new(),
            caption: String::new(),
            panel_size,
        }
    }

    /// Sets the title.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..self
        }
    }

    /// Sets the small print under the panels. It is wrapped, and a newline starts a new line.
    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self {
            caption: caption.into(),
            ..self
        }
    }

    /// Sets a column's width and the axes' height in points (72 to an inch), from 100 to 2,000.
    pub fn panel_size(self, width: u32, height: u32) -> Self {
        let panel_size = [width, height].map(|side| f64::from(side.clamp(100, 2000)));
        Self { panel_size, ..self }
    }

    /// The figure as SVG.
    pub fn to_svg(&self) -> String {
        render::svg(&layout::arrange(self))
    }

    /// The figure as a PNG of 300 pixels to an inch.
    pub fn to_png(&self) -> Vec<u8> {
        render::png(&layout::arrange(self))
    }

    /// The figure as a PDF, with its font embedded.
    pub fn to_pdf(&self) -> Vec<u8> {
        render::pdf(&layout::arrange(self))
    }

    /// Every point, in the columns `panel,series,x,y,low,high`.
    ///
    /// A figure with a heatmap or a picture has a further column, `value`. The second series
    /// of one name in a panel is written as `name (2)`. A value that is not finite is left empty.
    pub fn to_csv(&self) -> String {
        table::csv(&self.panels)
    }

    /// Writes a .svg, .png, .pdf or .csv file, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut outputs = Outputs::new();
        self.stage(&mut outputs, path)?;
        outputs.commit()
    }

    /// Like [`save`](Self::save), as one of several outputs that appear together.
    pub fn stage(&self, outputs: &mut Outputs, path: &Path) -> Result<()> {
        let bytes = encoder(path)?(self);
        outputs.write(path, |out| out.write_all(&bytes))
    }
}

/// Checks that a figure can be saved at `path`, so that a long job fails before it starts.
pub fn check_plot_output(path: &Path) -> Result<()> {
    encoder(path)?;
    check_output(path)
}

fn encoder(path: &Path) -> Result<fn(&Figure) -> Vec<u8>> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("svg") => Ok(|figure| figure.to_svg().into_bytes()),
        Some("png") => Ok(Figure::to_png),
        Some("pdf") => Ok(Figure::to_pdf),
        Some("csv") => Ok(|figure| figure.to_csv().into_bytes()),
        _ => Err(Cause::Invalid("a plot's name must end in .svg, .png or .pdf".into()).at(path)),
    }
}
