//! The solver through its one entry.

mod awkward;
mod doubts;
mod matrices;
mod own_models;
mod regression;
mod tables;

use amp::glm_core::rand::SeedableRng;
use amp::glm_core::rand::rngs::Xoshiro256PlusPlus;
use amp::glm_core::{Values, parse_channel, parse_prior};
use amp::sensing::Matrix;
use amp::{MethodKind, Recovery, Solution, Status, mean_squared_error};
use ndarray::{Array1, Array2, Axis, LinalgScalar, ScalarOperand};

const SPARSE: &str = "bernoulli-gaussian:p=0.1,mean=0,var=1";
const N: usize = 600;

fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

fn draw(prior: &str, count: usize, seed: u64) -> Array1<f64> {
    let values = parse_prior(prior).unwrap().draw(&mut rng(seed), count);
    values.real().unwrap().to_owned()
}

/// An m × `N` matrix whose columns have unit norm.
fn gaussian(m: usize) -> Array2<f64> {
    let entries = draw("gaussian", m * N, 1) / (m as f64).sqrt();
    entries.into_shape_with_order((m, N)).unwrap()
}

/// Each column leans on the one before it.
fn correlated<T: LinalgScalar + ScalarOperand + From<f64>>(
    mut a: Array2<T>,
    lean: f64,
) -> Array2<T> {
    let (old, new) = (T::from(lean), T::from((1.0 - lean * lean).sqrt()));
    a.accumulate_axis_inplace(Axis(1), |&before, entry| {
        *entry = old * before + new * *entry
    });
    a
}

fn measure(a: &Array2<f64>, x: &Array1<f64>, channel: &str) -> Array1<f64> {
    let y = parse_channel(channel)
        .unwrap()
        .measure(&mut rng(3), a.dot(x));
    y.unwrap().real().unwrap().to_owned()
}

fn recovery<'a>(a: impl Into<Matrix<'a>>, prior: Option<&str>, channel: &str) -> Recovery<'a> {
    let recovery = Recovery::with_matrix(a).channel(channel.parse().unwrap());
    match prior {
        Some(prior) => recovery.prior(prior.parse().unwrap()),
        None => recovery,
    }
}

fn solve<'a>(
    a: impl Into<Matrix<'a>>,
    prior: Option<&str>,
    channel: &str,
    y: impl Into<Values<'a>>,
) -> Solution {
    recovery(a, prior, channel).solve(y).unwrap()
}

fn mse<'a>(solution: &'a Solution, x: impl Into<Values<'a>>) -> f64 {
    mean_squared_error(&solution.estimate, x, false)
}

#[track_caller]
fn assert_exact<'a>(solution: &'a Solution, x: impl Into<Values<'a>>, method: MethodKind) {
    let (found, x) = ((solution.status, solution.method), x.into());
    assert_eq!(found, (Status::Converged, method), "{:?}", solution.doubt);
    ndarray_linalg::assert_close_l2!(&solution.estimate.complex(), &x.complex(), 1e-4);
}
