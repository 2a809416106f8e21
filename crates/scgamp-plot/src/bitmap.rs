use crate::colour::Rgb;

pub(crate) const PIXELS_PER_INCH: f64 = 300.0;

/// Pixels row by row, from the top.
#[derive(Clone, Debug)]
pub(crate) struct Bitmap {
    pub size: [usize; 2],
    pub pixels: Vec<Rgb>,
}

impl Bitmap {
    /// Scales `colour(row, column)` from one width and height to another, by repeating or averaging.
    pub fn sample(from: [usize; 2], to: [usize; 2], colour: impl Fn(usize, usize) -> Rgb) -> Self {
        let source = |axis: usize, index: usize| {
            let [start, end] = [index, index + 1].map(|edge| edge * from[axis] / to[axis]);
            start..end.max(start + 1)
        };
        let pixel = |index: usize| {
            let (rows, columns) = (source(1, index / to[0]), source(0, index % to[0]));
            let count = rows.len() * columns.len();
            let mut sum = [count / 2; 3];
            for row in rows {
                for found in columns.clone().map(|column| colour(row, column)) {
                    sum = [0, 1, 2].map(|channel| sum[channel] + usize::from(found[channel]));
                }
            }
            sum.map(|total| (total / count) as u8)
        };
        Self {
            size: to,
            pixels: (0..to[0] * to[1]).map(pixel).collect(),
        }
    }

    /// Repeats the pixels of a small bitmap, since some viewers blur whatever they enlarge.
    pub fn sharpened(&self) -> Self {
        let size = self.size.map(|side| side * 400usize.div_ceil(side));
        Self::sample(self.size, size, |row, column| {
            self.pixels[row * self.size[0] + column]
        })
    }

    pub fn to_png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let [width, height] = self.size.map(|side| side as u32);
        let mut encoder = png::Encoder::new(&mut bytes, width, height);
        encoder.set_color(png::ColorType::Rgb);
        let per_metre = (PIXELS_PER_INCH / 0.0254).round() as u32;
        let unit = png::Unit::Meter;
        encoder.set_pixel_dims(Some(png::PixelDimensions {
            xppu: per_metre,
            yppu: per_metre,
            unit,
        }));
        let written = encoder
            .write_header()
            .and_then(|mut png| png.write_image_data(self.pixels.as_flattened()));
        written.expect("a bitmap that is not empty can be encoded in memory");
        bytes
    }
}
