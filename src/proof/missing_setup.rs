//! A ticket that adds a dependency to a project with no setup command. Nothing installs it, and no agent can mend that.

use anyhow::{Result, bail};

use super::result::CommandResult;
use super::verifier::Change;
use crate::error::Failure;
use crate::exec::{Host, is_lock_file, is_manifest};
use crate::repo::Key;

/// What Node, Python and Ruby print before the name of a package that they cannot load.
const SIGNS: [&str; 5] = [
    "Cannot find module '",
    "Cannot find package '",
    "Failed to resolve import \"",
    "No module named '",
    "cannot load such file -- ",
];

/// Stops for a person if `failure` says that a package is missing which `change` has added to a manifest.
pub fn refuse_if_a_new_dependency_is_not_installed(
    host: Host,
    change: &Change,
    failure: &CommandResult,
) -> Result<()> {
    if host.settings.setup.is_some() {
        return Ok(());
    }
    for package in failure.output.iter().filter_map(|line| missing_package(line)) {
        for file in change.files.iter().filter(|file| is_manifest(&file.path) && !is_lock_file(&file.path)) {
            let names_it = |commit| {
                host.repo
                    .read_text(commit, &file.path)
                    .map(|text| normalized(&text).contains(&normalized(package)))
            };
            if names_it(change.to)? && !names_it(change.from)? {
                let manifest = file.path.display();
                bail!(
                    Failure::needs_person(format!(
                        "the ticket adds '{package}' to {manifest}, and no setup command is set that would install it"
                    ))
                    .with(Key::Setup.hint("to name the command that installs the dependencies", "COMMAND"))
                );
            }
        }
    }
    Ok(())
}

/// The first part of the name that `line` says cannot be loaded. None for a path, which is the project's own.
fn missing_package(line: &str) -> Option<&str> {
    let (_, rest) = SIGNS.iter().find_map(|sign| line.split_once(sign))?;
    rest.split(['\'', '"', ' ', '/', '.']).next().filter(|name| !name.is_empty())
}

/// A Python package is imported as `flask_cors` and declared as `Flask-Cors`.
fn normalized(text: &str) -> String {
    text.to_lowercase().replace('_', "-")
}
