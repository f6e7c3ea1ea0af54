//! A function for each step. Each ends by recording its event, and is safe to take again until it has.

pub mod after_landing;
pub mod collect;
pub mod escalate;
pub mod implement;
pub mod land;
pub mod prepare;
