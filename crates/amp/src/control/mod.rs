//! All that is the same for every method: the loop, learning, and the choice among attempts.

pub mod attempts;
pub mod collinear;
mod diagnosis;
pub mod driver;
mod exact_fit;
mod guesses;
pub mod learner;
pub mod outcome;
mod pace;
mod predictions;
pub mod rehearsal;
mod scale;
pub mod verdict;
pub mod watch;
