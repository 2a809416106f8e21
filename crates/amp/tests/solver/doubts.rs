//! Wrong models and bad matrices end in a named cause or an honest error.

use std::ops::ControlFlow::{Break, Continue};

use amp::{Error, Options};
use ndarray::s;

use super::*;

#[test]
fn a_wrong_model_is_named() {
    let x = draw(SPARSE, N, 2);
    for lean in [0.0, 0.7] {
        let [wide, tall] = [300, 1200].map(|m| correlated(gaussian(m), lean));
        let stated = "linear:noise-var=2e-5";
        let y = measure(&wide, &x, stated);
        let (reversed, noisier) = (
            y.slice(s![..;-1]).to_owned(),
            measure(&tall, &x, "linear:noise-var=2e-3"),
        );
        let mut flipped = measure(&tall, &x, "sign");
        flipped.slice_mut(s![..;10]).mapv_inplace(|sign| -sign);
        for (a, prior, channel, y, cause) in [
            (
                &wide,
                Some(SPARSE),
                stated,
                &(100.0 * &y),
                "times the prior's scale",
            ),
            (&tall, Some(SPARSE), stated, &noisier, "more noise"),
            (&wide, Some(SPARSE), stated, &reversed, "out of order"),
            (&wide, None, "linear", &reversed, "out of order"),
            (
                &tall,
                Some(SPARSE),
                "sign:noise-var=0",
                &flipped,
                "flipped signs",
            ),
        ] {
            let found = solve(a, prior, channel, y);
            assert_ne!(found.status, Status::Converged, "{cause} at {lean}");
            assert!(
                found.doubt.as_ref().unwrap().contains(cause),
                "{cause}: {:?}",
                found.doubt
            );
            assert!(
                found
                    .estimate
                    .numbers()
                    .iter()
                    .chain(&found.variances)
                    .all(|value| value.is_finite())
            );
        }
    }
}

#[test]
fn a_blur_does_not_hide_its_error() {
    let a = Array2::from_shape_fn((N, N), |(i, j)| {
        (-(i.abs_diff(j).pow(2) as f64) / 18.0).exp()
    });
    let (x, channel) = (draw(SPARSE, N, 2), "linear:noise-var=1e-4");
    let found = solve(&a, Some(SPARSE), channel, measure(&a, &x, channel));
    assert_eq!(found.status, Status::Converged);
    assert!(mse(&found, &x) < 3.0 * found.estimated_mse);
}

#[test]
fn a_bad_matrix_is_refused() {
    let (a, zeros) = (gaussian(200), Array2::<f64>::zeros((200, N)));
    let (mut broken, doubled) = (a.clone(), 2.0 * &a.t());
    broken[(199, 7)] = f64::NAN;
    for (matrix, cause) in [
        (Matrix::from(&zeros), "norm of 0"),
        (Matrix::from(&broken), "not finite"),
        (Matrix::free([200, N], a.view(), doubled), "adjoint"),
        (
            Matrix::free([200, N], a.slice(s![1.., ..]), a.t()),
            "199 values, not 200",
        ),
    ] {
        let error = Recovery::with_matrix(matrix).solve(Array1::<f64>::ones(200));
        let message = error.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_observer_sees_every_iteration_and_can_interrupt() {
    let (a, y) = (gaussian(200), draw("gaussian", 200, 2));
    let recovery = recovery(&a, Some(SPARSE), "linear:noise-var=0.1").options(Options {
        tolerance: 0.0,
        max_iterations: Some(300),
        ..Options::default()
    });
    let mut seen = Vec::new();
    let solutions = recovery.solve_all(&y, &mut |run| {
        seen.push(run.iterations());
        Continue(())
    });
    assert_eq!(solutions.unwrap().runs[0].status, Status::IterationLimit);
    assert!(seen.into_iter().eq(0..=300));
    assert!(matches!(
        recovery.solve_all(&y, &mut |_| Break(())),
        Err(Error::Interrupted)
    ));
}
