//! What a command prints.

use serde::Serialize;
use serde_json::Value;

/// A command's result, as JSON and as text for people.
pub struct Report {
    json: String,
    text: String,
    /// Why the result cannot be vouched for, if it cannot.
    pub doubt: Option<String>,
}

impl Report {
    /// A result with its own text. Numbers that are not finite become null.
    pub fn new(result: impl Serialize, text: String) -> Self {
        Self {
            json: serde_json::to_string(&result).expect("a result's keys are strings"),
            text,
            doubt: None,
        }
    }

    /// A flat result, whose text is a line for each field.
    pub fn fields(result: impl Serialize) -> Self {
        let json = serde_json::json!(result);
        let fields = json.as_object().into_iter().flatten();
        let width = fields.clone().map(|(key, _)| key.len()).max().unwrap_or(0);
        let lines: Vec<_> = fields
            .map(|(key, value)| format!("{key:width$}  {}", cell(value)))
            .collect();
        Self::new(&json, lines.join("\n"))
    }

    pub fn render(&self, json: bool) -> String {
        if json {
            self.json.clone()
        } else {
            self.text.clone()
        }
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.clone(),
        Value::Array(values) if values.is_empty() => "none".into(),
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{key} {}", cell(value)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other
            .as_f64()
            .filter(|_| other.is_f64())
            .map_or_else(|| other.to_string(), number),
    }
}

/// A number to six significant digits.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Columns under their headings.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = [headings.map(String::from)]
        .into_iter()
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let lines = rows.iter().map(|row| {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:>width$}"))
            .collect();
        cells.join("  ")
    });
    lines.collect::<Vec<_>>().join("\n")
}
