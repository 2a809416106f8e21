use scgamp::files::read_in_colour;

use crate::Folder;

const SHAPE: [usize; 3] = [30, 44, 3];

/// A red disc on a blue slope.
fn scene(folder: &Folder) -> Vec<f64> {
    let pixel = |place: usize| match (place / 44).abs_diff(15).pow(2)
        + (place % 44).abs_diff(20).pow(2)
        < 90
    {
        true => [0.9, 0.2, 0.1],
        false => [0.1, 0.3, 0.4 + (place % 44) as f64 / 100.0],
    };
    let values = Vec::from_iter((0..30 * 44).flat_map(pixel));
    folder.write("scene.png", &SHAPE, &values);
    values
}

#[track_caller]
fn assert_near(folder: &Folder, name: &str, truth: &[f64]) {
    let found = read_in_colour(&folder.path(name)).unwrap();
    assert_eq!(found.shape, SHAPE);
    let error = scgamp::glm_core::simd::squared_distance(&found.into_row_major_f64().0, truth);
    assert!(error < 2e-3 * truth.len() as f64, "{error}");
}

#[test]
fn a_colour_picture_comes_back_in_colour() {
    let folder = Folder::new();
    let truth = scene(&folder);
    folder.json(
        "design --optimize --prior picture --channel linear --shape 30x44 --delta 0.4 --out d.json",
    );
    folder.json("measure scene.png --colour --design d.json --channel linear --out y.csv");
    assert_eq!(
        folder.json("solve y.csv --design d.json --channel linear --out x.tif")["prior"],
        "picture"
    );
    assert_near(&folder, "x.tif", &truth);

    let mask = Vec::from_iter((0..30 * 44).map(|place| f64::from(place % 7 != 0)));
    let spoilt = truth
        .iter()
        .enumerate()
        .map(|(place, value)| value * mask[place / 3]);
    folder.write("mask.png", &SHAPE[..2], &mask);
    folder.write("spoilt.png", &SHAPE, &spoilt.collect::<Vec<_>>());
    folder.json("solve spoilt.png --operator pixels:mask.png --channel linear --out x.png");
    assert_near(&folder, "x.png", &truth);

    let solve = "solve spoilt.png --channel linear --operator";
    folder.assert_refuses(
        &format!("{solve} pixels:mask.png --out mask.png"),
        "mask.png",
    );
    folder.assert_refuses(&format!("{solve} pixels:mask.png --out x.csv"), "two axes");
    folder.assert_refuses(&format!("{solve} blur:mask.png --out x.png"), "shape");
    folder.assert_refuses(
        &format!("{solve} lens:mask.png --out x.png"),
        "unknown operator",
    );
    folder.assert_refuses(
        "thresholds --prior picture --channel linear",
        "only `solve`",
    );
}
