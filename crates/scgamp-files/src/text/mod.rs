//! Text formats: tables of numbers, and Matrix Market.

mod cell;
mod layout;
mod lines;
pub(crate) mod market;
pub(crate) mod table;
pub(crate) mod write;
