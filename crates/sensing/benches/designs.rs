//! Drawing each ensemble, and one product with its matrix and its adjoint.

use criterion::{Criterion, Throughput};
use sc_design::Coupling;
use sensing::{Design, Ensemble, Precision};

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for (spec, n) in [("band:omega=6,lambda=40", 20_000), ("iid", 4000)] {
        let mut group = criterion.benchmark_group(format!("{spec} n={n}"));
        group.throughput(Throughput::Elements(n as u64));
        for ensemble in Ensemble::ALL {
            let layout = spec
                .parse::<Coupling>()
                .unwrap()
                .layout(n * 3 / 5, n)
                .unwrap();
            let design = Design {
                layout,
                ensemble,
                seed: 0,
                basis: None,
            };
            let draw = || design.operator(Precision::Single).unwrap();
            let (operator, x) = (draw(), vec![1.0; n * ensemble.field().width()]);
            group.bench_function(format!("draw {ensemble}"), |bencher| bencher.iter(draw));
            group.bench_function(format!("multiply {ensemble}"), |bencher| {
                bencher.iter(|| operator.adjoint(&operator.forward(&x).unwrap()));
            });
        }
    }
    criterion.final_summary();
}
