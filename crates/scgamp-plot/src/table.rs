//! The numbers behind a figure, one point to a row.

use std::collections::HashMap;

use crate::Panel;

pub(crate) fn csv(panels: &[Panel]) -> String {
    const HEADER: [&str; 7] = ["panel", "series", "x", "y", "low", "high", "value"];
    const IN_MEMORY: &str = "writing to memory cannot fail";
    let has_values = panels.iter().any(|panel| panel.heatmap.is_some());
    let width = HEADER.len() - usize::from(!has_values);
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(&HEADER[..width]).expect(IN_MEMORY);
    for (number, panel) in (1..).zip(panels) {
        let panel_name = match panel.title.as_str() {
            "" => number.to_string(),
            title => inert(title),
        };
        let mut row = |name: &str, numbers: &[f64]| {
            let numbers = (0..width - 2).map(|column| match numbers.get(column) {
                Some(value) if value.is_finite() => format!("{value:?}"),
                _ => String::new(),
            });
            let cells = [panel_name.clone(), inert(name)].into_iter().chain(numbers);
            out.write_record(cells).expect(IN_MEMORY);
        };
        if let Some(map) = &panel.heatmap {
            for (index, &value) in map.values.iter().enumerate() {
                let x = map.coordinate(0, (index % map.columns) as f64);
                let y = map.coordinate(1, (index / map.columns) as f64);
                row(&map.bar.label, &[x, y, f64::NAN, f64::NAN, value]);
            }
        }
        let mut seen = HashMap::new();
        for series in &panel.series {
            let name = match seen
                .entry(&series.name)
                .and_modify(|count| *count += 1)
                .or_insert(1)
            {
                1 => series.name.clone(),
                count => format!("{} ({count})", series.name),
            };
            for point in &series.points {
                let [low, high] = point.bar.unwrap_or([f64::NAN; 2]);
                row(&name, &[point.x, point.y, low, high]);
            }
        }
        for note in &panel.notes {
            row(&note.label, &note.at.map(|value| value.unwrap_or(f64::NAN)));
        }
    }
    String::from_utf8(out.into_inner().expect(IN_MEMORY)).expect("the cells are UTF-8")
}

/// Text that a spreadsheet will not run as a formula.
fn inert(text: &str) -> String {
    match text.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{text}"),
        false => text.to_owned(),
    }
}
