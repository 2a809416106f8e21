//! Recovery from files, and its report. The solver's own entry is [`Recovery`](amp::Recovery).

pub mod arrays;
pub mod plan;
pub mod report;
pub mod results;
pub mod solve;
