//! Arrays as JSON's nested lists, where ndarray's own form is an object with the shape.

use ndarray::{Array1, Array2};
use serde::Serializer;

pub fn vector<S: Serializer>(values: &Array1<f64>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(values)
}

pub fn table<S: Serializer>(values: &Array2<f64>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(values.outer_iter().map(|row| row.to_vec()))
}
