//! How fast a matrix of a million values is read from the disk cache, in each format.

use criterion::{Criterion, Throughput};
use scgamp_files::{Array, read, write_array};

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let folder = tempfile::tempdir().unwrap();
    let values = (0..1_000_000).map(|k| f64::from(k).sin()).collect();
    let matrix = Array::from_row_major_f64(vec![1000, 1000], values, false);
    let mut group = criterion.benchmark_group("read");
    for extension in ["npy", "npz", "mat", "csv", "mtx"] {
        let path = folder.path().join("A").with_extension(extension);
        write_array(&path, &matrix).unwrap();
        group.throughput(Throughput::Bytes(path.metadata().unwrap().len()));
        group.bench_function(extension, |bencher| bencher.iter(|| read(&path).unwrap()));
    }
    group.finish();
}
