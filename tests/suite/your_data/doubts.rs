//! Wrong models and bad matrices end in a named cause or an honest error.

use super::*;

#[test]
fn a_wrong_model_is_named_or_its_error_is_owned() {
    let x = draw(SPARSE, N, 2);
    for lean in [0.0, 0.7] {
        let (wide, tall) = (
            correlated(gaussian(300), lean, 1),
            correlated(gaussian(1200), lean, 1),
        );
        let (wide, tall) = (by_rows(&wide, Field::Real), by_rows(&tall, Field::Real));
        let (stated, y) = (
            "linear:noise-var=2e-5",
            measure(&wide, &x, "linear:noise-var=2e-5"),
        );
        let (larger, reversed): (Vec<_>, Vec<_>) = (
            y.iter().map(|y| 100.0 * y).collect(),
            y.iter().rev().copied().collect(),
        );
        let mut flipped = measure(&tall, &x, "sign");
        flipped
            .iter_mut()
            .step_by(50)
            .for_each(|sign| *sign = -*sign);
        for (matrix, prior, channel, y, cause) in [
            (
                &wide,
                Some(SPARSE),
                stated,
                &larger,
                "times the prior's scale",
            ),
            (
                &wide,
                Some(SPARSE),
                stated,
                &measure(&wide, &x, "linear:noise-var=2e-3"),
                "more noise",
            ),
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
            let found = solve(matrix, prior, channel, y);
            match &found.doubt {
                Some(doubt) => assert!(doubt.contains(cause), "{cause}: {doubt}"),
                // Too little noise can leave a poor estimate that knows it is poor.
                None => assert!(cause == "more noise" || cause == "flipped signs", "{cause}"),
            }
            // The error of 60 entries is known to a fifth, so this is five standard errors.
            assert!(
                found.status != Status::Converged || mse(&found, &x) < 2.0 * found.estimated_mse,
                "{cause}"
            );
            assert!(
                found
                    .estimate
                    .iter()
                    .chain(&found.variances)
                    .all(|value| value.is_finite())
            );
        }
    }
}

#[test]
fn a_blur_does_not_hide_its_error() {
    let blur = |index: usize| (-((index / N).abs_diff(index % N).pow(2) as f64) / 18.0).exp();
    let (entries, x) = ((0..N * N).map(blur).collect::<Vec<_>>(), draw(SPARSE, N, 2));
    let matrix = by_rows(&entries, Field::Real);
    let found = solve(
        &matrix,
        Some(SPARSE),
        "linear:noise-var=1e-4",
        &measure(&matrix, &x, "linear:noise-var=1e-4"),
    );
    assert!(found.status != Status::Converged || mse(&found, &x) < 10.0 * found.estimated_mse);
}

#[test]
fn a_bad_matrix_is_refused_and_an_observer_can_interrupt() {
    let (entries, y, unknown) = (
        gaussian(200),
        vec![1.0; 200],
        Assumptions::new(None, "linear"),
    );
    let (matrix, zeros, broken) = (
        by_rows(&entries, Field::Real),
        vec![0.0; 200 * N],
        [&entries[1..], &[f64::NAN]].concat(),
    );
    for (matrix, cause) in [
        (by_rows(&zeros, Field::Real), "norm of 0"),
        (by_rows(&broken, Field::Real), "not finite"),
        (hidden(&matrix, 2.0), "adjoint"),
    ] {
        let message = solve_with(Sensing::Matrix(&matrix), &unknown, &y)
            .unwrap_err()
            .to_string();
        assert!(message.contains(cause), "{message}");
    }
    let stopped = scgamp::solve_data(
        Sensing::Matrix(&matrix),
        &unknown,
        &y,
        Field::Real,
        &Options::default(),
        &mut |solver| {
            if solver.iterations() == 2 {
                Break(())
            } else {
                Continue(())
            }
        },
    );
    assert!(matches!(stopped, Err(Error::Interrupted)));
}
