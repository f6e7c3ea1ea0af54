//! `report`, as text and as a web page.

mod chart;
mod page;
mod plain;
mod words;

pub use page::page;
pub use plain::text;
