//! The bundled font, and text with subscripts and superscripts.

use std::sync::LazyLock;

use ttf_parser::Face;

pub(crate) const FONT_FILE: &[u8] = include_bytes!("../fonts/FigureSans.ttf");
pub(crate) const FONT_FAMILY: &str = "Figure Sans";
static FONT: LazyLock<Face> =
    LazyLock::new(|| Face::parse(FONT_FILE, 0).expect("the bundled font is valid"));

/// The height of capitals, as a fraction of the font's size.
pub(crate) const CAP_HEIGHT: f64 = 0.69;
/// The distance between lines, as a fraction of the font's size.
pub(crate) const LEADING: f64 = 1.35;

// Sizes of type, in points.
pub(crate) const TITLE: f64 = 11.5;
pub(crate) const PANEL_TITLE: f64 = 9.5;
pub(crate) const AXIS_LABEL: f64 = 9.0;
pub(crate) const SMALL: f64 = 8.0;

/// A character's width at size 1. One that the font lacks is a box.
fn advance(character: char) -> f64 {
    let advance = FONT.glyph_hor_advance(FONT.glyph_index(character).unwrap_or_default());
    f64::from(advance.unwrap_or_default()) / f64::from(FONT.units_per_em())
}

/// A run of text of one size, `rise` above the baseline.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub text: String,
    pub size: f64,
    pub rise: f64,
}

/// One line of text.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub spans: Vec<Span>,
    pub size: f64,
}

impl Line {
    pub fn new(mut markup: &str, size: f64) -> Self {
        const BELOW: f64 = -0.18;
        const ABOVE: f64 = 0.38;
        let mut spans: Vec<Span> = Vec::new();
        let mut push = |character: char, rise: f64| {
            let shifted = |shifted: &str, rise| {
                let index = shifted.chars().position(|c| c == character)?;
                Some(("0123456789+−".chars().nth(index)?, rise))
            };
            let (character, rise) = shifted("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", ABOVE)
                .or_else(|| shifted("₀₁₂₃₄₅₆₇₈₉₊₋", BELOW))
                .unwrap_or((character, rise));
            // XML forbids these.
            let unprintable =
                character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
            let character = if unprintable { ' ' } else { character };
            match spans.last_mut() {
                Some(span) if span.rise == rise * size => span.text.push(character),
                _ => spans.push(Span {
                    text: character.into(),
                    size: if rise == 0.0 { size } else { 0.72 * size },
                    rise: rise * size,
                }),
            }
        };
        while let Some(first) = markup.chars().next() {
            markup = &markup[first.len_utf8()..];
            let group = markup
                .strip_prefix('{')
                .and_then(|rest| rest.split_once('}'));
            match (first, group) {
                ('_' | '^', Some((inner, rest))) => {
                    inner
                        .chars()
                        .for_each(|c| push(c, if first == '_' { BELOW } else { ABOVE }));
                    markup = rest;
                }
                _ => push(first, 0.0),
            }
        }
        Self { spans, size }
    }

    pub fn width(&self) -> f64 {
        let width = |span: &Span| span.size * span.text.chars().map(advance).sum::<f64>();
        self.spans.iter().map(width).sum()
    }

    /// Breaks text into lines no wider than `width`: at spaces, or else inside a word.
    pub fn wrap(markup: &str, size: f64, width: f64) -> Vec<Self> {
        let mut lines = Vec::new();
        for mut rest in markup.lines() {
            while !rest.is_empty() {
                let overflows = |&(at, c): &(usize, char)| {
                    at > 0 && Self::new(&rest[..at + c.len_utf8()], size).width() > width
                };
                let end = match rest.char_indices().find(overflows) {
                    Some((at, ' ')) => at,
                    Some((at, _)) => rest[..at]
                        .rfind(' ')
                        .filter(|&space| space > 0)
                        .unwrap_or(at),
                    None => rest.len(),
                };
                lines.push(Self::new(&rest[..end], size));
                rest = rest[end..].trim_start();
            }
        }
        lines
    }
}
