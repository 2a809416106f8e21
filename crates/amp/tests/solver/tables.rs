//! Several y at once.

use std::ops::ControlFlow::Continue;

use super::*;

/// One column has no noise, so it alone suits the noiseless attempt.
#[test]
fn each_y_of_a_table_gets_the_result_that_it_gets_alone() {
    for lean in [0.0, 0.8] {
        let a = correlated(gaussian(900), lean);
        let channels = ["relu:noise-var=0.01", "relu", "relu:noise-var=1e-4"];
        let ys = [0, 1, 2].map(|k| measure(&a, &draw(SPARSE, N, k as u64), channels[k]));
        let table = ndarray::stack(Axis(1), &ys.each_ref().map(|y| y.view())).unwrap();
        let recovery = recovery(&a, None, "relu");
        let together = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.unwrap()
                .install(|| recovery.solve_all(&table, &mut |_| Continue(())).unwrap())
        };
        let solutions = together(1);
        assert!(solutions == together(3));
        for (y, run) in ys.iter().zip(&solutions.runs) {
            assert!(*run == recovery.solve(y).unwrap());
        }
        assert_eq!(
            solutions.runs[1]
                .channel
                .as_ref()
                .unwrap()
                .number("noise-var")
                .unwrap(),
            0.0
        );

        let by_rows = recovery
            .solve_all(table.t(), &mut |_| Continue(()))
            .unwrap();
        assert_eq!(solutions.estimates().shape(), [N, 3]);
        assert!(by_rows.estimates() == solutions.estimates().reversed_axes());
    }
}
