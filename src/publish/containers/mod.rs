//! Searching inside what wraps a text: base64, gzip, tar and zip, in any order, and Git LFS.

mod archive;
mod base64;
mod format;
mod lfs;
mod limits;
#[cfg(test)]
mod tests;
mod unpacker;

pub use base64::{SHORTEST_RUN, may_hold_run};
pub use lfs::{LfsStorage, Pointer};
pub use limits::Unread;
pub use unpacker::{Contents, Occurrence, Unpacker};
