use crate::{Axis, Heatmap, Ramp, Series};

/// One plot or picture of a figure.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Panel {
    pub(crate) title: String,
    pub(crate) axes: [Axis; 2],
    pub(crate) series: Vec<Series>,
    pub(crate) notes: Vec<Note>,
    pub(crate) heatmap: Option<Heatmap>,
    /// A picture is a heatmap with no axes and no colour bar.
    pub(crate) is_picture: bool,
    pub(crate) legend_below: bool,
    pub(crate) span: usize,
}

/// A labelled point, or a reference line, which has only one coordinate.
#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Note {
    pub at: [Option<f64>; 2],
    pub label: String,
}

impl Panel {
    /// Empty axes.
    pub fn new(x: impl Into<Axis>, y: impl Into<Axis>) -> Self {
        Self {
            title: String::new(),
            axes: [x.into(), y.into()],
            series: Vec::new(),
            notes: Vec::new(),
            heatmap: None,
            is_picture: false,
            legend_below: false,
            span: 1,
        }
    }

    /// A heatmap that fills its axes, so their ranges are its own and its cells are evenly spaced.
    /// Series and notes may be drawn over it.
    pub fn heatmap(x: impl Into<Axis>, y: impl Into<Axis>, heatmap: Heatmap) -> Self {
        let mut panel = Self::new(x, y);
        for (index, axis) in panel.axes.iter_mut().enumerate() {
            let [first, last] = heatmap.edges(index);
            *axis = axis.clone().range(first, last);
            axis.log = false;
        }
        Self {
            heatmap: Some(heatmap),
            legend_below: true,
            ..panel
        }
    }

    /// A picture with square pixels and no axes, from grey levels of 0 to 1, row by row.
    ///
    /// # Panics
    /// If there are not `rows * columns` levels.
    pub fn picture(rows: usize, columns: usize, levels: Vec<f64>) -> Self {
        let pixels = Heatmap::new(rows, columns, levels, Axis::linear("").range(0.0, 1.0));
        let panel = Self::heatmap(
            "",
            Axis::linear("").reversed(),
            pixels.ramp(Ramp::Grey).square(),
        );
        Self {
            is_picture: true,
            ..panel
        }
    }

    /// Sets the text above the panel, which also names it in the CSV.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..self
        }
    }

    /// Adds a series.
    pub fn series(self, series: Series) -> Self {
        self.all_series([series])
    }

    /// Adds several series.
    pub fn all_series(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    /// Marks a point, with a label beside it.
    pub fn point(self, x: f64, y: f64, label: impl Into<String>) -> Self {
        self.note([Some(x), Some(y)], label.into())
    }

    /// Draws a reference line at `x`. The label may be empty.
    pub fn vertical(self, x: f64, label: impl Into<String>) -> Self {
        self.note([Some(x), None], label.into())
    }

    /// Draws a reference line at `y`. The label may be empty.
    pub fn horizontal(self, y: f64, label: impl Into<String>) -> Self {
        self.note([None, Some(y)], label.into())
    }

    /// Puts the legend under the panel. Otherwise it goes there only if it would cover data.
    pub fn legend_below(self) -> Self {
        Self {
            legend_below: true,
            ..self
        }
    }

    /// Takes up several columns of the figure's grid.
    pub fn span(self, columns: usize) -> Self {
        Self {
            span: columns.max(1),
            ..self
        }
    }

    fn note(mut self, at: [Option<f64>; 2], label: String) -> Self {
        if at.iter().flatten().all(|value| value.is_finite()) {
            self.notes.push(Note { at, label });
        }
        self
    }
}
