//! A figure's files.

use std::io::Write;
use std::path::Path;

use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::{self, Tree};
use scgamp_files::{Cause, Outputs, Result, check_output};

use crate::bitmap::{Bitmap, PIXELS_PER_INCH};
use crate::text::{FONT_FAMILY, FONT_FILE};
use crate::{Figure, layout, table};

const POINTS_PER_INCH: f32 = 72.0;
/// A page that would be larger than this many pixels a side is drawn at a lower resolution.
const MAX_SIDE: f32 = 8000.0;

type Encoded = Result<Vec<u8>, Cause>;

fn not_drawn(cause: impl std::fmt::Display) -> Cause {
    Cause::Invalid(format!("the figure cannot be converted from SVG: {cause}"))
}

impl Figure {
    /// The figure as SVG.
    pub fn to_svg(&self) -> String {
        layout::draw(self)
    }

    /// The SVG in points, set in the bundled font so that no machine's own fonts matter.
    fn tree(&self) -> Result<Tree, Cause> {
        let mut options = usvg::Options {
            dpi: POINTS_PER_INCH,
            // Cells keep their edges.
            image_rendering: usvg::ImageRendering::OptimizeSpeed,
            ..usvg::Options::default()
        };
        options.fontdb_mut().load_font_data(FONT_FILE.to_vec());
        options.fontdb_mut().set_sans_serif_family(FONT_FAMILY);
        Tree::from_str(&self.to_svg(), &options).map_err(not_drawn)
    }

    /// The figure as a PNG of 300 pixels to an inch.
    pub fn to_png(&self) -> Result<Vec<u8>, Cause> {
        let tree = self.tree()?;
        let page = [tree.size().width(), tree.size().height()];
        let scale = (PIXELS_PER_INCH as f32 / POINTS_PER_INCH).min(MAX_SIDE / page[0].max(page[1]));
        let size = page.map(|side| (side * scale).ceil() as usize);
        let mut pixmap = Pixmap::new(size[0] as u32, size[1] as u32).expect("a page has margins");
        pixmap.fill(Color::WHITE);
        resvg::render(
            &tree,
            Transform::from_scale(scale, scale),
            &mut pixmap.as_mut(),
        );
        let pixels = pixmap
            .pixels()
            .iter()
            .map(|pixel| [pixel.red(), pixel.green(), pixel.blue()])
            .collect();
        Ok(Bitmap { size, pixels }.to_png())
    }

    /// The figure as a PDF, with its font embedded.
    pub fn to_pdf(&self) -> Result<Vec<u8>, Cause> {
        svg2pdf::to_pdf(&self.tree()?, Default::default(), Default::default()).map_err(not_drawn)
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
        let bytes = encoder(path)?(self).map_err(|cause| cause.at(path))?;
        outputs.write(path, |out| out.write_all(&bytes))
    }
}

/// Checks that a figure can be saved at `path`, so that a long job fails before it starts.
pub fn check_plot_output(path: &Path) -> Result<()> {
    encoder(path)?;
    check_output(path)
}

fn encoder(path: &Path) -> Result<fn(&Figure) -> Encoded> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("svg") => Ok(|figure| Ok(figure.to_svg().into_bytes())),
        Some("png") => Ok(Figure::to_png),
        Some("pdf") => Ok(Figure::to_pdf),
        Some("csv") => Ok(|figure| Ok(figure.to_csv().into_bytes())),
        _ => Err(Cause::Invalid("a plot's name must end in .svg, .png or .pdf".into()).at(path)),
    }
}
