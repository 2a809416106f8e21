//! A user's own matrix: learning, VAMP and reading files.

use rayon::prelude::*;
use scgamp::files::{Array, Order, Values, read_array, write_array};
use scgamp::glm_core::rand::SeedableRng;
use scgamp::glm_core::rand::rngs::Xoshiro256PlusPlus;
use scgamp::glm_core::simd::dot;
use scgamp::{parse_channel, parse_prior};

use super::programs::{Programs, number};
use super::table::{against, header, row, time};
use super::timing::{Result, best, timed};

pub const PRIOR: &str = "bernoulli-gaussian:p=0.1,mean=0,var=1";
pub const CHANNEL: &str = "linear:noise-var=1e-4";
pub const MODEL: &str =
    "--prior bernoulli-gaussian:p=0.1,mean=0,var=1 --channel linear:noise-var=1e-4";

/// Writes A.npy, whose neighbouring columns have this correlation, and y.npy.
pub fn write_problem(
    programs: &Programs,
    [m, n]: [usize; 2],
    order: Order,
    correlation: f64,
    store: impl Fn(Vec<f64>) -> Values,
) -> Result<()> {
    let rng = |seed: usize| Xoshiro256PlusPlus::seed_from_u64(seed as u64);
    let (entry, mut entries) = (
        parse_prior(&format!("gaussian:var={}", 1.0 / m as f64))?,
        vec![0.0; m * n],
    );
    entries
        .par_chunks_mut(n)
        .enumerate()
        .for_each(|(index, row)| {
            entry.sample(&mut rng(index + 2), row);
            let fresh = (1.0 - correlation * correlation).sqrt();
            (1..n).for_each(|j| row[j] = correlation * row[j - 1] + fresh * row[j]);
        });
    let (mut x, mut y) = (vec![0.0; n], vec![0.0; m]);
    parse_prior(PRIOR)?.sample(&mut rng(0), &mut x);
    let z: Vec<f64> = entries.par_chunks(n).map(|row| dot(row, &x)).collect();
    parse_channel(CHANNEL)?.sample(&mut rng(1), &z, &mut y);
    if order == Order::ColumnMajor {
        entries = (0..m * n)
            .into_par_iter()
            .map(|index| entries[index % m * n + index / m])
            .collect();
    }
    write_array(
        &programs.file("A.npy"),
        &Array {
            shape: vec![m, n],
            order,
            values: store(entries),
        },
    )?;
    Ok(write_array(
        &programs.file("y.npy"),
        &Array::from_row_major_f64(vec![m], y, false),
    )?)
}

pub fn solvers(programs: &Programs) -> Result<()> {
    header(&[
        "Matrix",
        "Size",
        "Model",
        "Method",
        "Command, solving",
        "Python",
        "NumPy's Gram matrix and `eigh`",
        "Estimated MSE",
    ]);
    for [m, n] in [[250, 500], [1000, 2000], [3000, 6000]] {
        for (matrix, correlation) in [("iid", 0.0), ("correlated", 0.9)] {
            write_problem(programs, [m, n], Order::RowMajor, correlation, Values::F64)?;
            let peer = (correlation > 0.0)
                .then(|| programs.python("A = np.load('A.npy')", "np.linalg.eigh(A @ A.T)"));
            let peer = peer.transpose()?.flatten();
            let given = format!("prior='{PRIOR}', channel='{CHANNEL}'");
            for (model, words, keywords) in [
                ("given", MODEL, &*given),
                ("learned", "--channel linear", "channel='linear'"),
            ] {
                let mut json = serde_json::Value::Null;
                let seconds = best(|| {
                    json = programs
                        .scgamp(&format!("solve y.npy --matrix A.npy {words} --out x.npy"))?
                        .json;
                    number(&json, "seconds")
                })?;
                let python = programs.python(
                    "A, y = np.load('A.npy'), np.load('y.npy')",
                    &format!("scgamp.solve(y, matrix=A, {keywords})"),
                )?;
                let method = json["method"].as_str().ok_or("no method")?.into();
                row(&[
                    matrix.into(),
                    format!("{m} × {n}"),
                    model.into(),
                    method,
                    against(seconds, peer),
                    against(python, peer),
                    time(peer),
                    format!("{:.1e}", number(&json, "estimated_mse")?),
                ]);
            }
        }
    }
    Ok(())
}

pub fn readers(programs: &Programs) -> Result<()> {
    header(&["2000 × 4000, f64", "NumPy or SciPy", "scgamp"]);
    write_problem(programs, [2000, 4000], Order::RowMajor, 0.0, Values::F64)?;
    let matrix = read_array(&programs.file("A.npy"))?;
    for (name, statement) in [
        ("A.npy", "np.load('A.npy')"),
        ("A.npz", "np.load('A.npz')['A']"),
        ("A.mat", "scipy.io.loadmat('A.mat')"),
        ("A.csv", "np.loadtxt('A.csv', delimiter=',')"),
        ("A.mtx", "scipy.io.mmread('A.mtx')"),
    ] {
        write_array(&programs.file(name), &matrix)?;
        let python = programs.python("import scipy.io", statement)?;
        let (seconds, _) = timed(|| Ok(read_array(&programs.file(name))?))?;
        row(&[name.into(), time(python), against(seconds, python)]);
    }
    Ok(())
}
