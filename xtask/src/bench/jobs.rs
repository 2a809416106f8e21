//! Whole jobs on a user's data, each small and large, through every interface.

use std::ops::ControlFlow::Continue;
use std::path::Path;

use scgamp::files::{Order, Values as Stored, write_array};
use scgamp::ndarray::{Array2, Axis, Ix2, s};
use scgamp::{Recovery, Regression, array_of, design_file, read_values};

use super::data::write_problem;
use super::programs::Programs;
use super::table::{header, row, time};
use super::timing::{Result, timed};

/// Prints the times of the library, of a command, and of a Python statement after its setup.
fn compare(
    programs: &Programs,
    [name, size]: [&str; 2],
    library: impl FnMut() -> Result<()>,
    words: &str,
    [setup, statement]: [&str; 2],
) -> Result<()> {
    let (library, ()) = timed(library)?;
    let (command, _) = timed(|| programs.scgamp(words))?;
    let python = programs.python(setup, statement)?;
    row(&[
        name.into(),
        size.into(),
        time(library),
        time(command),
        time(python),
    ]);
    Ok(())
}

fn table(programs: &Programs, name: &str) -> Result<Array2<f64>> {
    let values = read_values(&programs.file(name))?;
    let rows = values.shape()[0];
    let values = values.real()?.to_owned();
    Ok(values.to_shape((rows, values.len() / rows))?.into_owned())
}

fn pictures(programs: &Programs) -> Result<()> {
    let photograph = read_values(&Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/camera.png"))?;
    let photograph = photograph.real()?.into_dimensionality::<Ix2>()?;
    for step in [4, 1] {
        let x = photograph.slice(s![..;step, ..;step]).to_owned();
        let side = x.nrows();
        write_array(&programs.file("x.npy"), &array_of(&x))?;
        let model = "--prior picture --channel linear";
        programs.scgamp(&format!(
            "design --optimize {model} --shape {side}x{side} --delta 0.2 --out d.json"
        ))?;
        programs.scgamp("measure x.npy --design d.json --channel linear --out y.npy")?;
        let (design, y) = (
            design_file::read(&programs.file("d.json"))?,
            table(programs, "y.npy")?,
        );
        let recovery = Recovery::with_design(&design)
            .prior("picture".parse()?)
            .channel("linear".parse()?);
        compare(
            programs,
            ["A picture, δ = 0.2", &format!("{side} × {side}")],
            || Ok(recovery.solve(y.column(0)).map(drop)?),
            &format!("solve y.npy --design d.json {model} --out found.npy"),
            [
                "y = np.load('y.npy')",
                "scgamp.solve(y, design='d.json', prior='picture', channel='linear')",
            ],
        )?;
    }
    Ok(())
}

const LOAD: &str = "A, y = np.load('A.npy'), np.load('y.npy')";

fn regressions(programs: &Programs) -> Result<()> {
    for shape @ [m, n] in [[200, 50], [1000, 2000]] {
        write_problem(programs, shape, Order::RowMajor, 0.7, Stored::F64)?;
        let (a, y) = (table(programs, "A.npy")?, table(programs, "y.npy")?);
        compare(
            programs,
            ["A regression on correlated features", &format!("{m} × {n}")],
            || {
                Ok(Regression::new(&a)
                    .fit(y.view(), &mut |_| Continue(()))
                    .map(drop)?)
            },
            "regress y.npy --matrix A.npy --out found.npy",
            [LOAD, "scgamp.regress(y, A)"],
        )?;
    }
    Ok(())
}

/// Problems so small that their posterior is sampled.
fn samples(programs: &Programs) -> Result<()> {
    for shape @ [m, n] in [[30, 60], [120, 240]] {
        write_problem(programs, shape, Order::RowMajor, 0.9, Stored::F64)?;
        let (a, y) = (table(programs, "A.npy")?, table(programs, "y.npy")?);
        let recovery = Recovery::with_matrix(&a).channel("linear".parse()?);
        compare(
            programs,
            ["A small coherent problem", &format!("{m} × {n}")],
            || Ok(recovery.solve(y.index_axis(Axis(1), 0)).map(drop)?),
            "solve y.npy --matrix A.npy --channel linear --out found.npy",
            [LOAD, "scgamp.solve(y, matrix=A, channel='linear')"],
        )?;
    }
    Ok(())
}

pub fn all(programs: &Programs) -> Result<()> {
    header(&["Job", "Size", "Library", "Command", "Python"]);
    [pictures, regressions, samples]
        .iter()
        .try_for_each(|jobs| jobs(programs))
}
