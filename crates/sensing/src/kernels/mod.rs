//! The inner loops, and what they work on.

pub mod lines;
pub mod real;
pub mod stream;
pub mod tile;
