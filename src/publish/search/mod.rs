//! Finding the rules' matches in a text.
//!
//! Keywords give the places to look at, a quick test drops nearly all of them within a few bytes, and only what is
//! left meets a whole regular expression.

mod engine;
mod escapes;
mod hit;
mod judge;
mod keywords;
mod overlaps;
mod probe;
mod searcher;
mod wide;

pub use engine::Engine;
pub use hit::Hit;
pub use keywords::{AHEAD, BEHIND, Candidate};
pub use searcher::Searcher;
