//! Where this program is installed, and installing it again from where it came.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::error::{Failure, Hint};
use crate::process;

const NAME: &str = env!("CARGO_PKG_NAME");

/// What cargo keeps of its installations.
#[derive(Deserialize)]
struct Records {
    /// By `NAME VERSION (SOURCE)`.
    installs: BTreeMap<String, Record>,
}

#[derive(Deserialize)]
struct Record {
    profile: String,
}

/// The folder above this program's `bin`.
fn root() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    Some(program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?.to_owned())
}

/// For each folder on PATH, man looks here beside it.
pub fn man_folder() -> Option<PathBuf> {
    Some(root()?.join("share/man/man1"))
}

/// Returns the new program's version line.
pub fn upgrade() -> Result<String> {
    let by_hand = || Hint::shell("in a checkout of the newer release", "cargo install --locked --path .");
    let (root, source, profile) = recorded().context(
        Failure::error("this git tf was not installed by cargo install, so its source is not known")
            .with(by_hand()),
    )?;
    let arguments = arguments_for(&source);
    if let [flag, folder] = &arguments[..]
        && flag == "--path"
        && !Path::new(folder).join("Cargo.toml").exists()
    {
        bail!(Failure::error(format!("git tf was installed from {folder}, which is gone")).with(by_hand()));
    }
    let mut cargo = process::command("cargo");
    // Away from the user's project, whose cargo config and toolchain file are not for this.
    cargo
        .current_dir(&root)
        .args(["install", "--locked", "--profile", &profile, "--root"])
        .arg(&root)
        .args(arguments);
    if !cargo.status().context("cannot run cargo")?.success() {
        bail!(Failure::error("cargo install failed, so the installed git tf is as it was").with(by_hand()));
    }
    let program = root.join("bin").join(NAME);
    process::command(&program).arg("man").status()?;
    Ok(crate::text::from_output(&process::command(&program).arg("--version").output()?.stdout))
}

fn recorded() -> Option<(PathBuf, String, String)> {
    let root = root()?;
    let records: Records = serde_json::from_slice(&std::fs::read(root.join(".crates2.json")).ok()?).ok()?;
    let (key, record) = records.installs.into_iter().find(|(key, _)| key.split(' ').next() == Some(NAME))?;
    Some((root, key.split_once(" (")?.1.strip_suffix(')')?.to_owned(), record.profile))
}

fn arguments_for(source: &str) -> Vec<String> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    if let Some(folder) = source.strip_prefix("path+file://") {
        return vec!["--path".into(), decoded(folder)];
    }
    let Some(url) = source.strip_prefix("git+").and_then(|url| url.split('#').next()) else {
        return vec![NAME.into()];
    };
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let pinned =
        query.split_once('=').into_iter().flat_map(|(kind, name)| [format!("--{kind}"), decoded(name)]);
    ["--git".into(), url.into(), NAME.into()].into_iter().chain(pinned).collect()
}

#[cfg(test)]
mod tests {
    use super::arguments_for;

    #[test]
    fn each_kind_of_source_is_installed_from_again() {
        assert_eq!(arguments_for("path+file:///my%20tools/tf"), ["--path", "/my tools/tf"]);
        assert_eq!(
            arguments_for("git+file:///tf?branch=a%2Fb#4be1"),
            ["--git", "file:///tf", "git-tf", "--branch", "a/b"]
        );
        assert_eq!(arguments_for("registry+https://example.invalid/index"), ["git-tf"]);
    }
}
