//! Turns a figure into shapes on a page.

mod frame;
mod legend;
mod marks;
mod notes;
mod page;
mod space;

pub(crate) use page::draw;
