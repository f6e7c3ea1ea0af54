//! `replay`: running again the checks that commits carry. It needs no store and no `init`.
//!
//! The commands are strangers' words. So they run in a copy of the repository that is thrown away, from a second
//! `git tf` process with a cleared environment.

mod copy;
mod judge;
mod range;

pub use copy::{IN_COPY_COMMAND, run_in_copy};
pub use judge::{Replayed, Ruled, judge};
pub use range::Range;
