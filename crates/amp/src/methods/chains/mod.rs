//! Markov chains that sample the posterior of x, where message passing cannot be trusted.

mod chain;
mod cholesky;
mod collapsed;
mod columns;
mod hyperprior;
mod metropolis;
mod rounds;
mod setup;
mod start;
mod state;
mod summary;
mod target;
#[cfg(test)]
mod tests;
mod verdict;

pub use columns::Columns;
pub use rounds::{Chains, Progress};
pub use summary::Summary;
pub use target::{Learned, Likelihood, Size, Target};
