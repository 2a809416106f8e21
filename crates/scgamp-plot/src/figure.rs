use crate::Panel;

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
}
