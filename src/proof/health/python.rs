//! Finding the extra or dependency group of a Python project that holds a missing module.

use anyhow::Result;

use super::report::Cause;
use crate::exec::Host;
use crate::repo::{Key, Oid};

pub fn extra_that_installs(host: Host, trunk: &Oid, output: &str) -> Result<Option<Cause>> {
    let Some(module) = missing_module(output) else { return Ok(None) };
    let Ok(project) = host.repo.read_text(trunk, "pyproject.toml")?.parse::<toml::Table>() else {
        return Ok(None);
    };
    let extras = project.get("project").and_then(|table| table.get("optional-dependencies"));
    let (kind, name) =
        match (list_with(&module, extras), list_with(&module, project.get("dependency-groups"))) {
            (Some(extra), _) => ("extra", extra),
            (None, Some(group)) => ("group", group),
            (None, None) => return Ok(None),
        };
    let setup = host.settings.setup.as_deref().unwrap_or_default();
    let quoted = shell_words::quote(&name);
    let wanted = if kind == "extra" {
        format!("-e {}", shell_words::quote(&format!(".[{name}]")))
    } else {
        format!("--group {quoted}")
    };
    let cured = if setup.contains("uv sync") {
        setup.replacen("uv sync", &format!("uv sync --{kind} {quoted}"), 1)
    } else if setup.contains("poetry install") {
        let flag = if kind == "extra" { "--extras" } else { "--with" };
        setup.replacen("poetry install", &format!("poetry install {flag} {quoted}"), 1)
    } else if let Some((before, after)) = setup.rsplit_once("pip install") {
        format!("{before}pip install {wanted}{after}")
    } else if setup.is_empty() && host.settings.recipe()?.contains("uv run") {
        format!("uv sync --{kind} {quoted}")
    } else {
        let earlier = if setup.is_empty() { "python3 -m venv .venv" } else { setup };
        format!("{earlier} && .venv/bin/pip install {wanted}")
    };
    Ok(Some(Cause {
        what: format!("{module} is in the {kind} '{name}' of pyproject.toml, which setup does not install"),
        cure: Key::Setup.hint("to install it", &cured),
    }))
}

/// In the spelling of a package's name.
fn missing_module(output: &str) -> Option<String> {
    let name = if let Some((_, rest)) = output.split_once("No module named ") {
        rest.trim_start_matches('\'').split(|c: char| !c.is_alphanumeric() && c != '_').next()?
    } else if output.contains("unrecognized arguments: --cov") {
        "pytest-cov"
    } else if output.contains("pytest: not found") || output.contains("Failed to spawn: `pytest`") {
        "pytest"
    } else {
        return None;
    };
    Some(name.to_lowercase().replace('_', "-"))
}

/// The name of the list of requirements, among `lists`, that has the package of `module`. One for tests comes first.
fn list_with(module: &str, lists: Option<&toml::Value>) -> Option<String> {
    let provides = |requirement: &str| {
        let package = requirement.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
        let package = package.unwrap_or_default().to_lowercase().replace('_', "-");
        ["", "py", "python-"].iter().any(|prefix| package.strip_prefix(prefix) == Some(module))
    };
    let mut names = Vec::new();
    for (name, list) in lists?.as_table()? {
        if list.as_array()?.iter().filter_map(toml::Value::as_str).any(provides) {
            names.push(name);
        }
    }
    names.into_iter().min_by_key(|name| !name.starts_with("test")).cloned()
}
