//! Rust.

use anyhow::Result;

use super::stack::Stack;
use super::survey::Survey;

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let Some(manifest) = survey.first_of(["Cargo.toml"]) else { return Ok(None) };
    let is_workspace = survey.toml(manifest)?["workspace"].is_object();
    Ok(Some(Stack::tested_by(if is_workspace { "cargo test --workspace" } else { "cargo test" }, manifest)))
}
