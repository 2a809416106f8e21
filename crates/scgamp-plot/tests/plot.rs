//! Figures are checked through their SVG, PNG and CSV.

use scgamp_plot::{Axis, Figure, Heatmap, Panel, Ramp, Series, check_plot_output};

const BLUE: &str = "#0072b2";

/// The points of every element whose attribute `key` is `value`.
fn shapes(svg: &str, key: &str, value: &str) -> Vec<Vec<[f64; 2]>> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let point =
        |pair: &str| <[&str; 2]>::from(pair.split_once(',').unwrap()).map(|n| n.parse().unwrap());
    (document
        .descendants()
        .filter(|node| node.attribute(key) == Some(value)))
    .map(|node| {
        node.attribute("points")
            .unwrap()
            .split(' ')
            .map(point)
            .collect()
    })
    .collect()
}

/// The axes' top left and bottom right corners.
fn frame(svg: &str) -> [[f64; 2]; 2] {
    let outline = shapes(svg, "stroke", "#1a1a1a")
        .into_iter()
        .rfind(|shape| shape.len() == 4)
        .unwrap();
    [outline[0], outline[2]]
}

fn svg_of(panel: Panel) -> String {
    Figure::new(panel).to_svg()
}

#[test]
fn lines_are_placed_clipped_and_broken() {
    let points = [
        (0.0, 1.0),
        (1.0, 0.1),
        (1.5, f64::NAN),
        (2.0, 0.1),
        (4.0, 1e-3),
    ];
    let panel = Panel::new(
        Axis::linear("").range(0.0, 4.0),
        Axis::log("").range(0.01, 1.0),
    );
    let svg = svg_of(panel.series(Series::line("", points)));
    let [low, high] = frame(&svg);
    let lines = shapes(&svg, "stroke", BLUE);
    assert_eq!(lines.iter().map(Vec::len).collect::<Vec<_>>(), [2, 2]);
    for (found, expected) in
        lines
            .concat()
            .iter()
            .zip([[0.0, 0.0], [0.25, 0.5], [0.5, 0.5], [0.75, 1.0]])
    {
        for axis in 0..2 {
            let fraction = (found[axis] - low[axis]) / (high[axis] - low[axis]);
            assert!((fraction - expected[axis]).abs() < 1e-3, "{found:?}");
        }
    }
}

#[test]
fn the_legend_keeps_clear_of_the_data() {
    let diagonal = |a, b| Series::line("line", [(0.0, a), (1.0, b)]);
    let svg = svg_of(Panel::new("x", "y").series(diagonal(0.0, 1.0)));
    let legend = &shapes(&svg, "stroke", "#cccccc")[0];
    let [low, high] = frame(&svg);
    assert!(legend[2][0] < 0.3 * high[0] && legend[2][1] < 0.3 * high[1] && legend[0][0] > low[0]);

    let everywhere = (0..30).map(|level| diagonal(level.into(), level.into()));
    let svg = svg_of(Panel::new("x", "y").all_series(everywhere));
    let sample = shapes(&svg, "stroke", BLUE).pop().unwrap();
    assert!(sample[0][1] > frame(&svg)[1][1]);
}

#[test]
fn text_stays_text() {
    let name = "=1+<b>&\"a_b\",\u{1}";
    let panel = Panel::new("δ_{amp} ≤ 10⁻³", "y")
        .series(Series::error_bars(name, [(1.0, 2.0, 1.5, f64::NAN)]));
    let figure = Figure::new(panel.vertical(0.5, "edge"));
    let svg = figure.to_svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let spans: Vec<_> = document
        .descendants()
        .filter(|node| node.is_text())
        .filter_map(|node| node.text())
        .collect();
    assert!(spans.contains(&"=1+<b>&\"a_b\", "));
    assert!(
        spans
            .windows(4)
            .any(|spans| spans == ["δ", "amp", " ≤ 10", "−3"])
    );
    let expected =
        "panel,series,x,y,low,high\n1,\"'=1+<b>&\"\"a_b\"\",\u{1}\",1.0,2.0,1.5,\n1,edge,0.5,,,\n";
    assert_eq!(figure.to_csv(), expected);
}

