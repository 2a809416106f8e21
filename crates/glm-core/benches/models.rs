//! g_in of every prior and g_out of every channel, for each entry.

use criterion::{Criterion, Throughput};
use glm_core::rand::SeedableRng;
use glm_core::rand::rngs::Xoshiro256PlusPlus;
use glm_core::{Field, Level, parse_channel_in, parse_prior};

const SIZE: usize = 4096;

fn gaussian(count: usize, seed: u64) -> Vec<f64> {
    let mut values = vec![0.0; count];
    let prior = parse_prior("gaussian").unwrap();
    prior.sample(&mut Xoshiro256PlusPlus::seed_from_u64(seed), &mut values);
    values
}

fn priors(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("g_in");
    group.throughput(Throughput::Elements(SIZE as u64));
    for spec in [
        "two-point:p=0.6",
        "three-point:p=0.5",
        "gaussian",
        "bernoulli-gaussian:p=0.1",
        "mixture:weights=0.4/0.3/0.2/0.1,means=0/0/0/1,vars=0/0.1/1/10",
        "discrete:values=0/1/2/3/4/5/6/7,probs=0.3/0.1/0.1/0.1/0.1/0.1/0.1/0.1",
        "complex-bernoulli-gaussian:p=0.1",
    ] {
        let prior = parse_prior(spec).unwrap();
        let r = gaussian(SIZE * prior.field().width(), 0);
        let (mut mean, mut variance) = (r.clone(), vec![0.0; SIZE]);
        group.bench_function(spec.split(':').next().unwrap(), |bencher| {
            bencher.iter(|| prior.denoise(&r, Level::Uniform(2.0), &mut mean, &mut variance));
        });
    }
}

fn channels(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("g_out");
    group.throughput(Throughput::Elements(SIZE as u64));
    let either = [
        "linear",
        "magnitude",
        "phase-retrieval",
        "phase-retrieval:noise-var=0.01",
    ];
    let real = [
        "sign",
        "relu",
        "relu:noise-var=0.01",
        "quantized:thresholds=-1/0/1",
        "logistic",
    ];
    let real = either.iter().chain(&real).map(|spec| (spec, Field::Real));
    for (spec, field) in real.chain(either.iter().map(|spec| (spec, Field::Complex))) {
        let channel = parse_channel_in(spec, field).unwrap();
        let p = gaussian(SIZE * field.width(), 0);
        let z: Vec<f64> = p
            .iter()
            .zip(gaussian(p.len(), 1))
            .map(|(p, error)| p + 0.3 * error)
            .collect();
        let mut y = vec![0.0; SIZE * channel.output_field().width()];
        channel.sample(&mut Xoshiro256PlusPlus::seed_from_u64(2), &z, &mut y);
        let (mut s, mut slope) = (z, vec![0.0; SIZE]);
        group.bench_function(format!("{field} {spec}"), |bencher| {
            bencher.iter(|| channel.scores(&p, &y, Level::Uniform(0.09), &mut s, &mut slope));
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    priors(&mut criterion);
    channels(&mut criterion);
    criterion.final_summary();
}
