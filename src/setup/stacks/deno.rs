//! Deno.

use anyhow::Result;
use regex::Regex;

use super::stack::Stack;
use super::survey::Survey;

const MANIFESTS: [&str; 2] = ["deno.json", "deno.jsonc"];

pub fn detect(survey: &Survey) -> Result<Option<Stack>> {
    let Some(manifest) = survey.first_of(MANIFESTS) else { return Ok(None) };
    let has_task = !parse(&survey.text(manifest)?)?["tasks"]["test"].is_null();
    let tests = if has_task { "deno task test" } else { "deno test --allow-all" };
    let setup = if survey.has("deno.lock") {
        Some("deno install --frozen".into())
    } else {
        survey.has("package.json").then(|| "deno install".into())
    };
    Ok(Some(Stack { setup, ..Stack::tested_by(tests, manifest) }))
}

/// Reads JSON that may have comments and trailing commas.
fn parse(source: &str) -> Result<serde_json::Value> {
    // Strings are matched too, and put back, since a URL looks like a comment.
    let comment = Regex::new(r#"("(?:\\.|[^"\\])*")|//[^\n]*|(?s:/\*.*?\*/)"#)?;
    let trailing_comma = Regex::new(r#"("(?:\\.|[^"\\])*")|,(\s*[}\]])"#)?;
    let bare = comment.replace_all(source, "$1");
    Ok(serde_json::from_str(&trailing_comma.replace_all(&bare, "$1$2")).unwrap_or_default())
}
