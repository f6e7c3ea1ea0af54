//! The merge train: the tickets of a parallel queue are verified at once, each on top of those ahead of it.

mod line;
mod rider;
mod seat;

pub use rider::Rider;
pub use seat::Train;