#[test]
fn cells_appear_where_the_axes_say() {
    let map = Heatmap::new(2, 2, vec![0.0, 1.0, 2.0, 5.0], "z").ramp(Ramp::Grey);
    let csv = Figure::new(Panel::heatmap("", "", map.clone())).to_csv();
    assert!(csv.contains("high,value\n1,z,1.0,1.0,,,0.0\n1,z,2.0,1.0,,,1.0\n"));
    for (panel, expected) in [
        (
            Panel::picture(2, 2, vec![0.0, 0.2, 0.4, 1.0]),
            [0, 51, 102, 255],
        ),
        (Panel::heatmap("", "", map.clone()), [102, 255, 0, 51]),
        (
            Panel::heatmap(Axis::linear("").reversed(), "", map),
            [255, 102, 51, 0],
        ),
    ] {
        let figure = Figure::new(panel);
        let [low, high] = frame(&figure.to_svg());
        let mut png = png::Decoder::new(std::io::Cursor::new(figure.to_png().unwrap()))
            .read_info()
            .unwrap();
        let mut pixels = vec![0; png.output_buffer_size().unwrap()];
        let stride = png.next_frame(&mut pixels).unwrap().line_size;
        let red = |at: [f64; 2]| {
            let [x, y] =
                [0, 1].map(|i| ((low[i] + at[i] * (high[i] - low[i])) * 300.0 / 72.0) as usize);
            pixels[y * stride + 3 * x]
        };
        assert_eq!(
            [[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]].map(red),
            expected
        );
    }
}

#[test]
fn a_picture_is_one_image() {
    let svg = svg_of(Panel::picture(
        512,
        512,
        (0..512 * 512).map(|k| f64::from(k % 7) / 6.0).collect(),
    ));
    assert_eq!(svg.matches("<image").count(), 1);
    assert!(svg.len() < 100_000);
}

#[test]
fn converted_figures_keep_their_text() {
    let figure = |title: &str| Figure::new(Panel::new("x", "y")).title(title);
    assert_ne!(
        figure("δ <&> 漢").to_png().unwrap(),
        figure("ω <&> 漢").to_png().unwrap()
    );
    let pdf = figure("δ <&> 漢").to_pdf().unwrap();
    // The map from glyphs to characters, by which a reader finds and copies a δ.
    let pdf = String::from_utf8_lossy(&pdf);
    assert!(pdf.contains("/ToUnicode") && pdf.contains("<03B4>"));
}

#[test]
fn millions_of_trials_can_be_converted() {
    let trials = (0..2_000_000).map(|k| (f64::from(k % 2), f64::from(k % 1001)));
    let figure = Figure::new(Panel::new("x", "y").series(Series::markers("", trials).faint()));
    assert!(figure.to_pdf().is_ok());
}

#[test]
fn awkward_numbers_still_give_a_figure() {
    let values = [
        0.0,
        -1.0,
        1.0,
        1.0 + 1e-15,
        5e-324,
        f64::MAX,
        f64::MIN,
        f64::INFINITY,
        f64::NAN,
    ];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        let axes = [Axis::linear(""), Axis::log("")];
        let fixed = axes.clone().map(|axis| axis.range(a, b));
        let panels = axes.into_iter().chain(fixed).flat_map(|axis| {
            let series = Series::error_bars("s", [(a, b, a, b), (b, a, b, a)]).solid();
            let map = Heatmap::new(1, 2, vec![a, b], axis.clone()).x_centres(a, b);
            [
                Panel::new(axis.clone(), axis)
                    .series(series)
                    .point(a, b, "p"),
                Panel::heatmap("", "", map),
            ]
        });
        let svg = Figure::grid(2, panels).to_svg();
        let drawn = svg.lines().filter(|line| !line.starts_with("<image"));
        assert!(drawn.clone().count() > 8);
        drawn.for_each(|line| {
            assert!(
                !line.contains("NaN") && !line.contains("inf"),
                "{a} {b}: {line}"
            )
        });
    }
}

#[test]
fn the_extension_chooses_the_format() {
    let folder = tempfile::tempdir().unwrap();
    let figure = Figure::grid(2, [Panel::new("x", "y"), Panel::picture(0, 0, Vec::new())]);
    for (name, start) in [
        ("a.SVG", &b"<svg"[..]),
        ("a.png", b"\x89PNG"),
        ("a.pdf", b"%PDF"),
        ("a.csv", b"panel"),
    ] {
        figure.save(&folder.path().join(name)).unwrap();
        assert!(
            std::fs::read(folder.path().join(name))
                .unwrap()
                .starts_with(start)
        );
    }
    let error = check_plot_output(&folder.path().join("a.jpg")).unwrap_err();
    assert!(error.to_string().contains(".svg, .png or .pdf"));
}
