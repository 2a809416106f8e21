//! Recovery from files, and its report. The solver's own entry is [`Recovery`](amp::Recovery).

pub mod arrays;
pub mod report;
pub mod solve;
pub mod plan;
pub mod results;
